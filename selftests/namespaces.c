// SPDX-License-Identifier: GPL-2.0
/* Devices in network namespaces. */
#include <fcntl.h>
#include <sched.h>

#include "lib/suite.h"

static int open_namespace(void)
{
	int fd = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	MUST(fd >= 0);
	return fd;
}

/* 0x12b7 is RoCE's port, 4791. */
static bool udp_port_is_open(void)
{
	return !shell("grep -q ':12B7 ' /proc/net/udp");
}

static void remove_devices(void)
{
	device_remove(CLIENT);
	device_remove(SERVER);
}

static void reset_server(void)
{
	int old = device_index(SERVER);

	make_rule("server/device_reset");
	fire("server/device_reset");
	wait_until(device_index(SERVER) > old);
	/* The GID table is filled by a work item. */
	sleep_ms(100);
}

static void (*inner_test)(void);

static void enter_and_test(void)
{
	MUST(!unshare(CLONE_NEWNET) && netdevs_create());
	devices_recreate();
	in_child(inner_test);
	remove_devices();
}

/* Runs @test with both netdevs and both devices made in a namespace of their own. */
static void in_a_namespace(void (*test)(void))
{
	remove_devices();
	inner_test = test;
	in_child(enter_and_test);
}

/* An older rxe holds the port of the first namespace, with or without a device. */
#define NEED_NAMESPACES() do {							\
	remove_devices();							\
	if (udp_port_is_open())							\
		SKIP(return, "this kernel's rxe has no network namespaces");	\
} while (0)

static void hit_a_request_and_a_connection(void)
{
	connect_pair();
	arm("server/remote_access role=server nth=2");
	post(client, RDMA_WRITE, .count = 2);
	expect(client, .send = "success rem_access_err", .state = "err");
	expect(server, .events = "qp_access_err", .state = "err");

	arm("server/refuse_connect");
	start_pair(.service = SERVICE + 1);
	expect(client, .cm = "rejected(28)", .state = "-");
	expect_equal(injected("server/refuse_connect"), 1);
}

TEST(rules_hit_devices_in_a_namespace)
{
	NEED_NAMESPACES();
	in_a_namespace(hit_a_request_and_a_connection);
}

/* The first namespace has netdevs of the same names, and may have the same indexes. */
static void reset_and_look_at_the_netdev(void)
{
	reset_server();
	expect_equal(device_add("fi_other", SERVER_NETDEV), EEXIST);
}

TEST(device_reset_returns_to_the_same_netdev)
{
	in_a_namespace(reset_and_look_at_the_netdev);
}

static void talk(void)
{
	connect_pair();
	expect_traffic();
}

static void reset_and_count_users_of_the_port(void)
{
	reset_server();
	in_child(talk);
	device_remove(CLIENT);
	reset_server();
	MUST(udp_port_is_open());

	set("server/device_reset", "delay_us", "600000000");
	fire("server/device_reset");
	wait_until(device_index(SERVER) < 0);
	kernel_lines("", "");
	MUST(!shell("ip link delete " SERVER_NETDEV));
	disarm("server/device_reset");
	wait_until(kernel_lines(SERVER, "cannot come back"));
	MUST(!udp_port_is_open());
}

TEST(device_reset_gives_up_the_udp_port_and_takes_it_again)
{
	NEED_NAMESPACES();
	in_a_namespace(reset_and_count_users_of_the_port);
}

static void move_reset_and_move_back(void)
{
	int first = open_namespace(), second;

	MUST(!unshare(CLONE_NEWNET));
	second = open_namespace();
	MUST(!setns(first, CLONE_NEWNET));
	expect_equal(device_move(SERVER, second), 0);
	expect_equal(device_index(SERVER), -1);

	MUST(!setns(second, CLONE_NEWNET));
	reset_server();
	expect_equal(device_move(SERVER, first), 0);
}

TEST(a_device_that_was_moved_stays_there_and_keeps_its_faults)
{
	NEED_NAMESPACES();
	if (!rxe_disassociates())
		SKIP(return, "this kernel's rxe cannot move a device");
	devices_recreate();
	/* The mode can change only while there is one namespace, and they end in the background. */
	for (int i = 0; devices_share(false); i++) {
		if (i == 50)
			SKIP(return, "other network namespaces are in use");
		sleep_ms(100);
	}
	in_child(move_reset_and_move_back);
	wait_until(!devices_share(true));

	connect_pair();
	make_rule("server/port_down");
	fire("server/port_down");
	watch(100);
	expect(server, .events = "port_err");
	disarm("server/port_down");
	expect(server, .events = "port_active");
	expect_traffic();
}

SUITE_MAIN
