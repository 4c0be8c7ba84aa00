// SPDX-License-Identifier: GPL-2.0
/* The adapter stops, until it is reset or removed. */
#include "rules/kind.h"

struct device_dead {
	s64 model;
};

static const char *const models[] = {
	[RXE_FI_AS_MLX5] = "mlx5",
	[RXE_FI_AS_BNXT_RE] = "bnxt_re",
};

static const struct rxe_fi_attr device_dead_attrs[] = {
	{ RXE_FI_OWN(struct device_dead, model), RXE_FI_ONE_OF(models), .initial = RXE_FI_AS_MLX5 },
	RXE_FI_VERB,
	RXE_FI_STATE,
	RXE_FI_CUE_PACKET,
	RXE_FI_DIRECTION(RXE_FI_ANY_DIRECTION),
	{}
};

static enum rxe_fi_type device_dead_listens_to(const struct rxe_fi_rule *rule)
{
	const struct rxe_fi_filter *filter = &rule->filter;

	return filter->verb != RXE_FI_NONE || filter->state != RXE_FI_NONE || filter->caller[0] ?
	       RXE_FI_ON_VERB : RXE_FI_ON_PACKET;
}

static bool device_dead_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	return !READ_ONCE(event->dev->death) && !test_bit(RXE_FI_DEV_RESETTING, &event->dev->flags);
}

static bool device_dead_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct device_dead *settings = rxe_fi_settings(rule);

	return cmpxchg(&event->dev->death, RXE_FI_ALIVE, settings->model) == RXE_FI_ALIVE;
}

/* A call that sets it off is the first to find the device dead. */
static void device_dead_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->fate = RXE_FI_DROP;
	rxe_fi_kill(event->dev, rule, rxe_fi_fault_end(rule, event));
}

static const struct rxe_fi_kind device_dead_kind = {
	.name = "device_dead",
	.type = RXE_FI_ON_VERB,
	.attrs = device_dead_attrs,
	.size = sizeof(struct device_dead),
	.has_fire = true,
	.listens_to = device_dead_listens_to,
	.matches = device_dead_matches,
	.reserve = device_dead_reserve,
	.inject = device_dead_inject,
	.is_device_wide = rxe_fi_always,
};
