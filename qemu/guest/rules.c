// SPDX-License-Identifier: GPL-2.0
/* Arming and disarming the case's rules, which the script has made in configfs. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define CONFIGFS	"/sys/kernel/config/rxe_fi/"
#define MAX_RULES	64

struct rule {
	const char *dir;	/* PORT/RULE */
	struct rule *after;	/* set for a rule of the recover phase */
	long long spent_at;	/* hits after which it does nothing more, or -1 */
	int64_t closes;		/* the end of a recover rule's time, once known */
	bool armed;
	bool fired;
};

static struct rule rules[MAX_RULES];
static int nr_rules;
static int64_t ended, changed;

#define for_each_rule(r) for (struct rule *(r) = rules; (r) < rules + nr_rules; (r)++)

static struct rule *find(const char *dir)
{
	for_each_rule(rule)
		if (!strcmp(rule->dir, dir))
			return rule;
	die("no rule %s", dir);
}

/* rule DIR SPENT_AT [AFTER] */
int op_rule(char **args)
{
	if (nr_rules == MAX_RULES)
		die("more than %d rules", MAX_RULES);
	rules[nr_rules] = (struct rule){
		.dir = strdup(args[0]),
		.spent_at = number(args[1]),
		.after = args[2] ? find(args[2]) : NULL,
	};
	nr_rules++;
	return 0;
}

static long long counter(const char *dir, const char *name)
{
	char text[32];

	if (read_file(text, sizeof(text), CONFIGFS "%s/%s", dir, name) <= 0)
		die("cannot read %s/%s: %m", dir, name);
	return number(text);
}

/* rule-set DIR ATTRIBUTE VALUE: returns 1 if this guest took it. */
int rule_set(char **args)
{
	return !write_file(args[2], CONFIGFS "%s/%s", args[0], args[1]);
}

/* rule-injected DIR */
int rule_injected(char **args)
{
	long long hits = counter(args[0], "injected");

	return hits > INT_MAX / 2 ? INT_MAX / 2 : hits;
}

static int injected(struct rule *rule)
{
	int hits = everywhere(rule_injected, rule->dir);

	rule->fired |= hits > 0;
	return hits;
}

/* rule-report DIR: once for each time that it was armed. The host adds them up. */
int rule_report(char **args)
{
	say("counters %s %lld %lld", args[0], counter(args[0], "matched"),
	    counter(args[0], "injected"));
	return 0;
}

/* For a case that ends early. Disarming could block behind whatever has hung. */
void rules_report_armed(void)
{
	for_each_rule(rule)
		if (rule->armed)
			everywhere(rule_report, rule->dir);
}

/* Newest first, as a rule may be named by a later one's `after`. */
int rules_remove(char **args)
{
	char path[PATH_MAX];

	(void)args;
	for (int i = nr_rules - 1; i >= 0; i--) {
		snprintf(path, sizeof(path), CONFIGFS "%s", rules[i].dir);
		if (rmdir(path))
			return 1;
		*strrchr(path, '/') = '\0';
		if (rmdir(path))
			return 1;
	}
	return 0;
}

static void disarm(struct rule *rule)
{
	if (!rule->armed)
		return;
	everywhere(rule_set, rule->dir, "enable", "0");
	rule->armed = false;
	changed = now();
	if (injected(rule))
		ended = now();
	say("disarmed %s", rule->dir);
	everywhere(rule_report, rule->dir);
}

/* arm DIR */
int op_arm(char **args)
{
	struct rule *rule = find(args[0]);

	say("armed %s", rule->dir);
	if (!everywhere(rule_set, rule->dir, "enable", "1"))
		die("the module refused to enable %s", rule->dir);
	rule->armed = true;
	changed = now();
	return 0;
}

/* disarm [DIR]: with no name, every rule that is not of the recover phase. */
int op_disarm(char **args)
{
	if (args[0])
		disarm(find(args[0]));
	else
		rules_disarm_overdue();
	return 0;
}

/* fire DIR: the module refuses if there is nothing to hit, which the counters then show. */
int op_fire(char **args)
{
	everywhere(rule_set, find(args[0])->dir, "fire", "1");
	return 0;
}

/* expect-injected ID DIR MIN MAX */
int op_expect_injected(char **args)
{
	int hits = injected(find(args[1]));

	if (hits < number(args[2]) || hits > number(args[3])) {
		say("unmet %s injected is %d", args[0], hits);
		end_case();
	}
	say("met %s", args[0]);
	return 0;
}

void rules_disarm_overdue(void)
{
	for_each_rule(rule)
		if (!rule->after)
			disarm(rule);
}

void rules_disarm_all(void)
{
	for_each_rule(rule)
		disarm(rule);
}

/* A recover rule's time runs from its `after` rule's hit; it need not outlast its own last hit. */
void rules_tick(void)
{
	for_each_rule(rule) {
		if (!rule->armed || !rule->after)
			continue;
		if (!rule->closes) {
			if (injected(rule->after))
				rule->closes = now() + recovery_limit;
			else if (!rule->after->armed)
				disarm(rule);
		} else if (now() >= rule->closes ||
			   (rule->spent_at >= 0 && injected(rule) >= rule->spent_at)) {
			disarm(rule);
		}
	}
}

bool rules_armed(void)
{
	for_each_rule(rule)
		if (rule->armed)
			return true;
	return false;
}

/* Whether rules_tick() has anything to do. */
bool rules_waiting(void)
{
	for_each_rule(rule)
		if (rule->armed && rule->after)
			return true;
	return false;
}

bool rules_fired(void)
{
	for_each_rule(rule)
		if (rule->fired || (rule->armed && injected(rule)))
			return true;
	return false;
}

/* When the last fault was taken away. */
int64_t rules_ended(void)
{
	return ended;
}

/* When a rule was last armed or disarmed. */
int64_t rules_changed(void)
{
	return changed;
}
