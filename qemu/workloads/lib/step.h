/* SPDX-License-Identifier: GPL-2.0 */
/* What every workload program shares: how a step ends, and its environment. */
#ifndef WORKLOAD_STEP_H
#define WORKLOAD_STEP_H

#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_arg) __attribute__((format(printf, format_arg, (format_arg) + 1)))

/* The exit status of a step, as the agent reads it. */
enum step_status {
	STEP_DONE = 0,
	STEP_ULP_ERROR = 1,
	STEP_BAD_DATA = 65,
	STEP_BROKEN = 70,
};

/*
 * Calls @run once, or for each call of a resident workload's shell. So @run must close what it
 * opens, and end with step_exit() in place of exit().
 */
int step_main(int argc, char **argv, int (*run)(int argc, char **argv));

_Noreturn void step_exit(int status);

/* A descriptor of the call's standard input, which the caller closes. */
int step_input(void);

/* The workload itself cannot go on, which says nothing about the ULP. */
_Noreturn PRINTF_LIKE(1) void step_broken(const char *format, ...);

/* The ULP lost or damaged data. The text, less its numbers, is the failure's signature. */
_Noreturn PRINTF_LIKE(1) void step_bad_data(const char *format, ...);

/* The case's seed, from $SEED. */
uint64_t step_seed(void);

/* "EIO" for EIO. */
const char *errno_name(int error);

/* Zeroed, page-aligned memory that lasts until the program ends. */
void *alloc_pages(size_t bytes);

#endif
