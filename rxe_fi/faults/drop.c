// SPDX-License-Identifier: GPL-2.0
/* Loses a packet. */
#include "rules/kind.h"

static const struct rxe_fi_attr drop_attrs[] = {
	RXE_FI_VICTIM_PACKET,
	RXE_FI_DIRECTION(RXE_FI_RX),
	{}
};

static void drop_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->fate = RXE_FI_DROP;
}

static const struct rxe_fi_kind drop_kind = {
	.name = "drop",
	.type = RXE_FI_ON_PACKET,
	.attrs = drop_attrs,
	.inject = drop_inject,
};
