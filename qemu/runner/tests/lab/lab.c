// SPDX-License-Identifier: GPL-2.0
/*
 * A ULP for the tests of the checks. The errno with which alloc_pd fails picks an error path from
 * the table at the end, counted from FIRST. With FIXED added, it takes that path's correct twin.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/reboot.h>
#include <linux/vmalloc.h>
#include <rdma/rdma_cm.h>

#include <linux/rcupdate_trace.h>

#define FIRST	200
#define FIXED	100
#define PATH(name) static noinline void name(bool bug)

static struct ib_device *device;
/* Out of the compiler's sight */
static int zero;
static void *nothing;
module_param(zero, int, 0600);

static void *hidden(void *pointer)
{
	OPTIMIZER_HIDE_VAR(pointer);
	return pointer;
}

#define FREE_UNLESS(bug, release, ...) \
	do { __auto_type got = (__VA_ARGS__); if (!(bug)) release(got); barrier(); } while (0)

PATH(use_after_free)
{
	int *object = kzalloc(64, GFP_KERNEL), *other;

	if (bug)
		kfree(hidden(object));
	other = hidden(kzalloc(64, GFP_KERNEL));
	WRITE_ONCE(zero, READ_ONCE(object[3]) * zero);
	kfree(other);
	kfree(bug ? NULL : object);
}

PATH(atomic_after_free)
{
	atomic_t *object = kzalloc(sizeof(*object), GFP_KERNEL);

	kfree(bug ? hidden(object) : NULL);
	atomic_inc(object);
	kfree(bug ? NULL : object);
}

PATH(cached_after_free)
{
	struct kmem_cache *cache = kmem_cache_create("lab", 40, 0, 0, NULL);
	long *object = kmem_cache_zalloc(cache, GFP_KERNEL);

	if (bug)
		kmem_cache_free(cache, hidden(object));
	WRITE_ONCE(zero, READ_ONCE(object[4]) * zero);
	if (!bug)
		kmem_cache_free(cache, object);
	kmem_cache_destroy(cache);
}

PATH(overrun)
{
	char *object = hidden(kzalloc(64, GFP_KERNEL));

	WRITE_ONCE(zero, READ_ONCE(object[63 + bug]) * zero);
	kfree(object);
}

PATH(copy_overrun)
{
	char *object = hidden(kzalloc(21, GFP_KERNEL)), copy[32];

	memcpy(hidden(copy), object, 21 + bug + READ_ONCE(zero));
	kfree(object);
}

PATH(double_free)
{
	void *object = kzalloc(64, GFP_KERNEL);

	kfree(hidden(object));
	kfree(bug ? object : NULL);
	barrier();
}

static int on_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

#define new_id() rdma_create_id(&init_net, on_cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC)

PATH(id_after_destroy)
{
	struct rdma_cm_id *id = new_id();

	if (bug)
		rdma_destroy_id(id);
	WRITE_ONCE(nothing, READ_ONCE(id->context));
	if (!bug)
		rdma_destroy_id(id);
}

PATH(leak_slab) { FREE_UNLESS(bug, kfree, kzalloc(100, GFP_KERNEL)); }
PATH(leak_string) { FREE_UNLESS(bug, kfree, kasprintf(GFP_KERNEL, "%d", zero)); }
PATH(leak_page) { FREE_UNLESS(bug, put_page, alloc_page(GFP_KERNEL)); }
PATH(leak_vmalloc) { FREE_UNLESS(bug, kvfree, vmalloc(PAGE_SIZE)); }
PATH(leak_percpu) { FREE_UNLESS(bug, free_percpu, alloc_percpu(long)); }
PATH(leak_workqueue) { FREE_UNLESS(bug, destroy_workqueue, alloc_ordered_workqueue("lab", 0)); }
PATH(leak_id) { FREE_UNLESS(bug, rdma_destroy_id, new_id()); }
PATH(leak_pd) { FREE_UNLESS(bug, ib_dealloc_pd, ib_alloc_pd(device, 0)); }
PATH(leak_device) { FREE_UNLESS(bug, put_device, get_device(&device->dev)); }
PATH(leak_netdev) { FREE_UNLESS(bug, dev_put, dev_get_by_name(&init_net, "ethclient0")); }

static noinline void *new_child(void *parent)
{
	void **child = kzalloc(sizeof(*child), GFP_KERNEL);

	*child = parent;
	return child;
}

