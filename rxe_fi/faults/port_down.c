// SPDX-License-Identifier: GPL-2.0
/* The link goes down for duration_ms or, if that is 0, until the rule is disabled. */
#include "rules/kind.h"

static const struct rxe_fi_attr port_down_attrs[] = {
	RXE_FI_CUE_PACKET,
	RXE_FI_DIRECTION(RXE_FI_ANY_DIRECTION),
	{}
};

static bool port_down_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	return rxe_fi_link_reserve(event);
}

static void port_down_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	rxe_fi_link_down(rule, event, rxe_fi_fault_end(rule, event));
}

static const struct rxe_fi_kind port_down_kind = {
	.name = "port_down",
	.type = RXE_FI_ON_PACKET,
	.attrs = port_down_attrs,
	.has_fire = true,
	.reserve = port_down_reserve,
	.inject = port_down_inject,
	.is_device_wide = rxe_fi_always,
};
