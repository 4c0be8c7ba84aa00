// SPDX-License-Identifier: GPL-2.0
/* Loses a connection-management message. */
#include "rules/kind.h"

static const struct rxe_fi_attr drop_cm_attrs[] = {
	{ RXE_FI_FILTER(message), RXE_FI_ONE_OF(rxe_fi_message_names), .initial = RXE_FI_CM_REQ },
	{}
};

/* A message that is hit never reaches the CM, and that is all there is to do. */
static const struct rxe_fi_kind drop_cm_kind = {
	.name = "drop_cm",
	.type = RXE_FI_ON_CM,
	.attrs = drop_cm_attrs,
};
