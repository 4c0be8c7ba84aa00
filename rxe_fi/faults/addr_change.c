// SPDX-License-Identifier: GPL-2.0
/* The network device changes its hardware address, as a bond does when it fails over. */
#include "rules/kind.h"

struct addr_change {
	s64 move_gids;
};

static const struct rxe_fi_attr addr_change_attrs[] = {
	{ RXE_FI_OWN(struct addr_change, move_gids), .type = RXE_FI_BOOL },
	RXE_FI_CUE_PACKET,
	RXE_FI_DIRECTION(RXE_FI_ANY_DIRECTION),
	{}
};

static void addr_change_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct addr_change *settings = rxe_fi_settings(rule);

	if (settings->move_gids)
		rxe_fi_readdress(event->dev, RXE_FI_DEV_OWES_GID_MOVE);
	rxe_fi_readdress(event->dev, RXE_FI_DEV_OWES_ADDR_CHANGE);
}

static const struct rxe_fi_kind addr_change_kind = {
	.name = "addr_change",
	.type = RXE_FI_ON_PACKET,
	.attrs = addr_change_attrs,
	.size = sizeof(struct addr_change),
	.has_fire = true,
	.inject = addr_change_inject,
	.is_device_wide = rxe_fi_always,
};
