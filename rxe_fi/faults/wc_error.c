// SPDX-License-Identifier: GPL-2.0
/* A work request completes in error, and its QP fails. */
#include "rules/kind.h"

struct wc_error {
	s64 status;
	s64 vendor_err;
};

/* As ib_wc_status_msg() and libibverbs print them */
static const struct rxe_fi_phrase phrases[] = {
	{ IB_WC_LOC_LEN_ERR, "local length error" },
	{ IB_WC_LOC_QP_OP_ERR, "local QP operation error" },
	{ IB_WC_LOC_PROT_ERR, "local protection error" },
	{ IB_WC_WR_FLUSH_ERR, "WR flushed" },
	{ IB_WC_WR_FLUSH_ERR, "Work Request Flushed Error" },
	{ IB_WC_MW_BIND_ERR, "memory bind operation error" },
	{ IB_WC_MW_BIND_ERR, "memory management operation error" },
	{ IB_WC_BAD_RESP_ERR, "bad response error" },
	{ IB_WC_LOC_ACCESS_ERR, "local access error" },
	{ IB_WC_REM_INV_REQ_ERR, "remote invalid request error" },
	{ IB_WC_REM_INV_REQ_ERR, "invalid request error" },
	{ IB_WC_REM_ACCESS_ERR, "remote access error" },
	{ IB_WC_REM_OP_ERR, "remote operation error" },
	{ IB_WC_RETRY_EXC_ERR, "transport retry counter exceeded" },
	{ IB_WC_RNR_RETRY_EXC_ERR, "RNR retry counter exceeded" },
	{ IB_WC_REM_ABORT_ERR, "operation aborted" },
	{ IB_WC_REM_ABORT_ERR, "aborted error" },
	{ IB_WC_FATAL_ERR, "fatal error" },
	{ IB_WC_RESP_TIMEOUT_ERR, "response timeout error" },
	{ IB_WC_GENERAL_ERR, "general error" },
	{}
};

static const struct rxe_fi_attr wc_error_attrs[] = {
	{ RXE_FI_OWN(struct wc_error, status), RXE_FI_ONE_OF(rxe_fi_status_names),
	  RXE_FI_PREFIXES("IB_WC_", "IBV_WC_"), .phrases = phrases, .initial = IB_WC_GENERAL_ERR },
	RXE_FI_QUEUE(RXE_FI_SEND_QUEUE),
	{ RXE_FI_OWN(struct wc_error, vendor_err), RXE_FI_RANGE(0, U32_MAX) },
	{}
};

static void wc_error_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct wc_error *settings = rxe_fi_settings(rule);

	event->status = settings->status;
	event->vendor_err = settings->vendor_err;
}

static const struct rxe_fi_kind wc_error_kind = {
	.name = "wc_error",
	.type = RXE_FI_ON_WORK_REQUEST,
	.attrs = wc_error_attrs,
	.size = sizeof(struct wc_error),
	.inject = wc_error_inject,
};
