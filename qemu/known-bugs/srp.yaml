# SPDX-License-Identifier: GPL-2.0
ulp: SRP
bugs:
  - title: The target only warns when its first write is not posted
    command: srp -f device_dead:device=server0,phase=setup,verb=post_send,caller=srpt_zerolength_write
    signatures:
      - WARNING (-N) in srpt_cm_rtu_recv
    effect: warning
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [srpt-unposted-first-write.patch, srp-failed-abort.patch]
    cause: |
      ``srpt_cm_rtu_recv()`` posts an empty write, whose completion runs the commands that came
      before the RTU. If the post fails it neither tries again nor closes the channel.

  - title: The target crashes when it cannot map a command's data
    command: srp -f fail_dma:device=server0,phase=run,caller=srpt_alloc_rw_ctxs
    signatures:
      - NULL dereference in target_send_busy
    effect: crash
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [srpt-busy-before-init.patch]
    cause: |
      ``srpt_handle_cmd()`` answers a failure of ``srpt_get_desc_tbl()`` with
      ``target_send_busy()``. That calls through the command's fabric operations, which
      ``target_init_cmd()`` has not set yet.

  - title: An abort that fails leaves its request mapped
    command: srp -f device_dead:device=server0,phase=run,verb=post_send,caller=srpt_write_pending
    signatures:
      - DMA mapping leaked from srp_map_data after a QP failed
      - DMA mapping leaked from srp_map_data
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [srp-failed-abort.patch, srpt-unposted-read-state.patch]
    cause: |
      The initiator's ``srp_abort()`` claims the request that timed out, and unmaps it only if the
      abort succeeds. The reset that follows no longer finds it.

  - title: The target answers a command that it takes to be waiting for its data
    command: srp -f device_dead:device=server0,phase=run,verb=post_send,caller=srpt_write_pending
    signatures:
      - WARNING (ch N) in srpt_queue_response
    effect: warning
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [srpt-unposted-read-state.patch, srp-failed-abort.patch]
    cause: |
      ``srpt_write_pending()`` keeps the command's state when it cannot post the RDMA READ, and the
      target core then sends a status.

  - title: A flush completes a registration whose request has been freed
    command: srp --kernel debug -f device_dead:device=client0,phase=teardown,direction=tx
    signatures:
      - KASAN slab-use-after-free in srp_destroy_qp
      - NULL dereference in srp_destroy_qp
      - general protection fault after device_dead mlx5 post_send in srp_unmap_data
    effect: crash
    grade: hardware
    kernels: ["6.12"]
    fixes: [srp-registration-cqe.patch]
    cause: |
      REG_MR and LOCAL_INV are posted unsignalled, with a ``reg_cqe`` that is part of the SCSI
      command. An adapter flushes such a request even after it has been carried out, as long as no
      later completion has been polled. ``srp_remove_target()`` removes the SCSI host, which frees
      the commands, before it polls the send CQ. They are in pages, which the checker does not
      watch, so Debian's kernels crash only if those have been reused.

  - title: The initiator warns when a registration is not posted
    command: srp -f fail_verb:device=client0,phase=run,verb=post_send,caller=srp_map_finish_fr
    signatures:
      - WARNING in srp_map_finish_fr
    effect: none
    grade: contract
    kernels: ["6.12", "7.3"]
    cause: |
      ``srp_map_finish_fr()`` takes ``ENOMEM`` for a send queue that it made too small, and says so
      with ``WARN_ON_ONCE()``. It then handles the error.

  - title: A command that cannot be initialised leaks its list of MRs
    command: srp -f fail_alloc:phase=setup,at=srp_init_cmd_priv,nth=2
    signatures:
      - memory leaked from srp_init_cmd_priv
    effect: leak
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [srp-init-cmd-leak.patch]
    cause: |
      ``srp_init_cmd_priv()`` keeps ``fr_list`` when its second allocation fails, and the SCSI core
      cleans up only the commands that were initialised.

  - title: A reconnect that fails frees the send buffers twice
    command: srp -f device_dead:device=client0,phase=run,verb=post_send,caller=srp_unmap_data,duration_ms=40000,times=1,nth=3
    signatures:
      - list corruption in srp_send_done
    effect: crash
    grade: hardware
    kernels: ["6.12"]
    fixes: [srp-failed-reconnect-tx.patch]
    is_race: true
    cause: |
      ``srp_rport_reconnect()`` puts every IU on the free list, even if it could not replace the QP.
      The old send CQ may still hold completions, and each of them adds its IU again. 7.3 has the
      same code.

  - title: The target warns when a channel with a shared receive queue ends
    command: srp+resets
    signatures:
      - WARNING in srpt_cache_put
    effect: warning
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [srpt-no-request-cache.patch]
    excused:
      - WARNING in srpt_cache_put
    quotes:
      - file: drivers/infiniband/ulp/srpt/ib_srpt.c
        code: unsigned long object_size; guard(mutex)(&srpt_mc_mutex); xa_for_each(
    cause: |
      Such a channel has no cache for its requests, and ``srpt_release_channel_work()`` passes the
      NULL to ``srpt_cache_put()``.

  - title: A device is removed under a login at the target
    command: srp --kernel debian-7.3 -f stall:at=ib_srpt.c:2405,phase=setup,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - CPU spins in srpt_drop_sport_ref
      - memory leaked from srpt_get_nexus
      - CPU spins in srpt_set_ch_state
      - KASAN slab-use-after-free in srpt_cm_req_recv
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [srpt-removal-waits-for-login.patch]
    is_race: true
    cause: |
      All devices share the RDMA CM listener, so ``srpt_remove_one()`` cannot destroy it, and does
      not wait for a login that has begun. That goes on with a port and a PD that have been
      released.

  - title: The target destroys the CM id of a rejected login twice
    command: srp --kernel debian-7.3 -f stall:at=ib_srpt.c:2499,phase=setup,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - CPU spins in srpt_release_channel_work
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [srpt-rejected-login-id.patch]
    cause: |
      If the port is disabled just before the login is accepted, the channel's release clears
      ``ch->sess`` and destroys the CM id. The reject path takes that for a channel without a
      session, and has the CM destroy the id too.

  - title: The RDMA core removes a device's clients out of order
    command: srp --kernel debian-7.3 -f stall:at=srpt_unregister_mad_agent,phase=teardown,delay_us=8000000 -f device_reset:phase=recover,fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in srpt_unregister_mad_agent
      - general protection fault in srpt_unregister_mad_agent
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [ib-core-wait-for-client-removal.patch]
    is_race: true
    cause: |
      If a module's unload is in a client's ``remove`` callback, ``disable_device()`` passes over
      that client and does not wait for it. It goes on to the older clients, on which that one
      depends. Here ``ib_mad`` frees the port of an agent that ``ib_srpt`` has yet to unregister.

  - title: SCSI takes the disk offline when its error handling has failed
    command: srp -f wc_error.f1:device=client0,phase=run,queue=recv -f drop_cm.f2:device=server0,phase=recover,message=rtu,times=-1,after=f1
    signatures:
      - 'no recovery: probe keeps failing after drop_cm rtu on server'
      - 'no recovery: probe keeps failing after stall in ib_srpt'
      - 'no recovery: probe keeps failing after fail_verb post_send in srpt_write_pending for transport_generic_new_cmd'
      - 'no recovery: probe keeps failing after fail_verb post_send in srpt_queue_response for target_complete_ok_work'
      - 'no recovery: probe keeps failing after fail_verb post_srq_recv in srpt_post_recv'
      - 'no recovery: probe keeps failing after rnr send on client'
      - 'no recovery: probe keeps failing after rnr send on server'
      - 'no recovery: probe keeps failing after drop on client'
      - 'no recovery: probe keeps failing after drop on server'
    effect: none
    grade: hardware
    kernels: ["6.12", "7.3"]
    cause: |
      If the target accepts a new login but answers no command, the reset of the host does not help,
      and SCSI logs ``Device offlined``. So does ``sd`` after two timeouts. That is by design: the
      disk stays offline until an administrator sets its state.

  - title: A login whose portal group has gone leaks its CM id
    command: srp -f drop_cm:message=rep,phase=setup,times=-1 -f stall:phase=recover,at=srpt_cache_get,delay_us=70000000
    signatures:
      - WARNING in srpt_cm_req_recv
      - CM id leaked on server after stall in ib_srpt
      - call into an unloaded module after stall in ib_srpt
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [srpt-login-without-portal-group.patch]
    cause: |
      With no portal group to try, ``srpt_cm_req_recv()`` takes ``PTR_ERR(NULL)`` for its error. It
      frees the channel and returns 0, so nobody destroys the CM id, whose handler outlives the
      module. In the command, the first connect fails, and the workload removes the group while a
      login stalls.

  - title: The SCSI target posts again without a pause
    command: srp -f fail_verb:device=server0,phase=run,verb=post_send,caller=srpt_write_pending,nth=6,duration_ms=5000
    signatures:
      - CPU spins after fail_verb post_send in srpt_write_pending for transport_generic_new_cmd
      - CPU spins after fail_dma in isert_rdma_rw_ctx_post for target_complete_ok_work
      - CPU spins after fail_verb post_send in isert_post_response for target_complete_ok_work
      - CPU spins after fail_verb post_send in isert_post_response for target_qf_do_work
      - CPU spins after fail_verb post_send in isert_rdma_rw_ctx_post for target_complete_ok_work
      - CPU spins after fail_verb post_send in isert_rdma_rw_ctx_post for target_qf_do_work
      - CPU spins after fail_dma in isert_init_tx_hdrs for target_complete_ok_work
      - CPU spins after fail_dma in isert_rdma_rw_ctx_post for target_qf_do_work
      - CPU spins after fail_verb post_send in isert_rdma_rw_ctx_post for iscsit_execute_cmd
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [target-queue-full-pause.patch]
    also_in: [iser]
    cause: |
      ``srpt_write_pending()`` passes ``ENOMEM`` on. The SCSI target core takes that for a full
      queue, and queues its work to try again at once, for as long as the post fails. iSER does the
      same with a response, or when it cannot map the data.

  - title: SCSI never runs the requeued commands of a disk that is being removed
    command: srp --kernel debian-7.3 -f device_dead.f1:device=client0,phase=run,direction=rx,duration_ms=5000,times=1 -f stall:phase=recover,at=srp_unmap_data,delay_us=70000000,after=f1
    signatures:
      - run hangs in sd_remove
    effect: hang
    grade: contract
    kernels: ["7.3"]
    fixes: [scsi-run-queue-of-deleted-device.patch, srp-failed-abort.patch]
    gate_note: >-
      Behind its bug lies an old one of the SRP initiator, which "RDMA/srp: unmap a request whose
      abort has failed" fixes.
    cause: |
      This is in the SCSI core. A blocked disk goes straight to ``SDEV_DEL`` when it is removed. If
      its commands then time out, they are requeued for ``scsi_run_host_queues()``, which skips such
      a disk.

  - title: The SCSI target never ends a write that is aborted in a full queue
    command: srp --patch qemu/patches/fixes/target-queue-full-pause.patch -f fail_verb:device=server0,phase=run,verb=post_send,caller=srpt_write_pending,nth=6,duration_ms=36000
    signatures:
      - teardown hangs in target_put_cmd_and_wait
      - teardown hangs in core_tmr_lun_reset
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [target-abort-in-queue-full.patch]
    gate_note: >-
      Its own lines have all run, but the gate takes a function elsewhere in the module for changed
      too, and that has not. Behind its bug also lies an old one of the SRP initiator, which
      "RDMA/srp: unmap a request whose abort has failed" fixes.
    cause: |
      ``transport_write_pending_qf()`` drops an aborted command without finishing its abort, which
      then waits for good. The command has the fix of the storm that would end the case first.

  - title: The target loses the buffers that it cannot post to its SRQ
    command: srp+resets -f fail_verb:device=server0,phase=setup,verb=post_srq_recv,caller=srpt_use_srq,times=-1
    signatures:
      - 'no recovery: setup keeps failing after fail_verb post_srq_recv in srpt_post_recv'
      - 'no recovery: probe keeps failing after fail_verb post_srq_recv in srpt_post_recv'
    effect: error
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [srpt-repost-to-srq.patch]
    cause: |
      No caller looks at the result of ``srpt_post_recv()``. An SRQ outlives the channels, so a new
      login does not bring its buffers back. Once all are lost, the target receives no command on
      that device.

  - title: A disk whose size could not be read stays empty
    command: srp --kernel debian-7.3 -f fail_dma:device=client0,phase=setup,caller=srp_queuecommand,nth=7,times=-1
    signatures:
      - 'no recovery: probe keeps failing after fail_dma in srp_queuecommand for scsi_queue_rq'
      - 'no recovery: probe keeps failing after fail_verb post_send in srp_post_send for scsi_queue_rq'
    effect: none
    grade: hardware
    kernels: ["7.3"]
    cause: |
      If every READ CAPACITY fails while ``sd`` attaches the disk, it gives the disk a size of 0.
      That is by design: the size is read again only when an administrator rescans the device.

  - title: The initiator's device is removed under a target that is about to be removed
    command: srp --kernel debian-7.3 -f stall:phase=teardown,at=ib_srp.c:934,delay_us=8000000 -f device_reset:phase=recover,fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in srp_recv_done
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [srp-queue-removal-with-state.patch]
    cause: |
      ``srp_queue_remove_work()`` changes the state and then queues the work. In between,
      ``srp_remove_one()`` finds nothing to wait for, and frees the host and the PD.

  - title: The RDMA core leaves the last page of a full MR unused
    command: srp -f limit:device=client0,phase=load,attribute=max_fast_reg_page_list_len,value=2
    signatures:
      - run never ends after limit max_fast_reg_page_list_len on client
    effect: hang
    grade: contract
    kernels: ["6.12"]
    fixes: [ib-core-last-page-of-mr.patch]
    cause: |
      When an MR fills up within a scatterlist entry, ``ib_sg_to_pages()`` ends it a page early. With
      small MRs the initiator then needs more for a command than it has reserved. It logs ``Out of
      MRs``, and SCSI retries the command without end. The registrations fill the send queue, so a
      failed drain and a warning in ``srp_map_finish_fr()`` follow.

      It takes a buffer whose pages are contiguous. Linux 7.3 has the same code, and shows the bug
      only in builds that happen to give the workload such pages.

  - title: The target's SRQ is set up on a device that has been removed
    command: srp+resets --kernel debian-7.3 -f stall:phase=setup,at=ib_srpt.c:3676,delay_us=8000000 -f device_reset:phase=recover,fire=1,after=stall
    signatures:
      - NULL dereference in srpt_alloc_srq
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [srpt-srq-of-removed-device.patch]
    is_race: true
    cause: |
      A portal group outlives its device. ``srpt_tpg_attrib_use_srq_store()`` does not exclude
      ``srpt_remove_one()``, which frees the PD, or test whether that has run.

  - title: The target unloads under its last completion
    command: srp --kernel debian-7.3 -f stall:phase=teardown,at=ib_srpt.c:952,delay_us=8000000
    signatures:
      - code still runs at unload in srpt_zerolength_write_done
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [srpt-wait-for-last-completion.patch]
    cause: |
      ``srpt_zerolength_write_done()`` queues the channel's release, and nothing waits for it to
      return. Its CQ is from the pool, so the release does not flush that CQ's work.

  - title: A reset from user space runs on a host that has been removed
    command: srp+resets --kernel debian-7.3 -f stall:phase=run,at=srp_reset_device,delay_us=8000000 -f device_reset:phase=recover,fire=1,after=stall
    signatures:
      - NULL dereference in srp_send_tsk_mgmt
      - KASAN slab-use-after-free in scsi_is_host_device
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/srp-reset-of-removed-host.patch]
    gate_note: >-
      One line has never run: that for a reset of a device which starts after the removal. The same
      test for a reset of the host has.
    cause: |
      ``scsi_ioctl_reset()`` calls the reset handlers in the caller's task, which
      ``srp_remove_target()`` does not wait for. They then use channels, or a remote port, that have
      been freed.
