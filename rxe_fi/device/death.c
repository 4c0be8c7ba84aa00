// SPDX-License-Identifier: GPL-2.0
/* A device whose firmware has stopped, as the drivers of two adapters present it. */
#include "device/device.h"

#define NEED_FIRMWARE	(BIT(RXE_FI_ALLOC_MR) | BIT(RXE_FI_REG_USER_MR) | BIT(RXE_FI_CREATE_CQ) | \
			 BIT(RXE_FI_CREATE_QP) | BIT(RXE_FI_CREATE_SRQ) | BIT(RXE_FI_MODIFY_QP) | \
			 BIT(RXE_FI_QUERY_QP))

/* What a verb returns in place of doing its work, or 0. */
int rxe_fi_dead_error(const struct rxe_fi_dev *dev, struct rxe_fi_call *call)
{
	switch (READ_ONCE(dev->death)) {
	case RXE_FI_AS_MLX5:
		if (call->verb == RXE_FI_MAP_MR_SG || call->state == IB_QPS_ERR ||
		    call->state == IB_QPS_RESET ||
		    (rxe_fi_has_wrs(call) && rxe_fi_is_drain(&call->stack)))
			return 0;
		return -EIO;
	case RXE_FI_AS_BNXT_RE:
		return BIT(call->verb) & NEED_FIRMWARE ? -ETIMEDOUT : 0;
	default:
		return 0;
	}
}

static bool finished_unsignalled(const struct rxe_send_wqe *wqe)
{
	return wqe->state != wqe_state_posted && wqe->status == IB_WC_SUCCESS &&
	       !(wqe->wr.send_flags & IB_SEND_SIGNALED);
}

/*
 * mlx5 makes up a flush error for every request that no completion has vouched for. So before
 * the completer flushes, the unsignalled requests at the end of what it has done go back on the
 * queue. One slot stays free for a drain.
 */
void rxe_fi_before_flush(struct rxe_qp *rxe_qp)
{
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);
	struct rxe_queue *queue = rxe_qp->sq.queue;
	bool is_first = !test_and_set_bit(RXE_FI_QP_FLUSHED, &qp->flags);
	unsigned long flags;
	u32 head;

	if (READ_ONCE(rxe_fi_dev_of(qp)->death) != RXE_FI_AS_MLX5 || rxe_qp->is_user ||
	    rxe_qp->sq_sig_type == IB_SIGNAL_ALL_WR || !is_first)
		return;

	spin_lock_irqsave(&rxe_qp->sq.sq_lock, flags);
	head = queue_get_consumer(queue, QUEUE_TYPE_FROM_CLIENT);
	for (u32 count = queue_count(queue, QUEUE_TYPE_FROM_CLIENT); count + 1 < queue->index_mask &&
	     finished_unsignalled(queue_addr_from_index(queue, head - 1)); count++)
		head--;
	queue->index = head & queue->index_mask;
	WRITE_ONCE(queue->buf->consumer_index, queue->index);
	spin_unlock_irqrestore(&rxe_qp->sq.sq_lock, flags);
}

static void stop_qps(struct rxe_fi_dev *dev, enum rxe_fi_death death)
{
	struct rxe_fi_qp *qp;

	guard(mutex)(&dev->qps_lock);
	list_for_each_entry(qp, &dev->qps, node) {
		if (rxe_fi_is_qp1(qp))
			continue;
		if (death == RXE_FI_AS_MLX5) {
			rxe_fi_fail_qp(qp, RXE_FI_NONE);
			continue;
		}
		WRITE_ONCE(to_fi_cq(qp->rxe.ibqp.send_cq)->dead, true);
		WRITE_ONCE(to_fi_cq(qp->rxe.ibqp.recv_cq)->dead, true);
		if (rxe_fi_qp_is_live(qp))
			rxe_fi_raise_on_qp(qp, IB_EVENT_QP_FATAL);
	}
}

/* mlx5 flushes and then raises the event. bnxt_re raises it, tells each QP, and flushes nothing. */
void rxe_fi_tell_of_death(struct rxe_fi_dev *dev)
{
	enum rxe_fi_death death = READ_ONCE(dev->death);

	if (death == RXE_FI_AS_MLX5)
		stop_qps(dev, death);
	rxe_fi_deliver_on_device(dev, IB_EVENT_DEVICE_FATAL);
	if (death == RXE_FI_AS_BNXT_RE)
		stop_qps(dev, death);
}

/* Both drivers recover by removing the device and adding it again. */
static void revive(struct rxe_fi_dev *dev, struct rxe_fi_pending *pending)
{
	struct rxe_fi_reset *reset;

	if (READ_ONCE(dev->agenda.closed))
		return;
	reset = rxe_fi_reset_reserve(dev, GFP_KERNEL | __GFP_NOFAIL);
	if (reset)
		rxe_fi_reset_start(reset, NULL, 0);
}

/* For whoever has set dev->death. */
void rxe_fi_kill(struct rxe_fi_dev *dev, const struct rxe_fi_rule *rule, ktime_t until)
{
	set_bit(RXE_FI_DEV_OWES_DEATH, &dev->flags);
	queue_work(rxe_fi_wq, &dev->spread);
	dev->revival = (struct rxe_fi_pending){ .due = until, .rule = rule, .finish = revive };
	rxe_fi_agenda_add(dev, &dev->revival);
}
