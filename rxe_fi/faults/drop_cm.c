// SPDX-License-Identifier: GPL-2.0
/* Loses a connection-management message. */
#include "rules/kind.h"

struct drop_cm {
	s64 message;
};

static const struct rxe_fi_attr drop_cm_attrs[] = {
	{ RXE_FI_OWN(struct drop_cm, message), RXE_FI_ONE_OF(rxe_fi_message_names),
	  .initial = RXE_FI_CM_REQ },
	{}
};

static bool drop_cm_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct drop_cm *settings = rxe_fi_settings(rule);

	return settings->message == RXE_FI_CM_ANY || settings->message == event->cm->message;
}

/* A message that is hit never reaches the CM, and that is all there is to do. */
static const struct rxe_fi_kind drop_cm_kind = {
	.name = "drop_cm",
	.type = RXE_FI_ON_CM,
	.attrs = drop_cm_attrs,
	.size = sizeof(struct drop_cm),
	.matches = drop_cm_matches,
};
