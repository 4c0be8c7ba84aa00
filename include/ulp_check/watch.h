/* SPDX-License-Identifier: GPL-2.0 */
/* How a module learns from ulp_check.ko that a ULP has reached a place in its code. */
#ifndef ULP_CHECK_WATCH_H
#define ULP_CHECK_WATCH_H

#include <linux/module.h>

/**
 * struct ulp_visit - a task or an interrupt is at a place
 * @ip: the address at which the ULP will go on
 * @module: that it lies in
 * @call: the kernel's function that is about to be called, or NULL
 * @max_delay_us: the longest that a scheduler could keep the CPU from it here
 * @delay_us: set by a watcher, to keep it waiting
 * @fails: set by a watcher of allocations
 */
struct ulp_visit {
	unsigned long ip;
	const struct module *module;
	const char *call;
	unsigned int max_delay_us;
	unsigned int delay_us;
	bool fails;
};

/* It is called in any context, under rcu_read_lock(). */
typedef void ulp_watcher(void *key, struct ulp_visit *visit);

/**
 * struct ulp_watch_ops - what ulp_check.ko exports
 * @watch: calls @fn at the places that @at lists, or only at the @allocations among them that can
 *	fail. @at is "[MODULE:]SYMBOL[+OFFSET],...", or empty for everywhere. Without an offset, a
 *	symbol stands for the whole function. Its module need not be loaded yet.
 * @unwatch: when it returns, @fn is not running. A delay that has begun goes on.
 */
struct ulp_watch_ops {
	int (*watch)(const char *at, bool allocations, ulp_watcher *fn, void *key);
	void (*unwatch)(void *key);
};

extern const struct ulp_watch_ops ulp_check_watching;

#endif /* ULP_CHECK_WATCH_H */
