# SPDX-License-Identifier: GPL-2.0
ulp: SMB Direct
notes: |
  Linux 7.3 has rewritten this transport, so each entry is of one kernel. On 6.12, the first 300
  cases of a sweep have many more findings, which have not been traced:

  * the client hangs in ``_smbd_get_connection()``, ``smbd_send()``, ``smbd_destroy()`` or
    ``smbd_post_send_iter()`` when its connection fails, and in ``wait_for_response()`` when ksmbd
    could not send an answer;
  * a connect that fails frees pending work and leaves objects in its cache of responses;
  * a failed post gives a warning in ``smb2_add_credits()``, or drops a reference too many in
    ``delete_mid()``;
  * the mount stays unusable after a failed mapping, or read-only after a failed allocation in
    ksmbd;
  * ksmbd frees a receive twice (``put_recvmsg()``), and cannot be stopped after a rejected reply.
bugs:
  - title: ksmbd unmaps a list as pages
    command: smbdirect
    signatures:
      - DMA mapping leaked from get_mapped_sg_list
      - DMA mapping leaked from get_mapped_sg_list after a QP failed
    effect: leak
    grade: hardware
    kernels: ["6.12"]
    excused:
      - DMA mapping leaked from get_mapped_sg_list
      - DMA mapping leaked from get_mapped_sg_list after a QP failed
    quotes:
      - file: fs/smb/server/transport_rdma.c
        code: return ib_dma_map_sg(device, sg_list,
      - file: fs/smb/server/transport_rdma.c
        code: i < msg->num_sge; i++) ib_dma_unmap_page(
    cause: |
      ``smb_direct_post_send_data()`` maps each buffer with ``ib_dma_map_sg()`` and forgets the
      list. ``smb_direct_free_sendmsg()`` unmaps the entries with ``ib_dma_unmap_page()``, which the
      DMA API forbids. It takes no fault, so it is excused.

  - title: ksmbd destroys a CM id in that id's handler
    command: smbdirect -f fail_verb:device=server0,phase=setup,verb=alloc_pd,caller=smb_direct_create_qpair
    signatures:
      - setup hangs in free_transport
    effect: hang
    grade: hardware
    kernels: ["6.12"]
    cause: |
      If a connection cannot be set up, ``smb_direct_handle_connect_request()`` calls
      ``free_transport()``. Its ``rdma_destroy_id()`` waits for the ``handler_mutex`` that the
      caller holds.

  - title: ksmbd stays an RDMA client when its start fails
    command: smbdirect -f fail_alloc:phase=setup,at=ksmbd_rdma_init,nth=2
    signatures:
      - page fault in remove_client_context after fail_alloc in ksmbd_rdma_init
      - memory leaked from smb_direct_ib_client_add
    effect: crash
    grade: contract
    kernels: ["6.12"]
    cause: |
      ``ksmbd_rdma_init()`` registers its client first, and no error path unregisters it. The core
      then calls into the module after that has been unloaded.

  - title: The client keeps the MR of a request that it could not send
    command: smbdirect --kernel debian-7.3 -f wc_error:device=client0,phase=run,queue=send,opcode=reg_mr
    signatures:
      - memory leaked from smbdirect_connection_create_mr_list
    effect: leak
    grade: hardware
    kernels: ["7.3"]
    fixes: [7.3/cifs-unsent-request-mr.patch]
    cause: |
      ``smb2_async_readv()`` and ``smb2_async_writev()`` leave the MR to the request's callback,
      which does not run if the send fails. The retry overwrites the pointer.

  - title: ksmbd drops a request that it cannot answer
    command: smbdirect --kernel debian-7.3 -f fail_dma:device=server0,phase=run,caller=smbdirect_map_sges_single_page,nth=2
    signatures:
      - run hangs in wait_for_response
      - setup hangs in wait_for_response
      - teardown hangs in wait_for_response
      - run never ends after fail_alloc in smb2_allocate_rsp_buf
      - teardown hangs in netfs_wait_for_in_progress_stream
      - teardown never ends after fail_alloc in smb2_allocate_rsp_buf
      - run never ends after fail_dma in smbdirect_map_sges_single_page for smb_direct_writev
      - teardown never ends after fail_dma in smbdirect_connection_send_single_iter for smb_direct_writev
      - teardown never ends after fail_dma in smbdirect_map_sges_single_page for smb_direct_writev
    effect: hang
    grade: hardware
    kernels: ["7.3"]
    fixes: [7.3/ksmbd-unanswered-request.patch]
    cause: |
      ``__handle_ksmbd_work()`` just returns if it has no memory for the response, or cannot send
      it. The connection stays up and answers echoes, so the client waits for good.

  - title: ksmbd keeps the port of a listener that has failed
    command: smbdirect --kernel debian-7.3 -f fail_alloc:phase=setup,at=smbdirect_socket_listen
    signatures:
      - 'no recovery: setup keeps failing after fail_alloc in smbdirect_socket_listen for smb_direct_listen'
      - CM id leaked from smbdirect_socket_init_new
      - memory leaked from smbdirect_socket_create_kern
    effect: hang
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/ksmbd-failed-listener.patch]
    cause: |
      The error path of ``smb_direct_listen()`` releases the listener's socket, which is set only
      once the socket listens. A socket that was bound keeps port 445, so the server cannot start
      again.

  - title: The client does not reconnect after a send that it could not map
    command: smbdirect --kernel debian-7.3 -f fail_dma:device=client0,phase=run,caller=smbd_post_send_full_iter
    signatures:
      - 'no recovery: probe keeps failing after fail_dma in smbdirect_connection_send_single_iter for smbd_post_send_full_iter'
      - 'no recovery: probe keeps failing after fail_dma in smbdirect_map_sges_single_page for smbd_post_send_full_iter'
      - run hangs in netfs_wait_for_in_progress_stream
      - run never ends after fail_dma in smbdirect_map_sges_single_page for smbd_post_send_full_iter
      - 'no recovery: probe keeps failing after fail_dma in smbdirect_connection_register_mr_io for smbd_register_mr'
    effect: hang
    grade: hardware
    kernels: ["7.3"]
    fixes: [7.3/cifs-failed-send-shutdown.patch]
    cause: |
      ``__smb_send_rqst()`` asks cifsd to reconnect, but cifsd sleeps in ``smbd_recv()``. That has
      no timeout, and the connection is sound, so nothing wakes it. Every request fails with
      ``EHOSTDOWN``.

  - title: A large write fails on an encrypted share
    command: smbdirect+sealed --kernel debian-7.3
    signatures:
      - run fails
    effect: error
    grade: hardware
    kernels: ["7.3"]
    fixes: [7.3/cifs-sealed-io-size.patch]
    cause: |
      An encrypted message carries its data itself, but ``smb3_negotiate_wsize()`` limits a write to
      the peer's largest message only if the share is signed. ``smbd_send()`` refuses a larger one,
      the connection is dropped, and ``write()`` fails.

  - title: The server leaves the transform header out of an encrypted response
    command: smbdirect+sealed
    signatures:
      - setup fails
    effect: error
    grade: hardware
    kernels: ["6.12"]
    cause: |
      ``smb_direct_writev()`` skips the first vector, which it takes to hold only the length.
      ``smb3_encrypt_resp()`` puts the transform header there too, so the client cannot read the
      response, and an encrypted share cannot be mounted.

  - title: ksmbd lists a connection before it has a transport
    command: smbdirect --kernel debian-7.3 -f stall:phase=setup,at=transport_rdma.c:198,delay_us=70000000
    signatures:
      - NULL dereference in ksmbd_conn_abort
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/ksmbd-publish-connection-last.patch]
    cause: |
      ``alloc_transport()`` adds the connection to ``conn_list`` first. The worker that ends idle
      connections then follows its null ``transport``.

  - title: The client fails a request that the server has answered
    command: smbdirect --kernel debian-7.3 -f drop:device=client0,phase=run,packet=response,times=-1
    signatures:
      - WARNING in smb2_add_credits
      - 'WARNING (refcount_t: underflow) in delete_mid'
    effect: crash
    grade: hardware
    kernels: ["7.3"]
    fixes: [7.3/cifs-posted-request-is-sent.patch, 7.3/cifs-inode-during-reconnect.patch]
    cause: |
      ``smbd_send()`` fails if the connection does so while it waits for its completions. If only
      the ACKs were lost, cifsd has handled the response by then, and the caller releases the
      request and its credits again.

  - title: The CM reports a timeout on an id that has been destroyed
    command: smbdirect --kernel debian-7.3 -f stall:phase=setup,at=accept.c:170,delay_us=70000000
    signatures:
      - CPU spins in cma_ib_handler after stall in smbdirect
      - CPU spins in cma_ib_handler after stall in ib_isert
      - CPU spins in cma_ib_handler after stall in rtrs_server
      - CPU spins in cma_ib_handler after stall in rpcrdma
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [ib-cm-send-error-reference.patch]
    also_in: [iser, nfs, rnbd]
    cause: |
      This is in the RDMA core, and any ULP can meet it. ``cm_process_send_error()`` drops its
      reference before it calls the id's handler, so ``rdma_destroy_id()`` does not wait for that
      call. It also bypasses the id's queue of events, so the end of the timewait can be reported
      to an id that the first handler is destroying.

  - title: The client's receiving thread waits forever for a signal
    command: smbdirect --kernel debian-7.3 -f stall:phase=setup,at=client/connect.c:1909,delay_us=70000000
    signatures:
      - unload fails after stall in cifs
      - unload fails after device_reset on client
      - unload fails after flush on client
    effect: leak
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/cifs-demultiplex-lost-signal.patch]
    gate_note: >-
      One line has never run: that for a thread which ends before the last reference to its server
      is put.
    cause: |
      ``cifs_put_tcp_session()`` sends its ``SIGKILL`` to a cifsd that has not yet run, and so
      ignores it. The thread then waits for that signal, and keeps the module. It takes a mount that
      fails without sleeping, as when the connection has gone before the negotiation.

  - title: ksmbd starts after it has been killed, and then a second time
    command: smbdirect --kernel debian-7.3 -f stall:phase=setup,at=vfs_cache.c:208,delay_us=70000000
    signatures:
      - WARNING (proc_dir_entry already registered) in ksmbd_proc_create
      - WARNING (notifier callback ksmbd_netdev_event [ksmbd] already registe) in ksmbd_tcp_init
      - 'no recovery: setup keeps failing after stall in ksmbd'
    effect: hang
    grade: contract
    kernels: ["7.3"]
    fixes: [ksmbd-start-after-reset.patch]
    cause: |
      ``handle_startup_event()`` only queues the start, which a write to ``kill_server`` can
      overtake. The server then runs without a daemon, and the next daemon starts it again.

  - title: The server frees a buffer into which it still reads
    command: smbdirect --kernel debian-7.3 -f fail_verb:device=server0,phase=run,verb=post_send,caller=smb_direct_rdma_read,position=2,nth=3
    signatures:
      - freed memory was written to in smb2_write_rdma
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/smbdirect-partly-posted-rw.patch, 7.3/cifs-unsent-request-mr.patch]
    cause: |
      If a chain of RDMA reads is posted only in part, ``smbdirect_connection_rdma_xmit()`` returns
      the error without waiting for that part. Its caller frees the buffer.

  - title: The client leaks an entry of the server's interfaces
    command: smbdirect --kernel debian-7.3 -f fail_alloc:phase=setup,at=parse_server_interfaces,nth=3
    signatures:
      - memory leaked from parse_server_interfaces
    effect: leak
    grade: contract
    kernels: ["7.3"]
    fixes: [cifs-iface-reference.patch]
    cause: |
      ``parse_server_interfaces()`` holds the entry before which it will insert a new one, and keeps
      that reference if the new one cannot be allocated.

  - title: Sends are freed although they have been posted
    command: smbdirect+sealed --kernel debian-7.3 -f fail_verb:device=server0,phase=run,verb=post_send,caller=smbdirect_connection_send_iter,position=2,nth=24
    signatures:
      - NULL dereference in __ib_process_cq after fail_verb post_send in smbdirect_connection_post_send_wr for smb_direct_writev
    effect: crash
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/smbdirect-partly-posted-batch.patch, 7.3/cifs-sealed-io-size.patch]
    is_race: true
    cause: |
      If a batch of sends is posted only in part, ``smbdirect_connection_send_batch_flush()`` frees
      all of it. The completions that flush the posted part then point to freed memory.

  - title: A file that is looked up during a reconnect refuses direct I/O
    command: smbdirect --kernel debian-7.3 -f stall:phase=run,at=cifs_set_ops -f flush:fire=1,after=stall -f refuse_connect:after=stall,times=2
    signatures:
      - 'no recovery: probe keeps failing after refuse_connect req on server'
      - 'no recovery: probe keeps failing after drop on client'
      - 'no recovery: probe keeps failing after flush on client'
    effect: error
    grade: contract
    kernels: ["7.3"]
    fixes: [7.3/cifs-inode-during-reconnect.patch]
    cause: |
      ``max_read`` is zero from the loss of a connection until the next negotiation.
      ``cifs_set_ops()`` takes that for a server with small buffers, and gives a new inode
      operations without ``direct_IO``. Lost ACKs can lead to it without a stall.

  - title: The client drops a response that it has no memory to decrypt
    command: smbdirect+sealed --kernel debian-7.3 -f fail_alloc:phase=setup,at=smb2_aead_req_alloc,nth=2
    signatures:
      - setup hangs in wait_for_response
      - run hangs in wait_for_response
      - teardown hangs in wait_for_response
      - run hangs in netfs_wait_for_in_progress_stream
      - teardown hangs in netfs_wait_for_in_progress_stream
      - teardown never ends after fail_alloc in crypt_message
    effect: hang
    grade: contract
    kernels: ["7.3"]
    fixes: [cifs-undecrypted-response.patch, 7.3/cifs-sealed-io-size.patch]
    cause: |
      cifsd reads on after an error of ``smb3_receive_transform()``. It cannot tell whose response
      it has lost, and the connection still answers echoes, so that request waits for good.