/* The two point to each other. */
PATH(leak_holder)
{
	void **parent = kzalloc(sizeof(*parent), GFP_KERNEL);

	*parent = new_child(parent);
	FREE_UNLESS(bug, kfree, *parent);
	FREE_UNLESS(bug, kfree, parent);
}

PATH(leak_mapping)
{
	void *buffer = kzalloc(64, GFP_KERNEL);
	u64 address = ib_dma_map_single(device, buffer, 64, DMA_TO_DEVICE);

	if (!ib_dma_mapping_error(device, address) && !bug)
		ib_dma_unmap_single(device, address, 64, DMA_TO_DEVICE);
	kfree(buffer);
}

PATH(leak_module)
{
	struct module *core = device->ops.owner;

	if (try_module_get(core) && !bug)
		module_put(core);
}

static int doze(void *data)
{
	while (!kthread_should_stop())
		schedule_timeout_interruptible(3600 * HZ);
	return 0;
}

PATH(leak_thread) { FREE_UNLESS(bug, kthread_stop, kthread_run(doze, NULL, "lab")); }

static void on_work(struct work_struct *work)
{
}

static void on_timer(struct timer_list *timer)
{
}

PATH(work_freed)
{
	struct delayed_work *work = kzalloc(sizeof(*work), GFP_KERNEL);

	INIT_DELAYED_WORK(work, on_work);
	schedule_delayed_work(work, 3600 * HZ);
	if (!bug)
		cancel_delayed_work_sync(work);
	kfree(work);
	barrier();
}

PATH(work_left)
{
	static DECLARE_DELAYED_WORK(work, on_work);

	schedule_delayed_work(&work, 3600 * HZ);
	if (!bug)
		cancel_delayed_work_sync(&work);
}

/* Other tasks get their turns, so the kernel sees no lockup. */
PATH(storms)
{
	static DECLARE_WORK(work, on_work);

	for (unsigned int tries = 0; bug || tries < 100; tries++) {
		schedule_work(&work);
		flush_work(&work);
	}
}

/* The twin also works for longer than a storm may, but with a twentieth of the CPU. */
PATH(storms_with_pauses)
{
	for (unsigned int tries = 0; bug || tries < 100; tries++) {
		mdelay(10);
		msleep(bug ? 30 : 200);
	}
}

/* This is no bug, however long the fault lasts. */
PATH(retries)
{
	struct ib_pd *pd;

	for (pd = ib_alloc_pd(device, 0); IS_ERR(pd); pd = ib_alloc_pd(device, 0)) {
		mdelay(2);
		msleep(20);
	}
	ib_dealloc_pd(pd);
}

PATH(timer_left)
{
	static DEFINE_TIMER(timer, on_timer);

	mod_timer(&timer, jiffies + (bug ? 3600 * HZ : 0));
	msleep(100);
}

PATH(waits)
{
	static DECLARE_WAIT_QUEUE_HEAD(queue);

	wait_event_interruptible(queue, !bug);
}

PATH(warns_and_crashes)
{
	WARN(bug, "lab: lost count at %d\n", zero);
	WRITE_ONCE(*(bug ? (int *)READ_ONCE(nothing) : &zero), 0);
}

PATH(warns)
{
	WARN_ON(bug);
	pr_warn("WARNING: out of resources, will try again\n");
}

PATH(hits_bug) { BUG_ON(bug); }

PATH(resets)
{
	if (bug)
		emergency_restart();
}

PATH(traps)
{
	if (bug)
		asm volatile("int3");
}

PATH(corrupts_list)
{
	LIST_HEAD(list);
	struct list_head entry;

	list_add(&entry, hidden(&list));
	if (bug)
		list_add(&entry, hidden(&list));
	list_del(&entry);
}

PATH(names_twice)
{
	struct kobject *one = kobject_create_and_add("lab", kernel_kobj);

	kobject_put(kobject_create_and_add(bug ? "lab" : "other", kernel_kobj));
	kobject_put(one);
}

static DEFINE_SPINLOCK(spinlock);
static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

PATH(sleeps_atomic)
{
	spin_lock(&spinlock);
	if (bug)
		schedule_timeout_uninterruptible(1);
	spin_unlock(&spinlock);
	/* This also mends the preempt count, with which the task's next page fault would kill it. */
	schedule_timeout_uninterruptible(1);
}

