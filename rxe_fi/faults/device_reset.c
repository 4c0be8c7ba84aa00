// SPDX-License-Identifier: GPL-2.0
/* The device fails, is removed, and comes back under the same name. */
#include "rules/kind.h"

struct device_reset {
	s64 delay_us;
};

static const struct rxe_fi_attr device_reset_attrs[] = {
	{ RXE_FI_OWN(struct device_reset, delay_us), RXE_FI_RANGE(0, RXE_FI_MAX_DELAY_US),
	  .initial = 100 * USEC_PER_MSEC },
	RXE_FI_CUE_PACKET,
	RXE_FI_DIRECTION(RXE_FI_ANY_DIRECTION),
	{}
};

static bool device_reset_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	return !test_bit(RXE_FI_DEV_RESETTING, &event->dev->flags);
}

static bool device_reset_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->reserved = rxe_fi_reset_reserve(event->dev, RXE_FI_GFP);
	return event->reserved;
}

static void device_reset_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct device_reset *settings = rxe_fi_settings(rule);

	event->fate = RXE_FI_DROP;
	rxe_fi_fail_device(event->dev);
	rxe_fi_reset_start(event->reserved, rule, settings->delay_us);
}

static const struct rxe_fi_kind device_reset_kind = {
	.name = "device_reset",
	.type = RXE_FI_ON_PACKET,
	.attrs = device_reset_attrs,
	.size = sizeof(struct device_reset),
	.has_fire = true,
	.matches = device_reset_matches,
	.reserve = device_reset_reserve,
	.inject = device_reset_inject,
	.is_device_wide = rxe_fi_always,
	.release = rxe_fi_reset_hurry,
};
