// SPDX-License-Identifier: GPL-2.0
/* The life of a QP, and the ways in which it fails. */
#include "device/conn.h"
#include "device/trace.h"

/* Before rxe sets it up, as rxe may fail it from then on. */
void rxe_fi_qp_init(struct rxe_fi_qp *qp)
{
	rxe_fi_owner_init(&qp->owner, &qp->rxe.ibqp.pd->res);
	qp->owed_event = RXE_FI_NONE;
	rxe_fi_events_init(qp);
}

/* CQs are pooled, so a failure concerns only the QPs that were there when it happened. */
static void forget_failures(struct rxe_fi_qp *qp)
{
	qp->scq_overflows = atomic_read(&to_fi_cq(&qp->rxe.scq->ibcq)->overflows);
	qp->rcq_overflows = atomic_read(&to_fi_cq(&qp->rxe.rcq->ibcq)->overflows);
}

void rxe_fi_qp_add(struct rxe_fi_qp *qp)
{
	struct rxe_fi_dev *dev = rxe_fi_dev_of(qp);

	guard(mutex)(&dev->qps_lock);
	forget_failures(qp);
	list_add_tail(&qp->node, &dev->qps);
}

void rxe_fi_qp_reset(struct rxe_fi_qp *qp)
{
	rxe_fi_conn_unbind(qp);
	rxe_fi_purge_cqs(qp);

	guard(mutex)(&rxe_fi_dev_of(qp)->qps_lock);
	forget_failures(qp);
	qp->owed_event = RXE_FI_NONE;
	memset(qp->syndromes, 0, sizeof(qp->syndromes));
	qp->epoch = 0;
	qp->reaped = queue_get_consumer(qp->rxe.sq.queue, QUEUE_TYPE_FROM_CLIENT);
	clear_bit(RXE_FI_QP_FAILED, &qp->flags);
	clear_bit(RXE_FI_QP_FLUSH_TRACED, &qp->flags);
	clear_bit(RXE_FI_QP_HAD_LAST_WQE, &qp->flags);
	clear_bit(RXE_FI_QP_FLUSHED, &qp->flags);
}

static void let_go(struct rxe_fi_qp *qp)
{
	rxe_fi_discard_held(qp);
	rxe_fi_agenda_finish(rxe_fi_dev_of(qp), qp);
}

int rxe_fi_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct rxe_fi_dev *dev = to_fi_dev(ibqp->device);
	struct rxe_fi_qp *qp = to_fi_qp(ibqp);
	int err;

	/* If rxe is going to refuse, nothing may change. */
	if (rxe_qp_chk_destroy(&qp->rxe))
		return rxe_fi_stock_ops->destroy_qp(ibqp, udata);

	mutex_lock(&dev->qps_lock);
	list_del(&qp->node);
	mutex_unlock(&dev->qps_lock);

	/* Once so that rxe gets its references back, and again for what its tasks still did. */
	set_bit(RXE_FI_QP_DYING, &qp->flags);
	rxe_fi_events_wait(qp);
	let_go(qp);
	err = rxe_fi_stock_ops->destroy_qp(ibqp, udata);
	let_go(qp);
	rxe_fi_purge_cqs(qp);
	rxe_fi_conn_unbind(qp);
	/* rxe would refuse the next QP 1, which a device needs after a move to a namespace. */
	if (rxe_fi_is_qp1(qp))
		dev->rxe.port.qp_gsi_index = 0;
	return err;
}

/* Takes the place of rxe's function, so every failure of a QP comes through here. */
void rxe_qp_error(struct rxe_qp *rxe_qp)
{
	struct rxe_fi_qp *qp = to_fi_qp(&rxe_qp->ibqp);
	bool first = !test_and_set_bit(RXE_FI_QP_FAILED, &qp->flags);
	int event = READ_ONCE(qp->owed_event);

	if (first)
		rxe_fi_trace_qp_error(qp);
	/* It comes before rxe's LAST_WQE_REACHED, and its handler finds the QP in error. */
	if (first && event != RXE_FI_NONE)
		rxe_fi_note_on_qp(qp, event);
	rxe_fi_stock_qp_error(rxe_qp);
	rxe_fi_events_send(qp);
}

/* A QP fails only once. @event may be RXE_FI_NONE. */
void rxe_fi_fail_qp(struct rxe_fi_qp *qp, int event)
{
	if (test_bit(RXE_FI_QP_FAILED, &qp->flags))
		return;
	WRITE_ONCE(qp->owed_event, event);
	rxe_qp_error(&qp->rxe);
}

void rxe_fi_fail_srq(struct rxe_fi_qp *qp)
{
	WRITE_ONCE(qp->rxe.srq->error, 1);
	rxe_fi_raise_on_srq(qp, IB_EVENT_SRQ_ERR);
	queue_work(rxe_fi_wq, &rxe_fi_dev_of(qp)->spread);
}

void rxe_fi_fail_device(struct rxe_fi_dev *dev)
{
	atomic_inc(&dev->owed_failures);
	queue_work(rxe_fi_wq, &dev->spread);
}
