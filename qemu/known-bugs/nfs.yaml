# SPDX-License-Identifier: GPL-2.0
ulp: NFS
bugs:
  - title: The client's endpoint waits for an event that never comes
    command: nfs -f device_dead:device=client0,phase=run
    signatures:
      - probe hangs in rpcrdma_remove_one
      - run hangs in rpcrdma_remove_one
      - 'no recovery: setup keeps failing, rpcrdma_remove_one waits'
      - unload fails after device_dead mlx5 on client
      - unload fails after refuse_connect rtu on server
      - unload fails after fail_verb create_ah in rpcrdma_xprt_disconnect
      - unload fails after addr_change on client
      - unload fails after device_dead bnxt_re on client
      - unload fails after device_dead mlx5 alloc_mr in frwr_mr_init
      - unload fails after device_dead mlx5 create_ah in rpcrdma_xprt_disconnect
      - unload fails after device_dead mlx5 map_mr_sg in frwr_map for xprt_transmit
      - unload fails after device_dead mlx5 post_recv in rpcrdma_post_recvs
      - unload fails after device_dead mlx5 post_send in frwr_send for xprt_transmit
      - unload fails after device_dead mlx5 post_send in frwr_unmap_async
      - unload fails after port_down on client
      - unload fails after flush on client
      - setup hangs in rpcrdma_remove_one
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [xprtrdma-late-reject.patch]
    gate_note: >-
      The line for a CM event that comes after the disconnect has never run. The new member also
      moves others that the backchannel and the tracepoints use, and those did not run either.
    cause: |
      ``rpcrdma_cm_event_handler()`` takes a reference at ``ESTABLISHED`` for ``DISCONNECTED`` to
      drop. A dead adapter cannot send the DREQ, so that event never comes. Nor does it if a server
      rejects after its reply, as under
      ``refuse_connect:device=server0,phase=setup,message=rtu,times=1``. The endpoint stays, with
      its QP and CQs. It pins the module, and ``rpcrdma_remove_one()`` waits for it.

  - title: The client reconnects without a pause
    command: nfs -f refuse_connect:device=server0,phase=setup,reason=10
    signatures:
      - CPU spins while nfs reconnects
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [xprtrdma-reconnect-pause.patch]
    cause: |
      ``xprt_rdma_connect()`` backs off only if the last endpoint is still there, but a failed
      connect and a close both free it. After ``ENOTCONN`` the RPC layer does not wait either, so
      the client makes some hundreds of connections a second. Any lasting fault that ends each new
      connection has the same effect. NFS 4.2 does it even though an RPC completes on each
      connection, if every RDMA Write of the server fails.

  - title: The server leaks the transport of every backchannel
    command: nfs+v42
    signatures:
      - memory leaked from xprt_rdma_format_addresses
      - memory leaked from xprt_rdma_format_addresses6
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [svcrdma-backchannel-reference.patch]
    excused:
      - memory leaked from xprt_rdma_format_addresses
      - memory leaked from xprt_rdma_format_addresses6
    quotes:
      - file: net/sunrpc/xprtrdma/svc_rdma_backchannel.c
        code: xprt->bc_xprt = args->bc_xprt; xprt_get(xprt);
    cause: |
      ``xprt_setup_rdma_bc()`` takes a reference for ``__svc_rdma_free()`` to drop, and no code
      drops it. Every connection of NFS 4.1 or 4.2 leaks an ``rpc_xprt``.

  - title: A transport registers with a device that is being removed
    command: nfs --kernel debian-7.3 -f stall:at=ib_client.c:83,phase=setup,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in rpcrdma_rn_register
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [rpcrdma-register-against-removal.patch]
    cause: |
      ``rpcrdma_rn_register()`` tests whether the device is being removed, and takes its reference
      only later. ``rpcrdma_remove_one()`` can free the device's data in between.

  - title: The server leaks the context of a chain that is posted in part
    command: nfs --kernel debian-7.3 -f fail_verb:device=server0,phase=run,verb=post_send,caller=svc_rdma_post_send,position=2
    signatures:
      - memory leaked from svc_rdma_send_ctxt_alloc
      - memory leaked from svc_rdma_recv_ctxt_alloc
      - memory leaked from svc_rdma_get_rw_ctxt
      - DMA mapping leaked from svc_rdma_send_ctxt_alloc after a QP failed
    effect: leak
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/svcrdma-partly-posted-chain.patch]
    cause: |
      ``svc_rdma_post_send_err()`` counts on a completion if any request was posted. The one whose
      completion releases the context is the last.

  - title: The client asks for an MR without a pause
    command: nfs --kernel debian-7.3 -f fail_verb:device=client0,phase=run,verb=alloc_mr,times=-1
    signatures:
      - CPU spins after fail_verb alloc_mr in frwr_mr_init
      - CPU spins after limit max_mr on client
    effect: hang
    grade: hardware
    kernels: ["7.3"]
    fixes: [xprtrdma-no-more-mrs.patch]
    cause: |
      ``rpcrdma_mr_refresh_worker()`` wakes the request that waits for an MR even if it could
      allocate none, and the request wakes the worker again.

  - title: Requests keep the MRs that another one waits for
    command: nfs --kernel debian-7.3 --patch qemu/patches/fixes/xprtrdma-no-more-mrs.patch -f limit:device=client0,phase=load,attribute=max_mr,value=4
    signatures:
      - run hangs in rpcrdma_mr_refresh_worker
    effect: hang
    grade: contract
    kernels: ["7.3"]
    cause: |
      ``frwr_mr_put()`` gives an MR back to its request, not to the transport, whether that request
      has finished or has to wait for more. On a device with only a few MRs, no request then gets
      all that it needs.