PATH(locks_twice)
{
	static DEFINE_SPINLOCK(other);
	spinlock_t *inner = hidden(bug ? &spinlock : &other);

	spin_lock(&spinlock);
	spin_lock(inner);
	spin_unlock(inner);
	spin_unlock(&spinlock);
}

PATH(inverts_locks)
{
	for (int i = 0; i < 2; i++) {
		mutex_lock(i && bug ? &second : &first);
		mutex_lock(i && bug ? &first : &second);
		mutex_unlock(&first);
		mutex_unlock(&second);
	}
}

PATH(locks_destroyed)
{
	struct mutex lock;

	mutex_init(&lock);
	mutex_destroy(&lock);
	if (!bug)
		mutex_init(&lock);
	mutex_lock(&lock);
	mutex_unlock(&lock);
}

PATH(destroys_locked)
{
	mutex_lock(&first);
	if (!bug)
		mutex_unlock(&first);
	mutex_destroy(&first);
	if (bug)
		mutex_unlock(&first);
}

PATH(counts_nowhere)
{
	long __percpu *counter = alloc_percpu(long);

	this_cpu_inc(*(bug ? (__force long __percpu *)READ_ONCE(nothing) : counter));
	free_percpu(counter);
}

PATH(nests_wrongly)
{
	if (bug) {
		spin_lock(&spinlock);
		mutex_lock(&first);
	} else {
		mutex_lock(&first);
		spin_lock(&spinlock);
	}
	spin_unlock(&spinlock);
	mutex_unlock(&first);
}

static void nest(int depth)
{
	rcu_read_lock();
	if (depth > 1)
		nest(depth - 1);
	rcu_read_unlock();
}

PATH(nests_deeply) { nest(bug ? 64 : 8); }

/* It stays inside the object, where KASAN sees nothing. */
PATH(indexes_too_far)
{
	static struct { int array[4], behind; } object;

	object.array[READ_ONCE(zero) + 3 + bug] = 1;
	hidden(&object);
}

PATH(shifts_too_far) { WRITE_ONCE(zero, (1U << (READ_ONCE(zero) + 31 + bug)) * zero); }

PATH(loads_no_bool)
{
	static union { bool flag; u8 byte; } value;

	value.byte = 1 + bug;
	WRITE_ONCE(zero, *(bool *)hidden(&value.flag) * zero);
}

/* It only reads, so that the canary stays as it is. */
PATH(overruns_stack)
{
	struct { int array[4], behind; } local = {};

	hidden(&local);
	WRITE_ONCE(zero, local.array[READ_ONCE(zero) + 3 + bug]);
}

PATH(overruns_global)
{
	static char name[13];

	WRITE_ONCE(zero, READ_ONCE(((char *)hidden(name))[12 + bug]));
}

PATH(frees_inside)
{
	char *object = kzalloc(64, GFP_KERNEL);

	kfree(bug ? hidden(object + 8) : NULL);
	kfree(object);
}

PATH(frees_global)
{
	kfree(hidden(bug ? &zero : NULL));
	barrier();
}

PATH(allocates_atomic)
{
	spin_lock_irq(&spinlock);
	kfree(hidden(kmalloc(64, bug ? GFP_KERNEL : GFP_ATOMIC)));
	spin_unlock_irq(&spinlock);
}

/* Only a function of the kernel's knows that it may sleep. */
PATH(waits_in_rcu)
{
	static DECLARE_COMPLETION(done);

	complete(&done);
	rcu_read_lock();
	if (bug)
		wait_for_completion(&done);
	rcu_read_unlock();
}

struct two_locks {
	spinlock_t outer, inner;
};

static noinline struct two_locks *new_locks(void)
{
	struct two_locks *locks = kzalloc(sizeof(*locks), GFP_KERNEL);

	spin_lock_init(&locks->outer);
	spin_lock_init(&locks->inner);
	return locks;
}

/* Each order is on an object of its own. The twin only tries the lock, which cannot deadlock. */
PATH(inverts_classes)
{
	struct two_locks *one = new_locks(), *other = new_locks();

	spin_lock(&one->outer);
	spin_lock(&one->inner);
	spin_unlock(&one->inner);
	spin_unlock(&one->outer);

	spin_lock(&other->inner);
	if (bug)
		spin_lock(&other->outer);
	if (bug || spin_trylock(&other->outer))
		spin_unlock(&other->outer);
	spin_unlock(&other->inner);
	kfree(one);
	kfree(other);
}

