// SPDX-License-Identifier: GPL-2.0
/* Loading, following the ULP's modules as they come and go, and what the agent asks. */
#include "check.h"

#include <linux/panic_notifier.h>

static int module_event(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_GOING && is_checked(module)) {
		stalls_check_module(module);
		timers_check_module(module);
		heap_check_quarantine();
		shadow_guard_globals(module, false);
		order_forget(module);
	}

	if (state == MODULE_STATE_COMING) {
		calls_link(module);
		counters_add(module);
	} else if (state == MODULE_STATE_GOING) {
		counters_remove(module);
		leaks_forget_devices(module);
	}

	mutex_lock(&modules_lock);
	if (state == MODULE_STATE_COMING && checked_add(module)) {
		shadow_guard_globals(module, true);
		locks_exempt(module);
		census_send_symbols(module);
	} else if (state == MODULE_STATE_GOING && is_checked(module)) {
		checked_remove(module);
	}
	watches_update();
	mutex_unlock(&modules_lock);

	if (state != MODULE_STATE_COMING)
		sites_retire(module, state == MODULE_STATE_LIVE);
	return NOTIFY_OK;
}

/* The other CPUs have stopped, perhaps with the lock. */
static int panic_event(struct notifier_block *block, unsigned long event, void *text)
{
	counters_send();
	census_flush();
	return NOTIFY_OK;
}

static struct notifier_block panic_notifier = { .notifier_call = panic_event, .priority = INT_MAX };
static struct notifier_block notifier = { .notifier_call = module_event };

static int leaks_get(char *buffer, const struct kernel_param *parameter)
{
	return sysfs_emit(buffer, "%u\n", leaks_count());
}

static int leaks_set(const char *value, const struct kernel_param *parameter)
{
	heap_check_quarantine();
	check_null_percpu();
	leaks_report();
	return 0;
}

module_param_call(leaks, leaks_set, leaks_get, NULL, 0600);
MODULE_PARM_DESC(leaks, "Reads as the count of what unloaded modules have left; a write reports it");

static int holders_set(const char *value, const struct kernel_param *parameter)
{
	leaks_show_holders();
	return 0;
}

module_param_call(holders, holders_set, NULL, NULL, 0200);
MODULE_PARM_DESC(holders, "A write logs the objects of each device that is being removed");

static int flush_set(const char *value, const struct kernel_param *parameter)
{
	unsigned long flags = records_lock();

	counters_send();
	census_flush();
	records_unlock(flags);
	return 0;
}

module_param_call(flush, flush_set, NULL, NULL, 0200);
MODULE_PARM_DESC(flush, "A write sends the loaded modules' counters, and the census, to the outbox");

static int census_set(const char *value, const struct kernel_param *parameter)
{
	int err;

	mutex_lock(&modules_lock);
	err = census_start();
	watches_update();
	mutex_unlock(&modules_lock);
	return err;
}

module_param_call(census, census_set, NULL, NULL, 0200);
MODULE_PARM_DESC(census, "A write begins a log, in the outbox, of the places that are reached");

static int __init ulp_check_init(void)
{
	int err;

	err = records_init();
	if (err)
		return err;
	err = shadow_init();
	if (err)
		goto exit_records;
	err = heap_init();
	if (err)
		goto exit_shadow;
	err = holds_init();
	if (err)
		goto exit_heap;
	err = register_module_notifier(&notifier);
	if (err)
		goto exit_holds;
	sleep_init();
	deadlock_init();
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
	return 0;

exit_holds:
	holds_exit();
exit_heap:
	heap_exit();
exit_shadow:
	shadow_exit();
exit_records:
	records_exit();
	return err;
}

static void __exit ulp_check_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	deadlock_exit();
	sleep_exit();
	unregister_module_notifier(&notifier);
	census_exit();
	outbox_exit();
	leaks_exit();
	holds_exit();
	heap_exit();
	shadow_exit();
	records_exit();
}

module_init(ulp_check_init);
module_exit(ulp_check_exit);

MODULE_DESCRIPTION("Memory, locking and leak checks for a module that is built against it");
MODULE_LICENSE("GPL");
