// SPDX-License-Identifier: GPL-2.0
/* Which of a rule's matches are hit. This knows nothing of any kind of fault. */
#include <linux/siphash.h>

#include "device/trace.h"
#include "rules/kind.h"

/* A random number that depends on the seed, the stream and the number of the match alone. */
u64 rxe_fi_draw(const struct rxe_fi_rule *rule, u64 match)
{
	const siphash_key_t key = { { rule->trigger.seed, rule->stream } };

	return siphash_1u64(match, &key);
}

static bool is_picked(const struct rxe_fi_rule *rule, u64 match)
{
	const struct rxe_fi_trigger *trigger = &rule->trigger;
	u64 since = match - trigger->nth;

	if (match < trigger->nth || do_div(since, (u32)trigger->interval))
		return false;
	return trigger->probability == RXE_FI_ALWAYS ||
	       reciprocal_scale(rxe_fi_draw(rule, match), RXE_FI_ALWAYS) < trigger->probability;
}

/* Completes a claim that is already counted. */
static bool reserve(struct rxe_fi_rule *rule, struct rxe_fi_event *event, u64 match)
{
	if (rule->kind->reserve && !rule->kind->reserve(rule, event)) {
		atomic64_dec(&rule->claimed);
		return false;
	}
	event->match = match;
	return true;
}

/* True if the match is hit. The caller must then call rxe_fi_inject(). */
bool rxe_fi_claim(struct rxe_fi_rule *rule, struct rxe_fi_event *event, u64 match)
{
	s64 claimed = atomic64_read(&rule->claimed);
	ktime_t end = atomic64_read(&rule->ends_at);

	if (!is_picked(rule, match) || (end && ktime_get() >= end))
		return false;
	do {
		if (rule->trigger.times >= 0 && claimed >= rule->trigger.times)
			return false;
	} while (!atomic64_try_cmpxchg(&rule->claimed, &claimed, claimed + 1));
	return reserve(rule, event, match);
}

/* The same for "fire", which is a hit whatever the trigger says. */
bool rxe_fi_claim_now(struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	atomic64_inc(&rule->claimed);
	return reserve(rule, event, atomic64_inc_return(&rule->matched));
}

/* When a lasting fault that begins with this hit is to end. */
ktime_t rxe_fi_fault_end(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	if (!rule->trigger.duration_ms)
		return KTIME_MAX;
	if (event->point == RXE_FI_AT_FIRE || !atomic64_read(&rule->ends_at))
		return ktime_add_ms(ktime_get(), rule->trigger.duration_ms);
	return atomic64_read(&rule->ends_at);
}

/* Every injection passes through here, which makes it the place for a breakpoint. */
noinline void rxe_fi_inject(struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	if (rule->trigger.duration_ms)
		atomic64_cmpxchg(&rule->ends_at, 0, rxe_fi_fault_end(rule, event));
	/* Counted first: whoever sees the effect finds it in "injected". */
	if (atomic64_inc_return(&rule->injected) == 1)
		pr_info("%s: injecting on %s\n", rule->path,
			event->dev ? event->dev->name : event->visit->module->name);
	if (trace_rxe_fi_inject_enabled())
		rxe_fi_trace_inject(rule->path, rule->kind->name, event);
	if (rule->kind->inject)
		rule->kind->inject(rule, event);
}
