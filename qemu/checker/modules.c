// SPDX-License-Identifier: GPL-2.0
/* The modules that are checked. */
#include "check.h"

DEFINE_MUTEX(modules_lock);

static struct module *checked[MAX_MODULES];
static unsigned int nr_used;

static struct module **find(const struct module *module)
{
	for (unsigned int i = 0; i < nr_used; i++)
		if (checked[i] == module)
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
		if (checked[i])
			return checked[i];
	return NULL;
}

/* Of the module that has this address, or -1. Under the lock or RCU. */
int checked_index(unsigned long address)
{
	if (!is_in_a_module(address))
		return -1;
	for (unsigned int i = 0; i < READ_ONCE(nr_used); i++) {
		struct module *module = READ_ONCE(checked[i]);

		if (module && within_module(address, module))
			return i;
	}
	return -1;
}

struct module *checked_at(unsigned long address)
{
	int index = checked_index(address);

	return index < 0 ? NULL : READ_ONCE(checked[index]);
}

/* While a module comes, it still has all its symbols. Returns whether it is built for us. */
bool checked_add(struct module *module)
{
	bool is_ours = false;
	struct module **place;
	const Elf_Sym *symbol;
	unsigned long flags;
	const char *name;

	for_each_symbol(module, symbol, name)
		is_ours |= !strcmp(name, "ulp_check_mark");
	if (!is_ours)
		return false;
	flags = records_lock();
	place = find(NULL) ?: nr_used < MAX_MODULES ? &checked[nr_used++] : NULL;
	if (place)
		WRITE_ONCE(*place, module);
	else
		out_of_room();
	records_unlock(flags);
	return place;
}

void checked_remove(struct module *module)
{
	unsigned long flags = records_lock();

	WRITE_ONCE(*find(module), NULL);
	records_unlock(flags);
}
