// SPDX-License-Identifier: GPL-2.0
/* The hooks of the table "calls". Each stands between a ULP and a function of the kernel. */
#include "check.h"

#include <rdma/rdma_cm.h>

/*
 * The functions' prototypes differ between kernels, but all take and give words. Eight serve those
 * with a format too; where a caller passed fewer, the rest are harmless leftovers.
 */
#define WORDS unsigned long a, unsigned long b, unsigned long c, unsigned long d, \
	      unsigned long e, unsigned long f, unsigned long g, unsigned long h

struct call {
	unsigned long (*function)(WORDS);
	unsigned long ip;
	unsigned long arg[8];
};

#define HOOK(name) static __always_inline __maybe_unused unsigned long hook_##name(struct call *call)

static __always_inline unsigned long pass(const struct call *call)
{
	const unsigned long *arg = call->arg;

	return call->function(arg[0], arg[1], arg[2], arg[3], arg[4], arg[5], arg[6], arg[7]);
}

static bool is_pointer(unsigned long value)
{
	return !ZERO_OR_NULL_PTR((void *)value) && !IS_ERR_VALUE(value);
}

HOOK(helper_alloc)
{
	unsigned long address = pass(call);

	if (is_vmalloc_addr((void *)address))
		handle_get(address, KIND_MEMORY, 0, call->ip);
	else if (is_pointer(address))
		heap_adopt(address, call->ip);
	return address;
}

HOOK(resize)
{
	unsigned long address;

	if (is_pointer(call->arg[0]))
		check_access(call->arg[0], 1, false, call->ip);
	address = hook_helper_alloc(call);
	if (address && is_vmalloc_addr((void *)call->arg[0]))
		handle_put(call->arg[0], KIND_MEMORY, KIND_MEMORY);
	return address;
}

HOOK(measure)
{
	if (is_watched(call->arg[0]))
		heap_adopt(call->arg[0], 0);
	return pass(call);
}

HOOK(release)
{
	if (heap_is_invalid_free(call->arg[0], false, call->ip))
		return 0;
	return heap_quarantine(call->arg[0], NULL, call->ip) ? 0 : pass(call);
}

HOOK(any_release)
{
	if (heap_is_invalid_free(call->arg[0], true, call->ip))
		return 0;
	if (is_vmalloc_addr((void *)call->arg[0]))
		handle_put(call->arg[0], KIND_MEMORY, KIND_MEMORY);
	return heap_quarantine(call->arg[0], NULL, call->ip) ? 0 : pass(call);
}

HOOK(cache_release)
{
	return heap_quarantine(call->arg[1], (void *)call->arg[0], call->ip) ? 0 : pass(call);
}

HOOK(bulk_release)
{
	for (size_t i = 0; i < call->arg[1]; i++)
		heap_release(((unsigned long *)call->arg[2])[i]);
	return pass(call);
}

/* It gets the object's rcu_head or, if that has none, the object. */
HOOK(rcu_release)
{
	heap_release(call->arg[0] ?: call->arg[1]);
	handle_put(call->arg[1], KIND_MEMORY, KIND_MEMORY);
	return pass(call);
}

static __always_inline unsigned long get(struct call *call, enum kind kind, unsigned long detail)
{
	unsigned long address = pass(call);

	if (!address || IS_ERR_VALUE(address))
		return address;
	handle_get(address, kind, detail, call->ip);
	if (kind == KIND_PD || kind == KIND_CQ)
		leaks_follow_devices(&((struct ib_device *)detail)->dev);
	return address;
}

HOOK(cache_create)
{
	if (HAS_SHADOW)
		call->arg[3] |= (__force unsigned long)SLAB_RED_ZONE;
	return get(call, KIND_CACHE, (u32)call->arg[3]);
}

HOOK(cache_destroy)
{
	if (call->arg[0])
		heap_drain((void *)call->arg[0]);
	handle_put(call->arg[0], KIND_CACHE, KIND_CACHE);
	return pass(call);
}

HOOK(get_page)
{
	struct page *page = (void *)pass(call);

	if (page)
		handle_get((unsigned long)page_address(page), KIND_MEMORY, 0, call->ip);
	return (unsigned long)page;
}

HOOK(get_thread)
{
	struct task_struct *task = (void *)pass(call);

	if (!IS_ERR(task))
		handle_get(task->pid, KIND_THREAD, 0, call->ip);
	return (unsigned long)task;
}

#define GETTER(name, kind, device) \
	HOOK(name) { return get(call, kind, (unsigned long)(device)); }
#define PD_DEVICE (((struct ib_pd *)call->arg[0])->device)

