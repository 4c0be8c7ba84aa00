// SPDX-License-Identifier: GPL-2.0
/* The words that configfs and the tracepoints share. */
#include "event/event.h"

const char *const rxe_fi_type_names[RXE_FI_NR_TYPES] = {
	[RXE_FI_ON_PACKET] = "packet",
	[RXE_FI_ON_RDMA_REQUEST] = "rdma_request",
	[RXE_FI_ON_COMPLETION] = "completion",
	[RXE_FI_ON_WORK_REQUEST] = "work_request",
	[RXE_FI_ON_RECEIVE] = "receive",
	[RXE_FI_ON_VERB] = "verb",
	[RXE_FI_ON_CM] = "cm",
	[RXE_FI_ON_REGISTER] = "register",
	[RXE_FI_ON_REQUEST] = "request",
	[RXE_FI_ON_DMA] = "dma",
	[RXE_FI_ON_RESOLVE] = "resolve",
	[RXE_FI_ON_ALLOC] = "alloc",
	[RXE_FI_ON_PLACE] = "place",
};

const char *const rxe_fi_direction_names[] = { "rx", "tx", "any" };
const char *const rxe_fi_packet_names[] = { "request", "response", "any", "none" };
const char *const rxe_fi_queue_names[] = { "send", "recv", "any" };
const char *const rxe_fi_resolve_names[] = { "addr_error", "route_error" };

const char *const rxe_fi_opcode_names[RXE_FI_NR_OPCODES] = {
	[RXE_FI_OP_SEND] = "send",
	[RXE_FI_OP_SEND_WITH_IMM] = "send_with_imm",
	[RXE_FI_OP_SEND_WITH_INV] = "send_with_inv",
	[RXE_FI_OP_RDMA_WRITE] = "rdma_write",
	[RXE_FI_OP_RDMA_WRITE_WITH_IMM] = "rdma_write_with_imm",
	[RXE_FI_OP_RDMA_READ] = "rdma_read",
	[RXE_FI_OP_ATOMIC_CMP_AND_SWP] = "atomic_cmp_and_swp",
	[RXE_FI_OP_ATOMIC_FETCH_AND_ADD] = "atomic_fetch_and_add",
	[RXE_FI_OP_ATOMIC_WRITE] = "atomic_write",
	[RXE_FI_OP_FLUSH] = "flush",
	[RXE_FI_OP_LOCAL_INV] = "local_inv",
	[RXE_FI_OP_REG_MR] = "reg_mr",
	[RXE_FI_OP_BIND_MW] = "bind_mw",
	[RXE_FI_OP_RECV] = "recv",
	[RXE_FI_OP_RECV_RDMA_WITH_IMM] = "recv_rdma_with_imm",
	[RXE_FI_OP_ACK] = "ack",
	[RXE_FI_OP_ATOMIC_ACK] = "atomic_ack",
};

const char *const rxe_fi_verb_names[RXE_FI_NR_VERBS] = {
	[RXE_FI_POST_SEND] = "post_send",
	[RXE_FI_POST_RECV] = "post_recv",
	[RXE_FI_POST_SRQ_RECV] = "post_srq_recv",
	[RXE_FI_ALLOC_PD] = "alloc_pd",
	[RXE_FI_ALLOC_MR] = "alloc_mr",
	[RXE_FI_MAP_MR_SG] = "map_mr_sg",
	[RXE_FI_REG_USER_MR] = "reg_user_mr",
	[RXE_FI_CREATE_CQ] = "create_cq",
	[RXE_FI_CREATE_QP] = "create_qp",
	[RXE_FI_CREATE_SRQ] = "create_srq",
	[RXE_FI_MODIFY_QP] = "modify_qp",
	[RXE_FI_QUERY_QP] = "query_qp",
	[RXE_FI_CREATE_AH] = "create_ah",
	[RXE_FI_OPEN_DEVICE] = "open_device",
	[RXE_FI_QUERY_DEVICE] = "query_device",
};

