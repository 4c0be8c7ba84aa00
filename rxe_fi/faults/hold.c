// SPDX-License-Identifier: GPL-2.0
/* Keeps a completion back, and with it all later ones of its CQ. */
#include "rules/kind.h"

struct hold {
	s64 delay_us;
};

struct barrier {
	struct rxe_fi_pending pending;
	struct rxe_fi_held held;
	struct rxe_fi_cq *cq;
};

static const struct rxe_fi_attr hold_attrs[] = {
	{ RXE_FI_OWN(struct hold, delay_us), RXE_FI_RANGE(1, RXE_FI_MAX_DELAY_US),
	  .initial = USEC_PER_MSEC },
	RXE_FI_QUEUE(RXE_FI_ANY_QUEUE),
	{}
};

static bool hold_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	struct barrier *barrier = kmalloc(sizeof(*barrier), RXE_FI_GFP);

	event->reserved = barrier;
	return barrier;
}

static void hold_finish(struct rxe_fi_dev *dev, struct rxe_fi_pending *pending)
{
	struct barrier *barrier = container_of(pending, struct barrier, pending);

	rxe_fi_unbar_cq(barrier->cq, &barrier->held);
	kfree(barrier);
}

/* The barrier goes when its QP does, so it cannot outlive the CQ. */
static void hold_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct hold *settings = rxe_fi_settings(rule);
	struct barrier *barrier = event->reserved;

	barrier->cq = event->cq;
	barrier->pending = (struct rxe_fi_pending){
		.due = ktime_add_us(ktime_get(), settings->delay_us),
		.rule = rule,
		.qp = event->qp,
		.subject = event->cq,
		.finish = hold_finish,
	};
	rxe_fi_bar_cq(event->cq, &barrier->held);
	rxe_fi_agenda_add(event->dev, &barrier->pending);
}

static const struct rxe_fi_kind hold_kind = {
	.name = "hold",
	.type = RXE_FI_ON_COMPLETION,
	.attrs = hold_attrs,
	.size = sizeof(struct hold),
	.reserve = hold_reserve,
	.inject = hold_inject,
};
