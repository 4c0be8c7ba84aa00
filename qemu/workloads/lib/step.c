// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE 1
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "step.h"

static void say(FILE *out, const char *prefix, const char *format, va_list args)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	fprintf(out, "%s: %s\n", prefix, text);
}

void step_broken(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(stderr, program_invocation_short_name, format, args);
	va_end(args);
	exit(STEP_BROKEN);
}

void step_bad_data(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(stdout, "data", format, args);
	va_end(args);
	exit(STEP_BAD_DATA);
}

uint64_t step_seed(void)
{
	const char *text = getenv("SEED");

	return text ? strtoull(text, NULL, 0) : 0;
}

const char *errno_name(int error)
{
	const char *name = strerrorname_np(error);

	return name ? name : "an unknown errno";
}

void *alloc_pages(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		step_broken("cannot allocate %zu bytes: %m", bytes);
	return pages;
}
