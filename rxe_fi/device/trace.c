// SPDX-License-Identifier: GPL-2.0
/* Puts our objects into words for the tracepoints. */
#include <linux/inet.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "device/wanted.h"

#define CREATE_TRACE_POINTS
#include "device/trace.h"

#define MAX_PACKET_BYTES	512
#define MAX_WRS_TEXT		192
#define MAX_DETAILS		512

atomic_t rxe_fi_event_tracers;

int rxe_fi_trace_events_on(void)
{
	atomic_inc(&rxe_fi_event_tracers);
	rxe_fi_forget_wanted();
	rxe_fi_hooks_get();
	return 0;
}

void rxe_fi_trace_events_off(void)
{
	rxe_fi_hooks_put();
	atomic_dec(&rxe_fi_event_tracers);
	rxe_fi_forget_wanted();
}

int rxe_fi_trace_packets_on(void)
{
	rxe_fi_hooks_get();
	return 0;
}

#define NUMBER_SIZE 24

static const char *number(char *buf, bool known, bool hex, u64 value)
{
	if (!known)
		return "-";
	snprintf(buf, NUMBER_SIZE, hex ? "0x%llx" : "%llu", value);
	return buf;
}

/* The text lives as long as the block that these are used in. */
#define HEX(known, value)	number((char [NUMBER_SIZE]) {}, known, true, value)
#define DECIMAL(value)		decimal((char [NUMBER_SIZE]) {}, value)
#define NAME(names, value)	name(names, ARRAY_SIZE(names), value)

static const char *decimal(char *buf, s64 value)
{
	return number(buf, value != RXE_FI_NONE, false, value);
}

static const char *name(const char *const *names, size_t count, size_t value)
{
	return value < count && names[value] ? names[value] : "-";
}

static s64 qpn(const struct rxe_fi_qp *qp)
{
	return qp ? (s64)qp->rxe.ibqp.qp_num : RXE_FI_NONE;
}

static const char *ulp(const struct rxe_fi_owner *owner)
{
	return owner->ulp[0] ? owner->ulp : "-";
}

static const char *role(const struct rxe_fi_owner *owner)
{
	return NAME(rxe_fi_role_names, owner->role);
}

static size_t describe_call(char *buf, const struct rxe_fi_call *call)
{
	const void *cursor = NULL;
	struct rxe_fi_op op;
	size_t len, start;

	len = scnprintf(buf, MAX_DETAILS, " verb=%s state=%s chain=%s wrs=%s",
			rxe_fi_verb_names[call->verb], NAME(rxe_fi_state_names, call->state),
			DECIMAL(call->chain ? (s64)call->chain : RXE_FI_NONE),
			rxe_fi_has_wrs(call) ? "" : "-");
	for (start = len; len < MAX_WRS_TEXT && rxe_fi_next_op(call, &cursor, &op);)
		len += scnprintf(buf + len, MAX_DETAILS - len, "%s%s", len > start ? "," : "",
				 NAME(rxe_fi_opcode_names, op.opcode));
	return len;
}

static void describe(char *buf, struct rxe_fi_event *event)
{
	size_t len = 0;

	switch (rxe_fi_type_of(event->point)) {
	case RXE_FI_ON_PACKET:
		snprintf(buf, MAX_DETAILS, " direction=%s packet=%s",
			 rxe_fi_direction_names[rxe_fi_is_tx(event->point)],
			 rxe_fi_packet_names[rxe_fi_is_response(event->point)]);
		break;
	case RXE_FI_ON_COMPLETION:
	case RXE_FI_ON_WORK_REQUEST:
		snprintf(buf, MAX_DETAILS, " queue=%s",
			 rxe_fi_queue_names[rxe_fi_is_recv_queue(event->point)]);
		break;
	case RXE_FI_ON_CM:
		snprintf(buf, MAX_DETAILS, " message=%s", rxe_fi_message_names[event->cm->message]);
		break;
	case RXE_FI_ON_RESOLVE:
		snprintf(buf, MAX_DETAILS, " event=%s",
			 rxe_fi_resolve_names[event->resolution->error_event]);
		break;
	case RXE_FI_ON_VERB:
	case RXE_FI_ON_DMA:
	case RXE_FI_ON_ALLOC:
	case RXE_FI_ON_PLACE:
		if (event->call)
			len = describe_call(buf, event->call);
		if (event->visit)
			len = scnprintf(buf, MAX_DETAILS, " call=%s", event->visit->call ?: "-");
		len += scnprintf(buf + len, MAX_DETAILS - len, " stack=");
		rxe_fi_format_stack(buf + len, MAX_DETAILS - len, event);
		break;
	default:
		*buf = '\0';
	}
}

