# SPDX-License-Identifier: GPL-2.0
ulp: 9P
bugs:
  - title: A request waits forever when its connection has failed
    command: 9p -f wc_error:ulp=9p,status=retry_exc_err,phase=run,nth=10
    signatures:
      - run hangs in p9_client_rpc
      - setup hangs in p9_client_rpc
      - probe hangs in p9_client_rpc
      - teardown hangs in p9_client_rpc
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [9p-rdma-fail-requests.patch, 9p-rdma-unused-receives.patch]
    gate_note: >-
      One line has never run: that for a request which is being freed while the others are failed.
    cause: |
      ``send_done()`` ignores the status of its completion, and the error path of ``recv_done()``
      marks the client disconnected but wakes no request. ``p9_client_rpc()`` has no timeout, so
      only a fatal signal ends it. Nearly every fault that fails the QP leads here. So does
      ``umount -f`` of a client that is disconnected, because it lets requests go out again.

  - title: A request has no timeout
    command: 9p --patch qemu/patches/fixes/9p-rdma-fail-requests.patch --patch qemu/patches/fixes/9p-rdma-unused-receives.patch -f drop_cm:device=server0,phase=setup,message=rtu,times=-1
    signatures:
      - setup hangs in p9_client_rpc
      - run hangs in p9_client_rpc
      - teardown hangs in p9_client_rpc
    effect: none
    grade: hardware
    kernels: ["6.12", "7.3"]
    cause: |
      With the command's patches, a request ends when a completion has an error. None comes if the
      server goes silent after acknowledging the request, or if the client's adapter is a dead
      ``bnxt_re``, which flushes nothing. The request then waits until a fatal signal. That is by
      design: the 9P client has no timeout on any transport.

  - title: A receive that gets no reply leaks its buffer
    command: 9p -f device_dead:device=client0,phase=run,verb=post_send,caller=p9_client_attach,duration_ms=5000,times=1
    signatures:
      - objects left in cache 9p-fcall-cache-N
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [9p-rdma-unused-receives.patch]
    cause: |
      A posted receive owns its buffer. The error path of ``recv_done()`` does not free that, and
      ``rdma_close()`` destroys the QP without draining it.

  - title: An event during the close uses the freed QP
    command: 9p -f stall:phase=teardown,at=trans_rdma.c:273,delay_us=8000000 -f device_reset:phase=recover,fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in p9_cm_event_handler
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [9p-rdma-destroy-qp.patch]
    cause: |
      ``rdma_destroy_trans()`` frees the QP with ``ib_destroy_qp()``, so the CM's ID still points to
      it. Until that ID is destroyed, a device's removal or another error makes the event handler
      call ``rdma_disconnect()``, which modifies the QP.

  - title: One lost packet ends the mount
    command: 9p --patch qemu/patches/fixes/9p-rdma-fail-requests.patch --patch qemu/patches/fixes/9p-rdma-unused-receives.patch -f drop:device=client0,phase=run,packet=request
    signatures:
      - the application sees an error after drop on client
      - the application sees an error after corrupt on client
      - the application sees an error after delay on client
    effect: error
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [9p-rdma-retry-count.patch]
    cause: |
      ``rdma_create_trans()`` leaves ``retry_count`` at 0, so neither end sends a packet again.
      Without the command's patches the failed connection shows as a hang in ``p9_client_rpc()``.
