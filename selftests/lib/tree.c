// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "topology.h"
#include "tree.h"

#define PATH_SIZE 512

static const char *locate(const char *dir, const char *name)
{
	static char path[2 * PATH_SIZE];

	snprintf(path, sizeof(path), TREE "/%s/%s", dir, name);
	return path;
}

int try_mkdir(const char *path)
{
	return mkdir(locate(path, ""), 0755) ? errno : 0;
}

int try_rmdir(const char *path)
{
	return rmdir(locate(path, "")) ? errno : 0;
}

int try_set(const char *dir, const char *name, const char *value)
{
	return file_write(locate(dir, name), value, strlen(value));
}

void tree_set(const char *dir, const char *name, const char *value)
{
	int err = try_set(dir, name, value);

	if (err)
		fail("cannot write \"%s\" to %s/%s: %s", value, dir, name, strerror(err));
}

const char *tree_get(const char *dir, const char *name)
{
	static char value[4096];
	int err = file_read(locate(dir, name), value, sizeof(value));

	if (err)
		fail("cannot read %s/%s: %s", dir, name, strerror(err));
	return value;
}

void tree_expect(const char *dir, const char *name, const char *wanted)
{
	const char *value = tree_get(dir, name);

	if (strcmp(value, wanted) != 0)
		fail("%s/%s is \"%s\", not \"%s\"", dir, name, value, wanted);
}

static void make_port(const char *port)
{
	int err = try_mkdir(port);

	if (err == EEXIST)
		return;
	if (err)
		fail("cannot make the port %s: %s", port, strerror(err));
	if (!strcmp(port, "client"))
		tree_set(port, "device", CLIENT);
	else if (!strcmp(port, "server"))
		tree_set(port, "device", SERVER);
}

/* A rule that exists already is replaced. */
void tree_make_rule(const char *rule, bool enable)
{
	char words[PATH_SIZE], port[PATH_SIZE], *rest = words, *dir, *value;
	int err;

	snprintf(words, sizeof(words), "%s", rule);
	dir = strsep(&rest, " ");
	snprintf(port, sizeof(port), "%.*s", (int)strcspn(rule, "/"), rule);
	make_port(port);
	try_rmdir(dir);
	err = try_mkdir(dir);
	if (err)
		fail("cannot make the rule %s: %s", dir, strerror(err));
	while ((value = strsep(&rest, " "))) {
		const char *name = strsep(&value, "=");

		if (value)
			tree_set(dir, name, value);
	}
	if (enable)
		tree_set(dir, "enable", "1");
}

long matched(const char *rule)
{
	return strtol(tree_get(rule, "matched"), NULL, 10);
}

long injected(const char *rule)
{
	return strtol(tree_get(rule, "injected"), NULL, 10);
}

void tree_expect_counts(const char *rule, long nr_matched, long nr_injected)
{
	if (matched(rule) != nr_matched || injected(rule) != nr_injected)
		fail("%s matched %ld and injected %ld, not %ld and %ld", rule, matched(rule),
		     injected(rule), nr_matched, nr_injected);
}

static void for_each_child(const char *dir, void (*visit)(const char *path))
{
	DIR *listing = opendir(locate(dir, ""));
	char path[PATH_SIZE / 2];
	struct dirent *entry;

	if (!listing)
		return;
	while ((entry = readdir(listing))) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		snprintf(path, sizeof(path), "%.100s/%.100s", dir, entry->d_name);
		visit(path);
	}
	closedir(listing);
}

static void remove_dir(const char *path)
{
	int err = try_rmdir(path);

	if (err)
		fail("cannot remove %s: %s", path, strerror(err));
}

static void remove_port(const char *path)
{
	for_each_child(path, remove_dir);
	remove_dir(path);
}

void tree_expect_not_enabled(const char *rule, const char *reason)
{
	char dir[PATH_SIZE];

	snprintf(dir, sizeof(dir), "%.*s", (int)strcspn(rule, " "), rule);
	tree_make_rule(rule, false);
	kernel_lines("", "");
	if (try_set(dir, "enable", "1") != EINVAL || kernel_lines(dir, reason) != 1)
		fail("%s is not refused with \"%s\"", dir, reason);
}

void tree_clear(void)
{
	for_each_child(".", remove_port);
}