PATH(locks_in_a_ring)
{
	static DECLARE_RWSEM(third);

	mutex_lock(&first);
	mutex_lock(&second);
	mutex_unlock(&first);
	down_write(&third);
	mutex_unlock(&second);
	if (!bug)
		up_write(&third);
	mutex_lock(&first);
	mutex_unlock(&first);
	if (bug)
		up_write(&third);
}

PATH(keeps_lock)
{
	static DEFINE_MUTEX(lock);

	mutex_lock(&lock);
	if (!bug)
		mutex_unlock(&lock);
	barrier();
}

static bool work_has_bug;

static void locking_work(struct work_struct *work)
{
	static DEFINE_MUTEX(lock);

	mutex_lock(&lock);
	if (!work_has_bug)
		mutex_unlock(&lock);
	barrier();
}

PATH(work_keeps_lock)
{
	static DECLARE_WORK(work, locking_work);

	work_has_bug = bug;
	schedule_work(&work);
	flush_work(&work);
}

/* Sparse would see the bug in rcu_read_lock(). */
PATH(keeps_rcu)
{
	__rcu_read_lock();
	if (!bug)
		__rcu_read_unlock();
	barrier();
}

PATH(frees_held_lock)
{
	struct mutex *lock = kzalloc(sizeof(*lock), GFP_KERNEL);

	mutex_init(lock);
	mutex_lock(lock);
	if (!bug)
		mutex_unlock(lock);
	kfree(lock);
	barrier();
}

static void on_event(struct ib_event_handler *handler, struct ib_event *event)
{
}

/* The bug's handler is taken off the list afterwards, so that nothing else follows from it. */
PATH(frees_handler)
{
	struct ib_event_handler *handler = kzalloc(sizeof(*handler), GFP_KERNEL);
	struct list_head *before;

	INIT_IB_EVENT_HANDLER(handler, device, on_event);
	ib_register_event_handler(handler);
	before = handler->list.prev;
	if (!bug)
		ib_unregister_event_handler(handler);
	kfree(handler);
	__list_del(before, &device->event_handler_list);
}

#ifdef CONFIG_TASKS_TRACE_RCU
static void on_grace(struct rcu_head *head)
{
}
#endif

PATH(stalls_rcu_tasks)
{
#ifdef CONFIG_TASKS_TRACE_RCU
	static struct rcu_head head;

	rcu_read_lock_trace();
	call_rcu_tasks_trace(&head, on_grace);
	ssleep(bug ? 15 : 0);
	rcu_read_unlock_trace();
	rcu_barrier_tasks_trace();
#endif
}

static void (*const paths[])(bool bug) = {
	use_after_free, atomic_after_free, cached_after_free, overrun, copy_overrun, double_free,
	id_after_destroy, leak_slab, leak_string, leak_page, leak_vmalloc, leak_percpu,
	leak_workqueue, leak_id, leak_pd, leak_device, leak_netdev, leak_module, leak_thread,
	work_freed, work_left, timer_left, waits, warns_and_crashes, warns, hits_bug, resets, traps,
	corrupts_list, names_twice, sleeps_atomic, inverts_locks, nests_wrongly, nests_deeply,
	indexes_too_far, stalls_rcu_tasks, leak_mapping, locks_destroyed, destroys_locked,
	counts_nowhere, locks_twice, storms, retries, leak_holder, shifts_too_far, loads_no_bool,
	overruns_stack, overruns_global, frees_inside, frees_global, allocates_atomic,
	waits_in_rcu, inverts_classes, locks_in_a_ring, keeps_lock, work_keeps_lock, keeps_rcu,
	frees_held_lock, frees_handler, storms_with_pauses,
};

static int io(const char *value, const struct kernel_param *parameter)
{
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	unsigned long choice = -PTR_ERR(pd) - FIRST;

	if (!IS_ERR(pd))
		ib_dealloc_pd(pd);
	else if (choice % FIXED < ARRAY_SIZE(paths))
		paths[choice % FIXED](choice < FIXED);
	return PTR_ERR_OR_ZERO(pd);
}
module_param_call(io, io, NULL, NULL, 0200);

static int add(struct ib_device *added)
{
	if (!strcmp(dev_name(&added->dev), "client0"))
		device = added;
	return 0;
}

static struct ib_client lab = { .name = "lab", .add = add };
module_driver(lab, ib_register_client, ib_unregister_client);
MODULE_DESCRIPTION("Bugs for the tests of rxe_fi's checks");
MODULE_LICENSE("GPL");
