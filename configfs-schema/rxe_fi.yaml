# SPDX-License-Identifier: GPL-2.0
#
# Every directory and attribute under /sys/kernel/config/rxe_fi.
#
# An attribute has a type, a doc and, unless it is write-only, a default. It may have an access
# (rw if absent), a min and a max, values, prefixes that a value may carry, and a max_length.
# One whose default is "" also takes the empty value.
#
#   bool     0 or 1; reads as that, and also takes y, n, yes, no, on, off, true and false
#   int      decimal, or hexadecimal after 0x; reads as decimal. "logged" has the words with which
#            the kernel's log gives some values, for sweep --find
#   percent  0 to 100 with up to four decimals; reads without trailing zeros
#   enum     one of its values, in any case; reads in lower case, without a prefix. With
#            "printed", also a value's number or words there, in which _ may stand for a space
#   errno    a name or a number, with or without the sign; reads as a name such as ENOMEM, or as
#            a number if there is none
#   name     letters, digits and _ . - ; compared without regard to case
#   address  IPv4 or IPv6
#   mask     VALUE or VALUE/MASK, 32 bits each; reads as 0xVALUE/0xMASK
#   hex      pairs of hexadecimal digits; max_length counts digits
#   text     printable ASCII without spaces

abi_version: 1

limits:
  ports: {value: 1024, doc: "Ports. One more mkdir gets ENOSPC."}
  rules: {value: 4096, doc: "Rules, in all ports together. One more mkdir gets ENOSPC."}
  name_length: {value: 63, doc: "Characters in the name of a port or rule (ENAMETOOLONG)."}
  held_packets:
    value: 4096
    doc: Delayed packets per device. Further ones pass at once and do not count as injected.
  held_completions:
    value: 4096
    doc: Held completions per CQ. One more releases them all, in order.

root:
  features:
    type: text
    access: ro
    doc: The fault kinds in this build, separated by spaces.
  abi_version:
    type: int
    access: ro
    default: 1
    doc: The version of this interface.
  finite_retries:
    type: enum
    values: [auto, "0", "1"]
    default: auto
    doc: >-
      Whether a retry count of 7 means seven retries, as on hardware (1), or no limit, as on
      stock rxe (0). With auto it is 1 from the first time that a rule is enabled or fired.
  strict:
    type: bool
    default: 0
    doc: >-
      QPs and CQs that are made while this is 1 are as unforgiving as an adapter's. A kernel QP
      has the send queue that it asked for, a request keeps its slot until it or a later one has
      been polled, and the QP's completions go with it. An error completion has junk in the fields
      that are not valid.
  count_dma:
    type: bool
    default: 0
    doc: >-
      With 1, every device maps for DMA as an adapter does, and has the number of mappings in the
      sysfs file dma_mappings. A device that has begun does not stop. Enabling a fail_dma rule
      sets it. EOPNOTSUPP if the kernel lets no device have DMA operations of its own.
  lazy_icrc:
    type: bool
    default: 0
    doc: >-
      With 1, a packet is sent with 0 for its ICRC unless a rule corrupts it or the packet
      tracepoint is on, and a packet that arrives with 0 is not checked. This saves time under
      emulation. Every peer has to be rxe_fi with the same setting.

port:
  device:
    type: text
    max_length: 63
    default: "*"
    doc: >-
      The RDMA device that the port's rules apply to, or * for every rxe device. It need not
      exist yet. It changes only while none of the port's rules is enabled.

trigger:
  enable:
    type: bool
    default: 0
    doc: >-
      1 zeroes the counters and starts the rule. 0 stops it and releases what it holds. The
      other settings change only while this is 0.
  nth:
    type: int
    min: 1
    max: 2147483647
    default: 1
    doc: The first match that can be hit.
  times:
    type: int
    min: -1
    max: 2147483647
    default: 1
    doc: >-
      The most hits; -1 is unlimited and 0 only counts matches. Until it is written, a
      duration_ms above 0 makes it -1.
  interval:
    type: int
    min: 1
    max: 2147483647
    default: 1
    doc: From the nth match on, only one match in this many can be hit.
  probability:
    type: percent
    default: 100
    doc: The chance, in percent, that a match which can be hit is hit.
  seed:
    type: int
    min: 0
    max: 4294967295
    default: 0
    doc: >-
      With the number of the match, decides which matches the probability picks. Enabled rules
      with the same seed pick independently, each as its place among them decides.
  duration_ms:
    type: int
    min: 0
    max: 2147483647
    default: 0
    doc: Ends the fault this long after its first hit; 0 sets no end.
  after:
    type: text
    max_length: 127
    default: ""
    doc: >-
      RULE in the same port, or PORT/RULE. Nothing matches until that rule has fired. It must
      exist when this one is enabled.

