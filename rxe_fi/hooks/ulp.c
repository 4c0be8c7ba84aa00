// SPDX-License-Identifier: GPL-2.0
/* Events in a ULP's own code. ulp_check.ko tells of them, and is needed only for these. */
#include "hooks/ulp.h"
#include "rules/match.h"

/* Each rule that watches holds a reference. */
static const struct ulp_watch_ops *checker;

static void visited(void *key, struct ulp_visit *visit)
{
	struct rxe_fi_owner owner = rxe_fi_nobody;
	struct rxe_fi_rule *rule = key;
	struct rxe_fi_stack stack;
	struct rxe_fi_event event = {
		.point = rule->type == RXE_FI_ON_ALLOC ? RXE_FI_AT_ALLOC : RXE_FI_AT_PLACE,
		.owner = &owner,
		.op = RXE_FI_NO_OP,
		.stack = &stack,
		.visit = visit,
	};

	stack.depth = 0;
	strscpy(owner.ulp, rxe_fi_ulp_of_module(visit->module->name), sizeof(owner.ulp));
	rxe_fi_offer_to(rule, &event);
}

int rxe_fi_watch_ulp(struct rxe_fi_rule *rule)
{
	const struct rxe_fi_places *settings = rxe_fi_settings(rule);
	const struct ulp_watch_ops *ops;
	int err;

	if (strcmp(rule->port->device, RXE_FI_ANY_DEVICE))
		return rxe_fi_refuse(rule, "%s acts on no device, so its port's device must be %s",
				     rule->kind->name, RXE_FI_ANY_DEVICE);
	ops = symbol_get(ulp_check_watching);
	if (!ops) {
		pr_warn("%s: %s needs ulp_check.ko, and a ULP that is built against it\n",
			rule->path, rule->kind->name);
		return -EOPNOTSUPP;
	}
	checker = ops;
	err = checker->watch(settings->at, rule->type == RXE_FI_ON_ALLOC, visited, rule);
	if (err)
		symbol_put(ulp_check_watching);
	if (err == -EINVAL || err == -E2BIG)
		return rxe_fi_refuse(rule, "at takes up to 64 of [MODULE:]SYMBOL[+OFFSET], with commas");
	return err;
}

void rxe_fi_unwatch_ulp(struct rxe_fi_rule *rule)
{
	checker->unwatch(rule);
	symbol_put(ulp_check_watching);
}
