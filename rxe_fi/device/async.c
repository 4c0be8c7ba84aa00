// SPDX-License-Identifier: GPL-2.0
/*
 * Asynchronous events. Those of a QP come from a workqueue, as ib_verbs.h promises, and in order.
 * The handlers of CQs and SRQs expect an interrupt, so they are called from any context.
 */
#include "device/device.h"
#include "device/trace.h"

/* A failure and its LAST_WQE_REACHED must not be crowded out by events that can repeat. */
#define ROOM_FOR_FAILURE 2

/* Not in the QP, which may be freed as soon as its last event has been handled. */
static DEFINE_SPINLOCK(events_lock);
static DECLARE_WAIT_QUEUE_HEAD(events_done);

static void rxe_fi_deliver_on_qp(struct work_struct *work)
{
	struct rxe_fi_qp *qp = container_of(work, struct rxe_fi_qp, deliver);
	struct ib_qp *ibqp = &qp->rxe.ibqp;
	u8 type;

	spin_lock_irq(&events_lock);
	while (kfifo_get(&qp->events, &type)) {
		struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = type };

		spin_unlock_irq(&events_lock);
		qp->handler(&event, ibqp->qp_context);
		spin_lock_irq(&events_lock);
	}
	qp->delivering = false;
	spin_unlock_irq(&events_lock);
	wake_up_all(&events_done);
}

static void enqueue(struct rxe_fi_qp *qp, enum ib_event_type type)
{
	unsigned int room = test_bit(RXE_FI_QP_FAILED, &qp->flags) ? 0 : ROOM_FOR_FAILURE;
	unsigned long flags;

	/* rxe repeats this one each time that a failed responder runs. A dead bnxt_re has none. */
	if (type == IB_EVENT_QP_LAST_WQE_REACHED &&
	    (test_and_set_bit(RXE_FI_QP_HAD_LAST_WQE, &qp->flags) ||
	     READ_ONCE(rxe_fi_dev_of(qp)->death) == RXE_FI_AS_BNXT_RE))
		return;
	spin_lock_irqsave(&events_lock, flags);
	if (qp->handler && kfifo_avail(&qp->events) > room)
		kfifo_put(&qp->events, type);
	spin_unlock_irqrestore(&events_lock, flags);
}

/* Gives an event its place in the order. It waits there for rxe_fi_events_send(). */
void rxe_fi_note_on_qp(struct rxe_fi_qp *qp, enum ib_event_type type)
{
	rxe_fi_trace_async_event(rxe_fi_dev_of(qp), qp, type);
	enqueue(qp, type);
}

void rxe_fi_events_send(struct rxe_fi_qp *qp)
{
	unsigned long flags;

	spin_lock_irqsave(&events_lock, flags);
	if (!qp->delivering && !kfifo_is_empty(&qp->events) &&
	    !test_bit(RXE_FI_QP_DYING, &qp->flags)) {
		qp->delivering = true;
		queue_work(rxe_fi_slow_wq, &qp->deliver);
	}
	spin_unlock_irqrestore(&events_lock, flags);
}

void rxe_fi_raise_on_qp(struct rxe_fi_qp *qp, enum ib_event_type type)
{
	rxe_fi_note_on_qp(qp, type);
	rxe_fi_events_send(qp);
}

/* rxe calls this with its locks held, and tells of a bad rkey before the QP has failed. */
static void rxe_fi_stock_event(struct ib_event *event, void *context)
{
	struct rxe_fi_qp *qp = to_fi_qp(event->element.qp);

	if (event->event == IB_EVENT_QP_ACCESS_ERR) {
		WRITE_ONCE(qp->owed_event, event->event);
		return;
	}
	enqueue(qp, event->event);
	rxe_fi_events_send(qp);
}

void rxe_fi_events_init(struct rxe_fi_qp *qp)
{
	INIT_KFIFO(qp->events);
	INIT_WORK(&qp->deliver, rxe_fi_deliver_on_qp);
	qp->handler = qp->rxe.ibqp.event_handler;
	if (qp->handler)
		qp->rxe.ibqp.event_handler = rxe_fi_stock_event;
}

/* For a dying QP. Not flush_work(): a ULP may destroy a QP from work that reclaims memory. */
void rxe_fi_events_wait(struct rxe_fi_qp *qp)
{
	spin_lock_irq(&events_lock);
	wait_event_lock_irq(events_done, !qp->delivering, events_lock);
	spin_unlock_irq(&events_lock);
}

void rxe_fi_raise_on_srq(struct rxe_fi_qp *qp, enum ib_event_type type)
{
	struct ib_srq *srq = &qp->rxe.srq->ibsrq;
	struct ib_event event = { .device = srq->device, .element.srq = srq, .event = type };

	rxe_fi_trace_async_event(rxe_fi_dev_of(qp), NULL, type);
	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}

void rxe_fi_raise_on_cq(struct rxe_fi_cq *cq, enum ib_event_type type)
{
	struct ib_cq *ibcq = &cq->rxe.ibcq;
	struct ib_event event = { .device = ibcq->device, .element.cq = ibcq, .event = type };

	rxe_fi_trace_async_event(to_fi_dev(ibcq->device), NULL, type);
	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

static struct ib_event port_event(struct rxe_fi_dev *dev, enum ib_event_type type)
{
	return (struct ib_event){
		.device = &dev->rxe.ib_dev,
		.element.port_num = 1,
		.event = type,
	};
}

void rxe_fi_raise_on_device(struct rxe_fi_dev *dev, enum ib_event_type type)
{
	struct ib_event event = port_event(dev, type);

	/* The core's work item must not outlive the device. */
	if (!ib_device_try_get(event.device))
		return;
	rxe_fi_trace_async_event(dev, NULL, type);
	ib_dispatch_event(&event);
	ib_device_put(event.device);
}

/* Calls the handlers here and now, without the core's work item. Sleeps. */
void rxe_fi_deliver_on_device(struct rxe_fi_dev *dev, enum ib_event_type type)
{
	struct ib_event event = port_event(dev, type);
	struct ib_event_handler *handler;

	rxe_fi_trace_async_event(dev, NULL, type);
	down_read(&event.device->event_handler_rwsem);
	list_for_each_entry(handler, &event.device->event_handler_list, list)
		handler->handler(handler, &event);
	up_read(&event.device->event_handler_rwsem);
}

/* The core would pass this event on only if its own table had changed. */
void rxe_fi_raise_gid_change(struct rxe_fi_dev *dev)
{
	atomic_inc(&dev->owed_gid_changes);
	queue_work(rxe_fi_wq, &dev->spread);
}