/* Those without a hook for their release end with the kfree() of their address, or its page's. */
GETTER(get_memory, KIND_MEMORY, NULL)
GETTER(get_workqueue, KIND_WORKQUEUE, NULL)
GETTER(get_cm_id, KIND_CM_ID, NULL)
GETTER(get_pd, KIND_PD, call->arg[0])
GETTER(get_cq, KIND_CQ, call->arg[0])
GETTER(get_qp, KIND_QP, PD_DEVICE)
GETTER(get_mr, KIND_MR, PD_DEVICE)
GETTER(get_srq, KIND_SRQ, PD_DEVICE)

HOOK(get_cm_qp)
{
	struct rdma_cm_id *id = (void *)call->arg[0];
	int err = pass(call);

	if (!err)
		handle_get((unsigned long)id->qp, KIND_QP, (unsigned long)id->device, call->ip);
	return err;
}

HOOK(put)
{
	handle_put(call->arg[0], KIND_MEMORY, KIND_SRQ);
	return pass(call);
}

/* A reference to a ULP's module shows when that is unloaded, and the core often drops it. */
HOOK(get_module)
{
	if (call->arg[0] && !is_checked((void *)call->arg[0]))
		handle_get(call->arg[0], KIND_MODULE, 0, call->ip);
	return pass(call);
}

HOOK(put_module)
{
	handle_put(call->arg[0], KIND_MODULE, KIND_MODULE);
	return pass(call);
}

HOOK(try_get_module)
{
	bool got = (u8)hook_get_module(call);

	if (!got)
		handle_put(call->arg[0], KIND_MODULE, KIND_MODULE);
	return got;
}

HOOK(get_device)
{
	struct device *device = (void *)call->arg[0];

	if (device && device->class && !strcmp(device->class->name, "infiniband"))
		return get(call, KIND_DEVICE, 0);
	return pass(call);
}

HOOK(put_device)
{
	handle_put(call->arg[0], KIND_DEVICE, KIND_DEVICE);
	return pass(call);
}

/* A mapping is noted by its address or its list, inverted so that freeing that does not end it. */
HOOK(map)
{
	dma_addr_t address = pass(call);

	if (address != DMA_MAPPING_ERROR)
		handle_get(~address, KIND_DMA, 0, call->ip);
	return address;
}

HOOK(map_list)
{
	unsigned int mapped = pass(call);

	if (mapped)
		handle_get(~call->arg[1], KIND_DMA, 0, call->ip);
	return mapped;
}

HOOK(map_table)
{
	int err = pass(call);

	if (!err)
		handle_get(~(unsigned long)((struct sg_table *)call->arg[1])->sgl, KIND_DMA, 0, call->ip);
	return err;
}

HOOK(unmap)
{
	handle_put(~call->arg[1], KIND_DMA, KIND_DMA);
	return pass(call);
}

#define ARMER(name, kind, index) \
	HOOK(name) { timers_note(call->arg[index], kind, call->ip); return pass(call); }

ARMER(arm_timer, KIND_TIMER, 0)
ARMER(arm_hrtimer, KIND_HRTIMER, 0)
ARMER(arm_work, KIND_WORK, 2)
ARMER(arm_handler, KIND_EVENT_HANDLER, 0)

HOOK(fill)
{
	check_access(call->arg[0], call->arg[2], true, call->ip);
	return pass(call);
}

HOOK(copy)
{
	check_access(call->arg[1], call->arg[2], false, call->ip);
	return hook_fill(call);
}

/* How a call gets its lock: always, unless it returns an error, or if it returns 1. */
enum taking { ALWAYS, UNLESS_ERROR, IF_FREE };

static __always_inline unsigned long take(struct call *call, enum lock_type type, enum taking how,
					  bool waits)
{
	unsigned long lock = type == LOCK_RCU ? 0 : call->arg[0], result;

	if (type == LOCK_MUTEX)
		locks_check_mutex((void *)lock, call->ip);
	if (!FOLLOWS_LOCKS)
		return pass(call);
	holds_add(lock, type, waits, call->ip);
	result = pass(call);
	if (how != ALWAYS && (how == IF_FREE) == !(int)result)
		holds_remove(lock);
	return result;
}

#define TAKER(name, type, how, waits) \
	HOOK(name) { return take(call, type, how, waits); }

TAKER(lock_mutex, LOCK_MUTEX, ALWAYS, true)
TAKER(lock_mutex_or_fail, LOCK_MUTEX, UNLESS_ERROR, true)
TAKER(lock_mutex_if_free, LOCK_MUTEX, IF_FREE, false)
TAKER(lock_rwsem, LOCK_RWSEM, ALWAYS, true)
TAKER(lock_rwsem_or_fail, LOCK_RWSEM, UNLESS_ERROR, true)
TAKER(lock_rwsem_if_free, LOCK_RWSEM, IF_FREE, false)
TAKER(lock_spinning, LOCK_SPINNING, ALWAYS, true)
TAKER(lock_spinning_if_free, LOCK_SPINNING, IF_FREE, false)
/* In an interrupt, a reader of an rwlock does not wait behind a writer. */
TAKER(lock_reading, LOCK_SPINNING, ALWAYS, false)
TAKER(enter_rcu, LOCK_RCU, ALWAYS, false)

