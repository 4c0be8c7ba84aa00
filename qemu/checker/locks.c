// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel's mutex debugging would say, where it has none. And a lock with a known false
 * report of its order is kept out of sight, since lockdep stops at its first.
 */
#include "check.h"

#include <linux/uaccess.h>

#if !defined(CONFIG_DEBUG_MUTEXES) && defined(CONFIG_MUTEX_SPIN_ON_OWNER)

/* In place of a CPU's number. mutex_init() takes it away. */
#define DESTROYED	0x0dead000

static void report_mutex(const char *what)
{
	report("%s", what);
	dump_stack();
	pr_err("end of report\n");
}

void ulp_check_mutex_destroy(struct mutex *lock);
void ulp_check_mutex_destroy(struct mutex *lock)
{
	if (mutex_is_locked(lock))
		report_mutex("locked mutex destroyed");
	else
		atomic_set(&lock->osq.tail, DESTROYED);
}
EXPORT_SYMBOL(ulp_check_mutex_destroy);

void locks_check_mutex(struct mutex *lock, unsigned long ip)
{
	check_access((unsigned long)lock, sizeof(long), true, ip);
	if (atomic_cmpxchg(&lock->osq.tail, DESTROYED, OSQ_UNLOCKED_VAL) == DESTROYED)
		report_mutex("mutex locked while not initialised");
}

#else

void locks_check_mutex(struct mutex *lock, unsigned long ip)
{
}

#endif

static char *unordered[16];
static unsigned int nr_unordered;
module_param_array(unordered, charp, &nr_unordered, 0444);
MODULE_PARM_DESC(unordered, "Static locks of the ULP whose order is not to be checked");

#ifdef CONFIG_LOCKDEP

/* Whatever its type, a static lock has a map that holds its name. */
static void exempt(const char *name, void *lock, size_t size)
{
	for (size_t at = 0; at + sizeof(struct lockdep_map) <= size; at += sizeof(long)) {
		struct lockdep_map *map = lock + at;
		char text[64];

		if (copy_from_kernel_nofault(text, map->name, min(sizeof(text), strlen(name) + 1)) ||
		    strncmp(text, name, sizeof(text)))
			continue;
		map->key = &__lockdep_no_validate__;
		pr_info("lockdep leaves out %s\n", name);
	}
}

bool locks_holds_exempt(void)
{
	for (int i = 0; i < current->lockdep_depth; i++)
		if (match_string((const char * const *)unordered, nr_unordered,
				 current->held_locks[i].instance->name ?: "") >= 0)
			return true;
	return false;
}

#else

static void exempt(const char *name, void *lock, size_t size)
{
}

#endif

static struct code_range exempted[ARRAY_SIZE(unordered)];

/* Before the module's code has run. */
void locks_exempt(struct module *module)
{
	const Elf_Sym *symbol;
	const char *name;

	for_each_symbol(module, symbol, name) {
		int index = nr_unordered && ELF_ST_TYPE(symbol->st_info) == STT_OBJECT ?
			    match_string((const char * const *)unordered, nr_unordered, name) : -1;

		if (index >= 0) {
			exempted[index] = (struct code_range){ symbol->st_value, symbol->st_size };
			exempt(name, (void *)symbol->st_value, symbol->st_size);
		}
	}
}

bool locks_is_exempt(unsigned long lock)
{
	for (unsigned int i = 0; i < nr_unordered; i++)
		if (is_within(&exempted[i], lock))
			return true;
	return false;
}
