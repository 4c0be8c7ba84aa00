// SPDX-License-Identifier: GPL-2.0
/* A verb returns an error and does nothing, or is slow. */
#include "rules/kind.h"

struct fail_verb {
	s64 errno;
	s64 position;
	s64 delay_us;
};

static const struct rxe_fi_attr fail_verb_attrs[] = {
	RXE_FI_VERB,
	{ RXE_FI_OWN(struct fail_verb, errno), .type = RXE_FI_ERRNO, .max = MAX_ERRNO,
	  .initial = ENOMEM },
	{ RXE_FI_OWN(struct fail_verb, position), RXE_FI_RANGE(1, U16_MAX), .initial = 1 },
	RXE_FI_STATE,
	{ RXE_FI_OWN(struct fail_verb, delay_us), RXE_FI_RANGE(0, USEC_PER_SEC) },
	{}
};

static int fail_verb_check(const struct rxe_fi_rule *rule)
{
	const struct fail_verb *settings = rxe_fi_settings(rule);
	s64 verb = rule->filter.verb;

	if (verb == RXE_FI_NONE)
		return rxe_fi_refuse(rule, "verb is empty; it must be set first");
	if (settings->position != 1 && !(BIT(verb) & (RXE_FI_POSTS | BIT(RXE_FI_MAP_MR_SG))))
		return rxe_fi_refuse(rule, "%s takes no list, so position does not apply",
				     rxe_fi_verb_names[verb]);
	return 0;
}

static bool fail_verb_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct fail_verb *settings = rxe_fi_settings(rule);

	return !event->call->chain || event->call->chain >= settings->position;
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
