// SPDX-License-Identifier: GPL-2.0
/* A device registered from now on can do something that rxe cannot. */
#include "rules/kind.h"

static const char *const capabilities[] = { "sg_gaps" };

struct capability {
	s64 attribute;
};

static const struct rxe_fi_attr capability_attrs[] = {
	{ RXE_FI_OWN(struct capability, attribute), RXE_FI_ONE_OF(capabilities), RXE_FI_EMPTY },
	{}
};

static int capability_check(const struct rxe_fi_rule *rule)
{
	const struct capability *settings = rxe_fi_settings(rule);

	if (settings->attribute == RXE_FI_NONE)
		return rxe_fi_refuse(rule, "attribute is empty; it must be set first");
	return 0;
}

/* device/gaps.c has what it takes. */
static void capability_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->dev->rxe.attr.kernel_cap_flags |= IBK_SG_GAPS_REG;
}

static const struct rxe_fi_kind capability_kind = {
	.name = "capability",
	.type = RXE_FI_ON_REGISTER,
	.attrs = capability_attrs,
	.size = sizeof(struct capability),
	.is_state = true,
	.stacks = true,
	.check = capability_check,
	.inject = capability_inject,
};
