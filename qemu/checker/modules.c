// SPDX-License-Identifier: GPL-2.0
/* The modules that are checked, and the counters that the compiler's -fprofile-arcs gave them. */
#include "check.h"

#define MAX_MODULES	64

DEFINE_MUTEX(modules_lock);

static struct checked {
	struct module *module;
	struct code_range counters;
} checked[MAX_MODULES];
static unsigned int nr_used;

static struct checked *find(const struct module *module)
{
	for (unsigned int i = 0; i < nr_used; i++)
		if (checked[i].module == module)
			return &checked[i];
	return NULL;
}

bool is_checked(const struct module *module)
{
	return module && find(module);
}

struct module *next_checked(const struct module *module)
{
	for (unsigned int i = module ? find(module) - checked + 1 : 0; i < nr_used; i++)
		if (checked[i].module)
			return checked[i].module;
	return NULL;
}

/* Of the module that has this address, or -1. Under the lock or RCU. */
int checked_index(unsigned long address)
{
	for (unsigned int i = 0; i < READ_ONCE(nr_used); i++) {
		struct module *module = READ_ONCE(checked[i].module);

		if (module && within_module(address, module))
			return i;
	}
	return -1;
}

struct module *checked_at(unsigned long address)
{
	int index = checked_index(address);

	return index < 0 ? NULL : READ_ONCE(checked[index].module);
}

/* While a module comes, it still has all its symbols. Returns whether it is built for us. */
bool checked_add(struct module *module)
{
	unsigned long start = ULONG_MAX, end = 0, flags;
	bool is_ours = false;
	struct checked *place;
	const Elf_Sym *symbol;
	const char *name;

	for_each_symbol(module, symbol, name) {
		is_ours |= !strcmp(name, "ulp_check_mark");
		if (str_has_prefix(name, "__gcov0.")) {
			start = min_t(unsigned long, start, symbol->st_value);
			end = max_t(unsigned long, end, symbol->st_value + symbol->st_size);
		}
	}
	if (!is_ours)
		return false;
	flags = records_lock();
	place = find(NULL) ?: nr_used < MAX_MODULES ? &checked[nr_used++] : NULL;
	if (place)
		*place = (struct checked){ module, { start, end ? end - start : 0 } };
	else
		out_of_room();
	records_unlock(flags);
	return place;
}

/* From the first counter to the last, with whatever lies between them. */
static void send(const struct checked *place)
{
	if (place->module)
		outbox_send("counters", place->module->name, (void *)place->counters.start,
			    place->counters.len);
}

void checked_remove(struct module *module)
{
	unsigned long flags = records_lock();
	struct checked *place = find(module);

	send(place);
	WRITE_ONCE(place->module, NULL);
	records_unlock(flags);
}

/* Under the lock, or in a panic. */
void counters_send(void)
{
	for (unsigned int i = 0; i < nr_used; i++)
		send(&checked[i]);
}

/* In place of libgcov, which the counters need nothing of. */
void ulp_check_nothing(void);
void ulp_check_nothing(void)
{
}
EXPORT_SYMBOL(ulp_check_nothing);
