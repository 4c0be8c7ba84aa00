// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a rule. Enabled rules are kept by the name of their device, which need not
 * exist, and each device points to the set for its present name. Hooks read them under RCU.
 */
#include <linux/slab.h>

#include "device/wanted.h"
#include "rules/kind.h"
#include "rules/match.h"

s64 rxe_fi_finite_retries = RXE_FI_RETRIES_AUTO;
bool rxe_fi_retries_are_finite __read_mostly;

static LIST_HEAD(all_rules);
static LIST_HEAD(named_sets);
static unsigned int nr_rules;
static bool ever_started;

void rxe_fi_update_retries(void)
{
	WRITE_ONCE(rxe_fi_retries_are_finite,
		   rxe_fi_finite_retries == RXE_FI_RETRIES_FINITE ||
		   (rxe_fi_finite_retries == RXE_FI_RETRIES_AUTO && ever_started));
}

void rxe_fi_ruleset_init(struct rxe_fi_ruleset *set, const char *device)
{
	for (int type = 0; type < RXE_FI_NR_TYPES; type++)
		INIT_LIST_HEAD(&set->rules[type]);
	strscpy(set->device, device, sizeof(set->device));
}

static struct rxe_fi_ruleset *find_set(const char *device)
{
	struct rxe_fi_ruleset *set;

	list_for_each_entry(set, &named_sets, node)
		if (!strcmp(set->device, device))
			return set;
	return NULL;
}

void rxe_fi_assign_rules(struct rxe_fi_dev *dev)
{
	lockdep_assert_held(&rxe_fi_lock);
	rcu_assign_pointer(dev->rules, find_set(dev->name));
	rxe_fi_forget_wanted();
}

static bool port_has(const struct rxe_fi_port *port, const struct rxe_fi_dev *dev)
{
	return !strcmp(port->device, RXE_FI_ANY_DEVICE) || !strcmp(port->device, dev->name);
}

static void reassign(const struct rxe_fi_port *port)
{
	struct rxe_fi_dev *dev;

	list_for_each_entry(dev, &rxe_fi_devices, node)
		if (port_has(port, dev))
			rxe_fi_assign_rules(dev);
}

static struct rxe_fi_ruleset *get_set(const struct rxe_fi_port *port)
{
	struct rxe_fi_ruleset *set = &rxe_fi_any_device;

	if (strcmp(port->device, RXE_FI_ANY_DEVICE))
		set = find_set(port->device);
	if (!set) {
		set = kzalloc(sizeof(*set), GFP_KERNEL);
		if (!set)
			return NULL;
		rxe_fi_ruleset_init(set, port->device);
		list_add(&set->node, &named_sets);
		reassign(port);
	}
	set->nr_rules++;
	return set;
}

/* When this returns, no hook is looking at the rule. */
static void unlink_rule(struct rxe_fi_rule *rule)
{
	struct rxe_fi_ruleset *set = rule->set;
	bool last = !--set->nr_rules && set != &rxe_fi_any_device;

	list_del_rcu(&rule->live);
	if (last) {
		list_del(&set->node);
		reassign(rule->port);
	}
	rxe_fi_forget_wanted();
	synchronize_rcu();

	if (last)
		kfree(set);
	if (rule->after)
		config_item_put(&rule->after->item);
	rule->after = NULL;
	rule->set = NULL;
	rule->port->nr_enabled--;
}

/* What a fault has begun may need the hooks for as long as the rule is not stopped. */
static void start(struct rxe_fi_rule *rule)
{
	if (rule->started)
		return;
	rule->started = true;
	ever_started = true;
	rxe_fi_update_retries();
	rxe_fi_hooks_get();
}

void rxe_fi_rule_disable(struct rxe_fi_rule *rule)
{
	struct rxe_fi_dev *dev;

	lockdep_assert_held(&rxe_fi_lock);
	if (rule->listens)
		rule->kind->stop(rule);
	rule->listens = false;
	if (rule->set)
		unlink_rule(rule);
	if (!rule->started)
		return;
	list_for_each_entry(dev, &rxe_fi_devices, node)
		rxe_fi_agenda_finish(dev, rule);
	if (rule->kind->release)
		rule->kind->release(rule);
	rule->started = false;
	rxe_fi_hooks_put();
}

static struct rxe_fi_rule *find_after(const struct rxe_fi_rule *rule)
{
	const char *name = rule->trigger.after;
	bool whole_path = strchr(name, '/');
	struct rxe_fi_rule *other;

	list_for_each_entry(other, &all_rules, node) {
		if (whole_path ? !strcmp(other->path, name) :
		    other->port == rule->port && !strcmp(kbasename(other->path), name))
			return other;
	}
	return NULL;
}

/* Rules with the same seed would pick the same matches, and only the oldest would ever hit. */
static u32 free_stream(const struct rxe_fi_rule *rule)
{
	DECLARE_BITMAP(taken, RXE_FI_MAX_RULES) = {};
	struct rxe_fi_rule *other;

	if (rule->trigger.probability == RXE_FI_ALWAYS)
		return 0;
	list_for_each_entry(other, &all_rules, node)
		if (other->set && other->trigger.probability != RXE_FI_ALWAYS &&
		    other->trigger.seed == rule->trigger.seed)
			__set_bit(other->stream, taken);
	return find_first_zero_bit(taken, RXE_FI_MAX_RULES);
}

