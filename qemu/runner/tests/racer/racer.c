// SPDX-License-Identifier: GPL-2.0
/* A worker keeps replacing a buffer that I/O uses. The tests find lines by their "at:" comments. */
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

static bool locks = true, releases = true;
module_param(locks, bool, 0);
module_param(releases, bool, 0);

struct buffer {
	unsigned long uses;
};

static DEFINE_MUTEX(buffer_lock);
static DEFINE_SPINLOCK(total_lock);
static struct buffer *buffer;
static struct workqueue_struct *queue;
static struct kobject *folder;
static void *table, *page;
static int __percpu *counts;
static atomic_t total;

static struct attribute *no_files[] = { NULL };
static const struct attribute_group group = { .name = "group", .attrs = no_files };

static void lock(void)
{
	if (locks)
		mutex_lock(&buffer_lock);
}

static void unlock(void)
{
	if (locks)
		mutex_unlock(&buffer_lock);
}

static void replace(struct work_struct *work)
{
	struct buffer *old, *new = kzalloc(sizeof(*new), GFP_KERNEL | __GFP_NOFAIL); /* at: nofail */

	lock();
	old = buffer;
	WRITE_ONCE(buffer, new);
	unlock();
	kfree(old);
	queue_delayed_work(queue, to_delayed_work(work), HZ / 2);
}

static DECLARE_DELAYED_WORK(replacer, replace);

static int do_io(const char *value, const struct kernel_param *parameter)
{
	struct buffer *used;

	if (!queue)
		return -ENOTCONN; /* at: closed */
	lock();
	used = READ_ONCE(buffer);
	used->uses++; /* at: use */
	unlock();

	spin_lock(&total_lock);
	atomic_inc(&total); /* at: atomic */
	spin_unlock(&total_lock);
	return 0;
}

static int do_open(const char *value, const struct kernel_param *parameter)
{
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL); /* at: slab */
	if (!buffer)
		return -ENOMEM;
	table = vmalloc(PAGE_SIZE); /* at: vmalloc */
	if (!table)
		goto free_buffer;
	page = (void *)get_zeroed_page(GFP_KERNEL); /* at: page */
	if (!page)
		goto free_table;
	counts = alloc_percpu(int); /* at: percpu */
	if (!counts)
		goto free_page;
	folder = kobject_create_and_add("racer", kernel_kobj); /* at: kobject */
	if (!folder)
		goto free_counts;
	if (sysfs_create_group(folder, &group)) /* at: group */
		goto put_folder;
	queue = alloc_workqueue("racer", WQ_UNBOUND, 0); /* at: workqueue */
	if (!queue)
		goto put_folder;
	queue_delayed_work(queue, &replacer, HZ / 2);
	return 0;

put_folder:
	kobject_put(folder);
free_counts:
	free_percpu(counts);
free_page:
	free_page((unsigned long)page);
free_table:
	if (releases)
		vfree(table); /* at: undo */
free_buffer:
	kfree(buffer);
	return -ENOMEM;
}

static int do_close(const char *value, const struct kernel_param *parameter)
{
	if (!queue)
		return 0;
	cancel_delayed_work_sync(&replacer);
	destroy_workqueue(queue);
	queue = NULL;
	kobject_put(folder);
	free_percpu(counts);
	free_page((unsigned long)page);
	vfree(table);
	kfree(buffer);
	return 0;
}

static int do_nothing(const char *value, const struct kernel_param *parameter)
{
	return atomic_read(&total); /* at: unused */
}

module_param_call(open, do_open, NULL, NULL, 0200);
module_param_call(io, do_io, NULL, NULL, 0200);
module_param_call(close, do_close, NULL, NULL, 0200);
module_param_call(nothing, do_nothing, NULL, NULL, 0200);

MODULE_DESCRIPTION("A ULP for the tests of stalls, failed allocations and coverage");
MODULE_LICENSE("GPL");
