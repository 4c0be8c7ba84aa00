/* SPDX-License-Identifier: GPL-2.0 */
/* The compiler reads this before each of a ULP's files, whose source stays as it is. */
#include "counted.h"
#include "redirect.h"

/* How the checker tells the modules that it is to check. */
static const char ulp_check_mark __used;

/*
 * If the compiler kept a copy of one of slab.h's helpers, all its callers would allocate at one
 * place. They are declared without their arguments, whose types are not known yet.
 */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#pragma GCC diagnostic ignored "-Wunused-function"
#include "inlined.h"
#pragma GCC diagnostic pop

/* What -fsanitize-coverage=trace-pc calls */
asm(".set __sanitizer_cov_trace_pc, ulp_check_block");

#if !defined(CONFIG_DEBUG_MUTEXES) && defined(CONFIG_MUTEX_SPIN_ON_OWNER)
/* An empty inline function. In the headers, one of which defines it, it keeps its name. */
void ulp_check_mutex_destroy(void *lock);
#define ULP_LEVEL_0			,
#define ulp_paste(level)		ULP_LEVEL_##level
#define ulp_comma_at_top(level)		ulp_paste(level)
#define ulp_second(a, b, ...)		b
#define ulp_choose(...)			ulp_second(__VA_ARGS__)
#define mutex_destroy \
	ulp_choose(ulp_comma_at_top(__INCLUDE_LEVEL__) ulp_check_mutex_destroy, mutex_destroy,)
#endif

#ifndef CONFIG_KASAN
/* The kernel's headers would take it for a promise of KASAN's own functions. */
#undef __SANITIZE_ADDRESS__

/* In place of <linux/kasan-checks.h>, which atomics and bit operations use. */
#define _LINUX_KASAN_CHECKS_H
void ulp_check_read(unsigned long address, unsigned int size);
void ulp_check_write(unsigned long address, unsigned int size);
#define kasan_check_read(p, size)	ulp_check_read((unsigned long)(p), size)
#define kasan_check_write(p, size)	ulp_check_write((unsigned long)(p), size)
#define __kasan_check_read		kasan_check_read
#define __kasan_check_write		kasan_check_write

/* The compiler makes these calls itself, with no regard to redirect.h. */
asm(".set memcpy, ulp_check_memcpy");
asm(".set memmove, ulp_check_memmove");
asm(".set memset, ulp_check_memset");
#endif
