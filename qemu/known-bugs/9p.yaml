# SPDX-License-Identifier: GPL-2.0
ulp: 9P
bugs:
  - title: A request waits forever when its connection has failed
    command: 9p -f wc_error:ulp=9p,status=retry_exc_err,phase=run,nth=10
    signatures:
      - run hangs in p9_client_rpc
      - setup hangs in p9_client_rpc
      - probe hangs in p9_client_rpc
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    cause: |
      ``send_done()`` ignores the status of its completion, and the error path of ``recv_done()``
      marks the client disconnected but wakes no request. ``p9_client_rpc()`` has no timeout, so
      only a fatal signal ends it. Nearly every fault that fails the QP leads here. So does
      ``umount -f`` of a client that is disconnected, because it lets requests go out again.
