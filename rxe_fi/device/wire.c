// SPDX-License-Identifier: GPL-2.0
/* Packets that a fault loses, or sends on later or twice. */
#include "device/device.h"
#include "device/trace.h"

/* To rxe a lost packet has been sent: an error would fail the QP. */
void rxe_fi_lose_unsent(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	rxe_fi_trace_packet(skb, pkt, true, true);
	rxe_fi_free_unsent(skb);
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
	rxe_fi_trace_packet(skb, pkt, true, false);
	if (rxe_fi_link_is_down(to_fi_dev(&pkt->rxe->ib_dev)))
		rxe_fi_lose_unsent(skb, pkt);
	else
		rxe_fi_stock_send(skb, pkt);
	rxe_fi_packet_put(pkt);
}

static void resume_rx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	if (rxe_fi_link_is_down(to_fi_dev(&pkt->rxe->ib_dev))) {
		rxe_fi_trace_packet(skb, pkt, false, true);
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
