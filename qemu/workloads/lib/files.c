// SPDX-License-Identifier: GPL-2.0
/*
 * files DIRECTORY: what a file system meets beside aligned blocks. That is I/O at odd offsets and
 * of odd lengths, large I/O, I/O through the page cache, and metadata. It all happens in a new
 * hidden directory, and ends at the first error.
 */
#define _GNU_SOURCE 1
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "stamp.h"
#include "step.h"

#define LARGE		(260 * 1024 + 3)
#define NAMES		6
#define NAME_BYTES	200
#define LINK_BYTES	3001
#define XATTR_BYTES	9001

static char *buffer;

static void must(bool ok, const char *call)
{
	if (!ok) {
		printf("run: %s failed with %s\n", call, errno_name(errno));
		exit(STEP_ULP_ERROR);
	}
}

/* For what a protocol, or its version, may lack. */
static bool has(bool ok, const char *call)
{
	must(ok || errno == EOPNOTSUPP, call);
	return ok;
}

static void write_and_read(const char *name, int flags, off_t at, ssize_t len)
{
	int fd = open(name, O_CREAT | O_RDWR | flags, 0600);
	char *data = buffer + at % 4096;

	must(fd >= 0, "open");
	stamp_fill(data, len, len);
	errno = EIO;
	must(pwrite(fd, data, len, at) == len && !fsync(fd), "write");
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	memset(data, 0, len);
	must(pread(fd, data, len, at) == len, "read");
	if (!stamp_matches(data, len, len))
		step_bad_data("a read of %zd bytes differs from what was written", len);
	must(!close(fd), "close");
}

static void list_long_names(void)
{
	char name[NAME_BYTES + 1];
	const struct dirent *entry;
	DIR *directory;
	int found = 0;

	for (int i = 0; i < NAMES; i++) {
		snprintf(name, sizeof(name), "%0*d", NAME_BYTES, i);
		must(!mkdir(name, 0700), "mkdir");
	}
	directory = opendir(".");
	must(directory, "opendir");
	while (errno = 0, entry = readdir(directory))
		found += strlen(entry->d_name) == NAME_BYTES;
	must(!errno, "readdir");
	closedir(directory);
	if (found != NAMES)
		step_bad_data("a directory lists %d of its %d names", found, NAMES);
	must(!rename(name, "short") && !rmdir("short"), "rename");
}

static void follow_long_link(void)
{
	char *text = memset(alloc_pages(LINK_BYTES + 1), 'x', LINK_BYTES);
	ssize_t len;

	if (!has(!symlink(text, "link"), "symlink"))
		return;
	len = readlink("link", buffer, LARGE);
	must(len >= 0, "readlink");
	if (len != LINK_BYTES || memcmp(buffer, text, len) != 0)
		step_bad_data("a symbolic link differs from what was made");
}

static void keep_long_attribute(const char *name)
{
	ssize_t len;

	stamp_fill(buffer, XATTR_BYTES, XATTR_BYTES);
	if (!has(!setxattr(name, "user.stamp", buffer, XATTR_BYTES, 0), "setxattr"))
		return;
	memset(buffer, 0, XATTR_BYTES);
	must(listxattr(name, buffer, XATTR_BYTES) > 0, "listxattr");
	len = getxattr(name, "user.stamp", buffer, XATTR_BYTES);
	must(len >= 0, "getxattr");
	if (len != XATTR_BYTES || !stamp_matches(buffer, len, len))
		step_bad_data("an extended attribute differs from what was set");
}

int main(int argc, char **argv)
{
	char own[32];

	if (argc != 2)
		step_broken("usage: files DIRECTORY");
	buffer = alloc_pages(LARGE + 4096);
	snprintf(own, sizeof(own), ".%d", getpid());
	must(!chdir(argv[1]) && !mkdir(own, 0700) && !chdir(own), "mkdir");
	write_and_read("odd", O_DIRECT, 1, 1);
	write_and_read("odd", O_DIRECT, 4093, 4099);
	write_and_read("odd", O_DIRECT, 10001, 20002);
	write_and_read("large", O_DIRECT, 77, LARGE);
	write_and_read("cached", 0, 513, 70001);
	list_long_names();
	follow_long_link();
	keep_long_attribute("odd");
	must(!truncate("large", 5) && !unlink("large") && !unlink("cached"), "unlink");
	printf("run: odd, large and cached I/O and metadata are whole\n");
	return STEP_DONE;
}
