// SPDX-License-Identifier: GPL-2.0
/* The task that reaches a place in the ULP loses its CPU, while all else runs on. */
#include "hooks/ulp.h"

static const struct rxe_fi_attr stall_attrs[] = {
	RXE_FI_AT,
	{ RXE_FI_OWN(struct rxe_fi_places, delay_us), RXE_FI_RANGE(1, RXE_FI_MAX_DELAY_US),
	  .initial = USEC_PER_SEC },
	{}
};

static int stall_check(const struct rxe_fi_rule *rule)
{
	const struct rxe_fi_places *settings = rxe_fi_settings(rule);

	return settings->at[0] ? 0 : rxe_fi_refuse(rule, "at is empty; it names the place");
}

static bool stall_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct rxe_fi_places *settings = rxe_fi_settings(rule);

	return settings->delay_us <= event->visit->max_delay_us;
}

static void stall_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct rxe_fi_places *settings = rxe_fi_settings(rule);

	event->visit->delay_us = max_t(u32, event->visit->delay_us, settings->delay_us);
	rxe_fi_fire_cued();
}

static const struct rxe_fi_kind stall_kind = {
	.name = "stall",
	.type = RXE_FI_ON_PLACE,
	.attrs = stall_attrs,
	.size = sizeof(struct rxe_fi_places),
	.check = stall_check,
	.start = rxe_fi_watch_ulp,
	.stop = rxe_fi_unwatch_ulp,
	.matches = stall_matches,
	.inject = stall_inject,
};
