// SPDX-License-Identifier: GPL-2.0
/* The settings of a rule: its trigger, the filters that suit its kind, and the kind's own. */
#include "configfs/configfs.h"

#define TRIGGER(member) .name = #member, .offset = offsetof(struct rxe_fi_rule, trigger.member)
#define MAX_LENGTH(member) .max = sizeof_field(struct rxe_fi_rule, member) - 1, .optional = true

static const struct rxe_fi_attr triggers[] = {
	{ TRIGGER(nth), RXE_FI_RANGE(1, INT_MAX), .initial = 1 },
	{ TRIGGER(times), RXE_FI_RANGE(-1, INT_MAX), .initial = 1 },
	{ TRIGGER(interval), RXE_FI_RANGE(1, INT_MAX), .initial = 1 },
	{ TRIGGER(probability), .type = RXE_FI_PERCENTAGE, .max = RXE_FI_ALWAYS,
	  .initial = RXE_FI_ALWAYS },
	{ TRIGGER(seed), RXE_FI_RANGE(0, U32_MAX) },
	{ TRIGGER(duration_ms), RXE_FI_RANGE(0, INT_MAX) },
	{ TRIGGER(after), .type = RXE_FI_TEXT, MAX_LENGTH(trigger.after) },
};

enum { ULP, ROLE, SERVICE, PEER, QPN, OPCODE, MIN_LEN, MAX_LEN, IMM, CALLER };

static const struct rxe_fi_attr filters[] = {
	[ULP] = { RXE_FI_FILTER(ulp), .type = RXE_FI_NAME, MAX_LENGTH(filter.ulp) },
	[ROLE] = { RXE_FI_FILTER(role), RXE_FI_ONE_OF(rxe_fi_role_names), RXE_FI_EMPTY },
	[SERVICE] = { RXE_FI_FILTER(service), RXE_FI_RANGE(0, U16_MAX), RXE_FI_EMPTY },
	[PEER] = { RXE_FI_FILTER(peer), .type = RXE_FI_IN6_ADDR, .optional = true },
	[QPN] = { RXE_FI_FILTER(qpn), RXE_FI_RANGE(1, BTH_QPN_MASK), RXE_FI_EMPTY },
	[OPCODE] = { RXE_FI_FILTER(opcode), RXE_FI_ONE_OF(rxe_fi_opcode_names), RXE_FI_EMPTY,
		     RXE_FI_PREFIXES("IB_WR_", "IBV_WR_", "IB_WC_", "IBV_WC_") },
	[MIN_LEN] = { RXE_FI_FILTER(min_len), RXE_FI_RANGE(0, U32_MAX), RXE_FI_EMPTY },
	[MAX_LEN] = { RXE_FI_FILTER(max_len), RXE_FI_RANGE(0, U32_MAX), RXE_FI_EMPTY },
	[IMM] = { RXE_FI_FILTER(imm), .type = RXE_FI_MASK, .optional = true },
	[CALLER] = { RXE_FI_FILTER(caller), .type = RXE_FI_NAME, MAX_LENGTH(filter.caller) },
};

static unsigned long filters_of(const struct rxe_fi_kind *kind)
{
	switch (kind->type) {
	case RXE_FI_ON_REGISTER:
		return 0;
	case RXE_FI_ON_CM:
		return GENMASK(PEER, ULP);
	case RXE_FI_ON_RESOLVE:
		return BIT(ULP) | BIT(SERVICE) | BIT(PEER);
	case RXE_FI_ON_DMA:
		return BIT(ULP) | BIT(MIN_LEN) | BIT(MAX_LEN) | BIT(CALLER);
	case RXE_FI_ON_ALLOC:
	case RXE_FI_ON_PLACE:
		return BIT(CALLER);
	case RXE_FI_ON_VERB:
		return GENMASK(CALLER, ULP);
	default:
		return GENMASK(IMM, ULP);
	}
}

/* Returns NULL for the index after the last. */
const struct rxe_fi_attr *rxe_fi_setting(const struct rxe_fi_kind *kind, unsigned int index)
{
	unsigned long shown = filters_of(kind);
	unsigned int filter;

	if (index < ARRAY_SIZE(triggers))
		return &triggers[index];
	index -= ARRAY_SIZE(triggers);
	for_each_set_bit(filter, &shown, ARRAY_SIZE(filters))
		if (!index--)
			return &filters[filter];
	return kind->attrs && kind->attrs[index].name ? &kind->attrs[index] : NULL;
}

static void update_default_times(struct rxe_fi_rule *rule)
{
	if (!rule->trigger.times_written)
		rule->trigger.times = rule->kind->is_state || rule->trigger.duration_ms ? -1 : 1;
}

void rxe_fi_settings_init(struct rxe_fi_rule *rule)
{
	const struct rxe_fi_attr *attr;

	/* Those that the kind does not show have to be empty too. */
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		rxe_fi_attr_init(&filters[i], rule);
	rule->filter.verb = RXE_FI_NONE;
	rule->filter.state = RXE_FI_NONE;
	for (unsigned int i = 0; (attr = rxe_fi_setting(rule->kind, i)); i++)
		rxe_fi_attr_init(attr, rule);
	update_default_times(rule);
}

int rxe_fi_setting_store(struct rxe_fi_rule *rule, const struct rxe_fi_attr *attr,
			 const char *page, size_t len)
{
	int err;

	lockdep_assert_held(&rxe_fi_lock);
	if (rule->set) {
		pr_warn("%s: %s cannot change while the rule is enabled\n", rule->path, attr->name);
		return -EBUSY;
	}
	err = rxe_fi_attr_store(attr, rule, rule->path, page, len);
	if (err)
		return err;
	if (attr->offset == offsetof(struct rxe_fi_rule, trigger.times))
		rule->trigger.times_written = true;
	update_default_times(rule);
	return 0;
}
