// SPDX-License-Identifier: GPL-2.0
/* Each allocation in mkdir and enable fails in turn. Needs CONFIG_FAILSLAB. */
#include <fcntl.h>
#include <sys/mount.h>

#include "lib/schema.h"
#include "lib/suite.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"
/* configfs keeps only a short name inside the item. */
#define PORT "a_port_with_a_name_that_is_allocated"

static char rule[128];
static int fail_nth, enable_file;

static int make_port(void)
{
	return try_mkdir(PORT);
}

static int make_the_rule(void)
{
	return try_mkdir(rule);
}

static int enable(void)
{
	return pwrite(enable_file, "1", 1, 0) < 0 ? errno : 0;
}

static void remove_port(void)
{
	MUST(!try_rmdir(PORT));
}

static void remove_the_rule(void)
{
	MUST(!try_rmdir(rule));
}

static void disable(void)
{
	disarm(rule);
}

/* Returns how many of the failed allocations the operation reported. */
static int fail_each_allocation(int (*operation)(void), void (*undo)(void))
{
	int refusals = 0;

	for (int nth = 1;; nth++) {
		const char *count = text("%d", nth);
		char left[16] = "";
		int err;

		MUST(pwrite(fail_nth, count, strlen(count), 0) > 0);
		err = operation();
		MUST(pread(fail_nth, left, sizeof(left) - 1, 0) > 0);
		MUST(pwrite(fail_nth, "0", 1, 0) == 1);
		if (err && err != ENOMEM)
			fail("%s: allocation %d gives: %s", rule, nth, strerror(err));
		if (!err)
			undo();
		else if (operation == enable)
			expect_attr(rule, "enable", "0");
		refusals += !!err;
		if (left[0] != '0') {
			expect_equal(err, 0);
			return refusals;
		}
	}
}

static bool prepare(void)
{
	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	return fail_nth >= 0 && !file_write(FAILSLAB "ignore-gfp-wait", "N", 1) &&
	       !file_write(FAILSLAB "verbose", "0", 1);
}

TEST(mkdir_and_enable_leave_nothing_behind)
{
	long before = module_bytes();

	if (!prepare())
		SKIP(return, "this kernel has no failslab");
	ASSERT_LT(0, fail_each_allocation(make_port, remove_port));
	/* A rule that is already enabled must come through all of it. */
	arm("server/drop times=0");
	expect_equal(make_port(), 0);
	snprintf(rule, sizeof(rule), PORT "/drop.with_a_name_that_is_allocated");
	ASSERT_LT(0, fail_each_allocation(make_the_rule, remove_the_rule));
	for_each_kind(kind) {
		if (kind->needs_checker)
			continue;
		snprintf(rule, sizeof(rule), PORT "/%s", kind->name);
		make_rule("%s times=0 after=server/drop%s", rule, required_settings(kind));
		enable_file = open(text(TREE "/%s/enable", rule), O_WRONLY);
		MUST(enable_file >= 0);
		expect_range(fail_each_allocation(enable, disable), 1, 100);
		close(enable_file);
		remove_the_rule();
	}
	expect_attr("server/drop", "enable", "1");
	tree_clear();
	expect_equal(module_bytes(), before);

	arm("server/drop");
	connect_pair();
	expect_traffic();
	expect_equal(injected("server/drop"), 1);
}

SUITE_MAIN
