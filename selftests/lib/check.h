/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Failing, time and the kernel log. The harness's ASSERT works only in a test's
 * own body, so the library fails a test by aborting its process.
 */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stddef.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#endif
#ifndef __printf
#define __printf(a, b)	__attribute__((format(printf, a, b)))
#endif

/* How long to wait for something that should happen. */
#define PATIENCE_MS	10000

void check_at(const char *file, int line);
_Noreturn __printf(1, 2) void fail(const char *fmt, ...);
__printf(1, 2) void note(const char *fmt, ...);

/* A failure inside @call is reported at the line that made the call. */
#define AT(call)	(check_at(__FILE__, __LINE__), call)

#define MUST(condition) do {								\
	if (!(condition))								\
		fail("%s:%d: %s is false (%m)", __FILE__, __LINE__, #condition);	\
} while (0)

void check_range(const char *what, long value, long min, long max);
#define expect_range(value, min, max)	AT(check_range(#value, value, min, max))

void check_equal(const char *what, long value, long wanted);
#define expect_equal(value, wanted)	AT(check_equal(#value, value, wanted))

/* The result is good for the next fifteen calls. */
__printf(1, 2) const char *text(const char *fmt, ...);

long long now_ns(void);
long now_ms(void);
void sleep_ms(long ms);

#define wait_until(condition) do {						\
	for (long pause_ = 1; !(condition); pause_ *= 2) {			\
		if (pause_ > PATIENCE_MS)					\
			AT(fail("gave up waiting for %s", #condition));		\
		sleep_ms(pause_);						\
	}									\
} while (0)

/* Both return 0 or an errno. */
int file_write(const char *path, const void *data, size_t len);
int file_read(const char *path, char *buf, size_t size);

/* Runs a shell command and returns its exit status. */
int shell(const char *command);

/*
 * An older rxe cannot take a device from a process that has it open, and so removal waits.
 * A test that removes one does its verbs in a child, which fails the test if it fails.
 */
void in_child(void (*function)(void));

/* Lists and adds up what rxe_fi has allocated, in bytes; -1 without CONFIG_MEM_ALLOC_PROFILING. */
long module_bytes(void);

/* Counts the kernel's lines since the last call that hold both strings. */
int kernel_lines(const char *first, const char *second);

#endif
