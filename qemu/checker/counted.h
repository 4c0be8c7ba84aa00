/* SPDX-License-Identifier: GPL-2.0 */
/* The compiler reads this before each file that gets counters. It needs no symbol of ours. */

/* How the checker tells these counters from those of the kernel's own gcov. */
static const char ulp_check_counted __used;

/* In place of libgcov, which the counters need nothing of. */
static void __used __no_profile ulp_check_nothing(void)
{
}

asm(".set __gcov_init, ulp_check_nothing");
asm(".set __gcov_exit, ulp_check_nothing");
asm(".set __gcov_merge_add, ulp_check_nothing");
