// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE 1
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "step.h"

#define MAX_WORDS 256

/* Set in a resident program */
static pid_t resident;
static const char *shell_pid;
static jmp_buf call_ended;
static int call_status;

static FILE *open_fifo(const char *stem, const char *suffix, const char *mode)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s.%s", stem, suffix);
	/* With both ends open here, neither side waits for the other to open it. */
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		step_broken("cannot open %s: %m", path);
	return fdopen(fd, mode);
}

static char *read_word(FILE *calls, char **word)
{
	size_t size = 0;

	free(*word);
	*word = NULL;
	if (getdelim(word, &size, '\0', calls) < 0)
		exit(STEP_BROKEN);
	return *word;
}

/* A call is the number of its words, a folder, two variables and the words. */
static int serve_call(FILE *calls, int (*run)(int argc, char **argv))
{
	static char *words[MAX_WORDS + 1], *word;
	int count = (int)strtol(read_word(calls, &word), NULL, 10);

	if (count > MAX_WORDS || chdir(read_word(calls, &word)))
		exit(STEP_BROKEN);
	setenv("SEED", read_word(calls, &word), 1);
	setenv("STALL_MS", read_word(calls, &word), 1);
	for (int i = 0; i < count; i++)
		read_word(calls, &words[i]);
	free(words[count]);
	words[count] = NULL;
	if (!setjmp(call_ended))
		call_status = run(count, words);
	/* A folder that is in use cannot be unmounted. */
	return chdir("/") || fflush(stdout) ? STEP_BROKEN : call_status;
}

int step_main(int argc, char **argv, int (*run)(int argc, char **argv))
{
	FILE *calls, *results;

	if (argc != 4 || strcmp(argv[1], "--resident") != 0)
		return run(argc, argv);
	calls = open_fifo(argv[2], "calls", "r");
	results = open_fifo(argv[2], "results", "w");
	resident = getpid();
	shell_pid = argv[3];
	for (;;) {
		fprintf(results, "%d\n", serve_call(calls, run));
		fflush(results);
	}
}

void step_exit(int status)
{
	if (getpid() != resident)
		exit(status);
	call_status = status;
	longjmp(call_ended, 1);
}

int step_input(void)
{
	char path[64];

	if (getpid() != resident)
		return dup(STDIN_FILENO);
	snprintf(path, sizeof(path), "/proc/%s/fd/0", shell_pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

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
	step_exit(STEP_BROKEN);
}

void step_bad_data(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(stdout, "data", format, args);
	va_end(args);
	step_exit(STEP_BAD_DATA);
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
