/* SPDX-License-Identifier: GPL-2.0 */
/* What a kind of fault is made of. */
#ifndef RXE_FI_KIND_H
#define RXE_FI_KIND_H

#include "rules/rule.h"

/**
 * struct rxe_fi_kind - a kind of fault
 * @name: as in the name of a rule's directory
 * @type: the events that it listens to, which decide what filters it has
 * @attrs: its own attributes, up to one without a name
 * @size: of the settings that they describe
 * @is_state: "times" defaults to unlimited
 * @stacks: hits an event even if another rule does
 * @has_fire: its rules have "fire"
 * @listens_to: optional; for a kind whose settings choose the type
 * @check: optional; refuses, with rxe_fi_refuse(), a rule that cannot work
 * @start: optional; makes the events come, when a rule is enabled
 * @stop: undoes @start; when it returns, no event is looking at the rule
 * @matches: optional; a further filter
 * @reserve: optional; gets what @inject needs. If it cannot, there is no hit.
 * @inject: optional; the effect, beyond what the hook makes of a hit
 * @is_device_wide: optional; if true, "fire" acts once on a device and not on each of its QPs
 * @release: optional; ends what @inject began and did not put on a device's agenda
 *
 * @matches, @reserve and @inject must not sleep.
 */
struct rxe_fi_kind {
	const char *name;
	enum rxe_fi_type type;
	const struct rxe_fi_attr *attrs;
	size_t size;
	bool is_state;
	bool stacks;
	bool has_fire;
	enum rxe_fi_type (*listens_to)(const struct rxe_fi_rule *rule);
	int (*check)(const struct rxe_fi_rule *rule);
	int (*start)(struct rxe_fi_rule *rule);
	void (*stop)(struct rxe_fi_rule *rule);
	bool (*matches)(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event);
	bool (*reserve)(const struct rxe_fi_rule *rule, struct rxe_fi_event *event);
	void (*inject)(const struct rxe_fi_rule *rule, struct rxe_fi_event *event);
	bool (*is_device_wide)(const struct rxe_fi_rule *rule);
	void (*release)(const struct rxe_fi_rule *rule);
};

/* For is_device_wide */
static inline bool rxe_fi_always(const struct rxe_fi_rule *rule)
{
	return true;
}

static inline const void *rxe_fi_settings(const struct rxe_fi_rule *rule)
{
	return rule->own;
}

/* For a kind's table: the attribute that is kept in a member of its settings. */
#define RXE_FI_OWN(settings, member) \
	.name = #member, .offset = offsetof(struct rxe_fi_rule, own) + offsetof(settings, member)

#define RXE_FI_FILTER(member) \
	.name = #member, .offset = offsetof(struct rxe_fi_rule, filter.member)

/* For a kind's table: attributes that several kinds have. */
#define RXE_FI_DIRECTION(initial_) \
	{ RXE_FI_FILTER(direction), RXE_FI_ONE_OF(rxe_fi_direction_names), .initial = (initial_) }
#define RXE_FI_QUEUE(initial_) \
	{ RXE_FI_FILTER(queue), RXE_FI_ONE_OF(rxe_fi_queue_names), .initial = (initial_) }
#define RXE_FI_VERB \
	{ RXE_FI_FILTER(verb), RXE_FI_ONE_OF(rxe_fi_verb_names), RXE_FI_EMPTY, \
	  RXE_FI_PREFIXES("IB_", "IBV_") }
#define RXE_FI_STATE \
	{ RXE_FI_FILTER(state), RXE_FI_ONE_OF(rxe_fi_state_names), RXE_FI_EMPTY, \
	  RXE_FI_PREFIXES("IB_QPS_", "IBV_QPS_") }
#define RXE_FI_PACKET(last, initial_) \
	{ RXE_FI_FILTER(packet), .type = RXE_FI_ENUM, .names = rxe_fi_packet_names, \
	  .max = (last), .initial = (initial_) }

/* For a fault that acts on a packet, and for one that a packet only sets off */
#define RXE_FI_VICTIM_PACKET	RXE_FI_PACKET(RXE_FI_ANY_PACKET, RXE_FI_REQUEST)
#define RXE_FI_CUE_PACKET	RXE_FI_PACKET(RXE_FI_NO_PACKET, RXE_FI_ANY_PACKET)

#define RXE_FI_MAX_DELAY_US	(600 * USEC_PER_SEC)

/* Logs why a rule cannot start, and gives the error for it. */
#define rxe_fi_refuse(rule, fmt, ...) \
	({ pr_warn("%s: " fmt "\n", (rule)->path, ##__VA_ARGS__); -EINVAL; })

/* trigger.c */
u64 rxe_fi_draw(const struct rxe_fi_rule *rule, u64 match);
ktime_t rxe_fi_fault_end(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event);

#endif /* RXE_FI_KIND_H */
