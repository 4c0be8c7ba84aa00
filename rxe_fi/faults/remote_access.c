// SPDX-License-Identifier: GPL-2.0
/* The responder refuses a READ, WRITE or atomic as if its rkey were bad. */
#include "rules/kind.h"

/*
 * A hit takes rxe's own path for a bad rkey, which sends the NAK and then fails the QP. A UC
 * responder only drops the message. Where no receive request can report the error, hardware
 * raises an event, which an older rxe does not.
 */
static void remote_access_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	if (!__is_defined(RXE_FI_HAVE_ACCESS_EVENT) && qp_type(&event->qp->rxe) == IB_QPT_RC &&
	    !(event->pkt->mask & RXE_IMMDT_MASK))
		WRITE_ONCE(event->qp->owed_event, IB_EVENT_QP_ACCESS_ERR);
}

static const struct rxe_fi_kind remote_access_kind = {
	.name = "remote_access",
	.type = RXE_FI_ON_RDMA_REQUEST,
	.inject = remote_access_inject,
};
