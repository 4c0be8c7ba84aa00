// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading the module. */
#include <sys/syscall.h>

#include "lib/suite.h"

TEST(refuses_to_load_beside_rdma_rxe)
{
	NEED_TO_UNLOAD();
	if (!use_driver(STOCK_RXE))
		SKIP(return, "this kernel has no rdma_rxe");
	kernel_lines("", "");
	ASSERT_NE(0, shell(text("{ %s; } 2>/dev/null", load_command(RXE_FI))));
	/* busybox's modprobe tries twice. */
	expect_range(kernel_lines("rxe_fi: ", "rdma_rxe"), 1, 2);
	ASSERT_NE(0, access(TREE, F_OK));
	connect_pair();
	expect_traffic();
}

TEST(keeps_rdma_rxe_out_while_it_is_loaded)
{
	NEED_TO_UNLOAD();
	if (!use_driver(STOCK_RXE))
		SKIP(return, "this kernel has no rdma_rxe");
	/* Without a device, a newer rxe does not even hold its UDP port. */
	MUST(use_driver(RXE_FI));
	device_remove(CLIENT);
	device_remove(SERVER);
	kernel_lines("", "");
	ASSERT_NE(0, shell(text("{ %s; } 2>/dev/null", load_command(STOCK_RXE))));
	expect_range(kernel_lines("rxe_fi: ", "rdma_rxe cannot be loaded"), 1, 2);
	ASSERT_NE(0, access("/sys/module/rdma_rxe", F_OK));
	devices_recreate();
	connect_pair();
	expect_traffic();
}

static void talk(void)
{
	connect_pair(.without_cm = true);
	expect_traffic();
}

/* 1 if the port's counter shows traffic, 0 if it does not, or minus the error of reading it. */
static int port_counts(void)
{
	char value[32];
	int err;

	in_child(talk);
	err = file_read("/sys/class/infiniband/" CLIENT "/ports/1/counters/port_xmit_data", value,
			sizeof(value));
	return err ? -err : strtol(value, NULL, 10) > 0;
}

/* A newer rxe serves them through process_mad(), which rxe_fi takes over. */
TEST(the_port_has_counters_if_it_has_on_rdma_rxe)
{
	int ours;

	NEED_TO_UNLOAD();
	ours = port_counts();
	if (!use_driver(STOCK_RXE))
		SKIP(return, "this kernel has no rdma_rxe");
	note("the counter gives %d", ours);
	expect_equal(ours, port_counts());
}

TEST(finite_retries_is_off_until_the_first_rule)
{
	NEED_TO_UNLOAD();
	use_driver(NO_DRIVER);
	MUST(use_driver(RXE_FI));
	expect_attr(".", "finite_retries", "auto");
	start_pair(.without_cm = true);
	make_ready(client);
	post(client, RDMA_WRITE);
	watch(20 * ACK_TIMEOUT_MS);
	expect(client);
	arm("server/rnr");
	disarm("server/rnr");
	expect(client, .send = "retry_exc_err", .state = "err");
}

static int gid_table_len(const char *max_gids)
{
	struct ibv_port_attr port;

	MUST(!file_write("/sys/module/rxe_fi/parameters/max_gids", max_gids, strlen(max_gids)));
	devices_recreate();
	connect_pair();
	expect_traffic();
	MUST(!ibv_query_port(client->context, 1, &port));
	return port.gid_tbl_len;
}

TEST(max_gids_shortens_the_table)
{
	NEED_TO_UNLOAD();
	expect_equal(gid_table_len("16"), 16);
}

TEST(the_table_is_as_long_as_rxes_without_max_gids)
{
	NEED_TO_UNLOAD();
	expect_equal(gid_table_len("0"), 1024);
}

TEST(a_port_pins_the_module)
{
	NEED_TO_UNLOAD();
	arm("any/drop");
	device_remove(CLIENT);
	device_remove(SERVER);
	ASSERT_NE(0, syscall(SYS_delete_module, "rxe_fi", 0));
	expect_attr("any/drop", "enable", "1");
	use_driver(NO_DRIVER);
	ASSERT_NE(0, access(TREE, F_OK));
}

SUITE_MAIN
