// SPDX-License-Identifier: GPL-2.0
/* The responder has no receive buffer. */
#include "rules/kind.h"

/* The packet takes rxe's own path for an empty receive queue. */
static void rnr_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->fate = RXE_FI_DROP;
}

static const struct rxe_fi_kind rnr_kind = {
	.name = "rnr",
	.type = RXE_FI_ON_RECEIVE,
	.inject = rnr_inject,
};
