# SPDX-License-Identifier: GPL-2.0
ulp: RDS
bugs:
  # On 7.3 this bug hides the others, so its fix has to be the first of the series.
  - title: RDS unloads before its connections have shut down
    command: rds --kernel debian-7.3
    signatures:
      - WARNING in rds_ib_recv_exit
      - objects left in cache rds_ib_incoming
    effect: crash
    grade: hardware
    kernels: ["7.3"]
    fixes: [rds-flush-paths-at-unload.patch]
    gate_note: >-
      The crash that it cures has hidden two old leaks, which "net/rds: free the pages of cached
      receive fragments" and "net/rds: unmap the message that a shutdown finds half sent" fix.
    cause: |
      ``rds_ib_exit()`` destroys only the connections that have left their device, which each does
      in its shutdown work. ``rds_ib_unregister_client()`` waits for that work by flushing
      ``rds_wq``, but in 7.3 it runs on the path's own ``cp_wq``. The connection stays, with its
      receive buffers, so the warning is followed by ``objects left in cache rds_ib_incoming`` and
      by a crash in the code of the module that has gone. It takes no fault, and happens on stock
      rxe too. Any RDS case on 7.3 that reaches the unload needs this patch to pass, or
      ``rds-remove-one-waits.patch``, which also waits.

  - title: A reconnect waits for an MR that waits for the reconnect
    command: rds -f wc_error:phase=run,opcode=reg_mr,nth=2
    signatures:
      - run hangs in rds_ib_conn_path_shutdown
      - 'no recovery: probe keeps failing, rds_ib_conn_path_shutdown waits'
      - 'no recovery: setup keeps failing, rds_ib_conn_path_shutdown waits'
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rds-shutdown-mr-in-use.patch, rds-register-only-when-up.patch]
    gate_note: >-
      The lines for on-demand paging have never run, nor those for an MR that is made while its
      device is removed, or whose key a revoked one still has.
    cause: |
      ``rds_ib_conn_path_shutdown()`` waits until every MR that the connection registered is
      released. A message sent with ``RDS_CMSG_RDMA_MAP`` holds its MR until it is acknowledged,
      which takes a connection. Any fault that drops the connection at that moment stops all traffic
      until the socket is closed. The wait is a timed one in a loop, so the hung-task detector is
      silent. A sweep also reports it as ``no recovery: probe keeps failing,
      rds_ib_conn_path_shutdown waits``. If the fault is a ``device_reset``, the device's removal
      waits too, and the signature names ``cma_remove_one``. Once the connection can come back, the
      next bug may follow, so add ``rds-register-only-when-up.patch``.

  - title: An MR that is registered during a reconnect hangs its sender
    command: rds --patch qemu/patches/fixes/rds-shutdown-mr-in-use.patch -f wc_error:device=server0,phase=run,opcode=reg_mr,nth=1 -f drop_cm:message=rtu,phase=run --seed 5
    signatures:
      - run hangs in rds_ib_post_reg_frmr
      - NULL dereference in rds_ib_post_reg_frmr
    effect: hang
    grade: hardware
    kernels: ["6.12"]
    fixes: [rds-register-only-when-up.patch]
    is_race: true
    cause: |
      ``RDS_CMSG_RDMA_MAP`` posts a REG_MR on whatever QP the connection has, whether or not it is
      up, and sleeps uninterruptibly until the completion is handled. Between the accept and the
      RTU, ``i_cq_quiesce`` is still set from the last shutdown, so the tasklet neither polls nor
      arms the CQ. A request that is posted while the shutdown destroys the QP is lost too, and one
      that comes after it follows a null pointer. If a shutdown then waits for the request, the
      signature is that of the bug above, which is why the command has that one's fix.

  - title: A device is removed before RDS has let go of it
    command: rds -f device_reset:phase=run,device=server0 -f stall:at=rds_ib_dev_free,phase=run,delay_us=100000
    signatures:
      - objects left on a device that was removed from rds_ib_add_one
      - objects left on a device that was removed from rds_ib_alloc_frmr
      - CPU spins in rds_ib_dev_free
      - CPU spins in rds_ib_unreg_frmr
      - WARNING in rds_ib_unreg_frmr
      - WARNING in rds_ib_dev_free
    effect: crash
    grade: contract
    kernels: ["6.12"]
    fixes: [rds-remove-one-waits.patch]
    cause: |
      ``rds_ib_remove_one()`` only drops its references. The PD and the MR pools are freed by a work
      item, ``rds_ib_dev_free()``, and nothing waits for that. If the driver wins the race it finds
      objects left on the device, and RDS then frees them on a device that is gone. A long GID table
      hides this one too. The stall, which gives the command its grade, lets the driver win whatever
      the seed. A work item that runs late does the same.

      Every MR holds a reference to the device, so with this patch alone the removal waits for as
      long as a socket keeps one: ``run hangs in rds_ib_remove_one``.
      ``rds-shutdown-mr-in-use.patch`` revokes them. Nothing tells the peer, and once in 256 times
      the next device gives the key of a revoked MR to another.

  - title: An RDMA operation that is not posted leaks its message
    command: rds -f device_dead:device=client0,phase=run,verb=post_send,caller=rds_ib_xmit_rdma
    signatures:
      - unload fails after device_dead mlx5 post_send in rds_ib_xmit_rdma for rds_send_xmit
      - DMA mapping leaked from rds_ib_xmit_rdma after a QP failed
      - unload fails after fail_verb post_send in rds_ib_xmit_rdma for rds_send_xmit
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rds-unposted-rdma-reference.patch]
    gate_note: >-
      The lines for atomics have never run, since rxe has no masked atomics.
    cause: |
      ``rds_ib_xmit_rdma()`` takes a reference to the message for the completion to drop, and keeps
      it when the post fails. The message pins its pages and its socket, and the socket pins the
      module. Only the completion unmaps the operation, so a failed post or a full ring also gives
      ``DMA mapping leaked from rds_ib_xmit_rdma after a QP failed``.

  - title: A shutdown leaves a half-sent message mapped
    command: rds -f device_dead:device=client0,phase=run,verb=post_send,caller=rds_ib_xmit
    signatures:
      - DMA mapping leaked from rds_ib_xmit after a QP failed
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rds-unmap-unsent-message.patch]
    cause: |
      ``rds_ib_xmit()`` maps a message when it first sees it, and keeps it in ``i_data_op`` until
      its last fragment is posted. ``rds_ib_conn_path_shutdown()`` drops that reference without
      unmapping.

  - title: A receive buffer is posted although it is not mapped
    command: rds -f fail_dma:device=client0,phase=run,caller=rds_ib_recv_refill
    signatures:
      - WARNING in rds_ib_recv_refill_one
    effect: wrong data
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rds-unmapped-receive.patch]
    cause: |
      ``rds_ib_recv_refill_one()`` only warns when the mapping fails. It posts the fragment with the
      DMA address that it had before, so an adapter writes the next message to other memory.

  - title: Receive pages leak at unload
    command: rds
    signatures:
      - memory leaked from rds_page_remainder_alloc
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [rds-cached-fragment-pages.patch]
    excused:
      - memory leaked from rds_page_remainder_alloc
    quotes:
      - file: net/rds/ib_recv.c
        code: '{ list_del(&frag->f_cache_entry); WARN_ON(!list_empty(&frag->f_item)); kmem_cache_free('
    cause: |
      ``rds_ib_recv_free_caches()`` frees each cached fragment but not its page.

  - title: A connection comes up without its address
    command: rds -f fail_alloc:at=rds_ib_add_ipaddr
    signatures:
      - 'no recovery: probe keeps failing after fail_alloc in rds_ib_add_ipaddr'
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rds-connect-without-address.patch]
    cause: |
      ``rds_ib_cm_connect_complete()`` only logs that it could not note the device's address.
      Registering memory looks the device up by that, and fails until something else drops the
      connection.

  - title: The delay of a reconnect is divided by zero
    command: rds --kernel debian-7.3 --patch qemu/patches/fixes/rds-flush-paths-at-unload.patch -f flush:phase=run,device=client0 -f refuse_connect:phase=run,times=3 -f stall:at=threads.c:152,phase=run,delay_us=5000000
    signatures:
      - divide error in rds_queue_reconnect
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/rds-reconnect-delay-once.patch]
    is_race: true
    cause: |
      ``rds_queue_reconnect()`` reads ``cp_reconnect_jiffies`` again after it has checked it. If the
      peer connects in between, ``rds_connect_path_complete()`` has set that to zero. An ordinary
      preemption is enough: sweeps meet it without a stall while a lasting fault keeps dropping the
      connection.

  - title: A chain that is posted in part hits a BUG_ON
    command: rds -f fail_verb:phase=run,verb=post_send,position=2
    signatures:
      - BUG in rds_ib_xmit
      - BUG in rds_ib_xmit_rdma
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rds-partly-posted-chain.patch, rds-unmap-unsent-message.patch]
    cause: |
      ``ib_post_send()`` may accept the start of a chain and refuse the rest. ``rds_ib_xmit()``
      asserts that a refused request is the first, and so does ``rds_ib_xmit_rdma()``. The command
      passes once ``rds-unmap-unsent-message.patch`` is added too.

  - title: Lockdep reports a false cycle at the first connection
    command: rds --kernel debug --no-checker
    signatures:
      - 'lockdep: possible circular locking dependency detected in rds_trans_get_preferred'
    effect: none
    grade: hardware
    kernels: ["6.12"]
    excused:
      - 'lockdep: possible circular locking dependency detected in rds_trans_get_preferred'
    quotes:
      - file: net/rds/transport.c
        code: down_read(&rds_trans_sem); for (i = 0; i < RDS_TRANS_COUNT; i++) { trans = transports[i]; if (trans && (trans->laddr_check(
    cause: |
      ``rds_trans_get_preferred()`` holds ``rds_trans_sem`` while ``rds_ib_laddr_check()`` destroys
      a CM id, which takes that id's ``handler_mutex``. An incoming request calls it with the
      listener's ``handler_mutex`` held. Lockdep would stay off for the rest of the case, so the
      workload's manifest names that lock as ``unordered`` and the checker takes it out of lockdep's
      graph. Behind the cycle is a second report, of recursion, for the same two ids; the checker
      keeps that from lockdep too.

  - title: An MR pool loses count when it is full
    command: rds+small --kernel debian-7.3 --patch qemu/patches/fixes/rds-flush-paths-at-unload.patch -f wc_error:device=client0,phase=run,queue=send,opcode=reg_mr
    signatures:
      - WARNING in rds_ib_destroy_mr_pool
    effect: leak
    grade: hardware
    kernels: ["7.3"]
    fixes: [rds-count-mr-of-full-pool.patch]
    is_race: true
    cause: |
      For a pool that stays full, ``rds_ib_try_reuse_ibmr()`` takes its increment of ``item_count``
      back, and its caller allocates an MR all the same. The pool's destruction frees only as many
      MRs as it has counted.

  - title: A shutdown leaks the message of an unsignalled RDMA operation
    command: rds --patch qemu/patches/fixes/rds-unmap-unsent-message.patch --patch qemu/patches/fixes/rds-shutdown-mr-in-use.patch --patch qemu/patches/fixes/rds-register-only-when-up.patch -f fail_verb:device=server0,phase=run,verb=post_send,caller=rds_ib_xmit,nth=20,times=3
    signatures:
      - unload fails after fail_verb post_send in rds_ib_xmit for rds_send_xmit
    effect: leak
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [rds-clear-ring-reference.patch]
    gate_note: >-
      One line has never run: that for an operation in the ring which is the last of its message.
    is_race: true
    cause: |
      An RDMA operation is released by the completion of the send that follows it. If that send is
      not posted, and the operation succeeds before the connection goes down, no completion comes.
      ``rds_ib_send_clear_ring()`` then unmaps the operation but keeps its reference to the message,
      which pins the socket and the module. The command's patches fix bugs that would come first.
