// SPDX-License-Identifier: GPL-2.0
/* Logging, time, small files, and leaving a case early. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"

__thread jmp_buf case_ended;
int64_t recovery_limit = 60 * SECOND;

static int kmsg = STDERR_FILENO;

/* The kernel boots quietly. From here on the console has everything, whatever its level. */
void log_open(void)
{
	kmsg = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);
	write_file("1", "/sys/module/printk/parameters/ignore_loglevel");
}

void say(const char *fmt, ...)
{
	char line[960] = "<6>rxe-fi: ";
	size_t len = strlen(line);
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(line + len, sizeof(line) - len - 1, fmt, ap);
	va_end(ap);
	len = strlen(line);
	line[len++] = '\n';
	write_all(kmsg, line, len);
}

/* Skips the rest of the script or, in a job's thread, of that job. */
void end_case(void)
{
	longjmp(case_ended, 1);
}

/* The case could not be carried out, which says nothing about the kernel. */
void die(const char *fmt, ...)
{
	char why[800];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(why, sizeof(why), fmt, ap);
	va_end(ap);
	say("error %s", why);
	if (getpid() == 1)
		end_case();
	_exit(STATUS_BROKEN);
}

int64_t now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * SECOND + ts.tv_nsec / 1000000;
}

long long number(const char *text)
{
	long long value;
	char *end;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (errno || end == text || (*end && *end != '\n'))
		die("\"%s\" is not a number", text);
	return value;
}

bool write_all(int fd, const void *buf, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = write(fd, (const char *)buf + done, len - done);

		if (n <= 0)
			return false;
		done += n;
	}
	return true;
}

bool read_all(int fd, void *buf, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = read(fd, (char *)buf + done, len - done);

		if (n <= 0)
			return false;
		done += n;
	}
	return true;
}

static int __printf(2, 0) vopen(int flags, const char *fmt, va_list ap)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), fmt, ap);
	return open(path, flags | O_CLOEXEC);
}

/* Returns 0 or an errno. */
int write_file(const char *value, const char *fmt, ...)
{
	char line[4096];
	va_list ap;
	int fd, err;

	va_start(ap, fmt);
	fd = vopen(O_WRONLY, fmt, ap);
	va_end(ap);
	if (fd < 0)
		return errno;
	/* In one write, and without stdio's seek, which /dev/kmsg refuses. */
	err = !write_all(fd, line, snprintf(line, sizeof(line), "%.4094s\n", value)) ? errno : 0;
	close(fd);
	return err;
}

/* Leaves a string in @buf, empty on failure. */
ssize_t read_file(char *buf, size_t size, const char *fmt, ...)
{
	ssize_t len = -1;
	va_list ap;
	int fd;

	va_start(ap, fmt);
	fd = vopen(O_RDONLY, fmt, ap);
	va_end(ap);
	if (fd >= 0) {
		len = read(fd, buf, size - 1);
		close(fd);
	}
	buf[len < 0 ? 0 : len] = '\0';
	return len;
}
