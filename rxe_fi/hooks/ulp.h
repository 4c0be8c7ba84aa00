/* SPDX-License-Identifier: GPL-2.0 */
/* What the kinds that act in a ULP's own code have in common. */
#ifndef RXE_FI_ULP_H
#define RXE_FI_ULP_H

#include "rules/kind.h"

#define RXE_FI_MAX_AT	1000

struct rxe_fi_places {
	char at[RXE_FI_MAX_AT + 1];
	s64 delay_us;
};

#define RXE_FI_AT \
	{ RXE_FI_OWN(struct rxe_fi_places, at), .type = RXE_FI_TEXT, .max = RXE_FI_MAX_AT, \
	  .optional = true }

/* For start and stop. The kind's settings are a struct rxe_fi_places. */
int rxe_fi_watch_ulp(struct rxe_fi_rule *rule);
void rxe_fi_unwatch_ulp(struct rxe_fi_rule *rule);

#endif /* RXE_FI_ULP_H */