filter:
  ulp:
    type: name
    max_length: 31
    default: ""
    doc: >-
      The owner: user, rtrs, rds, nvme, srp, iser, nfs, smc, smb, 9p, or the name of any other
      kernel module.
  role:
    type: enum
    values: [client, server]
    default: ""
    doc: The side of the connection; the client is the one that sent the request to connect.
  service:
    type: int
    min: 0
    max: 65535
    default: ""
    doc: The port number that the server listens on.
  qpn:
    type: int
    min: 1
    max: 16777215
    default: ""
    doc: The local QP number. QP 1 matches only a rule that names it here.
  peer:
    type: address
    default: ""
    doc: The IP address of the other end.
  opcode:
    type: enum
    values: [send, send_with_imm, send_with_inv, rdma_write, rdma_write_with_imm, rdma_read,
             atomic_cmp_and_swp, atomic_fetch_and_add, atomic_write, flush, local_inv, reg_mr,
             bind_mw, recv, recv_rdma_with_imm, ack, atomic_ack]
    prefixes: [IB_WR_, IBV_WR_, IB_WC_, IBV_WC_]
    default: ""
    doc: >-
      The operation, of any work request in a chain. Only the last packet of a message is
      with_imm or with_inv. Read responses are rdma_read, and NAKs are ack.
  min_len:
    type: int
    min: 0
    max: 4294967295
    default: ""
    doc: The fewest bytes, of a packet's payload or else of the whole operation.
  max_len:
    type: int
    min: 0
    max: 4294967295
    default: ""
    doc: >-
      The most bytes, of a packet's payload or else of the whole operation. A rule cannot start
      if this is below min_len.
  imm:
    type: mask
    default: ""
    doc: >-
      Immediate data, in host byte order, that equals VALUE in the bits of MASK, in any work
      request of a chain.
  caller:
    type: name
    max_length: 127
    default: ""
    doc: A function on the stack of the call. A suffix such as .isra.0 is ignored.

proof:
  matched:
    type: int
    access: ro
    default: 0
    doc: Events that passed the filters since the rule was last enabled, in the kind's unit.
  injected:
    type: int
    access: ro
    default: 0
    doc: Faults injected since the rule was last enabled.

# Filters that no event can pass together. A rule of one of the "kinds", or of any, that meets "when"
# may have each attribute of "needs" only empty or with one of its values.
never:
  - when: {packet: request, <<: &on_packets {verb: "", state: "", caller: ""}}
    needs:
      opcode: &requests [send, send_with_imm, send_with_inv, rdma_write, rdma_write_with_imm,
                         rdma_read, atomic_cmp_and_swp, atomic_fetch_and_add, atomic_write, flush]
    doc: That never comes in a request; change packet.
  - when: {packet: response, <<: *on_packets}
    needs: {opcode: [rdma_read, ack, atomic_ack], imm: []}
    doc: That never comes in a response; change packet.
  - when: {packet: any, <<: *on_packets}
    needs: {opcode: [*requests, ack, atomic_ack]}
    doc: That never comes in a packet.
  - when: {packet: [request, response, any], <<: *on_packets}
    needs: &one_packet {min_len: {max: 4096}}
    doc: A packet has at most 4096 bytes of payload.
  - when: {queue: send}
    needs: {opcode: &send_wrs [*requests, local_inv, reg_mr, bind_mw]}
    doc: That never comes on the send queue; change queue.
  - when: {queue: recv}
    needs: {opcode: &receives [recv, recv_rdma_with_imm]}
    doc: That never comes on the receive queue; change queue.
  - when: {queue: any}
    needs: {opcode: [*send_wrs, *receives]}
    doc: That is no work request.
  - when: {verb: post_send}
    needs: {opcode: *send_wrs}
    doc: post_send never has that.
  - when: {verb: [post_recv, post_srq_recv]}
    needs: {opcode: [recv], imm: []}
    doc: A receive that is posted never has that.
  - when: {verb: [alloc_mr, map_mr_sg], ulp: user}
    needs: {ulp: []}
    doc: Only the kernel has this verb.
  - when: {verb: [open_device, query_device]}
    needs: {ulp: [user]}
    doc: Only programs have this verb.
  - when: {message: [req, rtu]}
    needs: {role: [server]}
    doc: Only a server receives this message.
  - when: {message: rep}
    needs: {role: [client]}
    doc: Only a client receives this message.
  - kinds: [remote_access]
    needs: {opcode: [rdma_write, rdma_write_with_imm, rdma_read, atomic_cmp_and_swp,
                     atomic_fetch_and_add, atomic_write, flush]}
    doc: That has no rkey.
  - kinds: [rnr, malform]
    needs: {opcode: [send, send_with_imm, send_with_inv, rdma_write_with_imm], <<: *one_packet}
    doc: No packet that uses up a receive request has that.
  - kinds: [invalid_request]
    needs: {opcode: *requests}
    doc: That never comes in a request.
  # In a chain, the opcode and the immediate data may be those of two requests.
  - when:
      <<: *on_packets
      opcode: [send, send_with_inv, rdma_write, rdma_read, atomic_cmp_and_swp, atomic_fetch_and_add,
               atomic_write, flush, local_inv, reg_mr, bind_mw, ack, atomic_ack]
    needs: {imm: []}
    doc: This opcode has no immediate data.

