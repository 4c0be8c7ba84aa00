// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

/* kfree_rcu() gathers objects for 5 s, and may need a second turn. */
#define KFREE_RCU_MS 20000

static const char *at_file = "set-up";
static int at_line;

void check_at(const char *file, int line)
{
	at_file = file;
	at_line = line;
}

void fail(const char *fmt, ...)
{
	char message[4096];
	va_list args;

	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	note("%s:%d: %s", at_file, at_line, message);
	abort();
}

void note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	fputs("# ", stdout);
	vprintf(fmt, args);
	putchar('\n');
	fflush(stdout);
	va_end(args);
}

void check_range(const char *what, long value, long min, long max)
{
	if (value < min || value > max)
		fail("%s is %ld, not in %ld..%ld", what, value, min, max);
}

void check_equal(const char *what, long value, long wanted)
{
	if (value != wanted)
		fail("%s is %ld, not %ld", what, value, wanted);
}

const char *text(const char *fmt, ...)
{
	static char ring[16][1024];
	static unsigned int next;
	char *buf = ring[next++ % ARRAY_SIZE(ring)];
	va_list args;

	va_start(args, fmt);
	vsnprintf(buf, sizeof(ring[0]), fmt, args);
	va_end(args);
	return buf;
}

long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

long now_ms(void)
{
	return now_ns() / 1000000;
}

void sleep_ms(long ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * 1000000 };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

int file_write(const char *path, const void *data, size_t len)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), err;

	if (fd < 0)
		return errno;
	err = write(fd, data, len) < 0 ? errno : 0;
	close(fd);
	return err;
}

int file_read(const char *path, char *buf, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err;
	ssize_t len;

	buf[0] = '\0';
	if (fd < 0)
		return errno;
	len = read(fd, buf, size - 1);
	err = len < 0 ? errno : 0;
	close(fd);
	if (len > 0)
		buf[len - (buf[len - 1] == '\n')] = '\0';
	return err;
}

int shell(const char *command)
{
	char *argv[] = { "sh", "-ec", (char *)command, NULL };
	int status;
	pid_t pid;

	fflush(stdout);
	MUST(!posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ));
	MUST(waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void in_child(void (*function)(void))
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		function();
		_exit(0);
	}
	MUST(waitpid(pid, &status, 0) == pid);
	if (status)
		abort();
}

long module_bytes(void)
{
	FILE *file = fopen("/proc/allocinfo", "re");
	char line[512];
	long bytes = 0;

	if (!file)
		return -1;
	sleep_ms(KFREE_RCU_MS);
	while (fgets(line, sizeof(line), file))
		if (strstr(line, "[rxe_fi]") && strtol(line, NULL, 10)) {
			bytes += strtol(line, NULL, 10);
			note("allocated: %s", strtok(line + strspn(line, " "), "\n"));
		}
	fclose(file);
	return bytes;
}

int kernel_lines(const char *first, const char *second)
{
	static int fd = -1;
	char line[2048];
	int count = 0;
	ssize_t len;

	if (fd < 0) {
		fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		MUST(fd >= 0);
		lseek(fd, 0, SEEK_END);
	}
	while ((len = read(fd, line, sizeof(line) - 1)) > 0 || errno == EPIPE) {
		line[len > 0 ? len : 0] = '\0';
		count += strstr(line, first) && strstr(line, second);
	}
	return count;
}
