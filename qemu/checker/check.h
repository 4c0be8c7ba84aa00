/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The checker sees what a ULP's own code allocates, touches, arms and leaves behind. It knows
 * nothing of rxe_fi.
 */
#ifndef ULP_CHECK_H
#define ULP_CHECK_H

#define pr_fmt(fmt) "ulp_check: " fmt

#include <linux/ctype.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/rbtree.h>
#include <linux/slab.h>

#include "watch.h"

/* A kernel with KASAN checks the accesses itself. */
#define HAS_SHADOW	(!IS_ENABLED(CONFIG_KASAN))

/* One with lockdep follows the locks. */
#define FOLLOWS_LOCKS	(!IS_ENABLED(CONFIG_LOCKDEP))

/* The first line of a report */
#define report(fmt, ...) printk(KERN_ERR "BUG: " pr_fmt(fmt) "\n", ##__VA_ARGS__)

#define out_of_room() pr_warn_once("out of room\n")

enum kind {
	/* In the tree "objects" */
	KIND_SLAB,
	KIND_CACHE_OBJECT,
	/* In "handles" */
	KIND_MEMORY,
	KIND_CACHE,
	KIND_WORKQUEUE,
	KIND_THREAD,
	KIND_MODULE,
	KIND_DEVICE,
	KIND_DMA,
	KIND_CM_ID,
	KIND_PD,
	KIND_CQ,
	KIND_QP,
	KIND_MR,
	KIND_SRQ,
	/* In "armed" */
	KIND_TIMER,
	KIND_HRTIMER,
	KIND_WORK,
	KIND_EVENT_HANDLER,
	NR_KINDS
};

/* A place in a module's code that makes things of one kind. */
struct site {
	unsigned long ip;
	struct module *ulp;	/* NULL in a module that is not checked */
	enum kind kind;
	unsigned int live;	/* its records that the ULP has yet to release */
	bool is_retired;	/* its code has gone, so that only the name tells of it */
	bool is_orphan;		/* so has its module */
	struct site *holder;	/* of a leak: where something leaked that points to it came from */
	char name[128];
};

struct record {
	struct rb_node node;
	unsigned long address;
	struct site *site;
	bool is_released;
	bool is_freed;
	bool is_reported;
	union {
		struct {			/* an object */
			unsigned int size;
			unsigned int slot;	/* with its padding */
			unsigned long freed_by;
			unsigned long sum;	/* of its contents, in quarantine */
			struct kmem_cache *cache;
			struct list_head quarantine;
		};
		unsigned long detail;		/* a device, a cache's flags, or a callback */
	};
};

enum lock_type { LOCK_MUTEX, LOCK_RWSEM, LOCK_SPINNING, LOCK_RCU };

/* A lock that is held */
struct hold {
	unsigned long owner;
	unsigned long lock;	/* 0 for an RCU read side */
	unsigned long ip;
	enum lock_type type;
};

/* Each file calls only those that come before it here. main.c comes last. */

/* spinlock.c */
unsigned long records_lock(void);
void records_unlock(unsigned long flags);

/* probes.c */
struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
	bool is_attached;
};

int probes_attach(struct probe *probes);
void probes_detach(struct probe *probes);

/* outbox.c */
void outbox_send(const char *kind, const char *subject, const void *data, u32 len);
void outbox_send_census(const char *kind, const char *subject, const void *data, u32 len);
void outbox_exit(void);

/* modules.c: modules_lock keeps the checked modules, and the watches, from changing. */
#define MAX_MODULES	64
extern struct mutex modules_lock;
bool is_checked(const struct module *module);
struct module *next_checked(const struct module *module);
int checked_index(unsigned long address);
struct module *checked_at(unsigned long address);
bool checked_add(struct module *module);
void checked_remove(struct module *module);

static inline bool is_in_a_module(unsigned long address)
{
	return address >= MODULES_VADDR && address < MODULES_END;
}

#define for_each_checked(module) \
	for (module = next_checked(NULL); module; module = next_checked(module))

/* The kernel swaps a module's table for a smaller one after its init, so it is read only once. */
#define for_each_symbol(module, symbol, name)							\
	for (const struct mod_kallsyms *table = symbols_of(module, &(symbol));			\
	     is_symbol(table, symbol, &(name)); (symbol)++)

static inline const struct mod_kallsyms *symbols_of(struct module *module, const Elf_Sym **first)
{
	const struct mod_kallsyms *table = rcu_dereference_raw(module->kallsyms);

	*first = table->symtab;
	return table;
}

static inline bool is_symbol(const struct mod_kallsyms *table, const Elf_Sym *symbol,
			     const char **name)
{
	if (symbol == table->symtab + table->num_symtab)
		return false;
	*name = table->strtab + symbol->st_name;
	return true;
}

/* A module's init code goes when it is live, and the next module's may take its place. */
static inline bool is_code(const struct module *module, const Elf_Sym *symbol)
{
	return ELF_ST_TYPE(symbol->st_info) == STT_FUNC &&
	       (module->state == MODULE_STATE_COMING || within_module_core(symbol->st_value, module));
}

struct code_range {
	unsigned long start;
	unsigned long len;
};

static __always_inline bool is_within(const struct code_range *range, unsigned long ip)
{
	return ip - READ_ONCE(range->start) < READ_ONCE(range->len);
}

