// SPDX-License-Identifier: GPL-2.0
/*
 * The lives of slab objects, from the allocators' tracepoints. Those of other modules are followed
 * too, since a ULP uses the RDMA core's. What a ULP frees is kept from reuse for a while.
 */
#include "check.h"

#include <linux/poison.h>
#include <linux/sched/task_stack.h>

#define MAX_QUARANTINE	(16 << 20)
#define MAX_SUMMED	8192

static LIST_HEAD(quarantine);
static size_t quarantined;

static void forget_object(struct record *object)
{
	if (!list_empty(&object->quarantine)) {
		list_del(&object->quarantine);
		quarantined -= object->slot;
	}
	shadow_set(object->address, object->address + object->slot, 0);
	record_remove(&objects, object);
}

static void forget_range(struct rb_root *tree, unsigned long start, unsigned long end)
{
	struct record *record, *next;

	for (record = record_from(tree, start); record && record->address < end; record = next) {
		next = record_next(record);
		if (tree == &objects)
			forget_object(record);
		else
			record_remove(tree, record);
	}
}

static void add_object(unsigned long address, size_t size, size_t slot, struct site *site)
{
	struct page *slab = virt_to_head_page((void *)address);
	struct record *object = record_add(&objects, address, site);

	if (!object)
		return;
	object->size = size;
	/* A slot ends with the padding in front of the next object, if there is one. */
	object->slot = min_t(size_t, slot,
			     (unsigned long)page_address(slab) + page_size(slab) - address);
	INIT_LIST_HEAD(&object->quarantine);
	if (site->ulp)
		shadow_set(address + size, address + object->slot, SHADOW_PADDING);
}

static void on_kmalloc(void *data, unsigned long ip, const void *pointer, size_t size, size_t slot,
		       gfp_t gfp, int node)
{
	unsigned long address = (unsigned long)pointer, flags;
	struct site *site;

	if (ZERO_OR_NULL_PTR(pointer) || !(is_in_a_module(ip) || is_watched(address)))
		return;
	flags = records_lock();
	forget_range(&objects, address, address + size);
	site = is_in_a_module(ip) ? site_at(ip, KIND_SLAB) : NULL;
	if (site && (site->ulp || HAS_SHADOW))
		add_object(address, size, slot, site);
	records_unlock(flags);
}

/* Only in a ULP's own caches, whose flags are known. */
static void on_cache_alloc(void *data, unsigned long ip, const void *pointer,
			   struct kmem_cache *cache, gfp_t gfp, int node)
{
	unsigned long address = (unsigned long)pointer, flags;
	struct record *handle;
	unsigned int size;

	if (!pointer || !(is_in_a_module(ip) || is_watched(address)))
		return;
	size = kmem_cache_size(cache);
	flags = records_lock();
	forget_range(&objects, address, address + size);
	handle = is_in_a_module(ip) ? record_at(&handles, (unsigned long)cache) : NULL;
	if (handle && !(handle->detail & (__force unsigned long)SLAB_TYPESAFE_BY_RCU)) {
		bool has_red_zone = handle->detail & (__force unsigned long)SLAB_RED_ZONE;

		add_object(address, size, round_up(size + has_red_zone, sizeof(long)),
			   site_at(ip, KIND_CACHE_OBJECT));
	}
	records_unlock(flags);
}

static void mark_freed(struct record *object, unsigned long ip)
{
	record_release(object);
	object->is_freed = true;
	object->freed_by = ip;
	shadow_set(object->address, object->address + object->slot, SHADOW_FREED);
}

static void on_kfree(void *data, unsigned long ip, const void *pointer)
{
	unsigned long address = (unsigned long)pointer, end = address, flags;
	size_t poisoned = 0;
	struct record *object;

	if (!is_watched(address))
		return;
	flags = records_lock();
	forget_range(&handles, address, address + 1);
	object = record_at(&objects, address);
	if (object) {
		end += object->size;
		/* A cache's objects can be allocated in bulk, which no tracepoint tells of. */
		if (HAS_SHADOW && object->site->kind == KIND_SLAB && !object->is_freed) {
			mark_freed(object, ip);
			poisoned = min(object->size, MAX_SUMMED + 0U) / sizeof(u64);
		} else {
			forget_object(object);
		}
	}
	records_unlock(flags);
	if (object) {
		timers_check_freed(address, end);
		holds_check_freed(address, end);
	}
	/* For the code that has no shadow, such as the core's when a ULP hands it this again. */
	memset64((u64 *)address, REPEAT_BYTE(POISON_FREE), poisoned);
}

static void on_cache_free(void *data, unsigned long ip, const void *pointer,
			  const struct kmem_cache *cache)
{
	on_kfree(data, ip, pointer);
}

static void on_page_free(void *data, struct page *page, unsigned int order)
{
	unsigned long first = page_to_pfn(page), last = min(first + BIT(order), nr_pages), flags;

	for (unsigned long pfn = first; pfn < last; pfn++) {
		unsigned long start = PAGE_OFFSET + (pfn << PAGE_SHIFT);

		if (!test_bit(pfn, watched_pages))
			continue;
		flags = records_lock();
		forget_range(&objects, start, start + PAGE_SIZE);
		forget_range(&handles, start, start + PAGE_SIZE);
		forget_range(&armed, start, start + PAGE_SIZE);
		shadow_drop(pfn);
		__clear_bit(pfn, watched_pages);
		records_unlock(flags);
	}
}

