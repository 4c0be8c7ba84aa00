// SPDX-License-Identifier: GPL-2.0
/* The hooks in the requester and the responder. Each runs in its QP's own task. */
#include "device/wanted.h"
#include "rules/match.h"

/*
 * The requester comes to a WQE for each packet and each retry, but rules see it once. Where
 * the hooks have been asleep, the WQE that it is at counts as new unless it has been begun.
 */
static bool is_first_visit(struct rxe_fi_qp *qp, const struct rxe_send_wqe *wqe)
{
	int epoch = atomic_read(&rxe_fi_epoch);
	int index = qp->rxe.req.wqe_index;

	if (likely(qp->epoch == epoch) && index != qp->unseen_wqe)
		return false;
	qp->epoch = epoch;
	qp->unseen_wqe = queue_next_index(qp->rxe.sq.queue, index);
	return wqe->state == wqe_state_posted;
}

static noinline void offer_send_wqe(struct rxe_fi_qp *qp, struct rxe_send_wqe *wqe)
{
	struct rxe_fi_event event = rxe_fi_qp_event(qp, RXE_FI_AT_SEND_WQE, rxe_fi_wqe_op(wqe));

	if (!rxe_fi_offer(&event))
		return;
	qp->syndromes[RXE_FI_SEND_QUEUE] = (struct rxe_fi_syndrome){ event.status, event.vendor_err };
	wqe->status = event.status;
}

/*
 * The requester's own error exit would fail the QP at once, and flush earlier work that is
 * still under way. So the WQE waits until it heads the queue, and the completer fails the QP.
 */
static bool fail_send_wqe(struct rxe_qp *qp, struct rxe_send_wqe *wqe)
{
	qp->req.wait_fence = 1;
	/* The completer moves the head on and then looks at wait_fence. */
	smp_mb();
	if (qp->req.wqe_index == queue_get_consumer(qp->sq.queue, QUEUE_TYPE_FROM_CLIENT)) {
		qp->req.wait_fence = 0;
		wqe->state = wqe_state_error;
		rxe_fi_wake_completer(qp);
	}
	return true;
}

bool rxe_fi_send_wqe(struct rxe_qp *rxe_qp, struct rxe_send_wqe *wqe)
{
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);

	if (wqe->status == IB_WC_SUCCESS) {
		if (unlikely(wqe->mask & WR_ATOMIC_MASK) && rxe_fi_dev_of(qp)->no_atomics)
			wqe->status = IB_WC_LOC_QP_OP_ERR;
		else if (is_first_visit(qp, wqe) && rxe_fi_wants_wqe(qp, RXE_FI_AT_SEND_WQE, wqe))
			offer_send_wqe(qp, wqe);
	}
	return unlikely(wqe->status != IB_WC_SUCCESS) && fail_send_wqe(rxe_qp, wqe);
}

static noinline bool offer_request(struct rxe_fi_qp *qp, struct rxe_pkt_info *pkt)
{
	struct rxe_fi_event event = rxe_fi_qp_event(qp, RXE_FI_AT_REQUEST, rxe_fi_packet_op(pkt));

	event.pkt = pkt;
	if (pkt->mask & RXE_RETH_MASK)
		event.op.len = reth_len(pkt);
	return rxe_fi_qp_is_live(qp) && rxe_fi_offer(&event);
}

/* Only an RC responder can answer. */
bool rxe_fi_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	return qp_type(qp) == IB_QPT_RC &&
	       rxe_fi_wanted(to_fi_qp(&qp->ibqp), RXE_FI_AT_REQUEST, rxe_fi_packet_opcode(pkt)) &&
	       offer_request(to_fi_qp(&qp->ibqp), pkt);
}

static noinline bool offer_receive(struct rxe_fi_qp *qp, struct rxe_pkt_info *pkt)
{
	struct rxe_fi_event event = rxe_fi_qp_event(qp, RXE_FI_AT_RECEIVE, rxe_fi_packet_op(pkt));

	event.pkt = pkt;
	/* On some kernels a failed QP comes this way to flush its queue. */
	return rxe_fi_qp_is_live(qp) && rxe_fi_offer(&event) && event.fate == RXE_FI_DROP;
}

bool rxe_fi_receive(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	return rxe_fi_wants_packet(pkt, RXE_FI_AT_RECEIVE) &&
	       offer_receive(to_fi_qp(&qp->ibqp), pkt);
}

static noinline bool offer_rdma_request(struct rxe_fi_qp *qp, struct rxe_pkt_info *pkt)
{
	struct rxe_fi_event event = rxe_fi_qp_event(qp, RXE_FI_AT_RDMA_REQUEST,
						    rxe_fi_packet_op(pkt));

	event.pkt = pkt;
	event.op.len = pkt->mask & RXE_RETH_MASK ? reth_len(pkt) : sizeof(u64);
	/* The rkey of an empty operation is not looked at (IBA C9-88). */
	return event.op.len && rxe_fi_offer(&event);
}

bool rxe_fi_rdma_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	return rxe_fi_wanted(to_fi_qp(&qp->ibqp), RXE_FI_AT_RDMA_REQUEST,
			     rxe_fi_packet_opcode(pkt)) &&
	       offer_rdma_request(to_fi_qp(&qp->ibqp), pkt);
}

static enum rxe_fi_opcode recv_wqe_opcode(const struct rxe_pkt_info *pkt)
{
	return pkt->mask & RXE_WRITE_MASK ? RXE_FI_OP_RECV_RDMA_WITH_IMM : RXE_FI_OP_RECV;
}

/* This is the message's last packet, the first at which its length and immediate are known. */
static noinline bool offer_recv_wqe(struct rxe_fi_qp *qp, struct rxe_pkt_info *pkt)
{
	struct rxe_fi_event event = rxe_fi_qp_event(qp, RXE_FI_AT_RECV_WQE, rxe_fi_packet_op(pkt));
	struct rxe_resp_info *resp = &qp->rxe.resp;

	if (!resp->wqe)
		return false;
	event.op.opcode = recv_wqe_opcode(pkt);
	if (pkt->mask & RXE_WRITE_MASK)
		event.op.len = resp->length;
	else
		event.op.len += resp->wqe->dma.length - resp->wqe->dma.resid;
	if (!rxe_fi_offer(&event))
		return false;

	qp->syndromes[RXE_FI_RECV_QUEUE] = (struct rxe_fi_syndrome){ event.status, event.vendor_err };
	/* As for the responder's errors of classes A and C */
	resp->status = event.status;
	resp->aeth_syndrome = event.status == IB_WC_LOC_LEN_ERR ? AETH_NAK_INVALID_REQ :
								  AETH_NAK_REM_OP_ERR;
	resp->goto_error = 1;
	return true;
}

bool rxe_fi_recv_wqe(struct rxe_qp *rxe_qp, struct rxe_pkt_info *pkt)
{
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);

	return rxe_fi_wanted(qp, RXE_FI_AT_RECV_WQE, recv_wqe_opcode(pkt)) &&
	       offer_recv_wqe(qp, pkt);
}
