// SPDX-License-Identifier: GPL-2.0
/* A log of the places that a ULP reaches, from which runner/search/visits.py learns what to try. */
#include "check.h"

#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/sched/clock.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define PLACE_BITS	16
#define NR_ENTRIES	4096
#define MAX_FRAMES	16
#define MAX_CALLERS	3

/* Of the visits to a place, only so many are logged in 2^SLICE_BITS ns. All allocations are. */
#define PER_SLICE	3
#define SLICE_BITS	25

enum {
	ENTRY_ALLOCATION = BIT(0),
	ENTRY_CALLER	 = BIT(1),	/* of the last allocation */
	ENTRY_RESUMED	 = BIT(2),	/* others have run since this task's last visit */
	ENTRY_ATOMIC	 = BIT(3),	/* the task may not sleep, so only the access counts */
	ENTRY_WRITE	 = BIT(4),
	ENTRY_HANDLER	 = BIT(5),	/* the kernel has called the ULP about an event */
};

struct entry {
	u64 time;
	u32 ip;
	u32 address;	/* that is accessed or freed, or 0 */
	u16 freed;	/* bytes */
	u16 task;
	u16 module;
	u16 flags;
};

static struct census {
	/* This table forgets what collides. */
	struct place_seen {
		unsigned long ip;
		u32 slice;
		u8 logged[2];		/* where the task may sleep, and where it may not */
	} places[1 << PLACE_BITS];
	struct entry entries[NR_ENTRIES];
	unsigned int nr_entries;
	pid_t last_task;
	unsigned long last_switches;
} *census;

bool census_is_on(void)
{
	return census;
}

/* Under the lock, or in a panic. */
void census_flush(void)
{
	if (!census)
		return;
	outbox_send_census("census", "visits", census->entries,
			   census->nr_entries * sizeof(struct entry));
	census->nr_entries = 0;
}

/* An interrupt, or a work item of the kernel's own, such as the connection manager's. */
static bool is_in_handler(void)
{
	struct work_struct *work = current_work();
	work_func_t func;

	/* A work item may free itself. */
	return !in_task() ||
	       (work && !get_kernel_nofault(func, &work->func) && !checked_at((unsigned long)func));
}

/* A work item counts as a task of its own, whichever worker runs it. */
static u16 task_number(void)
{
	if (!in_task())
		return 0;
	return current_work() ? hash_ptr(current_work(), 16) : current->pid;
}

static bool log_entry(unsigned long ip, u16 flags, unsigned long address, size_t freed)
{
	int module = checked_index(ip);

	if (module < 0)
		return false;
	census->entries[census->nr_entries++] = (struct entry){
		.time = local_clock(),
		.ip = ip,
		.address = address,
		.freed = min_t(size_t, freed, U16_MAX),
		.task = task_number(),
		.module = module,
		.flags = flags | (is_in_handler() ? ENTRY_HANDLER : 0),
	};
	if (census->nr_entries == NR_ENTRIES)
		census_flush();
	return true;
}

static struct place_seen *place_at(unsigned long ip)
{
	struct place_seen *place = &census->places[hash_long(ip, PLACE_BITS)];
	u32 slice = local_clock() >> SLICE_BITS;

	if (place->ip != ip || place->slice != slice)
		*place = (struct place_seen){ .ip = ip, .slice = slice };
	return place;
}

/* Under the lock. */
void census_free(unsigned long address, size_t size, unsigned long ip)
{
	if (census)
		log_entry(ip, ENTRY_ATOMIC, address, size);
}

void census_place(const struct ulp_visit *visit, unsigned long address, bool write)
{
	bool is_atomic = visit->max_delay_us != UINT_MAX;
	u16 marks = write ? ENTRY_WRITE : 0;
	unsigned long flags;
	u8 *logged;

	if (!census || (is_atomic && !address))
		return;
	flags = records_lock();
	if (is_atomic) {
		marks |= ENTRY_ATOMIC;
	} else if (current->pid != census->last_task || current->nvcsw != census->last_switches) {
		marks |= ENTRY_RESUMED;
		census->last_task = current->pid;
		census->last_switches = current->nvcsw;
	}
	logged = &place_at(visit->ip)->logged[is_atomic];
	if (*logged < PER_SLICE)
		*logged += log_entry(visit->ip, marks, address, 0);
	records_unlock(flags);
}

void census_allocation(unsigned long ip)
{
	unsigned long frames[MAX_FRAMES], flags;
	unsigned int depth = 0, callers = 0;

	if (!census)
		return;
#ifdef CONFIG_STACKTRACE
	depth = stack_trace_save(frames, ARRAY_SIZE(frames), 0);
#endif
	flags = records_lock();
	if (log_entry(ip, ENTRY_ALLOCATION, 0, 0))
		for (unsigned int i = 0; i < depth && callers < MAX_CALLERS; i++)
			callers += frames[i] != ip && log_entry(frames[i], ENTRY_CALLER, 0, 0);
	records_unlock(flags);
}

/* Lines of "INDEX ADDRESS FUNCTION", which give the entries' addresses their names. */
void census_send_symbols(struct module *module)
{
	char line[KSYM_NAME_LEN + 32];
	const Elf_Sym *symbol;
	unsigned long flags;
	const char *name;

	if (!census)
		return;
	for_each_symbol(module, symbol, name) {
		if (!is_code(module, symbol))
			continue;
		flags = records_lock();
		outbox_send_census("symbols", module->name, line,
				   scnprintf(line, sizeof(line), "%d %x %s\n",
					     checked_index(symbol->st_value),
					     (u32)symbol->st_value, name));
		records_unlock(flags);
	}
}

/* Under modules_lock. */
int census_start(void)
{
	struct module *module;

	if (census)
		return -EBUSY;
	census = vzalloc(sizeof(*census));
	if (!census)
		return -ENOMEM;
	for_each_checked(module)
		census_send_symbols(module);
	return 0;
}

void census_exit(void)
{
	vfree(census);
}
