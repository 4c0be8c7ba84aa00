// SPDX-License-Identifier: GPL-2.0
/* Packets on their way in and out, including those to the device's own address. */
#include "cm.h"
#include "rule.h"
#include "trace.h"

static bool link_is_down(struct rxe_fi_dev *dev)
{
	return unlikely(atomic_read(&dev->outages) || test_bit(RXE_FI_DEV_RESETTING, &dev->flags));
}

static enum rxe_fi_point point_of(const struct rxe_pkt_info *pkt, bool tx)
{
	if (pkt->mask & RXE_REQ_MASK)
		return tx ? RXE_FI_AT_TX_REQUEST : RXE_FI_AT_RX_REQUEST;
	return tx ? RXE_FI_AT_TX_RESPONSE : RXE_FI_AT_RX_RESPONSE;
}

/* A multicast packet has no QP yet, and so no cache. */
static __always_inline bool is_of_interest(struct rxe_pkt_info *pkt, bool tx)
{
	return link_is_down(to_fi_dev(&pkt->rxe->ib_dev)) || (!tx && !pkt->qp) ||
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

	if (link_is_down(event.dev))
		return RXE_FI_DROP;
	rxe_fi_offer(&event);
	return event.fate;
}

static void trace_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx, bool dropped)
{
	if (trace_rxe_fi_packet_enabled())
		rxe_fi_trace_packet(skb, pkt, tx, dropped);
}

static noinline enum rxe_fi_fate rx_slowly(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	enum rxe_fi_fate fate = decide(skb, pkt, false);

	if (fate == RXE_FI_DROP)
		trace_packet(skb, pkt, false, true);
	return fate;
}

enum rxe_fi_fate rxe_fi_rx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	return is_of_interest(pkt, false) ? rx_slowly(skb, pkt) : RXE_FI_PASS;
}

/* To rxe a lost packet has been sent: an error would fail the QP. */
static void lose_unsent(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	trace_packet(skb, pkt, true, true);
	rxe_fi_free_unsent(skb);
}

static noinline bool tx_slowly(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	enum rxe_fi_fate fate;

	if (qp_type(pkt->qp) == IB_QPT_GSI)
		rxe_fi_cm_sent(to_fi_dev(&pkt->rxe->ib_dev), payload_addr(pkt), payload_size(pkt));

	fate = decide(skb, pkt, true);
	if (fate != RXE_FI_TAKEN)
		trace_packet(skb, pkt, true, false);
	if (fate == RXE_FI_DROP)
		lose_unsent(skb, pkt);
	return fate != RXE_FI_PASS;
}

bool rxe_fi_tx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	if (qp_type(pkt->qp) == IB_QPT_GSI || trace_rxe_fi_packet_enabled() ||
	    is_of_interest(pkt, true))
		return tx_slowly(skb, pkt);
	return false;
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
	else
		rxe_fi_stock_send(skb, pkt);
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
