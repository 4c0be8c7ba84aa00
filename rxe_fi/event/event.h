/* SPDX-License-Identifier: GPL-2.0 */
/* An event is something that a device or a ULP is about to do, put so that rules can match it. */
#ifndef RXE_FI_EVENT_H
#define RXE_FI_EVENT_H

#include <ulp_check/watch.h>

#include "compat.h"

/* A number or an enum that is not known, or a setting that is empty. */
#define RXE_FI_NONE		(-1)

#define RXE_FI_ULP_SIZE		32
#define RXE_FI_STACK_DEPTH	32
#define RXE_FI_REJ_DATA_SIZE	148

/* A kind of fault listens to one type of event. */
enum rxe_fi_type {
	RXE_FI_ON_PACKET,
	RXE_FI_ON_RDMA_REQUEST,
	RXE_FI_ON_COMPLETION,
	RXE_FI_ON_WORK_REQUEST,
	RXE_FI_ON_RECEIVE,
	RXE_FI_ON_VERB,
	RXE_FI_ON_CM,
	RXE_FI_ON_REGISTER,
	RXE_FI_ON_REQUEST,
	RXE_FI_ON_DMA,
	RXE_FI_ON_RESOLVE,
	RXE_FI_ON_ALLOC,
	RXE_FI_ON_PLACE,
	RXE_FI_NR_TYPES
};

/* The types, split by the settings direction, packet and queue. */
enum rxe_fi_point {
	RXE_FI_AT_RX_REQUEST,
	RXE_FI_AT_RX_RESPONSE,
	RXE_FI_AT_TX_REQUEST,
	RXE_FI_AT_TX_RESPONSE,
	RXE_FI_AT_RDMA_REQUEST,
	RXE_FI_AT_SEND_CQE,
	RXE_FI_AT_RECV_CQE,
	RXE_FI_AT_SEND_WQE,
	RXE_FI_AT_RECV_WQE,
	RXE_FI_AT_RECEIVE,
	RXE_FI_AT_REQUEST,
	RXE_FI_AT_VERB,
	RXE_FI_NR_QP_POINTS,	/* the rest never have a QP */
	RXE_FI_AT_CM = RXE_FI_NR_QP_POINTS,
	RXE_FI_AT_REGISTER,
	RXE_FI_AT_DMA,
	RXE_FI_AT_RESOLVE,
	RXE_FI_AT_ALLOC,	/* these two are the ULP's, and have no device */
	RXE_FI_AT_PLACE,
	RXE_FI_NR_POINTS,
	RXE_FI_AT_FIRE		/* not an event of the device, but a write to "fire" */
};

/* Values of the settings direction, packet and queue */
enum { RXE_FI_RX, RXE_FI_TX, RXE_FI_ANY_DIRECTION };
enum { RXE_FI_REQUEST, RXE_FI_RESPONSE, RXE_FI_ANY_PACKET, RXE_FI_NO_PACKET };
enum { RXE_FI_SEND_QUEUE, RXE_FI_RECV_QUEUE, RXE_FI_ANY_QUEUE };

enum rxe_fi_opcode {
	RXE_FI_OP_NONE,
	RXE_FI_OP_SEND,
	RXE_FI_OP_SEND_WITH_IMM,
	RXE_FI_OP_SEND_WITH_INV,
	RXE_FI_OP_RDMA_WRITE,
	RXE_FI_OP_RDMA_WRITE_WITH_IMM,
	RXE_FI_OP_RDMA_READ,
	RXE_FI_OP_ATOMIC_CMP_AND_SWP,
	RXE_FI_OP_ATOMIC_FETCH_AND_ADD,
	RXE_FI_OP_ATOMIC_WRITE,
	RXE_FI_OP_FLUSH,
	RXE_FI_OP_LOCAL_INV,
	RXE_FI_OP_REG_MR,
	RXE_FI_OP_BIND_MW,
	RXE_FI_OP_RECV,
	RXE_FI_OP_RECV_RDMA_WITH_IMM,
	RXE_FI_OP_ACK,
	RXE_FI_OP_ATOMIC_ACK,
	RXE_FI_NR_OPCODES
};

enum rxe_fi_verb {
	RXE_FI_POST_SEND,
	RXE_FI_POST_RECV,
	RXE_FI_POST_SRQ_RECV,
	RXE_FI_ALLOC_PD,
	RXE_FI_ALLOC_MR,
	RXE_FI_MAP_MR_SG,
	RXE_FI_REG_USER_MR,
	RXE_FI_CREATE_CQ,
	RXE_FI_CREATE_QP,
	RXE_FI_CREATE_SRQ,
	RXE_FI_MODIFY_QP,
	RXE_FI_QUERY_QP,
	RXE_FI_CREATE_AH,
	RXE_FI_OPEN_DEVICE,
	RXE_FI_QUERY_DEVICE,
	RXE_FI_NR_VERBS
};

