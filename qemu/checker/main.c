// SPDX-License-Identifier: GPL-2.0
/* Loading, following the ULP's modules as they come and go, and the agent's two questions. */
#include "check.h"

/* While a module comes, it still has all its symbols. */
static bool is_built_for_us(struct module *module)
{
	struct mod_kallsyms *symbols = rcu_dereference_raw(module->kallsyms);

	for (unsigned int i = 0; i < symbols->num_symtab; i++)
		if (!strcmp(symbols->strtab + symbols->symtab[i].st_name, "ulp_check_mark"))
			return true;
	return false;
}

static void mark(struct module *module, bool checked)
{
	unsigned long flags = records_lock();

	set_checked(module, checked);
	records_unlock(flags);
}

static int module_event(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_COMING && is_built_for_us(module)) {
		mark(module, true);
		locks_exempt(module);
	} else if (state == MODULE_STATE_LIVE) {
		sites_retire(module, true);
	} else if (state == MODULE_STATE_GOING) {
		if (is_checked(module)) {
			timers_check_module(module);
			heap_check_quarantine();
			mark(module, false);
		}
		sites_retire(module, false);
	}
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = module_event };

static int leaks_get(char *buffer, const struct kernel_param *parameter)
{
	return sysfs_emit(buffer, "%u\n", leaks_count());
}

static int leaks_set(const char *value, const struct kernel_param *parameter)
{
	heap_check_quarantine();
	leaks_report();
	return 0;
}

module_param_call(leaks, leaks_set, leaks_get, NULL, 0600);
MODULE_PARM_DESC(leaks, "Reads as the count of what unloaded modules have left; a write reports it");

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
	err = leaks_init();
	if (err)
		goto exit_heap;
	err = register_module_notifier(&notifier);
	if (!err)
		return 0;

	leaks_exit();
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
	unregister_module_notifier(&notifier);
	leaks_exit();
	heap_exit();
	shadow_exit();
	records_exit();
}

module_init(ulp_check_init);
module_exit(ulp_check_exit);

MODULE_DESCRIPTION("Memory, timer and leak checks for a module that is built against it");
MODULE_LICENSE("GPL");
