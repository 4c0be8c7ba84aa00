// SPDX-License-Identifier: GPL-2.0
/* Taking a wider failure to each QP that it concerns, from a device's work item. */
#include "device/device.h"

/* Fails the QPs whose CQ, SRQ or device has failed. */
void rxe_fi_spread(struct work_struct *work)
{
	struct rxe_fi_dev *dev = container_of(work, struct rxe_fi_dev, spread);
	int failures = atomic_xchg(&dev->owed_failures, 0);
	struct rxe_fi_qp *qp;

	if (test_and_clear_bit(RXE_FI_DEV_OWES_DEATH, &dev->flags))
		rxe_fi_tell_of_death(dev);
	for (int i = atomic_xchg(&dev->owed_gid_changes, 0); i > 0; i--)
		rxe_fi_deliver_on_device(dev, IB_EVENT_GID_CHANGE);
	/* The ULPs hear of the device's failure before any of their work is flushed. */
	for (int i = 0; i < failures; i++)
		rxe_fi_deliver_on_device(dev, IB_EVENT_DEVICE_FATAL);

	guard(mutex)(&dev->qps_lock);
	list_for_each_entry(qp, &dev->qps, node) {
		if (rxe_fi_cq_failed_qp(to_fi_cq(&qp->rxe.scq->ibcq), qp) ||
		    rxe_fi_cq_failed_qp(to_fi_cq(&qp->rxe.rcq->ibcq), qp) ||
		    (qp->rxe.srq && READ_ONCE(qp->rxe.srq->error)))
			rxe_fi_fail_qp(qp, IB_EVENT_QP_FATAL);
		else if (failures && !rxe_fi_is_qp1(qp))
			rxe_fi_fail_qp(qp, RXE_FI_NONE);
	}
}
