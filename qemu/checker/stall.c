// SPDX-License-Identifier: GPL-2.0
/* Keeping the CPU from a ULP's task, in ways that a scheduler could. */
#include "check.h"

#include <linux/delay.h>
#include <linux/sched/debug.h>
#include <linux/wait.h>

/* A hypervisor or the firmware takes a CPU away for this long, whatever it is doing. */
#define MAX_SPIN_US	(20 * USEC_PER_MSEC)

struct sleeper {
	struct list_head node;
	struct task_struct *task;
	const struct ulp_visit *visit;
};

static LIST_HEAD(sleepers);

/* A task that has set its state is about to sleep, and would lose its wake-up to ours. */
static bool may_sleep(void)
{
	return in_task() && preemptible() && !rcu_preempt_depth() && task_is_running(current);
}

/* While the only CPU spins, nothing can race with it. */
unsigned int stall_limit(void)
{
	if (may_sleep())
		return UINT_MAX;
	return num_online_cpus() > 1 ? MAX_SPIN_US : 0;
}

void stall(const struct ulp_visit *visit)
{
	struct sleeper sleeper = { .task = current, .visit = visit };
	ktime_t end = ktime_add_us(ktime_get(), visit->delay_us);
	unsigned long flags;

	if (!may_sleep()) {
		while (ktime_before(ktime_get(), end))
			udelay(1);
		return;
	}
	flags = records_lock();
	list_add(&sleeper.node, &sleepers);
	records_unlock(flags);
	do
		set_current_state(TASK_IDLE);
	while (!list_empty_careful(&sleeper.node) && schedule_hrtimeout(&end, HRTIMER_MODE_ABS));
	__set_current_state(TASK_RUNNING);
	flags = records_lock();
	list_del(&sleeper.node);
	records_unlock(flags);
}

static struct task_struct *take_sleeper(const struct module *module, unsigned long *ip)
{
	unsigned long flags = records_lock();
	struct task_struct *task = NULL;
	struct sleeper *sleeper;

	list_for_each_entry(sleeper, &sleepers, node) {
		if (sleeper->visit->module == module) {
			*ip = sleeper->visit->ip;
			task = get_task_struct(sleeper->task);
			list_del_init(&sleeper->node);
			break;
		}
	}
	records_unlock(flags);
	return task;
}

/* The module's exit has not waited for these tasks, which would return to code that is gone. */
void stalls_check_module(struct module *module)
{
	struct task_struct *task;
	unsigned long ip;

	while ((task = take_sleeper(module, &ip))) {
		report("code still runs at unload in %pS", (void *)ip);
		sched_show_task(task);
		pr_err("end of report\n");
		wake_up_process(task);
		put_task_struct(task);
		msleep(MSEC_PER_SEC);
	}
}