/* For what a helper has allocated or resized. All the room that it got may be used. */
void heap_adopt(unsigned long address, unsigned long ip)
{
	size_t size = ksize((void *)address);
	unsigned long flags = records_lock();
	struct record *old = record_at(&objects, address);
	struct site *site = ip ? site_at(ip, KIND_SLAB) : old ? old->site : NULL;
	size_t slot = old ? old->slot : size;

	if (old)
		forget_object(old);
	if (site)
		add_object(address, size, slot, site);
	records_unlock(flags);
}

/* For an object that will be freed in a way that no tracepoint tells of. */
void heap_release(unsigned long inside)
{
	unsigned long flags = records_lock();
	struct record *object = record_upto(&objects, inside);

	if (object && inside < object->address + object->size)
		record_release(object);
	records_unlock(flags);
}

static unsigned long sum(const struct record *object)
{
	const unsigned long *words = (void *)object->address;
	unsigned long total = 0;

	/* Each jump back costs the emulator as much as several words do. */
#pragma GCC unroll 8
	for (size_t i = 0; i < min(object->size, MAX_SUMMED + 0U) / sizeof(long); i++)
		total = total * 31 + words[i];
	return total;
}

/* The ULP's own writes are seen as they happen, and those of the code that it calls only here. */
static void report_changed(const struct record *object)
{
	report("freed memory was written to");
	pr_err("freed by %pS\n", (void *)object->freed_by);
	pr_err("allocated by %pS\n", (void *)object->site->ip);
	pr_err("end of report\n");
}

void heap_check_quarantine(void)
{
	unsigned long flags = records_lock();
	struct record *object, changed = {};

	list_for_each_entry(object, &quarantine, quarantine) {
		unsigned long now = sum(object);

		if (now != object->sum && !object->is_reported)
			changed = *object;
		object->sum = now;
	}
	records_unlock(flags);
	if (changed.site)
		report_changed(&changed);
}

/* Frees the oldest object, of @cache if that is given, unless no more than @keep bytes are held. */
static bool evict(struct kmem_cache *cache, size_t keep)
{
	unsigned long flags = records_lock();
	struct record *object, taken = {};

	list_for_each_entry(object, &quarantine, quarantine) {
		if (quarantined <= keep)
			break;
		if (!cache || object->cache == cache) {
			taken = *object;
			forget_object(object);
			break;
		}
	}
	records_unlock(flags);
	if (!taken.site)
		return false;
	if (sum(&taken) != taken.sum && !taken.is_reported)
		report_changed(&taken);
	if (taken.cache)
		kmem_cache_free(taken.cache, (void *)taken.address);
	else
		kfree((void *)taken.address);
	return true;
}

void heap_drain(struct kmem_cache *cache)
{
	while (evict(cache, 0))
		;
}

static bool is_inside_an_object(unsigned long address)
{
	unsigned long flags = records_lock();
	struct record *object = record_upto(&objects, address);
	bool is_inside = object && !object->is_released && address > object->address &&
			 address < object->address + object->size;

	records_unlock(flags);
	return is_inside;
}

/* Reports a free of what no allocator has returned, which the caller then leaves out. */
bool heap_is_invalid_free(unsigned long address, bool may_be_virtual, unsigned long ip)
{
	if (is_watched(address) ? !is_inside_an_object(address) :
	    !is_in_a_module(address) && !object_is_on_stack((void *)address) &&
	    (may_be_virtual || !is_vmalloc_addr((void *)address)))
		return false;
	report("invalid-free in %pS", (void *)ip);
	dump_stack();
	pr_err("end of report\n");
	return true;
}

/* Takes the place of a ULP's call to free an object, if it returns true. */
bool heap_quarantine(unsigned long address, struct kmem_cache *cache, unsigned long ip)
{
	struct record *object, was = {};
	unsigned long flags;

	if (!HAS_SHADOW || !is_watched(address))
		return false;
	flags = records_lock();
	object = record_at(&objects, address);
	if (object && (cache || object->site->kind == KIND_SLAB || object->is_freed))
		was = *object;
	if (was.site && !was.is_freed) {
		census_free(address, object->size, ip);
		forget_range(&handles, address, address + 1);
		mark_freed(object, ip);
		object->cache = cache;
		object->sum = sum(object);
		list_add_tail(&object->quarantine, &quarantine);
		quarantined += object->slot;
	}
	records_unlock(flags);
	if (!was.site)
		return false;

	if (was.is_freed) {
		report("double-free in %pS", (void *)ip);
		dump_stack();
		pr_err("freed by %pS\n", (void *)was.freed_by);
		pr_err("end of report\n");
	}
	timers_check_freed(address, address + was.size);
	holds_check_freed(address, address + was.size);
	while (evict(NULL, MAX_QUARANTINE))
		;
	return true;
}

static struct probe probes[] = {
	{ "mm_page_free", on_page_free },
	{ "kfree", on_kfree },
	{ "kmem_cache_free", on_cache_free },
	{ "kmalloc", on_kmalloc },
	{ "kmem_cache_alloc", on_cache_alloc },
	{}
};

int heap_init(void)
{
	return probes_attach(probes);
}

void heap_exit(void)
{
	heap_drain(NULL);
	probes_detach(probes);
}
