// SPDX-License-Identifier: GPL-2.0
/* An allocation that the ULP asks for fails. */
#include "hooks/ulp.h"

static const struct rxe_fi_attr fail_alloc_attrs[] = {
	RXE_FI_AT,
	{}
};

/* One that an older rule has failed cannot fail again. */
static bool fail_alloc_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	return !event->visit->fails;
}

static void fail_alloc_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->visit->fails = true;
}

static const struct rxe_fi_kind fail_alloc_kind = {
	.name = "fail_alloc",
	.type = RXE_FI_ON_ALLOC,
	.attrs = fail_alloc_attrs,
	.size = sizeof(struct rxe_fi_places),
	.start = rxe_fi_watch_ulp,
	.stop = rxe_fi_unwatch_ulp,
	.reserve = fail_alloc_reserve,
	.inject = fail_alloc_inject,
};
