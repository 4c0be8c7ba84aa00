// SPDX-License-Identifier: GPL-2.0
/* Packets on their way in and out, including those to the device's own address. */
#include "device/trace.h"
#include "device/wanted.h"
#include "hooks/hooks.h"
#include "rules/match.h"

static enum rxe_fi_point point_of(const struct rxe_pkt_info *pkt, bool tx)
{
	if (pkt->mask & RXE_REQ_MASK)
		return tx ? RXE_FI_AT_TX_REQUEST : RXE_FI_AT_RX_REQUEST;
	return tx ? RXE_FI_AT_TX_RESPONSE : RXE_FI_AT_RX_RESPONSE;
}

/* A multicast packet has no QP yet, and so no cache. */
static __always_inline bool is_of_interest(struct rxe_pkt_info *pkt, bool tx)
{
	return rxe_fi_link_is_down(to_fi_dev(&pkt->rxe->ib_dev)) || (!tx && !pkt->qp) ||
	       rxe_fi_wants_packet(pkt, point_of(pkt, tx));
}

static enum rxe_fi_fate decide(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx)
{
	struct rxe_fi_qp *qp = pkt->qp ? to_fi_qp(&pkt->qp->ibqp) : NULL;
	struct rxe_fi_event event = {
		.point = point_of(pkt, tx),
		.dev = to_fi_dev(&pkt->rxe->ib_dev),
		.qp = qp,
		.owner = qp ? &qp->owner : &rxe_fi_nobody,
		.op = rxe_fi_packet_op(pkt),
		.skb = skb,
		.pkt = pkt,
	};

	if (rxe_fi_link_is_down(event.dev))
		return RXE_FI_DROP;
	rxe_fi_offer(&event);
	return event.fate;
}

static noinline enum rxe_fi_fate rx_slowly(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	enum rxe_fi_fate fate = decide(skb, pkt, false);

	if (fate == RXE_FI_DROP)
		rxe_fi_trace_packet(skb, pkt, false, true);
	return fate;
}

enum rxe_fi_fate rxe_fi_rx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	return is_of_interest(pkt, false) ? rx_slowly(skb, pkt) : RXE_FI_PASS;
}

static noinline bool tx_slowly(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	enum rxe_fi_fate fate;

	if (qp_type(pkt->qp) == IB_QPT_GSI)
		rxe_fi_cm_sent(to_fi_dev(&pkt->rxe->ib_dev), payload_addr(pkt), payload_size(pkt));

	fate = decide(skb, pkt, true);
	if (fate != RXE_FI_TAKEN)
		rxe_fi_trace_packet(skb, pkt, true, false);
	if (fate == RXE_FI_DROP)
		rxe_fi_lose_unsent(skb, pkt);
	return fate != RXE_FI_PASS;
}

bool rxe_fi_tx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	if (qp_type(pkt->qp) == IB_QPT_GSI || trace_rxe_fi_packet_enabled() ||
	    is_of_interest(pkt, true))
		return tx_slowly(skb, pkt);
	return false;
}
