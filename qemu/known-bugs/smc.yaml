# SPDX-License-Identifier: GPL-2.0
ulp: SMC-R
notes: |
  Not traced, all on 6.12: if ``smc_switch_conns()`` stalls for 70 s after a failed post, a later
  receiver hangs in ``smc_rx_wait()``. A stall during the setup, followed by a flush, leads to
  unloads that fail or hang. An adapter that dies, followed by a failed query of the QP, once gave
  wrong data.

  Not traced, on 7.3:

  * A receiver hangs in ``smc_rx_wait()``, even with all the fixes, after a stall of 70 s in
    ``smcr_buf_unuse()`` or in the client's handshake.
  * The probe keeps failing if a device dies during the setup, and the new link then meets a failed
    allocation or a stall. The fixes cure both cases.
  * The unload fails after some faults that no entry names, such as ``-f
    wc_error:device=server1,phase=run,queue=send,opcode=rdma_write,nth=12``. They look like the two
    bugs of a lost close.
bugs:
  - title: A failed query of the QP leaves a link without buffers
    command: smc -f fail_verb:device=client0,phase=setup,verb=query_qp,caller=smc_ib_ready_link,nth=2
    signatures:
      - divide error in smc_wr_rx_demultiplex
      - unload fails after fail_verb query_qp in smc_wr_remember_qp_attr
      - 'no recovery: setup keeps failing, smc_close_passive_work waits'
      - 'no recovery: probe keeps failing, smc_close_passive_work waits'
      - unload fails after device_dead mlx5 query_qp in smc_wr_remember_qp_attr
      - run hangs in smc_wr_tx_wait_no_pending_sends
      - unload hangs in smc_wr_tx_wait_no_pending_sends
      - probe hangs in smc_wr_tx_wait_no_pending_sends
      - 'no recovery: setup keeps failing, smc_listen_work waits'
    effect: crash
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-failed-query-qp.patch]
    cause: |
      ``smc_wr_remember_qp_attr()`` ignores an error of ``ib_query_qp()``, and takes the number of
      send and receive buffers from attributes that are all zero. The next receive divides by that.
      A link that starts so never finishes clearing.

  - title: A v2 message that is not posted clears two pointers
    command: smc -f device_dead:device=client0,phase=setup,verb=post_send,caller=smc_wr_tx_v2_send,duration_ms=5000,times=1
    signatures:
      - memory leaked from smc_wr_alloc_lgr_mem
      - memory leaked from smc_wr_alloc_link_mem
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-v2-slot-pointers.patch]
    cause: |
      ``smc_wr_tx_put_slot()`` means to clear the v2 slot and its buffer, and clears the pointers to
      them.

  - title: A link waits for a receive that was not posted
    command: smc -f device_dead:device=client0,phase=run,verb=post_recv,caller=smc_wr_rx_tasklet_fn,duration_ms=5000,times=1,nth=8
    signatures:
      - 'no recovery: probe keeps failing, smc_llc_process_cli_delete_link waits'
      - unload hangs in smc_wr_free_link
      - unload hangs in smc_lgr_free
      - unload hangs in smc_link_down_work
      - 'no recovery: probe keeps failing, smc_lgr_free waits'
      - 'no recovery: probe keeps failing, smc_listen_work waits'
      - 'no recovery: probe keeps failing, smc_smcr_terminate_all waits'
      - probe hangs in smc_llc_process_cli_delete_link
      - setup hangs in smc_smcr_terminate_all
      - setup hangs in smc_wr_free_link
      - unload fails after fail_verb post_recv in smc_wr_rx_post_init
      - unload hangs in smc_llc_process_cli_delete_link
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-unposted-receive.patch]
    cause: |
      ``smc_wr_rx_post()`` uses up an id even if the post fails, and ``smc_wr_drain_cq()`` waits for
      the completion that has the last id. The link group's other work waits behind it.

  - title: The server hands a CLC Proposal to the application
    command: smc -f fail_alloc:phase=run,at=smc_listen_work
    signatures:
      - an echo of N bytes differs from what was sent after fail_alloc in smc_listen_work
    effect: wrong data
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [smc-unread-proposal.patch]
    cause: |
      Without memory for the Proposal, ``smc_listen_work()`` declines without having read it. The
      connection falls back to TCP, and the server's application gets the Proposal as its first
      data.

  - title: An MR whose pages cannot be mapped leaks
    command: smc -f fail_verb:device=client0,phase=setup,verb=map_mr_sg,caller=smc_ib_get_memory_region
    signatures:
      - MR leaked from smc_ib_get_memory_region
      - WARNING in smc_ib_dealloc_protection_domain
      - objects left on a device that was removed from smc_ib_get_memory_region
    effect: leak
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [smc-mr-not-mapped.patch]
    cause: |
      ``smc_ib_get_memory_region()`` returns the error and keeps the MR, which its caller does not
      know of.

  - title: A link that cannot be made leaves its send buffers mapped
    command: smc -f fail_alloc:phase=setup,at=smc_wr_create_link
    signatures:
      - DMA mapping leaked from smc_wr_create_link
      - DMA mapping leaked from smc_wr_create_link after a QP failed
    effect: leak
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [smc-link-tx-mapping.patch]
    cause: |
      The error path of ``smc_wr_create_link()`` unmaps all but the send buffers, which are mapped
      before its two per-CPU references are allocated.

  - title: A close that is lost with its link is not sent again
    command: smc -f fail_verb:device=client0,phase=run,verb=post_send,caller=smc_cdc_get_slot_and_msg_send
    signatures:
      - unload fails after fail_verb post_send in smc_wr_tx_send
      - unload fails after device_dead mlx5 post_send in smc_wr_tx_send
      - unload fails after addr_change on client
      - unload fails after cq_overflow recv on server
      - unload fails after cq_overflow send on server
      - unload fails after device_dead mlx5 on server
      - unload fails after device_reset on server
      - unload fails after drop on server
      - unload fails after fail_verb post_send in smc_tx_rdma_writes
      - unload fails after flush on server
      - unload fails after invalid_request send on server
      - unload fails after port_down on server
      - unload fails after wc_error recv on server
      - unload fails after wc_error reg_mr on server
      - unload fails after wc_error send on client
    effect: leak
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [smc-resend-close.patch, smc-resend-last-close.patch]
    cause: |
      ``smc_switch_conns()`` moves a connection to another link, where only its data is sent again.
      The socket that waits for the close stays in ``PEERCLOSEWAIT1``, and pins the module. Once it
      gets the close, its own answer can be lost with the same link, which takes the second fix.

  - title: A device is freed under a handshake that has chosen it
    command: smc -f stall:phase=setup,at=smc_core.c:914,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in smc_lgr_create
      - KASAN slab-use-after-free in smcr_link_init
    effect: crash
    grade: contract
    kernels: ["6.12"]
    cause: |
      The handshake picks a ``smc_ib_device`` and keeps no reference to it. ``smc_ib_remove_dev()``
      waits only for the links that exist, and then frees it.

  - title: An LLC message is handled on a link that has been cleared
    command: smc -f stall:phase=setup,at=smc_llc_rmt_delete_rkey,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - page fault in smc_rtoken_delete
      - page fault in smc_rtoken_add
      - page fault in smc_llc_srv_add_link
      - NULL dereference in smc_llc_cli_add_link_invite
      - NULL dereference in smc_llc_init_msg_hdr
    effect: crash
    grade: contract
    kernels: ["6.12"]
    cause: |
      A queued message keeps no reference to its link. ``smc_llc_event_handler()`` tests once that
      the link is usable, and ``__smcr_link_clear()`` can zero it afterwards.

  - title: The client waits forever for the answer to its request for a link
    command: smc -f device_dead:device=client1,phase=setup,verb=alloc_pd,caller=smc_ib_create_protection_domain,duration_ms=5000,times=1 --seed 2
    signatures:
      - 'no recovery: probe keeps failing after device_dead mlx5 alloc_pd in smc_ib_create_protection_domain'
      - 'no recovery: probe keeps failing after device_dead mlx5 create_cq in smc_ib_setup_per_ibdev'
      - 'no recovery: probe keeps failing after device_dead mlx5 create_qp in smc_ib_create_queue_pair'
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-answer-dropped-add-link.patch]
    gate_note: >-
      Behind its bug lies an old one, which "net/smc: start the flow of a REQUEST ADD LINK under the
      lock" fixes.
    is_race: true
    cause: |
      The server drops a REQUEST ADD LINK without an answer while another LLC flow is active. If no
      ADD LINK follows, the client's flow never ends, and each new connection of the link group
      fails.

  - title: A link waits for receives that a dead adapter does not flush
    command: smc -f device_dead:device=client0,phase=teardown,model=bnxt_re,direction=rx,duration_ms=5000,times=1
    signatures:
      - unload hangs in smc_smcr_terminate_all
      - probe hangs in smc_smcr_terminate_all
      - run hangs in smc_llc_process_cli_delete_link
      - run hangs in smc_smcr_terminate_all
      - setup hangs in smc_smcr_terminate_all
      - probe hangs in smc_llc_process_cli_delete_link
      - 'no recovery: probe keeps failing, smc_listen_work waits'
      - 'no recovery: probe keeps failing, smc_llc_process_cli_delete_link waits'
      - 'no recovery: probe keeps failing, smc_smcr_terminate_all waits'
      - 'no recovery: setup keeps failing, smc_close_passive_work waits'
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-poll-after-failed-flush.patch]
    gate_note: >-
      One line has never run: that for an asymmetric link, which the tests do not have.
    cause: |
      ``smcr_link_clear()`` ignores that a dead bnxt_re has failed the move of the QP to the error
      state. ``smc_wr_drain_cq()`` then waits for the last receive without polling for it, and the
      device's removal waits for the link. A server may wait for the link's sends even before that.

  - title: Both sides decline at once, and each takes the other's message for data
    command: smc -f cq_overflow:device=client0,phase=run,queue=send,times=-1
    signatures:
      - an echo of N bytes differs from what was sent after cq_overflow send on client
      - an echo of N bytes differs from what was sent after cq_overflow send on server
    effect: wrong data
    grade: contract
    kernels: ["6.12", "7.3"]
    is_race: true
    cause: |
      If the links fail during a handshake, the server times out and sends a CLC Decline. The client
      then fails too, and sends its own without having read that. Both fall back to TCP, and each
      application gets a Decline as its first data.

  - title: The second close of a connection is lost with its link
    command: smc -f device_dead:device=server0,phase=setup,verb=post_send,caller=smc_cdc_msg_send,duration_ms=5000,times=1
    signatures:
      - unload fails after device_dead mlx5 post_send in smc_wr_tx_send
      - unload fails after fail_verb post_send in smc_wr_tx_send
      - unload fails after device_dead bnxt_re on client
      - unload fails after drop on server
      - unload fails after wc_error recv on server
      - unload fails after wc_error recv on client
      - unload fails after addr_change on server
      - unload fails after cq_overflow recv on client
      - unload fails after cq_overflow send on client
      - unload fails after device_dead mlx5 alloc_mr in smc_ib_get_memory_region
      - unload fails after device_dead mlx5 map_mr_sg in smc_ib_get_memory_region
      - unload fails after device_dead mlx5 on client
      - unload fails after device_dead mlx5 post_send in smc_wr_reg_send
      - unload fails after device_reset on client
      - unload fails after drop on client
      - unload fails after flush on client
      - unload fails after hold send on client
      - unload fails after invalid_request send on client
      - unload fails after port_down on client
      - unload fails after wc_error reg_mr on client
      - unload fails after wc_error send on server
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-resend-last-close.patch]
    gate_note: >-
      Its own lines have all run. But the new member moves others, and not all of their users ran,
      such as those of SMC-D.
    cause: |
      The side that closes second frees its connection at once, so it cannot send the close again
      after a failover. The other socket has no timeout in ``PEERCLOSEWAIT1``, and pins the module
      for as long as the link group lives.

  - title: A failed registration is noticed so late that both sides decline
    command: smc -f wc_error:device=client0,queue=send,opcode=reg_mr,times=3
    signatures:
      - an echo of N bytes differs from what was sent after wc_error reg_mr on client
      - an echo of N bytes differs from what was sent after wc_error reg_mr on server
      - an echo of N bytes differs from what was sent after cq_overflow reg_mr on server
    effect: wrong data
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-failed-registration.patch]
    cause: |
      ``smc_wr_tx_process_cqe()`` knows a REG_MR by its opcode, which a completion with an error
      does not have. The registration times out after five seconds, and by then the peer has given
      up too. Each side sends a CLC Decline, which the other's application gets as its first data.

  - title: A socket that is being closed sends from a freed buffer
    command: smc -f stall:phase=setup,at=smc_lgr_schedule_free_work,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in smc_tx_sndbuf_nonempty
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [smc-no-tx-after-free.patch]
    cause: |
      The completion of the last CDC message leaves the next transmission to ``release_sock()``.
      ``smc_release()`` calls that after ``smc_conn_free()``, when the link group may have gone with
      its buffers.

  - title: A link group that ends during an LLC flow leaks its message
    command: smc -f device_dead:device=client0,phase=setup,verb=post_send,caller=smc_llc_do_delete_rkey,duration_ms=5000,times=1,nth=2 -f fail_verb:device=server0,phase=recover,verb=create_qp,times=1
    signatures:
      - memory leaked from smc_llc_enqueue
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [smc-free-flow-messages.patch]
    is_race: true
    cause: |
      ``smc_llc_lgr_clear()`` frees the queued and the delayed messages, but not the one that a flow
      holds.

  - title: A new connection takes its reference to a link too late
    command: smc -f stall:phase=run,at=smc_lgr_hold,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - 'WARNING (refcount_t: addition on N) in smcr_link_hold'
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    cause: |
      ``smc_conn_create()`` picks a link and a link group under their locks, and takes its
      references after it has dropped those. The link can be cleared in between.

  - title: A handshake goes on with a link that has been cleared
    command: smc -f stall:phase=run,at=smc_clc_send_accept,delay_us=8000000 -f flush:fire=1,after=stall
    signatures:
      - NULL dereference in smcr_clc_prep_confirm_accept
      - run hangs in smc_rx_wait
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    cause: |
      ``smc_switch_conns()`` passes over a connection that is still in its handshake. That
      connection's reference keeps only the link's structure: ``smcr_link_clear()`` destroys the QP
      and the MRs whose numbers the CLC Accept is to carry. If the Accept has been sent, the
      connection stays on the dead link and can never send. That takes no stall: on 7.3, ``-f
      cq_overflow:device=server0,phase=run,queue=send,nth=2`` does it.

  - title: Another flow frees the request for a link
    command: smc -f device_dead:device=client1,phase=setup,verb=query_qp,caller=smc_wr_remember_qp_attr,duration_ms=5000,times=1,nth=4 -f stall:phase=recover,at=smc_llc.c:1974,delay_us=70000000
    signatures:
      - NULL dereference in smc_llc_process_srv_add_link
    effect: crash
    grade: contract
    kernels: ["6.12"]
    fixes: [smc-request-add-link-flow.patch]
    is_race: true
    cause: |
      ``smc_llc_flow_start()`` stores a REQUEST ADD LINK but leaves the flow idle, and its caller
      marks the flow active without the lock. A flow that runs in between frees the message. Linux
      7.3 has the same code at another line.
