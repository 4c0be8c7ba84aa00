// SPDX-License-Identifier: GPL-2.0
/* A log of the places that a ULP reaches, from which runner/sweep/visits.py learns what to try. */
#include "check.h"

#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/sched/clock.h>
#include <linux/stacktrace.h>
#include <linux/vmalloc.h>

#define PLACE_BITS	16
#define WORD_BITS	16
#define NR_ENTRIES	4096
#define MAX_FRAMES	16
#define MAX_CALLERS	3

/* Of the visits to a place, only so many are logged in 2^SLICE_BITS ns. All allocations are. */
#define PER_SLICE	3
#define SLICE_BITS	25

enum {
	ENTRY_ALLOCATION = BIT(0),
	ENTRY_CALLER	 = BIT(1),	/* of the last allocation */
	ENTRY_CALL	 = BIT(2),	/* the place is a call of the kernel */
	ENTRY_RESUMED	 = BIT(3),	/* others have run since this task's last visit */
	ENTRY_SHARED	 = BIT(4),	/* no visit: the place touches what another task does */
	ENTRY_AFTER_CALL = BIT(5),	/* this task's last visit was a call */
};

struct entry {
	u64 time;
	u32 ip;
	u16 module;
	u16 flags;
};

/* Both tables forget what collides. */
static struct census {
	struct place_seen {
		unsigned long ip;
		u32 slice;
		u8 logged;
		bool is_shared;
	} places[1 << PLACE_BITS];
	struct word_seen {
		unsigned long address;
		struct access {
			unsigned long ip;
			pid_t task;
		} last[2];		/* to read, and to write */
	} words[1 << WORD_BITS];
	struct entry entries[NR_ENTRIES];
	unsigned int nr_entries;
	pid_t last_task;
	unsigned long last_switches;
	bool last_was_call;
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

static bool log_entry(unsigned long ip, u16 flags)
{
	int module = checked_index(ip);

	if (module < 0)
		return false;
	census->entries[census->nr_entries++] = (struct entry){ local_clock(), ip, module, flags };
	if (census->nr_entries == NR_ENTRIES)
		census_flush();
	return true;
}

static struct place_seen *place_at(unsigned long ip)
{
	struct place_seen *place = &census->places[hash_long(ip, PLACE_BITS)];

	if (place->ip != ip)
		*place = (struct place_seen){ .ip = ip };
	return place;
}

static void share(unsigned long ip)
{
	struct place_seen *place = place_at(ip);

	if (!place->is_shared)
		log_entry(ip, ENTRY_SHARED);
	place->is_shared = true;
}

static void touch(unsigned long address, bool write, unsigned long ip)
{
	pid_t task = in_task() ? current->pid : 0;
	struct word_seen *word = &census->words[hash_long(address, WORD_BITS)];

	if (word->address != address)
		*word = (struct word_seen){ address };
	for (struct access *other = &word->last[!write]; other <= &word->last[true]; other++) {
		if (other->ip && other->task != task) {
			share(other->ip);
			share(ip);
		}
	}
	word->last[write] = (struct access){ ip, task };
}

/* Under the lock. To free an object is to write to all of it. */
void census_free(unsigned long address, size_t size, unsigned long ip)
{
	for (size_t at = 0; census && at < min(size, PAGE_SIZE); at += sizeof(long))
		touch(address + at, true, ip);
}

void census_place(const struct ulp_visit *visit, unsigned long address, bool write)
{
	u16 marks = visit->call ? ENTRY_CALL : 0;
	unsigned long flags;

	if (!census)
		return;
	flags = records_lock();
	if (address)
		touch(round_down(address, sizeof(long)), write, visit->ip);
	if (visit->max_delay_us == UINT_MAX) {
		struct place_seen *place = place_at(visit->ip);
		u32 slice = local_clock() >> SLICE_BITS;

		if (current->pid != census->last_task || current->nvcsw != census->last_switches)
			marks |= ENTRY_RESUMED;
		else if (census->last_was_call)
			marks |= ENTRY_AFTER_CALL;
		census->last_task = current->pid;
		census->last_switches = current->nvcsw;
		census->last_was_call = visit->call;
		if (place->slice != slice)
			place->logged = 0;
		place->slice = slice;
		if (place->logged < PER_SLICE)
			place->logged += log_entry(visit->ip, marks);
	}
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
	if (log_entry(ip, ENTRY_ALLOCATION))
		for (unsigned int i = 0; i < depth && callers < MAX_CALLERS; i++)
			callers += frames[i] != ip && log_entry(frames[i], ENTRY_CALLER);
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

static int census_set(const char *value, const struct kernel_param *parameter)
{
	struct module *module;

	if (census)
		return -EBUSY;
	census = vzalloc(sizeof(*census));
	if (!census)
		return -ENOMEM;
	mutex_lock(&modules_lock);
	for_each_checked(module)
		census_send_symbols(module);
	watches_update();
	mutex_unlock(&modules_lock);
	return 0;
}

module_param_call(census, census_set, NULL, NULL, 0200);
MODULE_PARM_DESC(census, "A write begins a log, in the outbox, of the places that are reached");

void census_exit(void)
{
	vfree(census);
}
