// SPDX-License-Identifier: GPL-2.0
/* A completion finds the CQ full; the CQ and every QP on it fail. */
#include "rules/kind.h"

enum { RECOVERABLE, LOSSY, FATAL };

struct cq_overflow {
	s64 depth;
	s64 mode;
};

static const char *const modes[] = {
	[RECOVERABLE] = "recoverable",
	[LOSSY] = "lossy",
	[FATAL] = "fatal",
};

static const struct rxe_fi_attr cq_overflow_attrs[] = {
	{ RXE_FI_OWN(struct cq_overflow, depth), RXE_FI_RANGE(0, INT_MAX) },
	{ RXE_FI_OWN(struct cq_overflow, mode), RXE_FI_ONE_OF(modes), .initial = RECOVERABLE },
	RXE_FI_QUEUE(RXE_FI_ANY_QUEUE),
	{}
};

static bool cq_overflow_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct cq_overflow *settings = rxe_fi_settings(rule);
	struct rxe_cq *cq = &event->cq->rxe;
	unsigned long flags;
	u32 waiting;

	/* The lock keeps a resize away. */
	spin_lock_irqsave(&cq->cq_lock, flags);
	waiting = queue_count(cq->queue, QUEUE_TYPE_TO_CLIENT);
	spin_unlock_irqrestore(&cq->cq_lock, flags);
	return waiting >= settings->depth;
}

static void cq_overflow_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct cq_overflow *settings = rxe_fi_settings(rule);

	if (settings->mode == FATAL)
		WRITE_ONCE(event->cq->dead, true);
	if (settings->mode != RECOVERABLE)
		event->fate = RXE_FI_DROP;
	rxe_fi_overflow_cq(event->cq);
}

static const struct rxe_fi_kind cq_overflow_kind = {
	.name = "cq_overflow",
	.type = RXE_FI_ON_COMPLETION,
	.attrs = cq_overflow_attrs,
	.size = sizeof(struct cq_overflow),
	.matches = cq_overflow_matches,
	.inject = cq_overflow_inject,
};
