# SPDX-License-Identifier: GPL-2.0
ulp: iSER
notes: |
  The SCSI target has a race that no shipped workload shows at will, since its core is not built
  against the checker. ``core_clear_lun_from_tpg()`` gives an entry to ``call_rcu()``, sleeps, and
  then reads that entry's link; ``core_free_device_list_for_node()`` has the same loop. To see it on
  7.3, add ``source drivers/target`` to a copy of the workload, and run that with ``-f
  stall:phase=teardown,at=core_scsi3_free_pr_reg_from_nacl``.
bugs:
  - title: A device's removal leaves the initiator's tasks mapped
    command: iser -f device_reset:device=client0,phase=teardown,direction=rx
    signatures:
      - DMA mapping leaked from iser_dma_map_task_data
      - DMA mapping leaked from iser_dma_map_task_data after a QP failed
      - DMA mapping leaked from iser_initialize_task_headers
      - DMA mapping leaked from iser_initialize_task_headers after a QP failed
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [iser-fail-tasks-at-removal.patch]
    cause: |
      ``DEVICE_REMOVAL`` releases the connection's device before iscsid has stopped the connection.
      ``iscsi_iser_cleanup_task()`` then finds no device, and returns without unmapping the header
      or the data.

  - title: The target leaves the header of an unposted response mapped
    command: iser -f fail_dma:device=server0,phase=run,caller=isert_rdma_rw_ctx_post
    signatures:
      - DMA mapping leaked from isert_init_tx_hdrs
      - DMA mapping leaked from isert_init_tx_hdrs after a QP failed
    effect: leak
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [isert-unposted-response.patch]
    gate_note: >-
      The tests have no Reject and no Text Response with data, so the lines for those two have never
      run.
    cause: |
      ``isert_put_datain()`` and its like map the header, and only the send's completion unmaps it.
      None of them does so if the post fails.

  - title: The target waits forever for a command that it could not post
    command: iser -f fail_dma:device=server0,phase=run,caller=isert_get_dataout
    signatures:
      - 'no recovery: probe keeps failing, target_put_cmd_and_wait waits'
      - 'no recovery: probe keeps failing, iscsi_check_for_session_reinstatement waits'
      - 'no recovery: probe keeps failing, isert_cma_handler waits'
      - teardown hangs in isert_cma_handler
      - teardown hangs in target_put_cmd_and_wait
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [isert-unposted-read.patch]
    cause: |
      A command's last reference is left for the completion of its RDMA operation or response to
      drop. If that is not posted, an abort of the command and ``isert_wait4cmds()`` both wait
      without a limit, and so does the next login.

  - title: The target frees a Logout twice
    command: iser -f wc_error:device=server0,phase=teardown,opcode=send,nth=5
    signatures:
      - WARNING in iscsit_release_cmd
    effect: crash
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [isert-failed-logout-response.patch, iscsi-target-wait-for-sessions.patch]
    cause: |
      If a Logout's response completes in error, ``isert_put_cmd()`` releases the command while it
      is on the connection's list. On a slow kernel such as ``debug-7.3`` that takes no fault: the
      initiator disconnects before it has acknowledged the response.

  - title: A portal group is freed under a session that logs out
    command: iser --patch qemu/patches/fixes/isert-failed-logout-response.patch -f wc_error:device=server0,phase=teardown,opcode=send,nth=5
    signatures:
      - CPU spins in transport_deregister_session_configfs
      - CPU spins in iscsit_close_session
      - list corruption in transport_deregister_session_configfs
    effect: crash
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [iscsi-target-wait-for-sessions.patch]
    is_race: true
    cause: |
      ``iscsit_release_sessions_for_tpg()`` does not wait for a session that is logging out, which
      takes 15 s if its response is lost. ``core_tpg_deregister()`` frees the generated ACL
      meanwhile, and the session then takes its lock.

  - title: The target keeps a failed command whose status it could not post
    command: iser -f device_dead:device=server0,phase=setup,verb=post_recv,caller=isert_response_queue,duration_ms=5000,times=1
    signatures:
      - 'no recovery: probe keeps failing, isert_cma_handler waits'
      - 'no recovery: probe keeps failing, iscsit_stop_session waits'
      - 'no recovery: probe keeps failing, iscsi_check_for_session_reinstatement waits'
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [isert-unposted-status.patch]
    cause: |
      The TX thread posts an error status or the answer to a task management request, and leaves the
      command for the completion to free. If the post fails, ``isert_wait4cmds()`` waits for good.

  - title: A device's removal waits forever for a connection that is not established
    command: iser -f stall:at=isert_connect_request,phase=setup,delay_us=8000000 -f device_reset:fire=1,after=stall
    signatures:
      - 'no recovery: setup keeps failing, isert_cma_handler waits'
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [isert-removal-before-established.patch]
    gate_note: >-
      One line has never run: that for a connection which is disconnected before it is established.
    cause: |
      At ``DEVICE_REMOVAL``, ``isert_cma_handler()`` waits for the connection to go down. Nothing
      takes one down that has been accepted and still waits for its RTU.

  - title: The initiator waits forever for a connection that was rejected late
    command: iser --kernel debian-7.3 -f refuse_connect:device=server0,phase=setup,message=rtu,times=-1
    signatures:
      - unload hangs in iser_release_work
    effect: hang
    grade: hardware
    kernels: ["7.3"]
    fixes: [iser-late-reject.patch]
    cause: |
      A reject that comes after ``ESTABLISHED`` only changes the connection's state. No disconnect
      follows, so ``iser_release_work()`` waits for ``ib_completion`` without end.

  - title: The initiator waits forever for a disconnect that was not sent
    command: iser -f port_down:device=client0,phase=run,duration_ms=500,times=1,move_gids=1
    signatures:
      - unload hangs in iser_release_work
    effect: hang
    grade: hardware
    kernels: ["6.12", "7.3"]
    fixes: [iser-unsent-disconnect.patch]
    cause: |
      If the CM cannot send the DREQ, as when the connection's GID has gone, ``rdma_disconnect()``
      returns 0 and no event follows. ``iser_release_work()`` waits for one without end.

  - title: A connection that fails during its login can never be closed
    command: iser --kernel debian-7.3 -f addr_change:device=server0,phase=setup,direction=rx
    signatures:
      - unload fails after addr_change on server
      - teardown hangs in iscsi_target_tx_thread
      - teardown hangs in iscsit_release_sessions_for_tpg
    effect: hang
    grade: hardware
    kernels: ["7.3"]
    fixes: [iscsi-target-reinstatement-during-login.patch]
    is_race: true
    cause: |
      During the login, ``iscsit_cause_connection_reinstatement()`` has no thread to signal and only
      sets its flag. Every later call returns early for that flag, so a logout and the portal
      group's removal wait for good.

  - title: A failure at the end of a login leaves the connection without threads
    command: iser --kernel debian-7.3 -f stall:phase=setup,at=isert_put_login_tx -f addr_change:device=client0,fire=1,after=stall
    signatures:
      - teardown hangs in iscsi_target_rx_thread
    effect: hang
    grade: contract
    kernels: ["7.3"]
    fixes: [iscsi-target-signal-during-login.patch]
    is_race: true
    cause: |
      The RX and TX threads start before the last login response is sent. If the connection fails
      just then, both get a signal and leave the clean-up to the login thread. The login succeeds
      all the same, so nobody closes the connection, and the portal group's removal waits for good.

  - title: A disconnect deadlocks with the completion of a login request
    command: iser -f stall:phase=run,at=isert_get_dataout,delay_us=70000000
    signatures:
      - 'no recovery: probe keeps failing, isert_disconnected_handler waits'
      - 'no recovery: setup keeps failing, isert_disconnected_handler waits'
      - 'no recovery: setup keeps failing, isert_connect_error waits'
    effect: hang
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [isert-login-completion-lock.patch]
    cause: |
      ``isert_disconnected_handler()`` holds the connection's mutex while it drains the QP, and
      ``isert_login_recv_done()`` takes that mutex in the CQ's worker. They meet if the initiator
      gives up before the target has handled its login request. Every connection on that CQ then
      stops.

  - title: A device's removal does not wait for the target's connection
    command: iser -f stall:phase=teardown,at=isert_free_conn,delay_us=8000000 -f device_reset:phase=recover,fire=1,after=stall
    signatures:
      - KASAN slab-use-after-free in isert_free_conn
      - objects left on a device that was removed from isert_create_qp
      - objects left on a device that was removed from isert_create_device_ib_res
      - CPU spins in isert_free_device_ib_res
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [isert-destroy-id-last.patch, iscsi-target-wait-for-sessions.patch]
    gate_note: >-
      One line has never run: that for a CM event between the QP's destruction and the CM ID's.
    cause: |
      Only the connection's CM ID holds a removal back. ``isert_connect_release()`` destroys that ID
      before the QP and the PD. If the removal comes earlier, the event handler frees the connection
      as soon as its state is ``ISER_CONN_DOWN``, while iSCSI still has a reference.

  - title: A connection's event reads a portal that has been freed
    command: iser -f stall:phase=teardown,at=isert_release_work,delay_us=70000000 -f drop_cm:phase=teardown,message=dreq,times=2
    signatures:
      - KASAN slab-use-after-free in isert_cma_handler
    effect: crash
    grade: contract
    kernels: ["6.12", "7.3"]
    fixes: [isert-event-after-portal.patch]
    cause: |
      ``isert_free_np()`` does not wait for a connection that is closing, and
      ``isert_cma_handler()`` reads the portal at every event. An initiator that dies during its
      logout leads there too, without a stall.

  - title: The target waits forever for a status that no thread sends
    command: iser+bad-store --kernel debian-7.3 --abandon -f addr_change:device=server0,phase=run,direction=rx
    signatures:
      - teardown hangs in iscsi_check_for_session_reinstatement
      - teardown hangs in iscsit_reset_np_thread
    effect: hang
    grade: hardware
    kernels: ["7.3"]
    fixes: [iscsi-target-status-at-close.patch]
    gate_note: >-
      The lines for a status that is queued once the connection has begun to close have never run.
    cause: |
      ``lio_queue_status()`` leaves an error status to the TX thread, even if that has begun to
      close the connection. Only the send's completion frees the command, so ``isert_wait4cmds()``
      waits for good.
