# SPDX-License-Identifier: GPL-2.0
ulp: NVMe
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
    is_race: true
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
    command: nvme+paths -f stall:at=nvmet_bdev_execute_rw,phase=run,nth=5,delay_us=8000000 -f port_down:device=server0,fire=1,duration_ms=40000,after=stall
    signatures:
      - 'acknowledged write N is lost: sector N of the device holds write N after port_down on server'
    effect: wrong data
    grade: contract
    kernels: ["6.12", "7.3"]
    is_race: true
    cause: |
      When a path fails, the host sends its commands again on the other path at once. It does not
      wait until the target has stopped working on them. If the target is slow with a write, that
      lands after the host has written the same block again.

  - title: A connect waits forever when its device is removed
    command: nvme -f stall:at=nvme_rdma_addr_resolved,phase=setup,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - setup hangs in nvme_rdma_wait_for_cm
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [nvme-rdma-removal-during-connect.patch]
    cause: |
      ``nvme_rdma_cm_handler()`` leaves ``DEVICE_REMOVAL`` to ``nvme_rdma_remove_one()``, which does
      not know a controller that is still being created. The CM sends no more events, so
      ``nvme_rdma_wait_for_cm()`` waits for ever, and the removal waits for its CM id.

  - title: A queue is freed after its device has gone
    command: nvme -f stall:at=nvme_rdma_free_dev,phase=teardown,delay_us=8000000 -f device_reset:phase=recover,fire=1,after=stall
    signatures:
      - objects left on a device that was removed from nvme_rdma_find_get_device
      - CPU spins in nvme_rdma_free_dev
      - WARNING in nvme_rdma_free_dev
      - objects left on a device that was removed after device_reset on client
      - CPU spins in nvme_rdma_destroy_queue_ib
      - objects left on a device that was removed from nvme_rdma_create_qp
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [nvme-rdma-free-queue-before-id.patch]
    cause: |
      Only its CM ids hold up the removal of a device whose controller is being deleted through
      sysfs. ``nvme_rdma_free_queue()`` destroys the id first, and then the QP, the CQ and the PD.

  - title: A namespace scan reads a device that the recovery has freed
    command: nvme --kernel debian-7.3 -f stall:at=nvme_alloc_ns,phase=setup,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in nvme_rdma_supports_pci_p2pdma
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/nvme-rdma-p2pdma-cached.patch]
    cause: |
      Error recovery frees ``ctrl->device`` with the queues, and does not wait for a scan.
      ``nvme_alloc_ns()`` then asks the transport about that device.

  - title: An async event request races with the target's teardown of its queue
    command: nvme-srq -f stall:at=nvmet_execute_async_event,phase=setup,delay_us=8000000
    signatures:
      - teardown hangs in nvmet_sq_destroy
      - KASAN slab-use-after-free in nvmet_execute_async_event
      - KASAN slab-use-after-free in nvmet_async_events_process
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [nvmet-async-event-at-teardown.patch]
    cause: |
      ``nvmet_sq_destroy()`` fails the requests that have been stored, and then waits for ever for
      one that is stored later. If the stall comes after ``nvmet_execute_async_event()`` has dropped
      its lock, that queues work in a controller that has been freed.

  - title: The target parses a command while its queue is destroyed
    command: nvme -f stall:phase=run,at=nvmet_parse_io_cmd,delay_us=8000000
    signatures:
      - page fault in nvmet_check_auth_status
      - KASAN slab-use-after-free in nvmet_parse_admin_cmd
      - NULL dereference in nvmet_parse_admin_cmd
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [nvmet-rdma-wait-for-receive.patch]
    cause: |
      ``nvmet_req_init()`` takes its reference to the queue only after parsing.
      ``nvmet_rdma_free_queue()`` destroys the queue before it drains the QP, so ``sq->ctrl`` can go
      under a receive that has found the queue live.

  - title: I/O is requeued without a pause while a controller is deleted
    command: nvme -f drop:device=client0,phase=teardown,times=-1 -f stall:phase=teardown,at=nvme_do_delete_ctrl,delay_us=70000000
    signatures:
      - CPU spins after stall in nvme_core
      - CPU spins after device_reset on client
      - CPU spins after device_dead bnxt_re on client
      - CPU spins after device_dead mlx5 map_mr_sg in nvme_rdma_queue_rq
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [nvme-rdma-dead-at-deletion-timeout.patch]
    cause: |
      A timeout stops the queue of a controller that is being deleted, or its adapter has died.
      ``nvme_path_is_disabled()`` still offers that path, so each bio fails over to it again at
      once. That goes on until the deletion gets further, which may first wait for an ANA
      command to time out.

  - title: A character device that could not be added is deleted
    command: nvme -f fail_alloc:phase=setup,at=nvme_add_ns_head_cdev
    signatures:
      - NULL dereference in nvme_cdev_del
    effect: crash
    grade: contract
    kernels: ["6.12"]
    cause: |
      ``nvme_mpath_set_live()`` ignores that ``nvme_add_ns_head_cdev()`` has failed, and
      ``nvme_mpath_shutdown_disk()`` deletes the device all the same. Linux 7.3 has a flag for that.

  - title: The target makes a host give up for lack of memory
    command: nvme+queues --kernel debian-7.3 -f fail_alloc:phase=run,at=target/core.c:1718
    signatures:
      - 'no recovery: probe keeps failing after fail_alloc in nvmet_alloc_ctrl for nvmet_rdma_read_data_done'
    effect: error
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/nvmet-cntlid-out-of-memory.patch]
    gate_note: >-
      No test runs a subsystem out of controller IDs, so the two lines that keep the old status for
      that have never run.
    cause: |
      ``nvmet_alloc_ctrl()`` takes any failure of ``ida_alloc_range()`` to mean that no ID is free,
      and sets Do Not Retry. A host that is reconnecting then deletes its controller.

  - title: A Connect that has timed out is completed a second time
    command: nvme --kernel debian-7.3 -f hold:device=client0,phase=setup,queue=send,delay_us=40000000,nth=13
    signatures:
      - NULL dereference in nvme_rdma_end_request
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [nvme-rdma-drain-at-connect-timeout.patch]
    is_race: true
    cause: |
      ``nvme_rdma_stop_queue()`` does nothing for a queue that is not yet live, so the timeout frees
      a Connect whose completions can still come. The drain in ``nvme_rdma_start_queue()`` then
      delivers them.

  - title: The host polls for a Connect that the target has not yet read
    command: nvme+queues -f drop_cm:message=rtu,phase=run,nth=4
    signatures:
      - CPU spins while the block layer polls
    effect: none
    grade: hardware
    kernels: ["6.12", "7.3"]
    cause: |
      The target answers no command until the RTU has come. On a poll queue, ``blk_execute_rq()``
      keeps a CPU busy until the answer to its Connect is there, and so it does under any other
      fault that delays an answer. That is what a poll queue is for.

  - title: A controller that is deleted during its reset gives a warning
    command: nvme+queues -f stall:phase=run,at=nvme_rdma_reset_ctrl_work,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - WARNING in nvme_rdma_reset_ctrl_work
    effect: warning
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [nvme-rdma-delete-during-reset.patch]
    cause: |
      ``nvme_rdma_reset_ctrl_work()`` warns if it cannot go on to ``CONNECTING``. A device's
      removal, or a deletion through sysfs, is enough for that. nvme-tcp allows for it.

  - title: A device's removal reads the freed device of a reconnecting controller
    command: nvme --kernel debian-7.3 -f device_reset.a:device=client0,phase=run,direction=rx -f stall:phase=recover,at=host/rdma.c:2433,delay_us=70000000,after=a
    signatures:
      - KASAN slab-use-after-free in nvme_rdma_remove_one
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [nvme-rdma-remove-while-reconnecting.patch]
    cause: |
      Error recovery frees ``ctrl->device`` with the last queue. ``nvme_rdma_remove_one()`` follows
      that pointer for every controller on the list.

  - title: The host gives up if the target drops a controller during a reconnect
    command: nvme+queues -f stall:phase=run,at=nvmf_set_io_queues,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - 'no recovery: probe keeps failing after flush on client'
    effect: error
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [nvme-rdma-controller-lost-in-reconnect.patch]
    cause: |
      If the new admin queue fails before the I/O queues connect, the target no longer knows the
      controller's ID, and sets Do Not Retry. The host then deletes its controller, although the
      next attempt would ask for a new ID.

  - title: The target's keep-alive work outlives its controller
    command: nvme --kernel debian-7.3 -f hold.f1:device=client0,phase=run,queue=send,delay_us=40000000 -f stall.f2:phase=recover,at=target/core.c:417,delay_us=70000000,after=f1
    signatures:
      - code still runs at unload in nvmet_keep_alive_timer
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/nvmet-keep-alive-workqueue.patch]
    cause: |
      A Keep Alive command queues ``ka_work`` on the system's workqueue, and everything else queues
      it on ``nvmet_wq``. ``cancel_delayed_work_sync()`` then does not wait for a run on the one
      once the work has been queued on the other.
