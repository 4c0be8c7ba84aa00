// SPDX-License-Identifier: GPL-2.0
/*
 * The other half of the compiler's -fsanitize=kernel-address, for a kernel without KASAN. A byte
 * of shadow stands for eight: 0 if they may be used, 1 to 7 if only so many, or else why not.
 */
#include "check.h"

#include <linux/vmalloc.h>

#define GRANULE		8
#define SHADOW_SIZE	(PAGE_SIZE / GRANULE)
#define MAX_SHADOWS	16384
/* Where modules are loaded. The kernel fills that space from its start. */
#define MODULE_PAGES	32768
#define NO_PAGE		ULONG_MAX

/* For each page of the direct map, and then of the modules; NULL if all of it may be used. */
static u8 **shadows;
static u8 *room, *spare;
static unsigned int nr_used;

static __always_inline unsigned long index_of(unsigned long address)
{
	unsigned long of_modules = (address - MODULES_VADDR) >> PAGE_SHIFT;

	if (page_of(address) < nr_pages)
		return page_of(address);
	return of_modules < MODULE_PAGES ? nr_pages + of_modules : NO_PAGE;
}

static u8 *shadow_new(void)
{
	u8 *shadow = spare;

	if (shadow) {
		spare = *(u8 **)shadow;
	} else if (nr_used < MAX_SHADOWS) {
		shadow = room + SHADOW_SIZE * nr_used++;
	} else {
		out_of_room();
		return NULL;
	}
	memset64((u64 *)shadow, 0, SHADOW_SIZE / sizeof(u64));
	return shadow;
}

/* @start may be within a granule only where the bytes before it may be used. */
void shadow_set(unsigned long start, unsigned long end, u8 value)
{
	while (HAS_SHADOW && start < end && index_of(start) != NO_PAGE) {
		unsigned long page = index_of(start), stop = min(end, PAGE_ALIGN(start + 1));
		u8 *shadow = shadows[page] ?: value ? shadow_new() : NULL;

		if (shadow) {
			u8 *first = shadow + offset_in_page(start) / GRANULE;

			memset(first, value, DIV_ROUND_UP(stop, GRANULE) - start / GRANULE);
			if (start % GRANULE && value)
				*first = start % GRANULE;
			shadows[page] = shadow;
			if (page < nr_pages)
				__set_bit(page, watched_pages);
		}
		start = stop;
	}
}

void shadow_drop(unsigned long page)
{
	if (HAS_SHADOW && shadows[page]) {
		u8 *shadow = shadows[page];

		shadows[page] = NULL;
		*(u8 **)shadow = spare;
		spare = shadow;
	}
}

static void bad_global_access(unsigned long address, size_t size, bool write, unsigned long ip)
{
	unsigned long flags = records_lock();
	bool is_first = is_first_report(ip);

	records_unlock(flags);
	if (!is_first)
		return;
	report("global-out-of-bounds in %pS", (void *)ip);
	pr_err("%s of size %zu, behind the variable %ps\n", write ? "write" : "read", size,
	       (void *)address);
	dump_stack();
	pr_err("end of report\n");
}

static noinline void bad_access(unsigned long address, size_t size, bool write, unsigned long ip)
{
	unsigned long flags = records_lock();
	struct record object = {}, *found = record_upto(&objects, address);
	bool is_first;

	/* Another CPU may have had the memory again since its shadow was read. */
	if (found && address < found->address + found->slot) {
		found->is_reported = true;
		object = *found;
	}
	is_first = object.site && (object.is_freed || address >= object.address + object.size) &&
		   is_first_report(ip);
	records_unlock(flags);
	if (!is_first)
		return;

	report("slab-%s in %pS", object.is_freed ? "use-after-free" : "out-of-bounds", (void *)ip);
	pr_err("%s of size %zu, %lu bytes from the start of an object of %u\n",
	       write ? "write" : "read", size, address - object.address, object.size);
	dump_stack();
	pr_err("allocated by %pS\n", (void *)object.site->ip);
	if (object.is_freed)
		pr_err("freed by %pS\n", (void *)object.freed_by);
	pr_err("end of report\n");
}

void check_access(unsigned long address, size_t size, bool write, unsigned long ip)
{
	unsigned long at = address, end = address + size;

	while (HAS_SHADOW && at < end && index_of(at) != NO_PAGE) {
		unsigned long stop = min(end, PAGE_ALIGN(at + 1));
		u8 *shadow = READ_ONCE(shadows[index_of(at)]);

		for (; shadow && at < stop; at = round_down(at, GRANULE) + GRANULE) {
			s8 usable = shadow[offset_in_page(at) / GRANULE];
			unsigned long bad = round_down(at, GRANULE) + max_t(s8, usable, 0);

			if (!usable || bad >= end)
				continue;
			if (is_in_a_module(at))
				return bad_global_access(max(at, bad), size, write, ip);
			return bad_access(max(at, bad), size, write, ip);
		}
		at = stop;
	}
}

