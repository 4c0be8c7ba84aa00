// SPDX-License-Identifier: GPL-2.0
/* Queues that are as unforgiving as an adapter's, for the setting "strict". */
#include "device/device.h"

/*
 * Until it is polled, a send completion carries in src_qp how far it frees its queue. That field
 * means nothing for a send, and has only 24 bits for a receive.
 */
#define FREES_SLOTS BIT(31)

DEFINE_STATIC_KEY_FALSE(rxe_fi_strict_key);

/* The key stays on, as strict QPs outlive the setting. */
void rxe_fi_set_strict(bool on)
{
	if (on)
		static_branch_enable(&rxe_fi_strict_key);
	WRITE_ONCE(rxe_fi_strict, on);
}

/* A request keeps its slot until its own completion, or a later one, has been polled. */
bool rxe_fi_sq_is_full(struct rxe_qp *rxe_qp)
{
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);
	struct rxe_queue *queue = rxe_qp->sq.queue;
	u32 used = queue_get_producer(queue, QUEUE_TYPE_FROM_CLIENT) - READ_ONCE(qp->reaped);

	return qp->strict && (used & queue->index_mask) >= rxe_qp->sq.max_wr;
}

/* @ahead is 1 if rxe has yet to take the request off the queue, and else 0. */
void rxe_fi_mark_send_cqe(struct rxe_fi_qp *qp, struct rxe_cqe *cqe, u32 ahead)
{
	if (qp->strict)
		cqe->ibwc.src_qp = FREES_SLOTS |
				   (queue_get_consumer(qp->rxe.sq.queue, QUEUE_TYPE_FROM_CLIENT) + ahead);
}

int rxe_fi_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	struct rxe_fi_cq *cq = to_fi_cq(ibcq);
	unsigned long flags;
	int polled;

	if (cq->rxe.is_user ||
	    (!static_branch_unlikely(&rxe_fi_strict_key) && !READ_ONCE(cq->silent)))
		return rxe_fi_stock_ops->poll_cq(ibcq, count, wc);

	/* The lock keeps the QPs there, since their destruction purges the CQ. */
	spin_lock_irqsave(&cq->lock, flags);
	polled = rxe_fi_stock_ops->poll_cq(ibcq, count, wc);
	polled += rxe_fi_poll_withheld(cq, count - polled, wc + polled);
	for (int i = 0; i < polled; i++) {
		if (wc[i].src_qp & FREES_SLOTS) {
			WRITE_ONCE(to_fi_qp(wc[i].qp)->reaped, wc[i].src_qp & ~FREES_SLOTS);
			wc[i].src_qp = 0;
		}
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return polled;
}

/* The entries that stay move up to the newest, and the oldest places fall free. */
static void purge(struct rxe_fi_cq *cq, const struct ib_qp *ibqp)
{
	struct rxe_queue *queue;
	u32 from, to, oldest;
	unsigned long flags;

	if (cq->rxe.is_user)
		return;
	spin_lock_irqsave(&cq->lock, flags);
	spin_lock(&cq->rxe.cq_lock);
	queue = cq->rxe.queue;
	oldest = queue_get_consumer(queue, QUEUE_TYPE_TO_CLIENT);
	from = queue_get_producer(queue, QUEUE_TYPE_TO_CLIENT);
	for (to = from; (from ^ oldest) & queue->index_mask;) {
		struct rxe_cqe *cqe = queue_addr_from_index(queue, --from);

		if (cqe->ibwc.qp != ibqp)
			memmove(queue_addr_from_index(queue, --to), cqe, sizeof(*cqe));
	}
	WRITE_ONCE(queue->buf->consumer_index, to & queue->index_mask);
	spin_unlock(&cq->rxe.cq_lock);
	spin_unlock_irqrestore(&cq->lock, flags);
}

/* For a QP that has been reset or destroyed. */
void rxe_fi_purge_cqs(struct rxe_fi_qp *qp)
{
	struct ib_qp *ibqp = &qp->rxe.ibqp;

	if (!qp->strict)
		return;
	rxe_fi_discard_held(qp);
	purge(to_fi_cq(ibqp->send_cq), ibqp);
	purge(to_fi_cq(ibqp->recv_cq), ibqp);
}
