// SPDX-License-Identifier: GPL-2.0
/* Telling other modules when a ULP reaches the places that they have named. */
#include "check.h"

#include <linux/rculist.h>

#define MAX_RANGES	64

struct place {
	const char *module;	/* or NULL */
	const char *symbol;
	unsigned long offset;	/* 0 for all of the function */
};

struct watch {
	struct list_head node;
	bool allocations;
	ulp_watcher *fn;
	void *key;
	unsigned int nr_places;
	struct place places[MAX_RANGES];
	struct code_range ranges[MAX_RANGES];	/* the unused ones are empty */
	char text[];
};

struct code_range wanted_places __read_mostly, wanted_allocations __read_mostly;

static LIST_HEAD(watches);

static const struct code_range everywhere = { 0, ULONG_MAX };

static int parse(struct watch *watch)
{
	char *rest = *watch->text ? watch->text : NULL, *word;

	while ((word = strsep(&rest, ","))) {
		struct place *place = &watch->places[watch->nr_places];

		if (watch->nr_places++ == MAX_RANGES)
			return -E2BIG;
		if (strchr(word, ':'))
			place->module = strsep(&word, ":");
		place->symbol = strsep(&word, "+");
		if (!*place->symbol || isdigit(*place->symbol) ||
		    (word && (kstrtoul(word, 0, &place->offset) || !place->offset)))
			return -EINVAL;
	}
	return 0;
}

/* A whole function includes the compiler's parts and copies of it. */
static bool names(const struct place *place, const struct module *module, const char *symbol)
{
	size_t len = strlen(place->symbol);

	return !strncmp(place->symbol, symbol, len) &&
	       (!symbol[len] || (symbol[len] == '.' && !place->offset)) &&
	       (!place->module || !strcmp(place->module, module->name));
}

/* A reader never sees the start of one range with the length of another. */
static void set_range(struct code_range *range, struct code_range to)
{
	if (range->start == to.start && range->len == to.len)
		return;
	WRITE_ONCE(range->len, 0);
	smp_store_release(&range->start, to.start);	/* after the length is gone */
	smp_store_release(&range->len, to.len);		/* after the start is there */
}

static void widen(struct code_range *all, struct code_range by)
{
	unsigned long end = max(all->start + all->len, by.start + by.len);

	all->start = all->len ? min(all->start, by.start) : by.start;
	all->len = end - all->start;
}

static void resolve(struct watch *watch, struct code_range *all)
{
	struct code_range found[MAX_RANGES] = {};
	unsigned int count = 0;
	struct module *module;
	const Elf_Sym *symbol;
	const char *name;

	if (!watch->nr_places)
		found[count++] = everywhere;
	for_each_checked(module) {
		for_each_symbol(module, symbol, name) {
			for (unsigned int i = 0; i < watch->nr_places && count < MAX_RANGES; i++) {
				const struct place *place = &watch->places[i];

				if (!names(place, module, name) || !is_code(module, symbol))
					continue;
				found[count].start = symbol->st_value + (place->offset ?: 1);
				found[count++].len = place->offset ? 1 : symbol->st_size;
			}
		}
	}
	for (unsigned int i = 0; i < MAX_RANGES; i++) {
		set_range(&watch->ranges[i], found[i]);
		if (i < count)
			widen(all, found[i]);
	}
}

/* After any change to the watches, the modules or the census. */
void watches_update(void)
{
	struct code_range wanted[2] = {};
	struct watch *watch;

	lockdep_assert_held(&modules_lock);
	list_for_each_entry(watch, &watches, node)
		resolve(watch, &wanted[watch->allocations]);
	set_range(&wanted_places, census_is_on() ? everywhere : wanted[false]);
	set_range(&wanted_allocations, census_is_on() ? everywhere : wanted[true]);
}

static bool covers(const struct watch *watch, unsigned long ip)
{
	for (unsigned int i = 0; i < MAX_RANGES && watch->ranges[i].len; i++)
		if (is_within(&watch->ranges[i], ip))
			return true;
	return false;
}

static void tell(struct ulp_visit *visit, bool allocation)
{
	struct watch *watch;

	rcu_read_lock();
	list_for_each_entry_rcu(watch, &watches, node) {
		if (watch->allocations != allocation || !covers(watch, visit->ip))
			continue;
		visit->module = visit->module ?: checked_at(visit->ip);
		if (visit->module)
			watch->fn(watch->key, visit);
	}
	rcu_read_unlock();
}

noinline void visit_place(unsigned long ip, const char *call, unsigned long address, bool write)
{
	struct ulp_visit visit = { .ip = ip, .call = call, .max_delay_us = stall_limit() };

	census_place(&visit, address, write);
	tell(&visit, false);
	if (visit.delay_us)
		stall(&visit);
}

/* Returns whether it is to fail. */
noinline bool visit_allocation(unsigned long ip, const char *call)
{
	struct ulp_visit visit = { .ip = ip, .call = call };

	census_allocation(ip);
	tell(&visit, true);
	return visit.fails;
}

/* The compiler calls this at the start of every block. */
void ulp_check_block(void);
notrace void ulp_check_block(void)
{
	reach(_RET_IP_, NULL, 0, false);
}
EXPORT_SYMBOL(ulp_check_block);

static int add_watch(const char *at, bool allocations, ulp_watcher *fn, void *key)
{
	size_t size = strlen(at) + 1;
	struct watch *watch = kzalloc(struct_size(watch, text, size), GFP_KERNEL);
	int err;

	if (!watch)
		return -ENOMEM;
	memcpy(watch->text, at, size);
	watch->allocations = allocations;
	watch->fn = fn;
	watch->key = key;
	err = parse(watch);
	if (err) {
		kfree(watch);
		return err;
	}
	mutex_lock(&modules_lock);
	list_add_tail_rcu(&watch->node, &watches);
	watches_update();
	mutex_unlock(&modules_lock);
	return 0;
}

static void remove_watch(void *key)
{
	struct watch *watch, *found = NULL;

	mutex_lock(&modules_lock);
	list_for_each_entry(watch, &watches, node)
		if (watch->key == key)
			found = watch;
	if (found)
		list_del_rcu(&found->node);
	watches_update();
	mutex_unlock(&modules_lock);
	synchronize_rcu();
	kfree(found);
}

const struct ulp_watch_ops ulp_check_watching = { .watch = add_watch, .unwatch = remove_watch };
EXPORT_SYMBOL_GPL(ulp_check_watching);
