// SPDX-License-Identifier: GPL-2.0
/* The responder refuses a request as invalid. */
#include "rules/kind.h"

/* A hit takes rxe's own path, which sends the NAK and then fails the QP, but raises no event. */
static void invalid_request_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	WRITE_ONCE(event->qp->owed_event, IB_EVENT_QP_REQ_ERR);
}

static const struct rxe_fi_kind invalid_request_kind = {
	.name = "invalid_request",
	.type = RXE_FI_ON_REQUEST,
	.inject = invalid_request_inject,
};
