// SPDX-License-Identifier: GPL-2.0
/* The way of a completion into its CQ, which may have overflowed or be held up. */
#include <linux/slab.h>

#include "device/device.h"
#include "device/trace.h"

#define JUNK 0x5a5a5a5a

struct held_cqe {
	struct rxe_fi_held held;
	struct rxe_cqe cqe;
	int solicited;
};

/* The kernel's and user space's completions are alike up to byte_len. */
static_assert(offsetof(struct ib_wc, status) == offsetof(struct ib_uverbs_wc, status));
static_assert(offsetof(struct ib_wc, opcode) == offsetof(struct ib_uverbs_wc, opcode));
static_assert(offsetof(struct ib_wc, byte_len) == offsetof(struct ib_uverbs_wc, byte_len));

static u32 qpn_of(const struct rxe_fi_cq *cq, const struct rxe_cqe *cqe)
{
	return cq->rxe.is_user ? cqe->uibwc.qp_num : cqe->ibwc.qp->qp_num;
}

void rxe_fi_cq_init(struct rxe_fi_cq *cq)
{
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->held);
	INIT_LIST_HEAD(&cq->withheld);
	cq->strict = READ_ONCE(rxe_fi_strict);
}

/* Whether the CQ has overflowed in the life of one of its QPs. */
bool rxe_fi_cq_failed_qp(const struct rxe_fi_cq *cq, const struct rxe_fi_qp *qp)
{
	return atomic_read(&cq->overflows) !=
	       (qp->rxe.scq == &cq->rxe ? qp->scq_overflows : qp->rcq_overflows);
}

void rxe_fi_overflow_cq(struct rxe_fi_cq *cq)
{
	rxe_fi_raise_on_cq(cq, IB_EVENT_CQ_ERR);
	atomic_inc(&cq->overflows);
	queue_work(rxe_fi_wq, &to_fi_dev(cq->rxe.ibcq.device)->spread);
}

static void free_held(struct rxe_fi_cq *cq, struct held_cqe *entry)
{
	list_del(&entry->held.node);
	cq->nr_held--;
	kfree(entry);
}

/* Posts held completions up to the first barrier, or through them all. Needs the lock. */
static void release(struct rxe_fi_cq *cq, bool all)
{
	struct rxe_fi_held *held, *next;

	list_for_each_entry_safe(held, next, &cq->held, node) {
		struct held_cqe *entry = container_of(held, struct held_cqe, held);

		if (held->is_barrier) {
			if (!all)
				return;
			list_del_init(&held->node);
			continue;
		}
		if (!READ_ONCE(cq->dead))
			rxe_fi_stock_cq_post(&cq->rxe, &entry->cqe, entry->solicited);
		free_held(cq, entry);
	}
	/* Only now may a new completion go past the lock. */
	WRITE_ONCE(cq->holding, false);
}

void rxe_fi_bar_cq(struct rxe_fi_cq *cq, struct rxe_fi_held *barrier)
{
	unsigned long flags;

	barrier->is_barrier = true;
	spin_lock_irqsave(&cq->lock, flags);
	list_add_tail(&barrier->node, &cq->held);
	WRITE_ONCE(cq->holding, true);
	spin_unlock_irqrestore(&cq->lock, flags);
}

void rxe_fi_unbar_cq(struct rxe_fi_cq *cq, struct rxe_fi_held *barrier)
{
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	list_del(&barrier->node);
	release(cq, false);
	spin_unlock_irqrestore(&cq->lock, flags);
}

static void discard_held(struct rxe_fi_cq *cq, u32 qpn)
{
	struct rxe_fi_held *held, *next;
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	list_for_each_entry_safe(held, next, &cq->held, node) {
		struct held_cqe *entry = container_of(held, struct held_cqe, held);

		if (!held->is_barrier && qpn_of(cq, &entry->cqe) == qpn)
			free_held(cq, entry);
	}
	rxe_fi_discard_withheld(cq, qpn);
	spin_unlock_irqrestore(&cq->lock, flags);
}

/* As an HCA's driver does when a QP is destroyed: the completions would point to freed memory. */
void rxe_fi_discard_held(struct rxe_fi_qp *qp)
{
	discard_held(to_fi_cq(qp->rxe.ibqp.send_cq), qp->rxe.ibqp.qp_num);
	discard_held(to_fi_cq(qp->rxe.ibqp.recv_cq), qp->rxe.ibqp.qp_num);
}

/* False if the completion is to be posted now; all before it have then been posted too. */
static bool keep_back(struct rxe_fi_cq *cq, const struct rxe_cqe *cqe, int solicited)
{
	struct held_cqe *entry = NULL;
	bool gave_up = false;
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	if (cq->holding && cq->nr_held < RXE_FI_MAX_HELD_COMPLETIONS)
		entry = kmalloc(sizeof(*entry), RXE_FI_GFP);
	if (entry) {
		*entry = (struct held_cqe){ .cqe = *cqe, .solicited = solicited };
		list_add_tail(&entry->held.node, &cq->held);
		cq->nr_held++;
	} else if (cq->holding) {
		release(cq, true);
		gave_up = true;
	}
	spin_unlock_irqrestore(&cq->lock, flags);

	if (gave_up) {
		pr_warn_ratelimited("a CQ can hold no more completions (the limit is %d); all are released\n",
				    RXE_FI_MAX_HELD_COMPLETIONS);
		rxe_fi_agenda_hasten(to_fi_dev(cq->rxe.ibcq.device), cq);
	}
	return entry;
}

/* Of an error completion, only wr_id, status, the QP and vendor_err are valid. */
static void spoil(const struct rxe_fi_cq *cq, struct rxe_cqe *cqe)
{
	cqe->ibwc.opcode = JUNK;
	cqe->ibwc.byte_len = JUNK;
	if (cq->rxe.is_user) {
		cqe->uibwc.ex.invalidate_rkey = JUNK;
		cqe->uibwc.wc_flags = JUNK;
	} else {
		cqe->ibwc.ex.invalidate_rkey = JUNK;
		cqe->ibwc.wc_flags = JUNK;
	}
}

int rxe_fi_cq_deliver(struct rxe_fi_cq *cq, struct rxe_cqe *cqe, int solicited,
		      enum rxe_fi_opcode opcode)
{
	if (READ_ONCE(cq->dead))
		return 0;
	if (cq->strict && cqe->ibwc.status != IB_WC_SUCCESS)
		spoil(cq, cqe);
	if (READ_ONCE(cq->silent)) {
		rxe_fi_withhold(cq, &cqe->ibwc);
		return 0;
	}
	if (trace_rxe_fi_wc_error_enabled() && cqe->ibwc.status != IB_WC_SUCCESS)
		rxe_fi_trace_wc_error(to_fi_dev(cq->rxe.ibcq.device), qpn_of(cq, cqe),
				      cqe->ibwc.status, opcode);
	if (READ_ONCE(cq->holding) && keep_back(cq, cqe, solicited))
		return 0;
	return rxe_fi_stock_cq_post(&cq->rxe, cqe, solicited);
}

/* Takes the place of rxe's function, for the callers that post nothing but flush errors. */
int rxe_cq_post(struct rxe_cq *cq, struct rxe_cqe *cqe, int solicited)
{
	return rxe_fi_cq_deliver(to_fi_cq(&cq->ibcq), cqe, solicited, RXE_FI_OP_NONE);
}
