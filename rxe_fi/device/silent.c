// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel CQs of a dead bnxt_re. The adapter writes nothing to them, but each poll makes up
 * flush errors for the QPs that the driver knows to be in error. Such completions take no room in
 * the CQ, and IB_CQ_REPORT_MISSED_EVENTS does not see them, so they wait in a list beside it.
 */
#include <linux/slab.h>

#include "device/device.h"
#include "device/trace.h"

struct withheld_wc {
	struct list_head node;
	struct ib_wc wc;
};

static bool is_stranded(const struct ib_wc *wc)
{
	return test_bit(RXE_FI_QP_STRANDED, &to_fi_qp(wc->qp)->flags);
}

/* Like bnxt_qpn_cqn_sched_task(), this leaves the CQ armed. */
static void call_handler(struct rxe_cq *cq)
{
	unsigned long flags;

	spin_lock_irqsave(&cq->cq_lock, flags);
	if (cq->notify)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	spin_unlock_irqrestore(&cq->cq_lock, flags);
}

/*
 * A QP's old work is all here by the time that it is no longer stranded. A later completion is
 * that of a post to a QP in error, which is the only thing that makes the driver call the handler.
 */
void rxe_fi_withhold(struct rxe_fi_cq *cq, const struct ib_wc *wc)
{
	struct withheld_wc *entry = kmalloc(sizeof(*entry), RXE_FI_GFP);
	unsigned long flags;

	if (!entry)
		return;
	entry->wc = *wc;
	if (is_stranded(wc))
		entry->wc.status = IB_WC_WR_FLUSH_ERR;
	spin_lock_irqsave(&cq->lock, flags);
	list_add_tail(&entry->node, &cq->withheld);
	spin_unlock_irqrestore(&cq->lock, flags);
	if (!is_stranded(wc))
		call_handler(&cq->rxe);
}

/* Holds both CQs' locks, so that no poll skips a QP's first completions and takes later ones. */
void rxe_fi_unstrand(struct rxe_fi_qp *qp)
{
	struct rxe_fi_cq *one = to_fi_cq(min(qp->rxe.ibqp.send_cq, qp->rxe.ibqp.recv_cq));
	struct rxe_fi_cq *other = to_fi_cq(max(qp->rxe.ibqp.send_cq, qp->rxe.ibqp.recv_cq));
	unsigned long flags;

	spin_lock_irqsave(&one->lock, flags);
	if (other == one) {
		clear_bit(RXE_FI_QP_STRANDED, &qp->flags);
	} else {
		spin_lock_nested(&other->lock, SINGLE_DEPTH_NESTING);
		clear_bit(RXE_FI_QP_STRANDED, &qp->flags);
		spin_unlock(&other->lock);
	}
	spin_unlock_irqrestore(&one->lock, flags);
}

/* For a poll that has emptied the CQ itself. Needs the lock. */
int rxe_fi_poll_withheld(struct rxe_fi_cq *cq, int count, struct ib_wc *wc)
{
	struct withheld_wc *entry, *next;
	int polled = 0;

	/* What a rule holds back is older. */
	if (cq->holding)
		return 0;
	list_for_each_entry_safe(entry, next, &cq->withheld, node) {
		if (polled == count)
			break;
		if (is_stranded(&entry->wc))
			continue;
		if (trace_rxe_fi_wc_error_enabled() && entry->wc.status != IB_WC_SUCCESS)
			rxe_fi_trace_wc_error(to_fi_dev(cq->rxe.ibcq.device), entry->wc.qp->qp_num,
					      entry->wc.status, RXE_FI_OP_NONE);
		wc[polled++] = entry->wc;
		list_del(&entry->node);
		kfree(entry);
	}
	return polled;
}

/* Needs the lock. */
void rxe_fi_discard_withheld(struct rxe_fi_cq *cq, u32 qpn)
{
	struct withheld_wc *entry, *next;

	list_for_each_entry_safe(entry, next, &cq->withheld, node) {
		if (entry->wc.qp->qp_num == qpn) {
			list_del(&entry->node);
			kfree(entry);
		}
	}
}
