/* SPDX-License-Identifier: GPL-2.0 */
/* The compiler reads this before each of a ULP's files, whose source stays as it is. */
#include "redirect.h"

/* How the checker tells the modules that it is to check. */
extern const char ulp_check_mark;
static const char *const ulp_check_marked __attribute__((__used__)) = &ulp_check_mark;

#ifndef CONFIG_KASAN
/* The kernel's headers would take it for a promise of KASAN's own functions. */
#undef __SANITIZE_ADDRESS__

/* In place of <linux/kasan-checks.h>, which atomics and bit operations use. */
#define _LINUX_KASAN_CHECKS_H
_Bool ulp_check_read(const volatile void *address, unsigned int size);
_Bool ulp_check_write(const volatile void *address, unsigned int size);
#define kasan_check_read	ulp_check_read
#define kasan_check_write	ulp_check_write
#define __kasan_check_read	ulp_check_read
#define __kasan_check_write	ulp_check_write
#endif
