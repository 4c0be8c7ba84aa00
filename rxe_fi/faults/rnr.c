// SPDX-License-Identifier: GPL-2.0
/* The responder has no receive buffer. */
#include "rules/kind.h"

/* A hit takes rxe's own path for an empty receive queue, and that is all there is to do. */
static const struct rxe_fi_kind rnr_kind = {
	.name = "rnr",
	.type = RXE_FI_ON_RECEIVE,
};
