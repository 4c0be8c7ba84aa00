// SPDX-License-Identifier: GPL-2.0
/* A verb returns an error and does nothing, or is slow. */
#include <net/ipv6.h>

#include "rules/kind.h"

#define POSTS	(BIT(RXE_FI_POST_SEND) | BIT(RXE_FI_POST_RECV) | BIT(RXE_FI_POST_SRQ_RECV))
#define ON_A_QP	(BIT(RXE_FI_POST_SEND) | BIT(RXE_FI_POST_RECV) | BIT(RXE_FI_MODIFY_QP) | \
		 BIT(RXE_FI_QUERY_QP))

struct fail_verb {
	s64 verb;
	s64 errno;
	s64 position;
	s64 state;
	s64 delay_us;
};

static const struct rxe_fi_attr fail_verb_attrs[] = {
	{ RXE_FI_OWN(struct fail_verb, verb), RXE_FI_ONE_OF(rxe_fi_verb_names), RXE_FI_EMPTY,
	  RXE_FI_PREFIXES("IB_", "IBV_") },
	{ RXE_FI_OWN(struct fail_verb, errno), .type = RXE_FI_ERRNO, .max = MAX_ERRNO,
	  .initial = ENOMEM },
	{ RXE_FI_OWN(struct fail_verb, position), RXE_FI_RANGE(1, U16_MAX), .initial = 1 },
	{ RXE_FI_OWN(struct fail_verb, state), RXE_FI_ONE_OF(rxe_fi_state_names), RXE_FI_EMPTY,
	  RXE_FI_PREFIXES("IB_QPS_", "IBV_QPS_") },
	{ RXE_FI_OWN(struct fail_verb, delay_us), RXE_FI_RANGE(0, USEC_PER_SEC) },
	{}
};

static int fail_verb_check(const struct rxe_fi_rule *rule)
{
	const struct fail_verb *settings = rxe_fi_settings(rule);
	const struct rxe_fi_filter *filter = &rule->filter;
	const char *verb;

	if (settings->verb == RXE_FI_NONE)
		return rxe_fi_refuse(rule, "verb is empty; it must be set first");
	verb = rxe_fi_verb_names[settings->verb];

	if (!(BIT(settings->verb) & ON_A_QP) &&
	    (filter->role != RXE_FI_NONE || filter->service != RXE_FI_NONE ||
	     filter->qpn != RXE_FI_NONE || !ipv6_addr_any(&filter->peer)))
		return rxe_fi_refuse(rule,
				     "%s has no connected QP, so role, service, peer and qpn must be empty; pick by device, ulp or caller",
				     verb);
	if (!(BIT(settings->verb) & POSTS) &&
	    (filter->opcode != RXE_FI_NONE || filter->imm.set || settings->position != 1))
		return rxe_fi_refuse(rule,
				     "%s takes no work requests, so opcode, imm and position do not apply",
				     verb);
	if (settings->verb != RXE_FI_MODIFY_QP && settings->state != RXE_FI_NONE)
		return rxe_fi_refuse(rule, "state applies only to modify_qp, not to %s", verb);
	return 0;
}

static bool fail_verb_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct fail_verb *settings = rxe_fi_settings(rule);
	const struct rxe_fi_call *call = event->call;

	if (call->verb != settings->verb || (call->chain && call->chain < settings->position))
		return false;
	/* The move to the error state begins a drain, which the verbs promise to work. */
	if (settings->state == RXE_FI_NONE)
		return call->state != IB_QPS_ERR;
	return call->state == settings->state;
}

static void fail_verb_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct fail_verb *settings = rxe_fi_settings(rule);

	event->call->err = -settings->errno;
	event->call->accepted = settings->position - 1;
	event->call->delay_us = settings->delay_us;
}

static const struct rxe_fi_kind fail_verb_kind = {
	.name = "fail_verb",
	.type = RXE_FI_ON_VERB,
	.attrs = fail_verb_attrs,
	.size = sizeof(struct fail_verb),
	.check = fail_verb_check,
	.matches = fail_verb_matches,
	.inject = fail_verb_inject,
};
