// SPDX-License-Identifier: GPL-2.0
/* What a ULP holds, and which of that is left when it, or a device, has gone. */
#include "check.h"

#include <linux/pid.h>
#include <linux/uaccess.h>
#include <rdma/rdma_cm.h>

static const char *const names[NR_KINDS] = {
	[KIND_SLAB] = "memory",
	[KIND_CACHE_OBJECT] = "memory",
	[KIND_MEMORY] = "memory",
	[KIND_CACHE] = "slab cache",
	[KIND_WORKQUEUE] = "workqueue",
	[KIND_THREAD] = "thread",
	[KIND_MODULE] = "module reference",
	[KIND_DEVICE] = "device reference",
	[KIND_DMA] = "DMA mapping",
	[KIND_CM_ID] = "CM id",
	[KIND_PD] = "PD",
	[KIND_CQ] = "CQ",
	[KIND_QP] = "QP",
	[KIND_MR] = "MR",
	[KIND_SRQ] = "SRQ",
};

void handle_get(unsigned long address, enum kind kind, unsigned long detail, unsigned long ip)
{
	unsigned long flags = records_lock();
	struct record *record = record_add(&handles, address, site_at(ip, kind));

	if (record)
		record->detail = detail;
	records_unlock(flags);
}

/* Gives back the last that was taken, of the kinds from @first to @last. */
void handle_put(unsigned long address, enum kind first, enum kind last)
{
	unsigned long flags = records_lock();
	struct record *record, *latest = NULL;

	for (record = record_from(&handles, address); record && record->address == address;
	     record = record_next(record))
		if (record->site->kind >= first && record->site->kind <= last)
			latest = record;
	if (latest)
		record_remove(&handles, latest);
	records_unlock(flags);
}

/* While the code still has a name. What a module leaves may yet be freed by another. */
void sites_retire(struct module *module, bool only_init)
{
	struct site *site;

	for_each_site(site) {
		if (!site->is_retired && (only_init ? within_module_init(site->ip, module) :
						      within_module(site->ip, module))) {
			if (site->ulp && site->live)
				snprintf(site->name, sizeof(site->name), "%pS", (void *)site->ip);
			site->is_retired = true;
		}
		if (site->ulp == module && !only_init)
			site->is_orphan = true;
	}
}

/* A thread is noted by its id, and may end by itself. */
static void forget_ended_threads(void)
{
	struct record *record, *next;
	unsigned long flags;

	rcu_read_lock();
	flags = records_lock();
	for (record = record_from(&handles, 0); record && record->address <= PID_MAX_LIMIT;
	     record = next) {
		next = record_next(record);
		if (record->site->kind == KIND_THREAD && !find_pid_ns(record->address, &init_pid_ns))
			record_remove(&handles, record);
	}
	records_unlock(flags);
	rcu_read_unlock();
}

unsigned int leaks_count(void)
{
	unsigned int count = 0;
	struct site *site;

	forget_ended_threads();
	for_each_site(site)
		count += site->is_orphan ? site->live : 0;
	return count;
}

static bool is_leaked(const struct record *record)
{
	return record && record->site->is_orphan && !record->is_released;
}

static void note_holder(const struct record *held, struct site *holder, bool only_later)
{
	if (!is_leaked(held) || held->site->holder || (only_later && held->site < holder))
		return;
	for (const struct site *above = holder; above; above = above->holder)
		if (above == held->site)
			return;
	held->site->holder = holder;
}

/* A CM id or a QP is a handle, and the core's object at the same address has its pointers. */
static void follow_pointers(const struct record *leak, bool only_later)
{
	const struct record *object = record_at(&objects, leak->address);
	const unsigned long *words = (void *)leak->address;

	for (size_t i = 0; object && !object->is_freed && i < object->size / sizeof(long); i++) {
		const struct record *inside = record_upto(&objects, words[i]);
		unsigned long device = words[i] + offsetof(struct ib_device, dev);

		if (inside && words[i] < inside->address + inside->size)
			note_holder(inside, leak->site, only_later);
		note_holder(record_at(&handles, words[i]), leak->site, only_later);
		note_holder(record_at(&handles, ~words[i]), leak->site, only_later);
		note_holder(record_at(&handles, device), leak->site, only_later);
	}
}

