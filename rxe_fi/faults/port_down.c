// SPDX-License-Identifier: GPL-2.0
/* The link goes down for duration_ms or, if that is 0, until the rule is disabled. */
#include "rules/kind.h"

struct port_down {
	s64 move_gids;
};

static const struct rxe_fi_attr port_down_attrs[] = {
	{ RXE_FI_OWN(struct port_down, move_gids), .type = RXE_FI_BOOL },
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
	const struct port_down *settings = rxe_fi_settings(rule);

	rxe_fi_link_down(rule, event, rxe_fi_fault_end(rule, event), settings->move_gids);
}

static const struct rxe_fi_kind port_down_kind = {
	.name = "port_down",
	.type = RXE_FI_ON_PACKET,
	.attrs = port_down_attrs,
	.size = sizeof(struct port_down),
	.has_fire = true,
	.reserve = port_down_reserve,
	.inject = port_down_inject,
	.is_device_wide = rxe_fi_always,
};
