// SPDX-License-Identifier: GPL-2.0
/* A device whose firmware has stopped, as the drivers of two adapters present it. */
#include <linux/delay.h>

#include "device/device.h"

#define NEED_FIRMWARE	(BIT(RXE_FI_ALLOC_MR) | BIT(RXE_FI_CREATE_CQ) | BIT(RXE_FI_CREATE_QP) | \
			 BIT(RXE_FI_CREATE_SRQ) | BIT(RXE_FI_MODIFY_QP) | BIT(RXE_FI_QUERY_QP))

/* The models leave these out. */
#define UNMODELLED	(BIT(RXE_FI_CREATE_AH) | BIT(RXE_FI_OPEN_DEVICE) | BIT(RXE_FI_QUERY_DEVICE))

/*
 * mlx5_internal_err_ret_value() answers the firmware's commands. A user MR whose key comes from
 * the driver's cache needs no command, and fails at the post that would load its pages.
 */
static int mlx5_error(struct rxe_fi_call *call)
{
	if (call->verb == RXE_FI_MAP_MR_SG || call->state == IB_QPS_ERR ||
	    call->state == IB_QPS_RESET)
		return 0;
	if (rxe_fi_has_wrs(call))
		return rxe_fi_is_drain(&call->stack) ? 0 : -EIO;
	return call->verb == RXE_FI_REG_USER_MR ? -EIO : -ENOLINK;
}

/* bnxt_qplib_map_rc() answers the firmware's commands. Only a user MR gets another error. */
static int bnxt_re_error(const struct rxe_fi_call *call)
{
	if (call->verb == RXE_FI_REG_USER_MR)
		return -EIO;
	return BIT(call->verb) & NEED_FIRMWARE ? -ETIMEDOUT : 0;
}

/* What a verb returns in place of doing its work, or 0. */
int rxe_fi_dead_error(const struct rxe_fi_dev *dev, struct rxe_fi_call *call)
{
	if (BIT(call->verb) & UNMODELLED)
		return 0;
	switch (READ_ONCE(dev->death)) {
	case RXE_FI_AS_MLX5:
		return mlx5_error(call);
	case RXE_FI_AS_BNXT_RE:
		return bnxt_re_error(call);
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
 * Both drivers make up a flush error for every request that no completion has vouched for. So
 * before the completer flushes, the unsignalled requests at the end of what it has done go back on
 * the queue. One slot stays free for a drain.
 */
void rxe_fi_before_flush(struct rxe_qp *rxe_qp)
{
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);
	struct rxe_queue *queue = rxe_qp->sq.queue;
	bool is_first = !test_and_set_bit(RXE_FI_QP_FLUSHED, &qp->flags);
	unsigned long flags;
	u32 head;

	if (!READ_ONCE(rxe_fi_dev_of(qp)->death) || rxe_qp->is_user ||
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

static void silence_cq(struct rxe_fi_cq *cq)
{
	if (cq->rxe.is_user)
		WRITE_ONCE(cq->dead, true);
	else
		WRITE_ONCE(cq->silent, true);
}

/*
 * A dead bnxt_re leaves a QP's work where it is. rxe would time out, so it flushes the QP now,
 * and silent.c keeps the completions from the ULP. Needs qps_lock.
 */
static void strand(struct rxe_fi_qp *qp)
{
	bool is_live = rxe_fi_qp_is_live(qp);

	if (is_live)
		set_bit(RXE_FI_QP_STRANDED, &qp->flags);
	silence_cq(to_fi_cq(qp->rxe.ibqp.send_cq));
	silence_cq(to_fi_cq(qp->rxe.ibqp.recv_cq));
	if (is_live)
		rxe_fi_fail_qp(qp, RXE_FI_NONE);
}

static bool is_flushed(struct rxe_fi_qp *qp)
{
	return test_bit(RXE_FI_QP_FLUSHED, &qp->flags) &&
	       queue_empty(qp->rxe.sq.queue, QUEUE_TYPE_FROM_CLIENT) &&
	       (qp->rxe.srq || queue_empty(qp->rxe.rq.queue, QUEUE_TYPE_FROM_CLIENT));
}

/*
 * For a modify_qp that has failed. bnxt_re_modify_qp() puts a kernel QP on the flush lists of its
 * CQs before it asks the firmware for the error state, and leaves it there when that fails.
 */
void rxe_fi_modify_dead_qp(struct rxe_fi_qp *qp, int state)
{
	struct rxe_fi_dev *dev = rxe_fi_dev_of(qp);

	if (READ_ONCE(dev->death) != RXE_FI_AS_BNXT_RE || state != IB_QPS_ERR ||
	    qp->rxe.is_user || rxe_fi_is_qp1(qp))
		return;

	/* This call may have come before the device's work item. */
	mutex_lock(&dev->qps_lock);
	strand(qp);
	rxe_fi_fail_qp(qp, RXE_FI_NONE);
	mutex_unlock(&dev->qps_lock);

	/* The next poll is to find all the work, and rxe flushes in the background. */
	for (int turns = 100; turns && !is_flushed(qp); turns--)
		usleep_range(500, 1000);
	rxe_fi_unstrand(qp);
}

static void stop_qps(struct rxe_fi_dev *dev)
{
	struct rxe_fi_qp *qp;

	guard(mutex)(&dev->qps_lock);
	list_for_each_entry(qp, &dev->qps, node) {
		if (rxe_fi_is_qp1(qp))
			continue;
		if (READ_ONCE(dev->death) == RXE_FI_AS_BNXT_RE)
			strand(qp);
		else
			rxe_fi_fail_qp(qp, RXE_FI_NONE);
	}
}

/* Like bnxt_re_dev_stop(), which raises the events and moves no QP. */
static void tell_stranded_qps(struct rxe_fi_dev *dev)
{
	struct rxe_fi_qp *qp;

	guard(mutex)(&dev->qps_lock);
	list_for_each_entry(qp, &dev->qps, node)
		if (test_bit(RXE_FI_QP_STRANDED, &qp->flags))
			rxe_fi_raise_on_qp(qp, IB_EVENT_QP_FATAL);
}

void rxe_fi_tell_of_death(struct rxe_fi_dev *dev)
{
	stop_qps(dev);
	rxe_fi_deliver_on_device(dev, IB_EVENT_DEVICE_FATAL);
	tell_stranded_qps(dev);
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