# Beside its attributes, a kind has:
#
#   grades          How real it is. The first entry whose "when" a rule meets gives its grade:
#     hardware        the "function" of the "driver" does that, or reports it (as of Linux 7.3);
#     contract        only the verbs' contract allows it;
#     beyond          neither. A sweep does not plan these.
#   from_peer       A failure under it may be one that a peer can cause at will.
#   unnoticed       With such settings, an application on a reliable connection must see no error.
#   names           Settings that are part of a signature, beside those that it requires.
#   sweep           The ways to try it. Without any, its defaults are tried with weight 2.
#     weight          Low where each site is likely to have error handling of its own, and high
#                     where the ULP should notice nothing or has seen the like before. Up to 2, the
#                     ULP has to recover, and a second fault is tried while it does.
#     set             Settings, each tried by itself. 40 s outlasts the kernel's ULPs' timeouts.
#     each            Settings with lists of values. Each combination is tried, with each of "set".
#     at              The one of the kind's events that it is tried at.
#     by              The fields of an event that tell sites apart.
#     thorough        Several occurrences of a site are tried, and not one.
#     can_last        It is also tried with times=-1.
#     cue             A kind that it fires on every device, so that the fault lands inside it.
#   slows           Settings with which it only widens the windows of races.
#   slows_setup     The same, for a connection that is being set up.
#   removes_device  The ULP loses the device, and has to start anew on another.
kinds:
  cq_overflow:
    doc: A completion finds the CQ full; the CQ and every QP on it fail.
    unit: successful completion
    events: [completion]
    filters: &data_filters [ulp, role, service, qpn, peer, opcode, min_len, max_len, imm]
    attributes:
      depth:
        type: int
        min: 0
        max: 2147483647
        default: 0
        doc: Only a completion that finds at least this many entries waiting matches.
      queue: &queue
        type: enum
        values: [send, recv, any]
        default: any
        doc: The work queue that the completion comes from.
      mode:
        type: enum
        values: [recoverable, lossy, fatal]
        default: recoverable
        doc: >-
          recoverable delivers this completion and later ones as flush errors, lossy loses this
          one, and fatal delivers nothing more.
    breaks_promises: [{mode: lossy}, {mode: fatal}]
    grades:
      - {when: {mode: lossy}, grade: beyond}
      - {grade: contract}
    sweep:
      - {weight: 1.5, by: [queue], thorough: true, can_last: true}
      - {weight: 12, set: [mode=fatal]}

  drop:
    doc: Loses a packet.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      packet: &packet
        type: enum
        values: [request, response, any]
        default: request
        doc: Requests, or responses (acknowledgements and read data).
      direction: &direction
        type: enum
        values: [rx, tx, any]
        default: rx
        doc: Packets that the device receives, or those that it sends.
    grades:
      - {grade: hardware, driver: mlx5, function: mlx5_handle_error_cqe}
    unnoticed: &once [{times: 1}]
    sweep:
      - {weight: 2, set: [times=-1], by: [packet], thorough: true}
      - {weight: 5, by: [packet], thorough: true}

  remote_access:
    doc: The responder refuses a READ, WRITE or atomic as if its rkey were bad.
    unit: operation
    events: [rdma_request]
    filters: *data_filters
    attributes: {}
    grades: &qp_event
      - {grade: hardware, driver: mlx5, function: mlx5_ib_handle_qp_event}
    sweep:
      - {weight: 1.5, by: [opcode], thorough: true, can_last: true}

  refuse_connect:
    doc: Answers a connection request with a reject.
    unit: message
    events: [cm]
    filters: &cm_filters [ulp, role, service, peer]
    defaults: {times: -1}
    attributes:
      reason:
        type: int
        min: 1
        max: 65535
        default: 28
        logged: {8: [invalid service ID], 10: [stale conn], 28: [consumer defined]}
        doc: >-
          The reject reason; 28 is a reject by the consumer, 8 an invalid service ID and 10 a
          stale connection.
      errno:
        type: errno
        min: 0
        max: 4095
        default: ENETDOWN
        doc: The error that an RTRS client finds in the private data.
      private_data:
        type: hex
        max_length: 296
        default: ""
        doc: >-
          The reject's private data. If empty, RTRS gets its own form with errno in it, and
          others get none.
      message:
        type: enum
        values: [req, rep, rtu]
        default: req
        doc: The received message that is refused. With rep or rtu both ends see the reject.
    grades:
      - {when: {reason: 28}, grade: hardware, driver: rdma_cm, function: rdma_reject}
      - {when: {reason: [8, 10], message: req}, grade: hardware, driver: ib_cm,
         function: cm_match_req}
      - {when: {reason: 10, message: rep}, grade: hardware, driver: ib_cm, function: cm_rep_handler}
      - {when: {reason: [8, 10]}, grade: beyond}
      - {grade: contract}
    sweep:
      - {weight: 1, set: [times=1], by: [message], thorough: true, can_last: true}
      - {weight: 3, set: ["times=1,reason=10"], by: [message], can_last: true}
      - {weight: 6, set: ["times=1,reason=8"], by: [message]}

  fail_verb:
    doc: A verb returns an error and does nothing, or is slow.
    unit: call
    events: [verb]
    filters: &verb_filters [ulp, role, service, qpn, peer, opcode, min_len, max_len, imm, caller]
    attributes:
      verb: &verb
        type: enum
        values: [post_send, post_recv, post_srq_recv, alloc_pd, alloc_mr, map_mr_sg, reg_user_mr,
                 create_cq, create_qp, create_srq, modify_qp, query_qp, create_ah, open_device,
                 query_device]
        prefixes: [IB_, IBV_]
        default: ""
        doc: >-
          The verb. A program's posts match only if it has qemu/guest/preload/posts.c preloaded,
          as it has under the runner.
      errno:
        type: errno
        min: 0
        max: 4095
        default: ENOMEM
        doc: The error. With 0 the verb does its work, after delay_us.
      position:
        type: int
        min: 1
        max: 65535
        default: 1
        doc: >-
          The work request of a chain that fails, counted from 1. Those before it are posted. A
          shorter chain does not match. map_mr_sg maps the entries before this one, and from 2 on
          returns their number.
      state: &state
        type: enum
        values: [reset, init, rtr, rts, sqd, sqe, err]
        prefixes: [IB_QPS_, IBV_QPS_]
        default: ""
        doc: The state that modify_qp asks for. If empty, any but err.
      delay_us:
        type: int
        min: 0
        max: 1000000
        default: 0
        doc: How long the call takes first. Posts, map_mr_sg and create_ah spin; the others sleep.
    requires: [verb]
    conflicts:
      - when:
          verb: [post_srq_recv, alloc_pd, alloc_mr, map_mr_sg, reg_user_mr, create_cq, create_qp,
                 create_srq, create_ah, open_device, query_device]
        forbids: [role, service, peer, qpn]
        doc: This verb has no connected QP; pick by device, ulp or caller.
      - when:
          verb: [alloc_pd, alloc_mr, map_mr_sg, reg_user_mr, create_cq, create_qp, create_srq,
                 modify_qp, query_qp, create_ah, open_device, query_device]
        forbids: [opcode, imm]
        doc: This verb takes no work requests.
      - when:
          verb: [alloc_pd, alloc_mr, create_cq, create_qp, create_srq, modify_qp, query_qp,
                 create_ah, open_device, query_device]
        forbids: [position, min_len, max_len]
        doc: This verb takes no list and has no length.
      - when:
          verb: [reg_user_mr]
        forbids: [position]
        doc: This verb takes no list.
      - when:
          verb: [post_send, post_recv, post_srq_recv, alloc_pd, alloc_mr, map_mr_sg, reg_user_mr,
                 create_cq, create_qp, create_srq, query_qp, create_ah, open_device, query_device]
        forbids: [state]
        doc: Only modify_qp asks for a state.
    grades:
      - {when: {errno: "0", delay_us: {max: 1000}, verb: [post_send, post_recv, post_srq_recv]},
         grade: hardware, driver: mlx5, function: mlx5_ib_post_send}
      - {when: {verb: [post_send, post_recv, post_srq_recv, map_mr_sg]}, grade: contract}
      - {when: {errno: ETIMEDOUT, verb: create_ah}, grade: hardware, driver: ib_core,
         function: rdma_addr_find_l2_eth_by_grh}
      - {when: {verb: [create_ah, query_device]}, grade: contract}
      - {when: {errno: "0"}, grade: hardware, driver: mlx5, function: mlx5_cmd_exec}
      - {when: {errno: ETIMEDOUT, verb: [alloc_mr, create_cq, create_qp, create_srq, modify_qp,
                                         query_qp]},
         grade: hardware, driver: bnxt_re, function: bnxt_qplib_rcfw_send_message}
      - {when: {errno: ENOMEM}, grade: hardware, driver: mlx5, function: cmd_status_to_err}
      - {grade: contract}
    slows:
      - verb=post_send,errno=0,delay_us=200,times=200
      - verb=modify_qp,errno=0,delay_us=20000,times=200
    sweep:
      - {weight: 1, thorough: true, can_last: true}
      - {weight: 2, by: [position]}
      - {weight: 7, set: [errno=EINVAL]}
      - {weight: 9, set: ["errno=0,delay_us=2000"]}

  flush:
    doc: A QP fails by itself, and its outstanding work is flushed.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      packet: &cue_packet
        type: enum
        values: [request, response, any, none]
        default: any
        doc: The packets that can set the fault off. With none, only fire does.
      direction: &cue_direction
        <<: *direction
        default: any
      fire: &fire
        type: bool
        access: wo
        doc: >-
          1 sets the fault off at once, enabled or not, on each device or QP that passes the
          port and the ulp, role, service, qpn and peer filters. ENODEV if there is none.
    grades: *qp_event
    sweep:
      - {weight: 1.5, set: [direction=rx], thorough: true, can_last: true}

  wc_error:
    doc: A work request completes in error, and its QP fails.
    unit: operation
    events: [work_request]
    filters: *data_filters
    attributes:
      status:
        type: enum
        values: [loc_len_err, loc_qp_op_err, loc_prot_err, wr_flush_err, mw_bind_err,
                 bad_resp_err, loc_access_err, rem_inv_req_err, rem_access_err, rem_op_err,
                 retry_exc_err, rnr_retry_exc_err, rem_abort_err, fatal_err, resp_timeout_err,
                 general_err]
        prefixes: [IB_WC_, IBV_WC_]
        printed:
          loc_len_err: [1, local length error]
          loc_qp_op_err: [2, local QP operation error]
          loc_prot_err: [4, local protection error]
          wr_flush_err: [5, WR flushed, Work Request Flushed Error]
          mw_bind_err: [6, memory bind operation error, memory management operation error]
          bad_resp_err: [7, bad response error]
          loc_access_err: [8, local access error]
          rem_inv_req_err: [9, remote invalid request error, invalid request error]
          rem_access_err: [10, remote access error]
          rem_op_err: [11, remote operation error]
          retry_exc_err: [12, transport retry counter exceeded]
          rnr_retry_exc_err: [13, RNR retry counter exceeded]
          rem_abort_err: [16, operation aborted, aborted error]
          fatal_err: [19, fatal error]
          resp_timeout_err: [20, response timeout error]
          general_err: [21, general error]
        default: general_err
        doc: The status of the completion.
      queue:
        <<: *queue
        default: send
        doc: The work queue that the request is on.
      vendor_err:
        type: int
        min: 0
        max: 4294967295
        default: 0
        doc: The vendor's syndrome in that completion. The flush errors after it have 0.
    grades:
      - {when: {status: wr_flush_err}, grade: beyond}
      - {when: {queue: [send, any], status: loc_access_err}, grade: beyond}
      - when:
          queue: [recv, any]
          status: &of_a_request [bad_resp_err, rem_access_err, rem_op_err, retry_exc_err,
                                 rnr_retry_exc_err]
        grade: beyond
      - {when: {queue: [recv, any], status: mw_bind_err}, grade: beyond}
      - {when: {opcode: [local_inv, reg_mr, bind_mw], status: *of_a_request}, grade: beyond}
      - {when: {opcode: [send, send_with_imm], status: rem_access_err}, grade: beyond}
      - {when: {opcode: [rdma_write, rdma_read], status: rnr_retry_exc_err}, grade: beyond}
      - {when: {status: resp_timeout_err}, grade: contract}
      - {when: {status: fatal_err}, grade: hardware, driver: cxgb4, function: __c4iw_poll_cq_one}
      - {grade: hardware, driver: mlx5, function: mlx5_handle_error_cqe}
    sweep:
      - {weight: 1, by: [queue, opcode, size], thorough: true, can_last: true}
      - {weight: 6, set: ["status=retry_exc_err,vendor_err=129"], by: [queue, opcode]}

  rnr:
    doc: The responder has no receive buffer.
    unit: packet
    events: [receive]
    filters: *data_filters
    attributes: {}
    grades: &counted_on_the_wire
      - {grade: hardware, driver: mlx5, function: mlx5_ib_get_hw_stats}
    sweep:
      - {weight: 4, thorough: true, can_last: true}

  delay:
    doc: Holds a packet back, so that later ones overtake it.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      delay_us: &delay_us
        type: int
        min: 1
        max: 600000000
        default: 1000
        doc: How long the packet is held.
      packet: *packet
      direction: *direction
    grades: *counted_on_the_wire
    unnoticed: [{times: 1, delay_us: {max: 100000}}]
    sweep:
      - {weight: 8, set: [delay_us=20000], by: [packet], can_last: true}

  duplicate:
    doc: Delivers a packet twice.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      packet: *packet
      direction: *direction
    grades: *counted_on_the_wire
    unnoticed: *once
    sweep:
      - {weight: 8, by: [packet], can_last: true}

  corrupt:
    doc: Flips a bit of a packet.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      silent:
        type: bool
        default: 0
        doc: >-
          With 0 the ICRC is bad and the receiver drops the packet. With 1 it is good and the
          wrong data is delivered; only packets with a payload match.
      packet: *packet
      direction: *direction
    breaks_promises: [{silent: 1}]
    grades:
      - {when: {silent: 1}, grade: beyond}
      - {grade: hardware, driver: mlx5, function: mlx5_ib_get_hw_stats}
    unnoticed: [{times: 1, silent: 0}]
    sweep:
      - {weight: 9, by: [packet]}

  drop_cm:
    doc: Loses a connection-management message.
    unit: message
    events: [cm]
    filters: *cm_filters
    attributes:
      message:
        type: enum
        values: [req, rep, rtu, dreq, drep, rej, mra, any]
        default: req
        doc: The received message that is lost.
    grades:
      - {grade: hardware, driver: ib_cm, function: cm_process_send_error}
    sweep:
      - {weight: 2, set: [times=-1], by: [message]}
      - {weight: 4, by: [message], thorough: true}

  hold:
    doc: Keeps a completion back, and with it all later ones of its CQ.
    unit: successful completion
    events: [completion]
    filters: *data_filters
    attributes:
      delay_us:
        <<: *delay_us
        doc: How long the completion is held.
      queue: *queue
    grades:
      - {when: {delay_us: {max: 4095}}, grade: hardware, driver: mlx5, function: mlx5_ib_modify_cq}
      - {grade: contract}
    slows: ["delay_us=2000,times=200"]
    slows_setup: ["queue=recv,role=client,delay_us=2000000,times=-1"]
    sweep:
      - {weight: 2, set: [delay_us=40000000], by: [queue], thorough: true}
      - {weight: 5, set: [delay_us=100000], by: [queue], can_last: true}

  async_event:
    doc: Raises an asynchronous event, with the change of state that goes with it.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      event:
        type: enum
        values: [cq_err, qp_fatal, qp_req_err, qp_access_err, comm_est, sq_drained, path_mig,
                 path_mig_err, device_fatal, port_active, port_err, lid_change, pkey_change,
                 sm_change, srq_err, srq_limit_reached, qp_last_wqe_reached, client_reregister,
                 gid_change]
        prefixes: [IB_EVENT_, IBV_EVENT_]
        default: ""
        doc: >-
          The event. The srq events and qp_last_wqe_reached match only QPs that have an SRQ.
      packet: *cue_packet
      direction: *cue_direction
      fire: *fire
    requires: [event]
    grades:
      - {when: {event: [qp_fatal, qp_req_err, qp_access_err]}, grade: hardware, driver: mlx5,
         function: mlx5_ib_handle_qp_event}
      - {when: {event: [srq_err, srq_limit_reached]}, grade: hardware, driver: mlx5,
         function: mlx5_ib_srq_event}
      - {when: {event: [port_err, port_active]}, grade: hardware, driver: mlx5,
         function: mlx5_netdev_event}
      - {when: {event: qp_last_wqe_reached}, grade: beyond}
      - {grade: contract}
    sweep:
      - weight: 3
        set:
          - direction=rx,event=cq_err
          - direction=rx,event=qp_req_err
          - direction=rx,event=qp_access_err
          - direction=rx,event=device_fatal
          - direction=rx,event=port_err
      - weight: 8
        set:
          - direction=rx,event=comm_est
          - direction=rx,event=path_mig_err
          - direction=rx,event=port_active
          - direction=rx,event=gid_change
          - direction=rx,event=client_reregister

  port_down:
    doc: The link goes down for duration_ms or, if that is 0, until the rule is disabled.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      move_gids: &move_gids
        type: bool
        default: 0
        doc: >-
          With 1, the port's GIDs are deleted and added again when the link is back. Those in use
          come back at another index, and what still has the old one cannot send.
      packet: *cue_packet
      direction: *cue_direction
      fire: *fire
    grades:
      - {when: {move_gids: 1}, grade: hardware, driver: ib_core, function: netdevice_event}
      - {grade: hardware, driver: mlx5, function: mlx5_netdev_event}
    sweep:
      - {weight: 2, set: ["direction=rx,duration_ms=40000,times=1"], thorough: true}
      - {weight: 3, set: ["direction=rx,duration_ms=500,times=1,move_gids=1"], thorough: true}
      - {weight: 6, set: ["direction=rx,duration_ms=500,times=1"]}

  limit:
    doc: A device registered from now on reports and enforces a lower limit, or lacks a capability.
    unit: device registration
    events: [register]
    filters: []
    defaults: {times: -1}
    attributes:
      attribute:
        type: enum
        values: [max_qp, max_qp_wr, max_send_sge, max_recv_sge, max_cq, max_cqe, max_mr,
                 max_mr_size, max_pd, max_qp_rd_atom, max_qp_init_rd_atom, max_srq, max_srq_wr,
                 max_srq_sge, max_ah, max_mw, max_fast_reg_page_list_len, max_sgl_rd,
                 mem_mgt_extensions, mem_window, atomic]
        prefixes: [IB_DEVICE_, IBV_DEVICE_]
        default: ""
        doc: The limit to lower, or the capability to take away.
      value:
        type: int
        min: 0
        max: 2147483647
        default: 0
        doc: The new limit. One above the device's own changes nothing and does not match.
    requires: [attribute]
    conflicts:
      - when:
          attribute: [mem_mgt_extensions, mem_window, atomic]
        forbids: [value]
        doc: A capability can only be taken away.
    grades:
      - {when: {attribute: max_sgl_rd}, grade: hardware, driver: mlx5,
         function: mlx5_ib_query_device}
      - {when: {attribute: [mem_mgt_extensions, mem_window]}, grade: hardware, driver: mthca,
         function: mthca_query_device}
      - {when: {attribute: atomic}, grade: hardware, driver: cxgb4, function: c4iw_query_device}
      - {when: {attribute: max_srq, value: 0}, grade: hardware, driver: erdma,
         function: erdma_query_device}
      - {grade: contract}
    sweep:
      - {weight: 2, set: ["attribute=max_sgl_rd,value=1"]}
      # With these a ULP waits for its send queue, and splits its registrations.
      - weight: 2.05
        set: ["attribute=max_qp_wr,value=16", "attribute=max_fast_reg_page_list_len,value=2"]
      - {weight: 4, set: [attribute=mem_mgt_extensions, attribute=atomic]}
      - weight: 5
        set:
          - attribute=max_qp,value=2
          - attribute=max_send_sge,value=1
          - attribute=max_recv_sge,value=1
          - attribute=max_cq,value=2
          - attribute=max_cqe,value=1024
          - attribute=max_mr,value=4
          - attribute=max_pd,value=1
          - attribute=max_qp_rd_atom,value=1
          - attribute=max_srq,value=0
          - attribute=max_qp_wr,value=256
          - attribute=max_send_sge,value=2
          - attribute=max_recv_sge,value=2
          - attribute=max_cqe,value=64
          - attribute=max_mr,value=512
          - attribute=max_qp_init_rd_atom,value=1
          - attribute=max_srq_wr,value=16
          - attribute=max_srq_sge,value=1
          - attribute=max_fast_reg_page_list_len,value=16

  device_reset:
    doc: The device fails, is removed, and comes back under the same name.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      delay_us:
        <<: *delay_us
        min: 0
        default: 100000
        doc: How long the device stays away.
      packet: *cue_packet
      direction: *cue_direction
      fire: *fire
    removes_device: true
    grades:
      - {grade: hardware, driver: mlx5, function: mlx5r_remove}
    sweep:
      - {weight: 1, set: [direction=rx], thorough: true}

  device_dead:
    doc: >-
      The adapter stops. It is reset after duration_ms or, if that is 0, when the rule is disabled.
    unit: packet or call
    events: [packet, verb]
    filters: *verb_filters
    attributes:
      model:
        type: enum
        values: [mlx5, bnxt_re]
        default: mlx5
        doc: >-
          The driver that it behaves like. mlx5 flushes every QP, and fails posts with EIO and the
          firmware's commands with ENOLINK. bnxt_re accepts posts, fails commands with ETIMEDOUT,
          and flushes a kernel QP when its CQ is polled after a move to the error state.
      verb:
        <<: *verb
        doc: With this, state or caller, a call sets the fault off in place of a packet.
      state: *state
      packet: *cue_packet
      direction: *cue_direction
      fire: *fire
    names: [model]
    removes_device: true
    grades:
      - {when: {model: mlx5}, grade: hardware, driver: mlx5,
         function: mlx5_ib_handle_internal_error}
      - {grade: hardware, driver: bnxt_re, function: bnxt_re_suspend}
    sweep:
      - {weight: 1, set: ["direction=rx,duration_ms=5000,times=1"], at: packet, thorough: true}
      - {weight: 2, set: ["duration_ms=5000,times=1"], at: verb}
      - {weight: 3, set: ["model=bnxt_re,direction=rx,duration_ms=5000,times=1"], at: packet,
         thorough: true}

  fail_dma:
    doc: A DMA mapping fails.
    unit: mapping
    events: [dma]
    filters: [ulp, min_len, max_len, caller]
    attributes: {}
    grades:
      - {grade: hardware, driver: swiotlb, function: swiotlb_tbl_map_single}
    sweep:
      - {weight: 1.5, thorough: true, can_last: true}

  addr_change:
    doc: The network device changes its hardware address, as a bond does when it fails over.
    unit: packet
    events: [packet]
    filters: *data_filters
    attributes:
      move_gids:
        <<: *move_gids
        doc: With 1, the port's GIDs move first, as under port_down.
      packet: *cue_packet
      direction: *cue_direction
      fire: *fire
    grades:
      - {grade: hardware, driver: bonding, function: bond_change_active_slave}
    sweep:
      - {weight: 1.5, set: [direction=rx], thorough: true}
      - {weight: 4, set: ["direction=rx,move_gids=1"], thorough: true}

  invalid_request:
    doc: The responder refuses a request as invalid, and both QPs fail.
    unit: operation
    events: [request]
    filters: *data_filters
    attributes: {}
    grades: *qp_event
    sweep:
      - {weight: 2, by: [opcode], thorough: true, can_last: true}

  fail_resolve:
    doc: The RDMA CM cannot resolve an address or a route.
    unit: resolution
    events: [resolve]
    filters: [ulp, service, peer]
    attributes:
      event:
        type: enum
        values: [addr_error, route_error]
        prefixes: [RDMA_CM_EVENT_]
        default: addr_error
        doc: The event that the client gets in place of ADDR_RESOLVED or of ROUTE_RESOLVED.
      errno:
        type: errno
        min: 1
        max: 4095
        default: ETIMEDOUT
        doc: The event's status.
    names: [event]
    grades:
      - {when: {event: addr_error, errno: ETIMEDOUT}, grade: hardware, driver: ib_core,
         function: process_one_req}
      - {when: {errno: ETIMEDOUT}, grade: hardware, driver: rdma_cm, function: cma_query_handler}
      - {grade: contract}
    sweep:
      - {weight: 1, by: [event], thorough: true, can_last: true}

  malform:
    doc: A message arrives as a peer of another version, or one with a bug, would have sent it.
    unit: message
    events: [receive, cm]
    filters: *data_filters
    attributes:
      message:
        type: enum
        values: [req, rep]
        default: ""
        doc: >-
          The CM message whose private data changes. If empty, a packet that uses up a receive
          request does: the first of a SEND, or the last of a WRITE with immediate.
      part:
        type: enum
        values: [payload, imm]
        default: payload
        doc: The payload, or the four bytes of immediate data, the most significant first.
      offset:
        type: int
        min: -4096
        max: 4095
        default: 0
        doc: >-
          The byte of that part that changes; -1 is its last. A message that has no such byte
          matches, but is not hit.
      flip:
        type: int
        min: 1
        max: 255
        default: 128
        doc: The bits of that byte that are inverted.
      length:
        type: int
        min: 0
        max: 4095
        default: ""
        doc: >-
          If set, no byte changes, and the message is cut to this many. Only private data and a
          SEND of one packet can be cut.
    conflicts:
      - when: {message: [req, rep]}
        forbids: [part, qpn, opcode, imm, min_len, max_len]
        doc: A CM message has only private data.
      - when: {part: [imm]}
        forbids: [length]
        doc: Immediate data cannot be cut short.
    breaks_promises: [{}]
    from_peer: true
    grades:
      - {grade: contract}
    # A protocol has its magic, version and type in its first bytes or, after data, in its last.
    sweep:
      - {weight: 2.05, at: cm, by: [message], each: {offset: [0, 1, 2, 3, 4, 5, 6, 7]}}
      - {weight: 2.05, at: cm, by: [message], each: {length: [0, 4]}}
      - {weight: 2.05, at: receive, by: [opcode, size], each: {offset: [0, 1, 3, 7, -4]}}
      - {weight: 2.05, at: receive, by: [opcode, size], each: {length: [1]}}
      - {weight: 2.05, at: receive, by: [opcode], set: [part=imm], each: {offset: [0, 1]}}
      - {weight: 3, at: cm, by: [message], each: {offset: [8, 9, 11, 12, 13, 15, 17, 19, 23]}}
      - weight: 3
        at: receive
        by: [opcode, size]
        each: {offset: [2, 4, 5, 11, 15, 16, 19, 23, 24, 27, 28, 31, 35, 39, -3, -18, -24]}
      - {weight: 3, at: receive, by: [opcode, size], each: {length: [0, 16, 28]}}

  capability:
    doc: A device registered from now on can do something that rxe cannot.
    unit: device registration
    events: [register]
    filters: []
    defaults: {times: -1}
    attributes:
      attribute:
        type: enum
        values: [sg_gaps]
        default: ""
        doc: >-
          With sg_gaps the device has IBK_SG_GAPS_REG, and registers a list whose entries begin
          and end anywhere in a page.
    requires: [attribute]
    unnoticed: [{}]
    grades:
      - {grade: hardware, driver: mlx5, function: mlx5_ib_sg_to_klms}
    sweep:
      - {weight: 1, set: [attribute=sg_gaps]}

  fail_alloc:
    doc: >-
      An allocation that the ULP asks for fails. It needs ulp_check.ko, and a port whose device
      is *.
    unit: allocation
    events: [alloc]
    filters: [caller]
    attributes:
      at: &at
        type: text
        max_length: 1000
        default: ""
        doc: >-
          Places in the ULP, as [MODULE:]SYMBOL[+OFFSET] with commas between. Without an offset,
          all of the function. The runner takes FUNCTION or FILE:LINE, and writes this form.
    grades:
      - {grade: contract}
    sweep:
      - {weight: 1.2, thorough: true}

  stall:
    doc: >-
      The task that reaches a place in the ULP loses its CPU. It needs ulp_check.ko, and a port
      whose device is *. A rule with packet=none that names a stall in "after" is fired by it.
    unit: visit
    events: [place]
    filters: [caller]
    attributes:
      at: *at
      delay_us:
        type: int
        min: 1
        max: 600000000
        default: 1000000
        doc: >-
          For how long, even if the rule is disabled meanwhile. Where the task may not sleep it
          spins, if this is at most 20000 and there is another CPU; else the visit is no match.
    requires: [at]
    grades:
      - {grade: contract}
    sweep:
      - {weight: 2.1, set: [delay_us=70000000], thorough: true}
      - {weight: 2.1, set: [delay_us=8000000], thorough: true, cue: flush}
      - {weight: 2.1, set: [delay_us=8000000], thorough: true, cue: device_reset}
