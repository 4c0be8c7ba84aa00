// SPDX-License-Identifier: GPL-2.0
/* Packets on their way in and out, including those to the device's own address. */
#include "cm.h"
#include "rule.h"
#include "trace.h"

static bool link_is_down(struct rxe_fi_dev *dev)
{
	return unlikely(atomic_read(&dev->outages) || test_bit(RXE_FI_DEV_RESETTING, &dev->flags));
}

static noinline enum rxe_fi_fate offer_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt,
					      enum rxe_fi_point point)
{
	/* A multicast packet has no QP yet. */
	struct rxe_fi_qp *qp = pkt->qp ? to_fi_qp(&pkt->qp->ibqp) : NULL;
	struct rxe_fi_event event = {
		.point = point,
		.dev = to_fi_dev(&pkt->rxe->ib_dev),
		.qp = qp,
		.owner = qp ? &qp->owner : &rxe_fi_nobody,
		.op = rxe_fi_packet_op(pkt),
		.skb = skb,
		.pkt = pkt,
	};

	rxe_fi_offer(&event);
	return event.fate;
}

static __always_inline enum rxe_fi_fate decide(struct sk_buff *skb, struct rxe_pkt_info *pkt,
					       enum rxe_fi_point request,
					       enum rxe_fi_point response)
{
	enum rxe_fi_point point = pkt->mask & RXE_REQ_MASK ? request : response;

	if (link_is_down(to_fi_dev(&pkt->rxe->ib_dev)))
		return RXE_FI_DROP;
	if (pkt->qp &&
	    !(rxe_fi_wanted(to_fi_qp(&pkt->qp->ibqp), point) & BIT(rxe_fi_packet_opcode(pkt))))
		return RXE_FI_PASS;
	return offer_packet(skb, pkt, point);
}

static void trace_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx, bool dropped)
{
	if (trace_rxe_fi_packet_enabled())
		rxe_fi_trace_packet(skb, pkt, tx, dropped);
}

enum rxe_fi_fate rxe_fi_rx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	enum rxe_fi_fate fate = decide(skb, pkt, RXE_FI_AT_RX_REQUEST, RXE_FI_AT_RX_RESPONSE);

	if (fate == RXE_FI_DROP)
		trace_packet(skb, pkt, false, true);
	return fate;
}

/* To rxe a lost packet has been sent: an error would fail the QP. */
static void lose_unsent(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	trace_packet(skb, pkt, true, true);
	rxe_fi_free_unsent(skb);
}

bool rxe_fi_tx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	enum rxe_fi_fate fate;

	if (unlikely(qp_type(pkt->qp) == IB_QPT_GSI))
		rxe_fi_cm_sent(to_fi_dev(&pkt->rxe->ib_dev), payload_addr(pkt), payload_size(pkt));

	fate = decide(skb, pkt, RXE_FI_AT_TX_REQUEST, RXE_FI_AT_TX_RESPONSE);
	if (fate != RXE_FI_TAKEN)
		trace_packet(skb, pkt, true, false);
	if (fate == RXE_FI_DROP)
		lose_unsent(skb, pkt);
	return fate != RXE_FI_PASS;
}

/* Takes the references that rxe keeps for a received packet. False if the device is going. */
bool rxe_fi_packet_get(struct rxe_pkt_info *pkt)
{
	if (!ib_device_try_get(&pkt->rxe->ib_dev))
		return false;
	if (pkt->qp && !rxe_get(pkt->qp)) {
		ib_device_put(&pkt->rxe->ib_dev);
		return false;
	}
	return true;
}

void rxe_fi_packet_put(struct rxe_pkt_info *pkt)
{
	if (pkt->qp)
		rxe_put(pkt->qp);
	ib_device_put(&pkt->rxe->ib_dev);
}

static void resume_tx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	trace_packet(skb, pkt, true, false);
	if (link_is_down(to_fi_dev(&pkt->rxe->ib_dev)))
		lose_unsent(skb, pkt);
	else if (pkt->mask & RXE_LOOPBACK_MASK)
		rxe_loopback(skb, pkt);
	else
		rxe_send(skb, pkt);
	rxe_fi_packet_put(pkt);
}

static void resume_rx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	if (link_is_down(to_fi_dev(&pkt->rxe->ib_dev))) {
		trace_packet(skb, pkt, false, true);
		rxe_fi_packet_put(pkt);
		kfree_skb(skb);
		return;
	}
	*SKB_TO_PKT(skb) = *pkt;
	rxe_counter_inc(pkt->rxe, RXE_CNT_RCVD_PKTS);
	if (!pkt->qp)
		rxe_rcv_mcast_pkt(pkt->rxe, skb);
	else if (pkt->mask & RXE_REQ_MASK)
		rxe_resp_queue_pkt(pkt->qp, skb);
	else
		rxe_comp_queue_pkt(pkt->qp, skb);
}

/* Sends a packet on from just after its hook. Uses up the references of rxe_fi_packet_get(). */
void rxe_fi_packet_resume(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx)
{
	local_bh_disable();
	if (tx)
		resume_tx(skb, pkt);
	else
		resume_rx(skb, pkt);
	local_bh_enable();
}
