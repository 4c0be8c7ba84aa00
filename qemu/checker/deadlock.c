// SPDX-License-Identifier: GPL-2.0
/*
 * With one CPU, a spinlock that is not free at once never will be. The kernel's watchdog would take
 * 20 seconds to say so, and an emulated CPU many minutes to get there.
 */
#include "check.h"

#include <linux/kprobes.h>

static int on_contention(struct kprobe *probe, struct pt_regs *regs)
{
	report("the only CPU waits for a spinlock");
	dump_stack();
	panic("softlockup: a spinlock is held, or its memory is no lock");
}

static struct kprobe probe = {
	.symbol_name = IS_ENABLED(CONFIG_PARAVIRT_SPINLOCKS) ? "native_queued_spin_lock_slowpath" :
							       "queued_spin_lock_slowpath",
	.pre_handler = on_contention,
};

static bool is_probed;

/* Without kprobes the runner notices the spin, only later. */
void deadlock_init(void)
{
	is_probed = num_possible_cpus() == 1 && !register_kprobe(&probe);
}

void deadlock_exit(void)
{
	if (is_probed)
		unregister_kprobe(&probe);
}
