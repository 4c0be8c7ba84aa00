// SPDX-License-Identifier: GPL-2.0
/* A work request completes in error, and its QP fails. */
#include "rules/kind.h"

struct wc_error {
	s64 status;
};

static const struct rxe_fi_attr wc_error_attrs[] = {
	{ RXE_FI_OWN(struct wc_error, status), RXE_FI_ONE_OF(rxe_fi_status_names),
	  RXE_FI_PREFIXES("IB_WC_", "IBV_WC_"), .initial = IB_WC_GENERAL_ERR },
	RXE_FI_QUEUE(RXE_FI_SEND_QUEUE),
	{}
};

static void wc_error_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct wc_error *settings = rxe_fi_settings(rule);

	event->status = settings->status;
}

static const struct rxe_fi_kind wc_error_kind = {
	.name = "wc_error",
	.type = RXE_FI_ON_WORK_REQUEST,
	.attrs = wc_error_attrs,
	.size = sizeof(struct wc_error),
	.inject = wc_error_inject,
};