#define RXE_FI_POSTS	(BIT(RXE_FI_POST_SEND) | BIT(RXE_FI_POST_RECV) | BIT(RXE_FI_POST_SRQ_RECV))

enum rxe_fi_message {
	RXE_FI_CM_REQ,
	RXE_FI_CM_REP,
	RXE_FI_CM_RTU,
	RXE_FI_CM_DREQ,
	RXE_FI_CM_DREP,
	RXE_FI_CM_REJ,
	RXE_FI_CM_MRA,
	RXE_FI_CM_ANY,		/* only in settings */
	RXE_FI_NR_MESSAGES
};

/* What the RDMA CM has resolved, by the event that tells of a failure to do so */
enum { RXE_FI_ADDR_ERROR, RXE_FI_ROUTE_ERROR };

enum rxe_fi_role {
	RXE_FI_CLIENT,
	RXE_FI_SERVER,
	RXE_FI_NR_ROLES
};

/* Who an object belongs to and, once it is connected, whom it talks to. */
struct rxe_fi_owner {
	char ulp[RXE_FI_ULP_SIZE];	/* empty if unknown */
	int role;
	int service;
	struct in6_addr peer;		/* IPv4 is mapped; :: if unknown */
};

/* A packet, a work request or a completion. */
struct rxe_fi_op {
	enum rxe_fi_opcode opcode;
	s64 len;
	s64 imm;
};

#define RXE_FI_NO_OP ((struct rxe_fi_op){ RXE_FI_OP_NONE, RXE_FI_NONE, RXE_FI_NONE })

struct rxe_fi_stack {
	unsigned int depth;			/* 0 until it is needed */
	unsigned long frames[RXE_FI_STACK_DEPTH];
};

struct rxe_fi_call {
	enum rxe_fi_verb verb;
	int state;				/* what modify_qp asks for */
	const struct ib_send_wr *send_wr;
	const struct ib_recv_wr *recv_wr;
	unsigned int chain;			/* how many of those, or of entries to map */
	bool is_question;			/* a program asks whether it may post */
	struct rxe_fi_stack stack;

	/* Set by a fault */
	int err;
	unsigned int accepted;			/* how much of the chain to take first */
	unsigned int delay_us;
};

struct rxe_fi_cm {
	enum rxe_fi_message message;
	bool rtrs;				/* the REQ had RTRS's magic */
	u8 *data;				/* the ULP's private data in a REQ or a REP */
	size_t len;

	/* Set by a fault */
	bool passes;				/* the CM gets the message all the same */
	u16 reject_reason;			/* with 0, the message is only lost */
	u8 reject_data[RXE_FI_REJ_DATA_SIZE];
};

struct rxe_fi_resolution {
	int error_event;
	int err;				/* set by a fault */
};

struct rxe_fi_event {
	enum rxe_fi_point point;
	struct rxe_fi_dev *dev;			/* NULL with a visit */
	struct rxe_fi_qp *qp;			/* may be NULL */
	const struct rxe_fi_owner *owner;
	struct rxe_fi_op op;			/* the first, of a chain */

	/* What there is of these depends on the type. */
	struct sk_buff *skb;
	struct rxe_pkt_info *pkt;
	struct rxe_fi_cq *cq;
	struct rxe_fi_call *call;
	struct rxe_fi_stack *stack;
	struct rxe_fi_cm *cm;
	struct rxe_fi_resolution *resolution;
	struct ulp_visit *visit;

	u64 match;				/* its number, for the rule that hits it */
	void *reserved;				/* from a kind's reserve() to its inject() */

	/* Set by a fault */
	enum rxe_fi_fate fate;			/* of a packet or a completion */
	enum ib_wc_status status;		/* of a work request */
	u32 vendor_err;
};

static inline enum rxe_fi_type rxe_fi_type_of(enum rxe_fi_point point)
{
	switch (point) {
	case RXE_FI_AT_RDMA_REQUEST:
		return RXE_FI_ON_RDMA_REQUEST;
	case RXE_FI_AT_SEND_CQE:
	case RXE_FI_AT_RECV_CQE:
		return RXE_FI_ON_COMPLETION;
	case RXE_FI_AT_SEND_WQE:
	case RXE_FI_AT_RECV_WQE:
		return RXE_FI_ON_WORK_REQUEST;
	case RXE_FI_AT_RECEIVE:
		return RXE_FI_ON_RECEIVE;
	case RXE_FI_AT_VERB:
		return RXE_FI_ON_VERB;
	case RXE_FI_AT_CM:
		return RXE_FI_ON_CM;
	case RXE_FI_AT_REGISTER:
		return RXE_FI_ON_REGISTER;
	case RXE_FI_AT_REQUEST:
		return RXE_FI_ON_REQUEST;
	case RXE_FI_AT_DMA:
		return RXE_FI_ON_DMA;
	case RXE_FI_AT_RESOLVE:
		return RXE_FI_ON_RESOLVE;
	case RXE_FI_AT_ALLOC:
		return RXE_FI_ON_ALLOC;
	case RXE_FI_AT_PLACE:
		return RXE_FI_ON_PLACE;
	default:
		return RXE_FI_ON_PACKET;
	}
}

