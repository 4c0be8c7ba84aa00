// SPDX-License-Identifier: GPL-2.0
/* Making and removing ports and rules. */
#include <fcntl.h>

#include "lib/schema.h"
#include "lib/suite.h"

TEST(the_manuals_lines_work_as_typed)
{
	if (device_index("rxe0") >= 0)
		SKIP(return, "this machine has an rxe0 of its own");
	connect_pair();
	expect_equal(device_rename(SERVER, "rxe0"), 0);
	expect_equal(shell("cd /sys/kernel/config/rxe_fi\n"
			   "mkdir port1\n"
			   "echo rxe0 > port1/device\n"
			   "mkdir port1/remote_access\n"
			   "echo 3 > port1/remote_access/nth\n"
			   "echo 1 > port1/remote_access/enable\n"), 0);
	post(client, RDMA_WRITE, .count = 3);
	watch(100);
	expect_equal(device_rename("rxe0", SERVER), 0);
	expect(client, .send = "success*2 rem_access_err", .state = "err");
	expect_equal(shell("cd /sys/kernel/config/rxe_fi\n"
			   "test \"$(cat port1/remote_access/injected)\" = 1\n"
			   "rmdir port1/remote_access port1\n"), 0);
}

TEST(an_unknown_kind_is_refused_and_named)
{
	expect_equal(try_mkdir("port"), 0);
	kernel_lines("", "");
	expect_equal(try_mkdir("port/remote_acess"), EINVAL);
	expect_equal(kernel_lines("rxe_fi: ", "remote_acess"), 1);
	expect_equal(try_mkdir("port/dro"), EINVAL);
	expect_equal(try_mkdir("port/dropx.a"), EINVAL);
	expect_equal(try_mkdir("port/.a"), EINVAL);
	expect_equal(try_mkdir("port/drop.a.b"), 0);
	ASSERT_NE(0, try_mkdir("port/drop.a.b/drop"));
}

TEST(names_have_a_limit)
{
	expect_equal(try_mkdir(text("%0*d", limits.name_length, 0)), 0);
	expect_equal(try_mkdir(text("%0*d", limits.name_length + 1, 0)), ENAMETOOLONG);
	expect_equal(try_mkdir("port"), 0);
	expect_equal(try_mkdir(text("port/drop.%0*d", limits.name_length - 5, 0)), 0);
	expect_equal(try_mkdir(text("port/drop.%0*d", limits.name_length - 4, 0)), ENAMETOOLONG);
}

TEST(ports_and_rules_have_limits)
{
	for (int i = 0; i < limits.ports; i++)
		MUST(!try_mkdir(text("%d", i)));
	kernel_lines("", "");
	expect_equal(try_mkdir("last"), ENOSPC);
	expect_equal(kernel_lines("rxe_fi: ", text("%d", limits.ports)), 1);
	expect_equal(try_rmdir("0"), 0);
	expect_equal(try_mkdir("0"), 0);

	for (int i = 0; i < limits.rules; i++)
		MUST(!try_mkdir(text("%d/limit.%d", i % limits.ports, i)));
	expect_equal(try_mkdir("0/drop"), ENOSPC);
	expect_equal(kernel_lines("rxe_fi: ", text("%d", limits.rules)), 1);
	expect_equal(try_rmdir("1/limit.1"), 0);
	expect_equal(try_mkdir("0/drop"), 0);
}

TEST(an_enabled_rule_can_be_removed_under_load)
{
	connect_pair();
	arm("server/drop times=-1");
	post(client, RDMA_WRITE, .count = QUEUE_DEPTH);
	wait_until(injected("server/drop"));
	expect_equal(try_rmdir("server"), ENOTEMPTY);
	expect_equal(try_rmdir("server/drop"), 0);
	expect_equal(try_rmdir("server"), 0);
	expect(client, .send = text("success*%d", QUEUE_DEPTH));
}

TEST(an_open_file_does_not_bring_a_removed_rule_back)
{
	int fd;

	connect_pair();
	make_rule("server/drop times=-1");
	fd = open(TREE "/server/drop/enable", O_WRONLY);
	ASSERT_LE(0, fd);
	expect_equal(try_rmdir("server/drop"), 0);
	expect_equal(write(fd, "1", 1), -1);
	close(fd);
	expect_traffic();
}

TEST(enable_refuses_lengths_that_nothing_can_match)
{
	make_rule("any/drop min_len=2 max_len=1");
	expect_equal(try_set("any/drop", "enable", "1"), EINVAL);
}

SUITE_MAIN
