# SPDX-License-Identifier: GPL-2.0
ulp: NVMe
notes: |
  Not traced: null pointers in ``nvme_cdev_del()`` and ``free_gid_work()``, a spin in
  ``nvme_rdma_free_dev()``, and a hang in ``nvme_rdma_wait_for_cm()``. On 7.3, a stall during the
  setup also leads to uses of freed memory in ``nvme_rdma_supports_pci_p2pdma()`` and
  ``nvmet_execute_async_event()``.
bugs:
  - title: The host only warns when its async-event command is not posted
    command: nvme -f device_dead:device=client0,phase=setup,verb=post_send,caller=nvme_rdma_submit_async_event
    signatures:
      - WARNING in nvme_rdma_submit_async_event
    effect: warning
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [nvme-rdma-unposted-async-event.patch]
    cause: |
      ``nvme_rdma_submit_async_event()`` answers a failed post with ``WARN_ON_ONCE()``. It neither
      tries again nor starts error recovery, so no such command is outstanding until the next
      reconnect.

  - title: Lockdep reports a false cycle when the target's port is removed
    command: nvme --kernel debug -f drop_cm:message=rtu,times=-1
    signatures:
      - 'lockdep: possible circular locking dependency detected in nvmet_port_subsys_drop_link'
      - 'lockdep: possible circular locking dependency detected in nvmet_find_get_subsys'
    effect: none
    grade: hardware
    kernels: ["6.12"]
    excused:
      - 'lockdep: possible circular locking dependency detected in nvmet_port_subsys_drop_link'
      - 'lockdep: possible circular locking dependency detected in nvmet_find_get_subsys'
    quotes:
      - file: drivers/nvme/target/configfs.c
        code: nvmet_disable_port(port); up_write(&nvmet_config_sem);
      - file: drivers/nvme/target/rdma.c
        code: spin_unlock_irqrestore(&queue->state_lock, flags); nvmet_rdma_handle_command(queue, cmd);
    cause: |
      ``nvmet_rdma_queue_established()`` runs a Connect command that came before the RTU under the
      connection's ``handler_mutex``, and that takes ``nvmet_config_sem``. Removing the port holds
      the semaphore while it destroys the listener. The Connect can come first without a fault, so
      this is excused. If the port's removal comes first, the signature names
      ``nvmet_find_get_subsys``.

  - title: A slow write overwrites newer data after a failover
    command: nvme+paths -f stall:at=nvmet_bdev_execute_rw,phase=run,delay_us=8000000 -f port_down:device=server0,fire=1,duration_ms=40000,after=stall
    signatures:
      - 'acknowledged write N is lost: sector N of the device holds write N after port_down on server'
    effect: wrong data
    grade: contract
    kernels: ["6.12", "7.3"]
    cause: |
      When a path fails, the host sends its commands again on the other path at once. It does not
      wait until the target has stopped working on them. If the target is slow with a write, that
      lands after the host has written the same block again.
