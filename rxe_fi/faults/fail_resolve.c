// SPDX-License-Identifier: GPL-2.0
/* The RDMA CM cannot resolve an address or a route. */
#include "rules/kind.h"

struct fail_resolve {
	s64 event;
	s64 errno;
};

static const struct rxe_fi_attr fail_resolve_attrs[] = {
	{ RXE_FI_OWN(struct fail_resolve, event), RXE_FI_ONE_OF(rxe_fi_resolve_names),
	  RXE_FI_PREFIXES("RDMA_CM_EVENT_"), .initial = RXE_FI_ADDR_ERROR },
	{ RXE_FI_OWN(struct fail_resolve, errno), .type = RXE_FI_ERRNO, .min = 1, .max = MAX_ERRNO,
	  .initial = ETIMEDOUT },
	{}
};

static int fail_resolve_check(const struct rxe_fi_rule *rule)
{
	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return rxe_fi_refuse(rule, "fail_resolve needs a kernel with CONFIG_TRACEPOINTS");
	return 0;
}

static bool fail_resolve_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct fail_resolve *settings = rxe_fi_settings(rule);

	return event->resolution->error_event == settings->event;
}

static void fail_resolve_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct fail_resolve *settings = rxe_fi_settings(rule);

	event->resolution->err = -settings->errno;
}

static const struct rxe_fi_kind fail_resolve_kind = {
	.name = "fail_resolve",
	.type = RXE_FI_ON_RESOLVE,
	.attrs = fail_resolve_attrs,
	.size = sizeof(struct fail_resolve),
	.check = fail_resolve_check,
	.matches = fail_resolve_matches,
	.inject = fail_resolve_inject,
};
