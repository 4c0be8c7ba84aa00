// SPDX-License-Identifier: GPL-2.0
/* The lock around all that the checker remembers. */
#include "check.h"

/* Hidden from lockdep: memory is freed under any lock, and this one is innermost. */
static arch_spinlock_t lock = __ARCH_SPIN_LOCK_UNLOCKED;

unsigned long records_lock(void)
{
	unsigned long flags;

	raw_local_irq_save(flags);
	arch_spin_lock(&lock);
	return flags;
}

void records_unlock(unsigned long flags)
{
	arch_spin_unlock(&lock);
	raw_local_irq_restore(flags);
}
