// SPDX-License-Identifier: GPL-2.0
/* Timers, work items and event handlers that are pending when their memory or their code goes. */
#include "check.h"

#include <linux/hrtimer.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <rdma/ib_verbs.h>

struct state {
	bool is_pending;
	unsigned long callback;
};

/* Its memory may have gone unseen, and then the callback is no longer the one that was noted. */
static struct state state_of(unsigned long address, enum kind kind)
{
	union {
		struct timer_list timer;
		struct hrtimer hrtimer;
		struct work_struct work;
		struct ib_event_handler handler;
	} copy;
	size_t size = kind == KIND_TIMER ? sizeof(copy.timer) :
		      kind == KIND_WORK ? sizeof(copy.work) :
		      kind == KIND_HRTIMER ? sizeof(copy.hrtimer) : sizeof(copy.handler);

	if (copy_from_kernel_nofault(&copy, (void *)address, size))
		return (struct state){};
	if (kind == KIND_TIMER)
		return (struct state){ timer_pending(&copy.timer),
				       (unsigned long)copy.timer.function };
	if (kind == KIND_WORK)
		return (struct state){ work_pending(&copy.work), (unsigned long)copy.work.func };
	/* The RDMA core would follow its list into the freed memory, where we cannot see it. */
	if (kind == KIND_EVENT_HANDLER)
		return (struct state){ copy.handler.list.next != LIST_POISON1,
				       (unsigned long)copy.handler.handler };
	return (struct state){ hrtimer_is_queued(&copy.hrtimer),
			       (unsigned long)ACCESS_PRIVATE(&copy.hrtimer, function) };
}

void timers_note(unsigned long address, enum kind kind, unsigned long ip)
{
	unsigned long flags, callback;
	struct record *record;

	if (object_is_on_stack((void *)address))
		return;
	check_access(address, sizeof(long), true, ip);
	callback = state_of(address, kind).callback;
	flags = records_lock();
	record = record_at(&armed, address);
	if (record && (record->site->ip != ip || record->site->is_retired)) {
		record_remove(&armed, record);
		record = NULL;
	}
	record = record ?: record_add(&armed, address, site_at(ip, kind));
	if (record) {
		record_release(record);
		record->detail = callback;
	}
	records_unlock(flags);
}

/* Forgets those in a range whose callback is in @module, if given, up to one that is pending. */
static bool take_pending(unsigned long start, unsigned long end, struct module *module,
			 struct record *taken)
{
	unsigned long flags = records_lock();
	struct record *record, *next;
	bool found = false;

	for (record = record_from(&armed, start); record && record->address < end && !found;
	     record = next) {
		next = record_next(record);
		if (!module || within_module(record->detail, module)) {
			struct state state = state_of(record->address, record->site->kind);

			found = state.is_pending && state.callback == record->detail;
			*taken = *record;
			record_remove(&armed, record);
		}
	}
	records_unlock(flags);
	return found;
}

void timers_check_freed(unsigned long start, unsigned long end)
{
	struct record taken;

	while (take_pending(start, end, NULL, &taken)) {
		report("%s freed", taken.site->kind == KIND_EVENT_HANDLER ?
		       "registered event handler" : "pending timer or work");
		dump_stack();
		pr_err("armed by %pS\n", (void *)taken.site->ip);
		pr_err("to call %pS\n", (void *)taken.detail);
		pr_err("end of report\n");
	}
}

void timers_check_module(struct module *module)
{
	struct record taken;

	while (take_pending(0, ULONG_MAX, module, &taken)) {
		report("%s left pending", taken.site->kind == KIND_WORK ? "work" :
		       taken.site->kind == KIND_EVENT_HANDLER ? "event handler" : "timer");
		pr_err("armed by %pS\n", (void *)taken.site->ip);
		pr_err("to call %pS\n", (void *)taken.detail);
		pr_err("end of report\n");
	}
}