const char *const rxe_fi_message_names[RXE_FI_NR_MESSAGES] = {
	[RXE_FI_CM_REQ] = "req",
	[RXE_FI_CM_REP] = "rep",
	[RXE_FI_CM_RTU] = "rtu",
	[RXE_FI_CM_DREQ] = "dreq",
	[RXE_FI_CM_DREP] = "drep",
	[RXE_FI_CM_REJ] = "rej",
	[RXE_FI_CM_MRA] = "mra",
	[RXE_FI_CM_ANY] = "any",
};

const char *const rxe_fi_role_names[RXE_FI_NR_ROLES] = {
	[RXE_FI_CLIENT] = "client",
	[RXE_FI_SERVER] = "server",
};

const char *const rxe_fi_state_names[IB_QPS_ERR + 1] = {
	[IB_QPS_RESET] = "reset",
	[IB_QPS_INIT] = "init",
	[IB_QPS_RTR] = "rtr",
	[IB_QPS_RTS] = "rts",
	[IB_QPS_SQD] = "sqd",
	[IB_QPS_SQE] = "sqe",
	[IB_QPS_ERR] = "err",
};

/* Without success, and the errors of the reliable datagram service, which rxe lacks. */
const char *const rxe_fi_status_names[IB_WC_GENERAL_ERR + 1] = {
	[IB_WC_LOC_LEN_ERR] = "loc_len_err",
	[IB_WC_LOC_QP_OP_ERR] = "loc_qp_op_err",
	[IB_WC_LOC_PROT_ERR] = "loc_prot_err",
	[IB_WC_WR_FLUSH_ERR] = "wr_flush_err",
	[IB_WC_MW_BIND_ERR] = "mw_bind_err",
	[IB_WC_BAD_RESP_ERR] = "bad_resp_err",
	[IB_WC_LOC_ACCESS_ERR] = "loc_access_err",
	[IB_WC_REM_INV_REQ_ERR] = "rem_inv_req_err",
	[IB_WC_REM_ACCESS_ERR] = "rem_access_err",
	[IB_WC_REM_OP_ERR] = "rem_op_err",
	[IB_WC_RETRY_EXC_ERR] = "retry_exc_err",
	[IB_WC_RNR_RETRY_EXC_ERR] = "rnr_retry_exc_err",
	[IB_WC_REM_ABORT_ERR] = "rem_abort_err",
	[IB_WC_FATAL_ERR] = "fatal_err",
	[IB_WC_RESP_TIMEOUT_ERR] = "resp_timeout_err",
	[IB_WC_GENERAL_ERR] = "general_err",
};

const char *const rxe_fi_async_names[IB_EVENT_GID_CHANGE + 1] = {
	[IB_EVENT_CQ_ERR] = "cq_err",
	[IB_EVENT_QP_FATAL] = "qp_fatal",
	[IB_EVENT_QP_REQ_ERR] = "qp_req_err",
	[IB_EVENT_QP_ACCESS_ERR] = "qp_access_err",
	[IB_EVENT_COMM_EST] = "comm_est",
	[IB_EVENT_SQ_DRAINED] = "sq_drained",
	[IB_EVENT_PATH_MIG] = "path_mig",
	[IB_EVENT_PATH_MIG_ERR] = "path_mig_err",
	[IB_EVENT_DEVICE_FATAL] = "device_fatal",
	[IB_EVENT_PORT_ACTIVE] = "port_active",
	[IB_EVENT_PORT_ERR] = "port_err",
	[IB_EVENT_LID_CHANGE] = "lid_change",
	[IB_EVENT_PKEY_CHANGE] = "pkey_change",
	[IB_EVENT_SM_CHANGE] = "sm_change",
	[IB_EVENT_SRQ_ERR] = "srq_err",
	[IB_EVENT_SRQ_LIMIT_REACHED] = "srq_limit_reached",
	[IB_EVENT_QP_LAST_WQE_REACHED] = "qp_last_wqe_reached",
	[IB_EVENT_CLIENT_REREGISTER] = "client_reregister",
	[IB_EVENT_GID_CHANGE] = "gid_change",
};
