// SPDX-License-Identifier: GPL-2.0
/*
 * Sleeping where the code may not, for a kernel without CONFIG_DEBUG_ATOMIC_SLEEP. With dynamic
 * preemption every might_sleep() and cond_resched() is still there, as a static call. We put
 * ourselves in front of those two calls, and so see all that the option would.
 */
#include "check.h"

#include <linux/stacktrace.h>
#include <linux/static_call.h>

#if !defined(CONFIG_DEBUG_ATOMIC_SLEEP) && defined(CONFIG_PREEMPT_DYNAMIC) && \
	defined(CONFIG_HAVE_STATIC_CALL_INLINE) && defined(CONFIG_STACKTRACE)

#define MAX_FRAMES	32

static noinline void report_sleep(void)
{
	unsigned long frames[MAX_FRAMES], flags, ip = 0;
	unsigned int depth;
	bool is_first;

	if (oops_in_progress)
		return;
	depth = stack_trace_save(frames, ARRAY_SIZE(frames), 0);
	flags = records_lock();
	while (depth--)
		ip = checked_at(frames[depth]) ? frames[depth] : ip;
	is_first = ip && is_first_report(ip);
	records_unlock(flags);
	if (!is_first)
		return;
	report("sleeping function called from invalid context");
	pr_err("preempt count %#x, RCU depth %d, interrupts %s\n", preempt_count(),
	       rcu_preempt_depth(), irqs_disabled() ? "off" : "on");
	dump_stack();
	pr_err("end of report\n");
}

struct annotation {
	void *trampoline;
	void (*user)(void);	/* a function of ours that makes the call */
	int (*check)(void);
	struct static_call_key *key;
	int (*original)(void);
};

#define ANNOTATION(name)								\
	static struct annotation name##_call;						\
	static noinline void use_##name(void)						\
	{										\
		static_call_mod(name)();						\
	}										\
	static notrace int check_##name(void)						\
	{										\
		if (unlikely(preempt_count() || rcu_preempt_depth() || irqs_disabled()))	\
			report_sleep();							\
		return name##_call.original();						\
	}										\
	static struct annotation name##_call = {					\
		&STATIC_CALL_TRAMP(name), use_##name, check_##name			\
	}

ANNOTATION(might_resched);
ANNOTATION(cond_resched);

/* The kernel does not export these keys, but has put them in our table of call sites. */
static struct static_call_key *key_used_by(void *function)
{
	const struct static_call_site *sites = THIS_MODULE->static_call_sites;
	unsigned long nearest = ULONG_MAX, key = 0;

	for (int i = 0; i < THIS_MODULE->num_static_call_sites; i++) {
		unsigned long distance = offset_to_ptr(&sites[i].addr) - function;

		if (distance < nearest) {
			nearest = distance;
			key = (unsigned long)offset_to_ptr(&sites[i].key);
		}
	}
	return (void *)(key & ~STATIC_CALL_SITE_FLAGS);
}

static void intercept(struct annotation *call)
{
	call->key = key_used_by(call->user);
	call->original = call->key->func;
	__static_call_update(call->key, call->trampoline, call->check);
}

static void restore(const struct annotation *call)
{
	__static_call_update(call->key, call->trampoline, call->original);
}

void sleep_init(void)
{
	intercept(&might_resched_call);
	intercept(&cond_resched_call);
}

void sleep_exit(void)
{
	restore(&might_resched_call);
	restore(&cond_resched_call);
}

#else

void sleep_init(void)
{
}

void sleep_exit(void)
{
}

#endif