static int check(struct rxe_fi_rule *rule)
{
	const struct rxe_fi_filter *filter = &rule->filter;

	if (!rule->set)
		rxe_fi_prepare_filter(rule);
	if (filter->max_len != RXE_FI_NONE && filter->min_len > filter->max_len)
		return rxe_fi_refuse(rule, "min_len is above max_len, so nothing can match");
	return rule->kind->check ? rule->kind->check(rule) : 0;
}

int rxe_fi_rule_enable(struct rxe_fi_rule *rule)
{
	struct rxe_fi_rule *after = NULL;
	struct rxe_fi_ruleset *set;
	int err;

	lockdep_assert_held(&rxe_fi_lock);
	err = check(rule) ?: rxe_fi_check_can_match(rule);
	if (err)
		return err;
	if (rule->trigger.after[0]) {
		after = find_after(rule);
		if (!after || after == rule)
			return rxe_fi_refuse(rule,
					     "after \"%s\" is %s; it takes another RULE or PORT/RULE",
					     rule->trigger.after, after ? "this rule" : "unknown");
	}
	set = get_set(rule->port);
	if (!set)
		return -ENOMEM;

	rxe_fi_rule_disable(rule);
	atomic64_set(&rule->matched, 0);
	atomic64_set(&rule->claimed, 0);
	atomic64_set(&rule->injected, 0);
	atomic64_set(&rule->ends_at, 0);
	rule->stream = free_stream(rule);
	if (after)
		config_item_get(&after->item);
	rule->after = after;
	rule->cued = after ? atomic64_read(&after->injected) : 0;
	rule->set = set;
	rule->port->nr_enabled++;

	start(rule);
	list_add_tail_rcu(&rule->live, &set->rules[rule->type]);
	rxe_fi_forget_wanted();
	if (!rule->kind->start)
		return 0;
	err = rule->kind->start(rule);
	rule->listens = !err;
	if (err)
		rxe_fi_rule_disable(rule);
	return err;
}

static bool fire_at(struct rxe_fi_rule *rule, struct rxe_fi_dev *dev, struct rxe_fi_qp *qp)
{
	struct rxe_fi_event event = {
		.point = RXE_FI_AT_FIRE,
		.dev = dev,
		.qp = qp,
		.owner = qp ? &qp->owner : &rxe_fi_nobody,
		.op = RXE_FI_NO_OP,
	};

	if (!rxe_fi_owner_matches(rule, event.owner, qp) ||
	    (rule->kind->matches && !rule->kind->matches(rule, &event)) ||
	    !rxe_fi_claim_now(rule, &event))
		return false;
	start(rule);
	rxe_fi_inject(rule, &event);
	return true;
}

/* A device passes the filters if there are none, or if one of its QPs does. */
static bool fire_on(struct rxe_fi_rule *rule, struct rxe_fi_dev *dev)
{
	bool per_qp = !rule->kind->is_device_wide || !rule->kind->is_device_wide(rule);
	struct rxe_fi_qp *qp;
	bool fired = false;

	if (!per_qp && fire_at(rule, dev, NULL))
		return true;

	guard(mutex)(&dev->qps_lock);
	list_for_each_entry(qp, &dev->qps, node) {
		fired |= fire_at(rule, dev, qp);
		if (fired && !per_qp)
			break;
	}
	return fired;
}

int rxe_fi_rule_fire(struct rxe_fi_rule *rule)
{
	struct rxe_fi_dev *dev;
	bool fired = false;
	int err;

	lockdep_assert_held(&rxe_fi_lock);
	err = check(rule);
	if (err)
		return err;

	list_for_each_entry(dev, &rxe_fi_devices, node) {
		if (port_has(rule->port, dev) && ib_device_try_get(&dev->rxe.ib_dev)) {
			fired |= fire_on(rule, dev);
			ib_device_put(&dev->rxe.ib_dev);
		}
	}
	if (fired)
		return 0;
	pr_warn("%s: fire finds no device or QP that passes the filters\n", rule->path);
	return -ENODEV;
}

static void fire_cued(struct work_struct *work)
{
	struct rxe_fi_rule *rule;

	guard(mutex)(&rxe_fi_lock);
	list_for_each_entry(rule, &all_rules, node) {
		s64 hits;

		if (!rule->after || rule->after->type != RXE_FI_ON_PLACE ||
		    !rule->kind->has_fire || rule->filter.packet != RXE_FI_NO_PACKET)
			continue;
		hits = atomic64_read(&rule->after->injected);
		if (hits && hits != rule->cued &&
		    (u64)atomic64_read(&rule->claimed) < (u64)rule->trigger.times)
			rxe_fi_rule_fire(rule);
		rule->cued = hits;
	}
}

/* Fires the rules that listen to no packet, and wait for one that has hit a place in the ULP. */
void rxe_fi_fire_cued(void)
{
	static DECLARE_WORK(work, fire_cued);

	queue_work(rxe_fi_slow_wq, &work);
}

int rxe_fi_rule_add(struct rxe_fi_rule *rule)
{
	lockdep_assert_held(&rxe_fi_lock);
	if (nr_rules == RXE_FI_MAX_RULES) {
		pr_warn("%s: there can be no more than %d rules\n", rule->path, RXE_FI_MAX_RULES);
		return -ENOSPC;
	}
	nr_rules++;
	list_add_tail(&rule->node, &all_rules);
	return 0;
}

/* A rule that names this one in "after" keeps it in memory, for its counter. */
void rxe_fi_rule_remove(struct rxe_fi_rule *rule)
{
	rxe_fi_rule_disable(rule);
	list_del(&rule->node);
	nr_rules--;
}
