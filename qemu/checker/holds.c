// SPDX-License-Identifier: GPL-2.0
/* The locks and RCU read sides that checked code holds, for a kernel without lockdep. */
#include "check.h"

#include <linux/uaccess.h>

#define MAX_HOLDS	512

static struct hold holds[MAX_HOLDS];	/* the oldest first */
static unsigned int nr_holds;

/* A task, or one level of interrupts on one CPU. */
static unsigned long context(void)
{
	return in_task() ? (unsigned long)current :
			   raw_smp_processor_id() * 4 + interrupt_context_level();
}

/* Code that is not checked may have released it, and then freed it. */
static bool still_holds(const struct hold *hold)
{
	unsigned long word;

	if (hold->type == LOCK_RCU)
		return rcu_preempt_depth();
	if (get_kernel_nofault(word, (unsigned long *)hold->lock))
		return false;
	switch (hold->type) {
	case LOCK_MUTEX:
		/* It starts with its owner, whose low bits are flags. */
		return round_down(word, sizeof(long)) == (unsigned long)current;
	case LOCK_RWSEM:
		return rwsem_is_locked((void *)hold->lock);
	default:
		/* A spinlock and an rwlock start with 32 bits that are zero while they are free. */
		return (u32)word;
	}
}

static void remove(unsigned int index)
{
	for (nr_holds--; index < nr_holds; index++)
		holds[index] = holds[index + 1];
}

/* Before it is taken, since that may never end. Only a call that @waits has an order. */
void holds_add(unsigned long lock, enum lock_type type, bool waits, unsigned long ip)
{
	struct hold new = { context(), lock, ip, type }, outer = {};
	unsigned long flags = records_lock();

	for (unsigned int i = nr_holds; i--;) {
		if (holds[i].owner != new.owner)
			continue;
		if (!still_holds(&holds[i]))
			remove(i);
		else if (waits && holds[i].lock && !outer.lock && order_add(&holds[i], &new))
			outer = holds[i];
	}
	if (nr_holds < MAX_HOLDS)
		holds[nr_holds++] = new;
	else
		out_of_room();
	records_unlock(flags);
	if (outer.lock)
		order_report(&outer, &new);
}

void holds_remove(unsigned long lock)
{
	unsigned long owner = context(), flags = records_lock();

	for (unsigned int i = nr_holds; i--;) {
		if (holds[i].lock == lock && holds[i].owner == owner) {
			remove(i);
			break;
		}
	}
	records_unlock(flags);
}

/* Forgets this context's locks in a range of addresses, and reports the oldest that it has. */
static void expect_none(unsigned long start, unsigned long end, const char *what)
{
	unsigned long owner, flags, ip = 0;
	unsigned int read_sides = 0;

	if (!READ_ONCE(nr_holds))
		return;
	owner = context();
	flags = records_lock();
	for (unsigned int i = nr_holds; i--;) {
		if (holds[i].owner != owner || holds[i].lock < start || holds[i].lock >= end)
			continue;
		if (still_holds(&holds[i])) {
			ip = holds[i].ip;
			read_sides += holds[i].type == LOCK_RCU;
		}
		remove(i);
	}
	records_unlock(flags);
	/* The task's next sleep would only report the same bug again, and not say whose it is. */
	while (read_sides-- && rcu_preempt_depth())
		rcu_read_unlock();
	if (ip) {
		report("%s", what);
		pr_err("taken at %pS\n", (void *)ip);
		dump_stack();
		pr_err("end of report\n");
	}
}

void holds_check_freed(unsigned long start, unsigned long end)
{
	expect_none(start, end, "held lock freed");
}

/* These need none of their tracepoints' arguments, which differ between kernels. */
static void on_syscall_exit(void *data)
{
	expect_none(0, ULONG_MAX, "lock held when returning to user space");
}

static void on_work_end(void *data)
{
	expect_none(0, ULONG_MAX, "workqueue leaked a lock");
}

static void on_task_exit(void *data)
{
	expect_none(0, ULONG_MAX, "still has locks held");
}

static struct probe probes[] = {
	{ "sys_exit", on_syscall_exit },
	{ "workqueue_execute_end", on_work_end },
	{ "sched_process_exit", on_task_exit },
	{}
};

int holds_init(void)
{
	return FOLLOWS_LOCKS ? probes_attach(probes) : 0;
}

void holds_exit(void)
{
	probes_detach(probes);
}