void rxe_fi_trace_event(struct rxe_fi_event *event)
{
	const struct rxe_fi_op *op = &event->op;
	char details[MAX_DETAILS];

	describe(details, event);
	trace_rxe_fi_event(rxe_fi_type_names[rxe_fi_type_of(event->point)], event->dev->name,
			   DECIMAL(qpn(event->qp)), ulp(event->owner), role(event->owner),
			   DECIMAL(event->owner->service), NAME(rxe_fi_opcode_names, op->opcode),
			   DECIMAL(op->len), HEX(op->imm != RXE_FI_NONE, op->imm), details);
}

void rxe_fi_trace_inject(const char *rule, const char *kind, struct rxe_fi_event *event)
{
	struct rxe_pkt_info *pkt = event->pkt;
	bool remote = pkt && (pkt->mask & (RXE_RETH_MASK | RXE_ATMETH_MASK));
	char details[MAX_DETAILS] = "";
	u64 raddr = 0;
	u32 rkey = 0;

	if (remote) {
		raddr = pkt->mask & RXE_RETH_MASK ? reth_va(pkt) : atmeth_va(pkt);
		rkey = pkt->mask & RXE_RETH_MASK ? reth_rkey(pkt) : atmeth_rkey(pkt);
	}
	if (event->stack || event->cm || event->resolution)
		describe(details, event);
	trace_rxe_fi_inject(rule, kind, event->dev ? event->dev->name : "-",
			    DECIMAL(qpn(event->qp)), ulp(event->owner), role(event->owner),
			    NAME(rxe_fi_opcode_names, event->op.opcode), DECIMAL(event->op.len),
			    DECIMAL(event->match), HEX(remote, raddr), HEX(remote, rkey), details);
}

void rxe_fi_trace_qp_error(const struct rxe_fi_qp *qp)
{
	trace_rxe_fi_qp_error(rxe_fi_dev_of(qp)->name, DECIMAL(qpn(qp)), ulp(&qp->owner),
			      role(&qp->owner));
}

void rxe_fi_trace_cm(const struct rxe_fi_event *event)
{
	const struct rxe_fi_owner *owner = event->owner;
	char peer[INET6_ADDRSTRLEN] = "-";

	if (!ipv6_addr_any(&owner->peer))
		rxe_fi_format_address(peer, sizeof(peer), &owner->peer);
	trace_rxe_fi_cm(event->dev->name, rxe_fi_message_names[event->cm->message], ulp(owner),
			role(owner), DECIMAL(owner->service), peer);
}

void rxe_fi_trace_wc_error(struct rxe_fi_dev *dev, u32 number, enum ib_wc_status status,
			   enum rxe_fi_opcode opcode)
{
	struct rxe_qp *found = rxe_pool_get_index(&dev->rxe.qp_pool, number);
	struct rxe_fi_qp *qp = found ? to_fi_qp(&found->ibqp) : NULL;
	const struct rxe_fi_owner *owner = qp ? &qp->owner : &rxe_fi_nobody;

	/* A failed QP flushes whole queues, and one line says as much as hundreds. */
	if (!qp || status != IB_WC_WR_FLUSH_ERR ||
	    !test_and_set_bit(RXE_FI_QP_FLUSH_TRACED, &qp->flags))
		trace_rxe_fi_wc_error(dev->name, DECIMAL(number), ulp(owner), role(owner),
				      NAME(rxe_fi_status_names, status),
				      NAME(rxe_fi_opcode_names, opcode));
	if (found)
		rxe_put(found);
}

void rxe_fi_trace_async_event(const struct rxe_fi_dev *dev, const struct rxe_fi_qp *qp,
			      enum ib_event_type type)
{
	trace_rxe_fi_async_event(dev->name, DECIMAL(qpn(qp)), NAME(rxe_fi_async_names, type));
}

void __rxe_fi_trace_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx, bool dropped)
{
	u8 *data = skb_network_header(skb);
	u32 len = pkt->hdr + pkt->paylen - data;

	/* The IP layer has yet to fill this in. The ICRC does not cover it. */
	if (tx && skb->protocol == htons(ETH_P_IP))
		ip_send_check(ip_hdr(skb));
	trace_rxe_fi_packet(to_fi_dev(&pkt->rxe->ib_dev)->name, tx, dropped, len, data,
			    min_t(u32, len, MAX_PACKET_BYTES));
}
