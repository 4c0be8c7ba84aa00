// SPDX-License-Identifier: GPL-2.0
/* Asynchronous events. Handlers expect an interrupt, so they are called from any context. */
#include "device/device.h"
#include "device/trace.h"

void rxe_fi_raise_on_qp(struct rxe_fi_qp *qp, enum ib_event_type type)
{
	struct ib_qp *ibqp = &qp->rxe.ibqp;
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = type };

	rxe_fi_trace_async_event(rxe_fi_dev_of(qp), qp, type);
	if (ibqp->event_handler)
		ibqp->event_handler(&event, ibqp->qp_context);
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