HOOK(unlock)
{
	if (FOLLOWS_LOCKS)
		holds_remove(call->arg[0]);
	return pass(call);
}

#define hook_leave_spinning hook_unlock

HOOK(leave_rcu)
{
	if (FOLLOWS_LOCKS)
		holds_remove(0);
	return pass(call);
}

/* All CM ids share one lock class, so to destroy one in another's handler looks like recursion. */
HOOK(unordered)
{
	if (!locks_holds_exempt())
		return pass(call);
	lockdep_off();
	pass(call);
	lockdep_on();
	return 0;
}

/* What a function does when it finds no memory. An error is one word, as a pointer or a number. */
#define FAILS(name) \
	static __always_inline __maybe_unused unsigned long fails_##name(const struct call *call)

FAILS(null)
{
	return 0;
}

#define fails_never fails_null

FAILS(error)
{
	return -ENOMEM;
}

FAILS(kobject)
{
	kobject_init((void *)call->arg[0], (void *)call->arg[1]);
	return -ENOMEM;
}

FAILS(device)
{
	device_initialize((void *)call->arg[0]);
	return -ENOMEM;
}

FAILS(table)
{
	memset((void *)call->arg[0], 0, sizeof(struct sg_table));
	return -ENOMEM;
}

#define fails_chained fails_table

/* This has to become a jump, so that the allocators see the ULP as their caller. */
HOOK(none)
{
	return pass(call);
}

/* @gfp is the number of the argument that has the flags, from 1, or 0. */
static __always_inline bool is_to_fail(const struct call *call, const char *name,
				       const char *failure, int gfp)
{
	if (!__builtin_strcmp(failure, "never"))
		return false;
	/* A table that fits into its first chunk needs no memory. */
	if (!__builtin_strcmp(failure, "chained") && (u32)call->arg[1] <= (u32)call->arg[3])
		return false;
	return unlikely(is_within(&wanted_allocations, call->ip)) &&
	       !(gfp && call->arg[gfp - 1] & (__force unsigned long)__GFP_NOFAIL) &&
	       visit_allocation(call->ip, name);
}

#define WRAPPER(failure, name, result, ...)						\
	unsigned long ulp_check_##name(__VA_ARGS__);					\
	notrace unsigned long ulp_check_##name(__VA_ARGS__)				\
	{										\
		struct call call = { real_##name, _RET_IP_, { a, b, c, d, e, f, g, h } };	\
											\
		reach(call.ip, #name, 0, false);					\
		if (is_to_fail(&call, #name, #failure, GFP_OF_##name))			\
			return fails_##failure(&call);					\
		return result;								\
	}										\
	EXPORT_SYMBOL(ulp_check_##name)

#define WRAP(hook, failure, name) WRAPPER(failure, name, hook_##hook(&call), WORDS)

#define MORE_WORDS WORDS, unsigned long i, unsigned long j, unsigned long k, unsigned long l

static __always_inline unsigned long pass_more(void *function, MORE_WORDS)
{
	return ((unsigned long (*)(MORE_WORDS))function)(a, b, c, d, e, f, g, h, i, j, k, l);
}

#define WRAP_WIDE(hook, failure, name) \
	WRAPPER(failure, name, pass_more(call.function, a, b, c, d, e, f, g, h, i, j, k, l), MORE_WORDS)

#define REAL(name) unsigned long real_##name(WORDS) asm(#name)
/* For a function of a module. The RDMA core may be checked itself, so it is loaded after us. */
#define REAL_LATE(name) static unsigned long (*real_##name)(WORDS)

#include "real.h"
#include "gfp.h"
#include "wrappers.h"

#define LATE(name) { #name, (void **)&real_##name }

static const struct {
	const char *name;
	void **function;
} late_calls[] = {
#include "late.h"
	{}
};

void calls_link(struct module *module)
{
	const Elf_Sym *symbol;
	const char *name;

	for_each_symbol(module, symbol, name) {
		if (ELF_ST_BIND(symbol->st_info) != STB_GLOBAL || !is_code(module, symbol) ||
		    symbol->st_shndx == SHN_UNDEF)
			continue;
		for (int i = 0; late_calls[i].name; i++)
			if (!strcmp(name, late_calls[i].name))
				*late_calls[i].function = (void *)symbol->st_value;
	}
}