/*
 * Where per-CPU addresses count from zero, a null one does not fault. It leads to a page in which
 * the kernel uses only the word of the stack canary. Only such kernels have DECLARE_INIT_PER_CPU.
 */
void check_null_percpu(void)
{
#if defined(CONFIG_X86_64) && defined(CONFIG_SMP) && defined(DECLARE_INIT_PER_CPU)
	const size_t before = offsetof(struct fixed_percpu_data, stack_canary);
	const size_t after = sizeof(struct fixed_percpu_data);
	bool is_written = false;
	int cpu;

	for_each_possible_cpu(cpu) {
		char *page = (char *)per_cpu_offset(cpu);

		is_written |= memchr_inv(page, 0, before) ||
			      memchr_inv(page + after, 0, PAGE_SIZE - after);
		memset(page, 0, before);
		memset(page + after, 0, PAGE_SIZE - after);
	}
	if (is_written) {
		report("write through a null per-CPU pointer");
		pr_err("end of report\n");
	}
#endif
}

/*
 * The compiler gives each file a constructor and a destructor that tell of its variables. A kernel
 * without KASAN may call neither. Those of the counters do nothing.
 */
void shadow_guard_globals(struct module *module, bool is_coming)
{
	const Elf_Sym *symbol;
	const char *name;

	if (!HAS_SHADOW)
		return;
	for_each_symbol(module, symbol, name)
		if (name[0] == '_' && str_has_prefix(name, is_coming ? "_sub_I_" : "_sub_D_"))
			((void (*)(void))symbol->st_value)();
}

int shadow_init(void)
{
	if (!HAS_SHADOW)
		return 0;
	shadows = vzalloc((nr_pages + MODULE_PAGES) * sizeof(*shadows));
	room = vmalloc(MAX_SHADOWS * SHADOW_SIZE);
	if (shadows && room)
		return 0;
	shadow_exit();
	return -ENOMEM;
}

void shadow_exit(void)
{
	vfree(room);
	vfree(shadows);
}

#ifndef CONFIG_KASAN

static __always_inline void check(unsigned long address, size_t size, bool write, unsigned long ip)
{
	u8 *shadow;

	if (index_of(address) == NO_PAGE)
		return;
	shadow = shadows[index_of(address)];
	if (address % GRANULE + size > GRANULE ||
	    (shadow && shadow[offset_in_page(address) / GRANULE]))
		check_access(address, size, write, ip);
}

#define DEFINE_CHECK(name, size, write, ...)					\
	void name(unsigned long address, ##__VA_ARGS__);			\
	notrace void name(unsigned long address, ##__VA_ARGS__)			\
	{									\
		reach(_RET_IP_, NULL, address, write);				\
		check(address, size, write, _RET_IP_);				\
	}									\
	EXPORT_SYMBOL(name)

DEFINE_CHECK(__asan_load1_noabort, 1, false);
DEFINE_CHECK(__asan_load2_noabort, 2, false);
DEFINE_CHECK(__asan_load4_noabort, 4, false);
DEFINE_CHECK(__asan_load8_noabort, 8, false);
DEFINE_CHECK(__asan_load16_noabort, 16, false);
DEFINE_CHECK(__asan_loadN_noabort, size, false, size_t size);
DEFINE_CHECK(__asan_store1_noabort, 1, true);
DEFINE_CHECK(__asan_store2_noabort, 2, true);
DEFINE_CHECK(__asan_store4_noabort, 4, true);
DEFINE_CHECK(__asan_store8_noabort, 8, true);
DEFINE_CHECK(__asan_store16_noabort, 16, true);
DEFINE_CHECK(__asan_storeN_noabort, size, true, size_t size);
DEFINE_CHECK(ulp_check_read, size, false, unsigned int size);
DEFINE_CHECK(ulp_check_write, size, true, unsigned int size);

/* As the compiler describes a variable. The padding follows it. */
struct global {
	unsigned long start, size, padded_size;
	unsigned long unused[5];
};

static void set_padding(const struct global *globals, size_t count, u8 value)
{
	unsigned long flags = records_lock();

	for (const struct global *one = globals; one < globals + count; one++)
		shadow_set(one->start + one->size, one->start + one->padded_size, value);
	records_unlock(flags);
}

void __asan_register_globals(void *globals, ssize_t count);
void __asan_register_globals(void *globals, ssize_t count)
{
	set_padding(globals, count, SHADOW_PADDING);
}
EXPORT_SYMBOL(__asan_register_globals);

void __asan_unregister_globals(void *globals, ssize_t count);
void __asan_unregister_globals(void *globals, ssize_t count)
{
	set_padding(globals, count, 0);
}
EXPORT_SYMBOL(__asan_unregister_globals);

void __asan_handle_no_return(void);
void __asan_handle_no_return(void)
{
}
EXPORT_SYMBOL(__asan_handle_no_return);

#endif