static void find_holders_in(struct rb_root *tree, bool only_later)
{
	for (struct record *record = record_from(tree, 0); record; record = record_next(record))
		if (is_leaked(record))
			follow_pointers(record, only_later);
}

/*
 * One lost object takes along all that it points to. Of two that point to each other, the one
 * whose site was used first is the holder, so that the answer does not depend on their addresses.
 */
static void find_holders(void)
{
	unsigned long flags = records_lock();

	for (int only_later = 1; only_later >= 0; only_later--) {
		find_holders_in(&objects, only_later);
		find_holders_in(&handles, only_later);
	}
	records_unlock(flags);
}

/* A leak is reported only once. */
void leaks_report(void)
{
	struct site *site;

	if (leaks_count())
		find_holders();
	for_each_site(site) {
		if (site->is_orphan && site->live) {
			report("%s leaked", names[site->kind]);
			pr_err("%u from %s\n", site->live, site->name);
			if (site->holder)
				pr_err("held by a leak from %s\n", site->holder->name);
			pr_err("end of report\n");
		}
		if (site->is_orphan) {
			site->is_orphan = false;
			site->ulp = NULL;
		}
	}
}

/*
 * All clients have been told by now. A ULP that frees these later races with the driver, and if it
 * loses, the driver's warning does not say whose they are.
 */
static void device_goes(struct device *device)
{
	unsigned long ibdev = (unsigned long)container_of(device, struct ib_device, dev);
	unsigned long flags = records_lock();
	struct site *left = NULL;
	struct record *record;

	for (record = record_from(&handles, 0); record; record = record_next(record))
		if (record->site->kind >= KIND_PD && record->detail == ibdev &&
		    (!left || record->site->kind > left->kind))
			left = record->site;
	records_unlock(flags);
	if (left && left->is_retired)
		pr_info("%s still has a %s from %s\n", dev_name(device), names[left->kind],
			left->name);
	else if (left)
		pr_info("%s still has a %s from %pS\n", dev_name(device), names[left->kind],
			(void *)left->ip);
}

static struct ib_device *device_of(const struct record *handle)
{
	switch (handle->site->kind) {
	case KIND_DEVICE:
		return container_of((struct device *)handle->address, struct ib_device, dev);
	case KIND_CM_ID:
		return ((struct rdma_cm_id *)handle->address)->device;
	default:
		return (struct ib_device *)handle->detail;
	}
}

/* A handle that has leaked may have outlived its device. */
static bool is_being_removed(struct ib_device *device, char name[IB_DEVICE_NAME_MAX])
{
	struct mutex lock; /* a copy of the device's */

	return !copy_from_kernel_nofault(&lock, &device->unregistration_lock, sizeof(lock)) &&
	       mutex_is_locked(&lock) &&
	       !copy_from_kernel_nofault(name, device->name, IB_DEVICE_NAME_MAX);
}

/* What checked code still has of a device whose removal has begun and not ended. */
void leaks_show_holders(void)
{
	char name[IB_DEVICE_NAME_MAX + 1] = "";
	struct record *record;
	struct site *site;

	for_each_site(site) {
		unsigned int count = 0;
		unsigned long flags;

		if (site->kind < KIND_DEVICE || site->kind == KIND_DMA || !site->live)
			continue;
		flags = records_lock();
		for (record = record_from(&handles, 0); record; record = record_next(record))
			count += record->site == site && is_being_removed(device_of(record), name);
		records_unlock(flags);
		if (count && site->is_retired)
			pr_info("%s is held by %u %s from %s\n", name, count, names[site->kind],
				site->name);
		else if (count)
			pr_info("%s is held by %u %s from %pS\n", name, count, names[site->kind],
				(void *)site->ip);
	}
}

/* Older kernels pass a second argument. */
static struct class_interface interface = { .remove_dev = (void *)device_goes };

/* The core does not export its class, so it is taken from the first device that is used. */
void leaks_follow_devices(struct device *one)
{
	if (!READ_ONCE(interface.class) && !cmpxchg(&interface.class, NULL, one->class) &&
	    class_interface_register(&interface))
		interface.class = NULL;
}

void leaks_forget_devices(const struct module *module)
{
	if (within_module((unsigned long)interface.class, module))
		interface.class = NULL;
}

void leaks_exit(void)
{
	if (interface.class)
		class_interface_unregister(&interface);
}
