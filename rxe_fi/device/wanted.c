// SPDX-License-Identifier: GPL-2.0
/* Waking the hooks, and making QPs forget what is wanted of them. */
#include "device/wanted.h"

DEFINE_STATIC_KEY_FALSE(rxe_fi_key);

/* Both start above the zeroes in a new QP. */
atomic_t rxe_fi_generation __read_mostly = ATOMIC_INIT(1);
atomic_t rxe_fi_epoch __read_mostly = ATOMIC_INIT(1);

void rxe_fi_hooks_get(void)
{
	if (!static_key_enabled(&rxe_fi_key))
		atomic_inc(&rxe_fi_epoch);
	static_branch_inc(&rxe_fi_key);
}

void rxe_fi_hooks_put(void)
{
	static_branch_dec(&rxe_fi_key);
}

/* Call this after changing anything that remember_wanted() looks at. */
void rxe_fi_forget_wanted(void)
{
	atomic_inc_return_release(&rxe_fi_generation);
}
