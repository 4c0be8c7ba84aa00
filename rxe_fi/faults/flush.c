// SPDX-License-Identifier: GPL-2.0
/* A QP fails by itself, and its outstanding work is flushed. */
#include "rules/kind.h"

static const struct rxe_fi_attr flush_attrs[] = {
	RXE_FI_CUE_PACKET,
	RXE_FI_DIRECTION(RXE_FI_ANY_DIRECTION),
	{}
};

static bool flush_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	return rxe_fi_qp_is_live(event->qp);
}

static void flush_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->fate = RXE_FI_DROP;
	rxe_fi_fail_qp(event->qp, IB_EVENT_QP_FATAL);
}

static const struct rxe_fi_kind flush_kind = {
	.name = "flush",
	.type = RXE_FI_ON_PACKET,
	.attrs = flush_attrs,
	.has_fire = true,
	.matches = flush_matches,
	.inject = flush_inject,
};