/* records.c: sites and records are used under the lock. */
extern struct rb_root objects, handles, armed;
extern unsigned long nr_pages;
int records_init(void);
void records_exit(void);
struct site *site_at(unsigned long ip, enum kind kind);
struct site *next_site(struct site *site);
struct record *record_add(struct rb_root *tree, unsigned long address, struct site *site);
void record_release(struct record *record);
void record_remove(struct rb_root *tree, struct record *record);
struct record *record_from(struct rb_root *tree, unsigned long address);
struct record *record_upto(struct rb_root *tree, unsigned long address);
struct record *record_at(struct rb_root *tree, unsigned long address);
bool is_first_report(unsigned long ip);
extern unsigned long *watched_pages;

#define for_each_site(site) for (site = next_site(NULL); site; site = next_site(site))

static inline struct record *record_next(struct record *record)
{
	return rb_entry_safe(rb_next(&record->node), struct record, node);
}

/* Of an address in the direct map; any other gives nr_pages or more. */
static inline unsigned long page_of(unsigned long address)
{
	return (address - PAGE_OFFSET) >> PAGE_SHIFT;
}

/* Whether a record may lie in its page. This needs no lock. */
static inline bool is_watched(unsigned long address)
{
	return page_of(address) < nr_pages && test_bit(page_of(address), watched_pages);
}

/* counters.c */
void counters_add(struct module *module);
void counters_remove(const struct module *module);
void counters_send(void);

/* stall.c */
unsigned int stall_limit(void);
void stall(const struct ulp_visit *visit);
void stalls_check_module(struct module *module);

/* census.c */
bool census_is_on(void);
void census_place(const struct ulp_visit *visit, unsigned long address, bool write);
void census_free(unsigned long address, size_t size, unsigned long ip);
void census_allocation(unsigned long ip);
void census_send_symbols(struct module *module);
int census_start(void);
void census_flush(void);
void census_exit(void);

/* watch.c: each range spans all that is watched. */
extern struct code_range wanted_places, wanted_allocations;
void watches_update(void);
void visit_place(unsigned long ip, const char *call, unsigned long address, bool write);
bool visit_allocation(unsigned long ip, const char *call);

/* The ULP is at @ip, and about to make a @call, or to touch @address, or neither. */
static __always_inline void reach(unsigned long ip, const char *call, unsigned long address,
				  bool write)
{
	if (unlikely(is_within(&wanted_places, ip)))
		visit_place(ip, call, address, write);
}

/* shadow.c: the first two need the lock. */
#define SHADOW_FREED	0xfb
#define SHADOW_PADDING	0xfc
void shadow_set(unsigned long start, unsigned long end, u8 value);
void shadow_drop(unsigned long page);
int shadow_init(void);
void shadow_exit(void);
void check_access(unsigned long address, size_t size, bool write, unsigned long ip);
void check_null_percpu(void);
void shadow_guard_globals(struct module *module, bool is_coming);

/* timers.c */
void timers_note(unsigned long address, enum kind kind, unsigned long ip);
void timers_check_freed(unsigned long start, unsigned long end);
void timers_check_module(struct module *module);

/* locks.c */
void locks_check_mutex(struct mutex *lock, unsigned long ip);
void locks_exempt(struct module *module);
bool locks_is_exempt(unsigned long lock);
bool locks_holds_exempt(void);

/* order.c */
bool order_add(const struct hold *outer, const struct hold *inner);
void order_report(const struct hold *outer, const struct hold *inner);
void order_forget(const struct module *module);

/* holds.c */
void holds_add(unsigned long lock, enum lock_type type, bool waits, unsigned long ip);
void holds_remove(unsigned long lock);
void holds_check_freed(unsigned long start, unsigned long end);
int holds_init(void);
void holds_exit(void);

/* undefined.c: the compiler calls these. */
void __ubsan_handle_out_of_bounds(void *place, void *index);
void __ubsan_handle_shift_out_of_bounds(void *place, void *value, void *count);
void __ubsan_handle_load_invalid_value(void *place, void *value);

/* sleep.c */
void sleep_init(void);
void sleep_exit(void);

/* deadlock.c */
void deadlock_init(void);
void deadlock_exit(void);

/* leaks.c */
void handle_get(unsigned long address, enum kind kind, unsigned long detail, unsigned long ip);
void handle_put(unsigned long address, enum kind first, enum kind last);
void sites_retire(struct module *module, bool only_init);
unsigned int leaks_count(void);
void leaks_report(void);
void leaks_show_holders(void);
void leaks_follow_devices(struct device *one);
void leaks_forget_devices(const struct module *module);
void leaks_exit(void);

/* heap.c */
int heap_init(void);
void heap_exit(void);
void heap_adopt(unsigned long address, unsigned long ip);
bool heap_is_invalid_free(unsigned long address, bool may_be_virtual, unsigned long ip);
bool heap_quarantine(unsigned long address, struct kmem_cache *cache, unsigned long ip);
void heap_release(unsigned long inside);
void heap_check_quarantine(void);
void heap_drain(struct kmem_cache *cache);

/* calls.c */
void calls_link(struct module *module);

#endif /* ULP_CHECK_H */