static inline bool rxe_fi_is_tx(enum rxe_fi_point point)
{
	return point == RXE_FI_AT_TX_REQUEST || point == RXE_FI_AT_TX_RESPONSE;
}

static inline bool rxe_fi_is_response(enum rxe_fi_point point)
{
	return point == RXE_FI_AT_RX_RESPONSE || point == RXE_FI_AT_TX_RESPONSE;
}

static inline bool rxe_fi_is_recv_queue(enum rxe_fi_point point)
{
	return point == RXE_FI_AT_RECV_CQE || point == RXE_FI_AT_RECV_WQE;
}

/* op.c */
#define RXE_FI_BTH_OPERATION 0x1f
extern const u8 rxe_fi_packet_opcodes[RXE_FI_BTH_OPERATION + 1];
extern const u8 rxe_fi_wr_opcodes[IB_WR_REG_MR + 1];
struct rxe_fi_op rxe_fi_wqe_op(const struct rxe_send_wqe *wqe);
bool rxe_fi_next_op(const struct rxe_fi_call *call, const void **cursor, struct rxe_fi_op *op);

static inline bool rxe_fi_has_wrs(const struct rxe_fi_call *call)
{
	return call->send_wr || call->recv_wr;
}

/* The opcode may come straight from user space. */
static inline enum rxe_fi_opcode rxe_fi_wr_opcode(u32 opcode)
{
	return opcode < ARRAY_SIZE(rxe_fi_wr_opcodes) ? rxe_fi_wr_opcodes[opcode] : RXE_FI_OP_NONE;
}

static inline enum rxe_fi_opcode rxe_fi_packet_opcode(const struct rxe_pkt_info *pkt)
{
	return rxe_fi_packet_opcodes[pkt->opcode & RXE_FI_BTH_OPERATION];
}

static inline struct rxe_fi_op rxe_fi_packet_op(struct rxe_pkt_info *pkt)
{
	return (struct rxe_fi_op){
		.opcode = rxe_fi_packet_opcode(pkt),
		.len = payload_size(pkt),
		.imm = pkt->mask & RXE_IMMDT_MASK ? (s64)be32_to_cpu(immdt_imm(pkt)) : RXE_FI_NONE,
	};
}

/* owner.c */
extern const struct rxe_fi_owner rxe_fi_nobody;
const char *rxe_fi_ulp_of_module(const char *module);
const char *rxe_fi_ulp_of_service(int service);
void rxe_fi_owner_init(struct rxe_fi_owner *owner, const struct rdma_restrack_entry *res);
void rxe_fi_format_address(char *buf, size_t size, const struct in6_addr *addr);

/* stack.c */
void rxe_fi_forget_symbols(void);
bool rxe_fi_called_by(struct rxe_fi_stack *stack, const char *function);
bool rxe_fi_is_drain(struct rxe_fi_stack *stack);
bool rxe_fi_find_mapper(struct rxe_fi_stack *stack, struct rxe_fi_owner *owner);
void rxe_fi_owner_of_handler(struct rxe_fi_owner *owner, const void *handler);
void rxe_fi_format_stack(char *buf, size_t size, struct rxe_fi_event *event);

/* names.c: spelt as in the schema */
extern const char *const rxe_fi_type_names[RXE_FI_NR_TYPES];
extern const char *const rxe_fi_direction_names[RXE_FI_ANY_DIRECTION + 1];
extern const char *const rxe_fi_packet_names[RXE_FI_NO_PACKET + 1];
extern const char *const rxe_fi_queue_names[RXE_FI_ANY_QUEUE + 1];
extern const char *const rxe_fi_opcode_names[RXE_FI_NR_OPCODES];
extern const char *const rxe_fi_verb_names[RXE_FI_NR_VERBS];
extern const char *const rxe_fi_message_names[RXE_FI_NR_MESSAGES];
extern const char *const rxe_fi_resolve_names[RXE_FI_ROUTE_ERROR + 1];
extern const char *const rxe_fi_role_names[RXE_FI_NR_ROLES];
extern const char *const rxe_fi_state_names[IB_QPS_ERR + 1];
extern const char *const rxe_fi_status_names[IB_WC_GENERAL_ERR + 1];
extern const char *const rxe_fi_async_names[IB_EVENT_GID_CHANGE + 1];

#endif /* RXE_FI_EVENT_H */
