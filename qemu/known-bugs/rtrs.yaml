# SPDX-License-Identifier: GPL-2.0
ulp: RTRS and RNBD
bugs:
  - title: A write that is not posted drops a reference too many
    command: rnbd -f device_dead:device=client0,phase=run,verb=post_send,caller=rtrs_clt_write_req
    signatures:
      - 'WARNING (refcount_t: decrement hit N) in rtrs_clt_write_req'
    effect: crash
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-clt-write-refcount.patch]
    cause: |
      The error path of ``rtrs_clt_write_req()`` drops the reference of the MR's invalidation.
      ``complete_rdma_req()`` takes that reference, and has not run yet.

  - title: A failover leaves its requests mapped
    command: rnbd -f flush:phase=run,nth=20
    signatures:
      - DMA mapping leaked from rtrs_clt_write_req after a QP failed
      - DMA mapping leaked from rtrs_clt_read_req after a QP failed
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-clt-unmap-at-failover.patch]
    excused:
      - DMA mapping leaked from rtrs_clt_read_req after a QP failed
      - DMA mapping leaked from rtrs_clt_write_req after a QP failed
    quotes:
      - file: drivers/infiniband/ulp/rtrs/rtrs-clt.c
        code: if (!refcount_dec_and_test(&req->ref)) return; } ib_dma_unmap_sg(
    cause: |
      ``complete_rdma_req()`` returns once it has posted a LOCAL_INV, and leaves the unmapping to
      that completion. At a failover it waits for the completion, which then only wakes it, and
      returns all the same. Reads leak too. Behind an IOMMU the adapter keeps its access to those
      pages.

  - title: A path stays connected when its QP has failed
    command: rnbd-multipath --kernel debian-7.3 -f flush:role=client,phase=run,direction=tx
    signatures:
      - run never ends after flush on client
    effect: hang
    grade: hardware
    kernels: ["7.3"]
    fixes: [rtrs-clt-recover-at-flush.patch]
    is_race: true
    cause: |
      ``rtrs_clt_rdma_done()`` passes over flushed completions, ``IB_EVENT_QP_FATAL`` is only
      logged, and the heartbeat has a QP of its own. If just one request is on the wire and its
      REG_MR is done, nothing starts the recovery. The min-inflight policy then sends all other I/O
      along another path, so that request never ends. 6.12 has it too, with ``device=client1``.

  - title: The server's PD outlives its device
    command: rnbd -f device_reset:device=server0,phase=run,direction=rx
    signatures:
      - objects left on a device that was removed from rtrs_ib_dev_find_or_add
    effect: crash
    grade: hardware
    kernels: ["6.12"]
    fixes: [rtrs-srv-pd-before-cm-id.patch]
    cause: |
      A device's removal waits only for the server's CM ids, and ``rtrs_srv_close_work()`` destroys
      those before it releases the PD. If the driver wins the race it finds the PD still there, and
      the server then frees it on a device that is gone. A long GID table (``max_gids``) slows the
      driver down enough to hide this.

  - title: The server's send queue overflows without always_invalidate
    command: rnbd+plain --seed 1
    signatures:
      - 'WARNING (failed to drain send queue: -N) in rtrs_srv_close_work'
      - run fails
    effect: error
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-srv-send-queue.patch]
    is_race: true
    cause: |
      The queue has room for ``queue_depth`` responses. Only one in so many is signaled, and the
      others keep their slots until it is polled. A post then fails, the path is closed, and ``run
      fails`` too.

      The fix is not enough while the server's ACKs are lost
      (``drop:device=server0,packet=response,times=-1``). ``sq_wr_avail`` counts a response as one
      request, though it may have three, and keeps no slot for the drain.

  - title: RNBD does not try again to reopen a device
    command: rnbd -f flush.a:device=server0,phase=run -f fail_dma:device=client0,phase=recover,after=a,caller=send_usr_msg
    signatures:
      - 'no recovery: probe keeps failing after fail_dma in rtrs_clt_read_req for send_usr_msg'
      - 'no recovery: probe keeps failing after fail_alloc in rnbd_get_iu for init_path'
      - 'no recovery: probe keeps failing after fail_alloc in send_msg_open for init_path'
      - 'no recovery: probe keeps failing after fail_alloc in send_msg_sess_info for init_path'
      - 'no recovery: probe keeps failing after fail_verb map_mr_sg in rtrs_map_sg_fr for send_usr_msg'
      - 'no recovery: probe keeps failing after fail_alloc in rnbd_srv_create_dev_session_sysfs for process_io_req'
      - 'no recovery: probe keeps failing after fail_alloc in rnbd_srv_create_dev_sysfs for process_io_req'
      - 'no recovery: probe keeps failing after fail_alloc in rnbd_srv_rdma_ev for process_io_req'
      - 'no recovery: probe keeps failing after fail_verb post_send in rtrs_post_send for rtrs_clt_read_req'
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rnbd-clt-reopen-again.patch]
    gate_note: >-
      Behind its bug lies an old one of RTRS, which "RDMA/rtrs-clt: unmap a request that is failed
      over" fixes. And no case made the retry itself fail, or the server answer ENOMEM, so those
      lines have never run.
    cause: |
      After a reconnect, ``remap_devs()`` sends the session's information and opens each device
      again. If one of those messages cannot be sent, or the server cannot allocate for it, it only
      logs that. The path stays connected, so no other reconnect follows, and all I/O fails until
      someone writes to ``remap_device``. Each call that can fail on the way has a signature of its
      own.

  - title: RNBD unloads while a session is being freed
    command: rnbd -f stall:at=rnbd_clt_put_dev,phase=teardown,delay_us=1000000
    signatures:
      - code still runs at unload in rnbd_clt_put_dev
      - WARNING in rnbd_client_exit
      - WARNING in rnbd_destroy_sessions
      - call into an unloaded module after flush on client
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rnbd-clt-flush-confirmations.patch]
    excused:
      - WARNING in rnbd_client_exit
      - WARNING in rnbd_destroy_sessions
    quotes:
      - file: drivers/block/rnbd/rnbd-clt.c
        code: iu->errno = errno; schedule_work(&iu->work);
      - file: drivers/block/rnbd/rnbd-clt.c
        code: rnbd_clt_destroy_sysfs_files(); list_for_each_entry_safe(sess,
    cause: |
      ``msg_close_conf()`` wakes the task that unmaps a device before it drops its own reference. If
      that is then the last, the session is freed on the system's workqueue, which
      ``rnbd_destroy_sessions()`` does not wait for. It takes no fault, only a scheduler that lets
      the woken task go first, so its warning is excused. If the session is slow to close, the
      worker then returns into the module that has gone: ``call into an unloaded module``.

  - title: The server frees a path whose sysfs files cannot be made
    command: rnbd -f fail_alloc:at=rtrs_srv_create_path_files,nth=5
    signatures:
      - KASAN slab-use-after-free in rtrs_srv_info_req_done
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-srv-path-files.patch]
    cause: |
      The error path of ``rtrs_srv_create_path_files()`` drops the last reference of the path's
      kobject, which frees the path. ``rtrs_srv_info_req_done()`` then closes it, and every function
      on the way has a signature of its own.

  - title: The server frees a session whose device cannot be added
    command: rnbd -f fail_alloc:at=rtrs_srv_create_once_sysfs_root_folders,nth=3
    signatures:
      - KASAN slab-use-after-free in del_path_from_srv
      - 'lockdep: held lock freed in rtrs_srv_create_once_sysfs_root_folders'
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-srv-session-device.patch]
    cause: |
      ``rtrs_srv_create_once_sysfs_root_folders()`` puts the session's device when it fails,
      although the path still has the session and ``free_srv()`` puts the device again.

  - title: The client frees a path whose sysfs files cannot be made
    command: rnbd -f fail_alloc:at=rtrs_clt_create_path_files
    signatures:
      - KASAN slab-use-after-free in rtrs_clt_close_conns
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [7.3/rtrs-clt-path-files.patch]
    cause: |
      ``rtrs_clt_create_path_files()`` puts the path's kobject when it fails, which frees the path.
      ``rtrs_clt_open()`` or ``rtrs_clt_create_path_from_sysfs()`` then closes and frees it.

  - title: A device's kobject is put twice
    command: rnbd -f fail_alloc:at=rnbd_clt_add_dev_kobj
    signatures:
      - 'WARNING (refcount_t: underflow) in destroy_sysfs'
      - KASAN slab-use-after-free in rnbd_clt_unmap_device
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rnbd-clt-kobject-put-once.patch]
    cause: |
      ``rnbd_clt_add_dev_kobj()`` puts the kobject that it could not add, and the unmapping that
      follows deletes and puts it again. On 7.3 the first put frees the device.

  - title: A connection is freed although its drain has failed
    command: rnbd -f device_dead:device=client0,phase=setup,model=bnxt_re,direction=rx,duration_ms=1,times=1
    signatures:
      - 'WARNING (failed to drain send queue: -N) in stop_cm'
      - 'WARNING (failed to drain recv queue: -N) in stop_cm'
      - 'WARNING (failed to drain send queue: -N) in rtrs_srv_close_work'
      - 'WARNING (failed to drain recv queue: -N) in rtrs_srv_close_work'
      - DMA mapping leaked from rtrs_iu_alloc after a QP failed
      - 'WARNING (failed to drain send queue: -N) in isert_wait_conn'
      - 'WARNING (failed to drain recv queue: -N) in isert_wait_conn'
      - 'WARNING (failed to drain send queue: -N) in iser_conn_terminate'
      - 'WARNING (failed to drain recv queue: -N) in iser_conn_terminate'
      - 'WARNING (failed to drain send queue: -N) in __nvme_rdma_stop_queue'
      - 'WARNING (failed to drain recv queue: -N) in __nvme_rdma_stop_queue'
      - 'WARNING (failed to drain send queue: -N) in nvmet_rdma_destroy_queue_ib'
      - 'WARNING (failed to drain recv queue: -N) in nvmet_rdma_destroy_queue_ib'
      - 'no recovery: setup keeps failing, nvmet_sq_destroy waits'
      - 'WARNING (failed to drain send queue: -N) in nvmet_rdma_free_queue'
      - 'WARNING (failed to drain recv queue: -N) in nvmet_rdma_free_queue'
      - 'WARNING (failed to drain send queue: -N) in smbdirect_socket_destroy'
      - 'WARNING (failed to drain recv queue: -N) in smbdirect_socket_destroy'
      - 'WARNING (failed to drain send queue: -N) in rpcrdma_xprt_drain'
      - 'WARNING (failed to drain recv queue: -N) in rpcrdma_xprt_drain'
      - 'WARNING (failed to drain send queue: -N) in smbdirect_connection_rdma_event_handler'
      - 'WARNING (failed to drain recv queue: -N) in smbdirect_connection_rdma_event_handler'
      - 'WARNING (failed to drain send queue: -N) in svc_rdma_free'
      - 'WARNING (failed to drain recv queue: -N) in svc_rdma_free'
      - 'WARNING (failed to drain send queue: -N) in rdma_close'
      - 'WARNING (failed to drain recv queue: -N) in rdma_close'
      - 'WARNING (failed to drain send queue: -N) in srp_destroy_qp'
      - 'WARNING (failed to drain recv queue: -N) in srp_destroy_qp'
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    also_in: [9p, iser, nfs, nvme, smbdirect, srp]
    cause: |
      A dead bnxt_re fails the move of a QP to the error state. ``ib_drain_qp()`` warns and returns,
      and cannot tell its caller. The driver would flush the QP at the next poll, but nothing causes
      one, so RTRS frees a connection whose requests are still posted. While a path is being set up,
      some buffers are freed only by their completions. They leak, as ``memory leaked from
      rtrs_iu_alloc``.

      The warning is the RDMA core's, and any ULP that drains a QP on a dead bnxt_re gets it. NVMe's
      target waits for its requests before it drains, so it hangs if one of them is still posted.
      So does ksmbd, if it waits for an RDMA read or write.

  - title: The server closes a path while a connection joins it
    command: rnbd -f stall:at=rtrs_srv_get_next_cq_vector,phase=setup,nth=2,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in rtrs_cq_qp_create
      - KASAN slab-use-after-free in find_next_bit_ring
      - KASAN slab-use-after-free in create_con
      - objects left on a device that was removed from create_qp
      - WARNING in dev_free
      - 'no recovery: setup keeps failing, cma_remove_one waits after device_reset on client'
      - 'no recovery: setup keeps failing, rtrs_srv_close_work waits'
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-srv-close-waits-for-connect.patch]
    cause: |
      ``rtrs_rdma_connect()`` adds a connection under ``paths_mutex``, which
      ``rtrs_srv_close_work()`` takes only after it has released the device. The new connection uses
      that, and nothing destroys its QP.

  - title: The server starts the heartbeat of a path that has closed
    command: rnbd -f stall:at=rtrs_start_hb,phase=setup,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - pending timer or work freed in rtrs_srv_release
      - KASAN slab-use-after-free in hb_work
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-srv-late-heartbeat.patch]
    cause: |
      ``process_info_req()`` marks the path connected and then starts its heartbeat.
      ``rtrs_srv_close_work()`` can stop the heartbeat in between.

  - title: The server unloads under a path that is about to close
    command: rnbd --kernel debian-7.3 -f stall:at=rtrs-srv.c:445,phase=teardown,delay_us=70000000
    signatures:
      - WARNING in free_srv_ctx
      - code still runs at unload in close_path
      - WARNING in close_path
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [rtrs-srv-queue-close-with-state.patch]
    cause: |
      ``close_path()`` changes the state and then queues the work. In between, ``close_ctx()`` finds
      nothing to do and nothing to wait for, and all that the path has leaks. In 6.12 the line is
      447.

  - title: The client takes a reply after it has given up
    command: rnbd -f stall:at=rtrs_rdma_conn_established,phase=setup,delay_us=70000000
    signatures:
      - NULL dereference in rtrs_rdma_conn_established
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-clt-late-established.patch]
    cause: |
      After a timeout, ``init_conns()`` drops the path's device before it destroys the CM id, whose
      handler may be running. Only the handler of the resolved address allows for that.

  - title: The client drops its device under a new connection
    command: rnbd -f stall:at=create_con_cq_qp,phase=setup,nth=2,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - WARNING in create_con_cq_qp
    effect: warning
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-clt-last-connection-first.patch]
    cause: |
      When the first connection fails while the second is being made, ``init_conns()`` destroys the
      first, and with it the only reference to the device, before it stops the second.

  - title: The client recovers a path that is closing
    command: rnbd -f stall:at=rtrs-clt.c:316,phase=teardown,delay_us=8000000 -f addr_change:device=client0,phase=teardown,fire=1
    signatures:
      - KASAN slab-use-after-free in rtrs_clt_stop_and_destroy_conns
      - KASAN slab-use-after-free in rtrs_stop_hb
      - pending timer or work freed in free_path
      - NULL dereference in destroy_cm
      - KASAN slab-use-after-free in destroy_cm
      - work left pending by rtrs_clt_err_recovery_work
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-clt-late-recovery.patch]
    cause: |
      ``rtrs_rdma_error_recovery()`` changes the state and then queues its work. In between,
      ``rtrs_clt_close_work()`` finds nothing to cancel. Both works then destroy the connections,
      and the next reconnect stays armed.

  - title: RNBD reports a disconnect for a disk that is not there yet
    command: rnbd -f stall:at=wake_up_iu_comp,caller=msg_open_conf,phase=setup,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - NULL dereference in set_dev_states_to_disconnected
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rnbd-clt-disconnect-before-disk.patch, rtrs-srv-pd-before-cm-id.patch]
    cause: |
      The reply to the first open marks the device mapped before ``rnbd_clt_map_device()`` has made
      its disk. The loss of the last path then sends an event for that disk.

  - title: A mapping that fails leaks its device
    command: rnbd --kernel debian-7.3 -f fail_alloc:at=rnbd_client_setup_device
    signatures:
      - memory leaked from init_dev
    effect: leak
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/rnbd-clt-free-unmapped-device.patch]
    cause: |
      ``rnbd_clt_put_dev()`` leaves the device to the release of its kobject, which a mapping that
      failed has never initialised. A name that the server does not have is enough, so
      ``rnbd+admin`` shows it without a fault.

  - title: A LOCAL_INV that is not posted hangs its I/O
    command: rnbd -f fail_verb:phase=run,verb=post_send,caller=complete_rdma_req
    signatures:
      - run never ends after fail_verb post_send in complete_rdma_req
      - probe never ends after fail_verb post_send in complete_rdma_req
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-clt-unposted-invalidate.patch]
    cause: |
      ``complete_rdma_req()`` leaves a write to be completed by its LOCAL_INV, and only logs a
      failure to post that. The path stays connected, so no failover picks the request up.

  - title: A device with small CQs uses up all memory
    command: rnbd -f limit:device=client0,phase=load,attribute=max_cqe,value=1024
    signatures:
      - out of memory after limit max_cqe on client
      - out of memory after limit max_cqe on server
      - CPU spins after limit max_cqe on server
      - CPU spins after limit max_cqe on client
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rtrs-cq-larger-than-device.patch]
    also_in: [iser, nvme]
    cause: |
      RTRS sizes its CQs by ``max_qp_wr`` and never looks at ``max_cqe``. The core's
      ``ib_cq_pool_get()`` then allocates CQs until one has room, while ``ib_alloc_cqs()`` makes
      none larger than ``max_cqe``. The server does the same. The endless loop awaits any other
      caller too, so the patch is the core's.

  - title: The client adds a path that it has already
    command: rnbd+admin --kernel debian-7.3 --patch qemu/patches/fixes/7.3/rtrs-clt-path-files.patch -f device_dead:device=server0,phase=run,verb=create_ah,caller=rtrs_rdma_do_reject,duration_ms=5000,times=1
    signatures:
      - duplicate sysfs name in rtrs_clt_create_path_files
    effect: warning
    grade: hardware
    kernels: ["7.3"]
    fixes: [rtrs-clt-duplicate-path.patch, 7.3/rnbd-clt-free-unmapped-device.patch]
    cause: |
      The client leaves it to the server to refuse a second path between the same addresses, and a
      server that has lost the first accepts it. Without the patch in the command, the client then
      frees the new path twice.

  - title: A path that gets no connection outlives its device
    command: rnbd --kernel debian-7.3 -f device_dead.a:device=server0,phase=setup,verb=create_cq,caller=rtrs_cq_qp_create,duration_ms=5000,times=1 -f stall:phase=recover,at=rtrs_rdma_do_reject,delay_us=70000000,after=a
    signatures:
      - objects left on a device that was removed from map_cont_bufs
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/rtrs-srv-path-without-connection.patch]
    cause: |
      If the first connection of a path cannot be made, the core destroys its CM id while the path's
      close is only queued. Nothing then keeps the device from being removed under the path's MRs.
