// SPDX-License-Identifier: GPL-2.0
/* The counters that the compiler's -fprofile-arcs gave a module, which need not be a checked one. */
#include "check.h"

static struct counted {
	const struct module *module;
	struct code_range counters;
} counted[MAX_MODULES];

static struct counted *find(const struct module *module)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(counted); i++)
		if (counted[i].module == module)
			return &counted[i];
	return NULL;
}

/* While a module comes, it still has all its symbols. */
void counters_add(struct module *module)
{
	unsigned long start = ULONG_MAX, end = 0, flags;
	bool is_ours = false;
	struct counted *place;
	const Elf_Sym *symbol;
	const char *name;

	for_each_symbol(module, symbol, name) {
		is_ours |= !strcmp(name, "ulp_check_counted");
		if (str_has_prefix(name, "__gcov0.")) {
			start = min_t(unsigned long, start, symbol->st_value);
			end = max_t(unsigned long, end, symbol->st_value + symbol->st_size);
		}
	}
	if (!is_ours || !end)
		return;
	flags = records_lock();
	place = find(NULL);
	if (place)
		*place = (struct counted){ module, { start, end - start } };
	else
		out_of_room();
	records_unlock(flags);
}

/* From the first counter to the last, with whatever lies between them. */
static void send(const struct counted *place)
{
	if (place->module)
		outbox_send("counters", place->module->name, (void *)place->counters.start,
			    place->counters.len);
}

void counters_remove(const struct module *module)
{
	unsigned long flags = records_lock();
	struct counted *place = find(module);

	if (place) {
		send(place);
		place->module = NULL;
	}
	records_unlock(flags);
}

/* Under the lock, or in a panic. */
void counters_send(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(counted); i++)
		send(&counted[i]);
}
