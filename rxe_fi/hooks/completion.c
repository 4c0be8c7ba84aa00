// SPDX-License-Identifier: GPL-2.0
/* Completions, just before they go into their CQ. */
#include "device/wanted.h"
#include "rules/match.h"

static void make_flush_error(const struct rxe_fi_cq *cq, struct rxe_fi_qp *qp, struct rxe_cqe *cqe)
{
	u64 wr_id = cqe->ibwc.wr_id;
	u32 mark = cqe->ibwc.src_qp;

	memset(cqe, 0, sizeof(*cqe));
	cqe->ibwc.wr_id = wr_id;
	cqe->ibwc.status = IB_WC_WR_FLUSH_ERR;
	if (cq->rxe.is_user) {
		cqe->uibwc.qp_num = qp->rxe.ibqp.qp_num;
	} else {
		cqe->ibwc.qp = &qp->rxe.ibqp;
		cqe->ibwc.src_qp = mark;
	}
}

static enum rxe_fi_opcode recv_opcode(const struct rxe_cqe *cqe)
{
	return cqe->ibwc.opcode == IB_WC_RECV_RDMA_WITH_IMM ? RXE_FI_OP_RECV_RDMA_WITH_IMM :
							      RXE_FI_OP_RECV;
}

static struct rxe_fi_op recv_op(const struct rxe_fi_cq *cq, const struct rxe_cqe *cqe)
{
	u32 flags = cq->rxe.is_user ? cqe->uibwc.wc_flags : cqe->ibwc.wc_flags;
	__be32 imm = cq->rxe.is_user ? cqe->uibwc.ex.imm_data : cqe->ibwc.ex.imm_data;

	return (struct rxe_fi_op){
		.opcode = recv_opcode(cqe),
		.len = cqe->ibwc.byte_len,
		.imm = flags & IB_WC_WITH_IMM ? (s64)be32_to_cpu(imm) : RXE_FI_NONE,
	};
}

static void add_syndrome(struct rxe_cqe *cqe, struct rxe_fi_syndrome *syndrome)
{
	if (cqe->ibwc.status == syndrome->status) {
		cqe->ibwc.vendor_err = syndrome->vendor_err;
		syndrome->status = IB_WC_SUCCESS;
	}
}

/* @wqe is NULL for the receive queue. Like rxe, returns -EBUSY if the CQ overflows. */
static noinline int post_slowly(struct rxe_fi_qp *qp, struct rxe_cqe *cqe, int solicited,
				const struct rxe_send_wqe *wqe)
{
	struct rxe_fi_cq *cq = to_fi_cq(&(wqe ? qp->rxe.scq : qp->rxe.rcq)->ibcq);
	struct rxe_fi_event event = rxe_fi_qp_event(qp, wqe ? RXE_FI_AT_SEND_CQE :
							      RXE_FI_AT_RECV_CQE,
						    wqe ? rxe_fi_wqe_op(wqe) : recv_op(cq, cqe));

	if (cqe->ibwc.status != IB_WC_SUCCESS) {
		add_syndrome(cqe, &qp->syndromes[wqe ? RXE_FI_SEND_QUEUE : RXE_FI_RECV_QUEUE]);
		return rxe_fi_cq_deliver(cq, cqe, solicited, event.op.opcode);
	}

	event.cq = cq;
	if (!rxe_fi_cq_failed_qp(cq, qp) && !READ_ONCE(cq->dead) && !READ_ONCE(cq->silent))
		rxe_fi_offer(&event);
	if (!rxe_fi_cq_failed_qp(cq, qp))
		return rxe_fi_cq_deliver(cq, cqe, solicited, event.op.opcode);

	if (event.fate != RXE_FI_DROP) {
		make_flush_error(cq, qp, cqe);
		rxe_fi_cq_deliver(cq, cqe, 1, event.op.opcode);
	}
	rxe_fi_fail_qp(qp, IB_EVENT_QP_FATAL);
	return -EBUSY;
}

/* A CQ's faults outlast their rules, so the static key alone does not decide. */
static bool is_unusual(const struct rxe_fi_cq *cq, const struct rxe_cqe *cqe)
{
	return unlikely(cqe->ibwc.status | atomic_read(&cq->overflows) | READ_ONCE(cq->holding) |
			READ_ONCE(cq->dead) | READ_ONCE(cq->silent));
}

void rxe_fi_post_send_cqe(struct rxe_qp *rxe_qp, struct rxe_cqe *cqe, int solicited,
			  const struct rxe_send_wqe *wqe)
{
	struct rxe_fi_cq *cq = to_fi_cq(&rxe_qp->scq->ibcq);
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);

	if (static_branch_unlikely(&rxe_fi_strict_key))
		rxe_fi_mark_send_cqe(qp, cqe, 0);
	if (is_unusual(cq, cqe) ||
	    (rxe_fi_active() && rxe_fi_wants_wqe(qp, RXE_FI_AT_SEND_CQE, wqe)))
		post_slowly(qp, cqe, solicited, wqe);
	else
		rxe_fi_stock_cq_post(&cq->rxe, cqe, solicited);
}

int rxe_fi_post_flushed_send(struct rxe_qp *qp, struct rxe_cqe *cqe, int solicited)
{
	rxe_fi_mark_send_cqe(to_fi_qp(&qp->ibqp), cqe, 1);
	return rxe_cq_post(qp->scq, cqe, solicited);
}

int rxe_fi_post_recv_cqe(struct rxe_qp *rxe_qp, struct rxe_cqe *cqe, int solicited)
{
	struct rxe_fi_cq *cq = to_fi_cq(&rxe_qp->rcq->ibcq);
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);

	if (is_unusual(cq, cqe) ||
	    (rxe_fi_active() &&
	     rxe_fi_wants(qp, RXE_FI_AT_RECV_CQE, recv_opcode(cqe), cqe->ibwc.byte_len)))
		return post_slowly(qp, cqe, solicited, NULL);
	return rxe_fi_stock_cq_post(&cq->rxe, cqe, solicited);
}
