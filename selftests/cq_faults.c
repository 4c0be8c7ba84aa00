// SPDX-License-Identifier: GPL-2.0
/* The kinds that act on completions: cq_overflow and hold. */
#include "lib/schema.h"
#include "lib/suite.h"

#define OVERFLOW "cq_err qp_fatal"

/* One receive completes, the second overflows, and two more are outstanding. */
static void overflow_second_receive(const char *mode)
{
	connect_pair();
	post_receives(server, 4);
	arm("server/cq_overflow nth=2 mode=%s", mode);
	post(client, SEND);
	expect(client, .send = "success");
	expect(server, .recv = "success");
	post(client, SEND);
}

TEST(cq_overflow_recoverable_delivers_everything)
{
	overflow_second_receive("recoverable");
	expect(server, .recv = "wr_flush_err*3", .events = OVERFLOW, .state = "err");
	expect_counts("server/cq_overflow", 2, 1);
}

TEST(cq_overflow_lossy_loses_one)
{
	overflow_second_receive("lossy");
	expect(server, .recv = "lost wr_flush_err*2", .events = OVERFLOW, .state = "err");
	expect_equal(injected("server/cq_overflow"), 1);
}

TEST(cq_overflow_fatal_delivers_nothing_more)
{
	overflow_second_receive("fatal");
	expect(server, .events = OVERFLOW, .state = "err");
	disarm("server/cq_overflow");
	post_receives(server, 1);
	post(server, SEND);
	expect(server, .send = "wr_flush_err", .state = "err");
}

TEST(cq_overflow_turns_later_successes_into_flushes)
{
	connect_pair();
	arm("client/cq_overflow nth=3");
	post(client, RDMA_WRITE, .count = 8);
	expect(client, .send = "success*2 wr_flush_err*6", .events = OVERFLOW, .state = "err");
	expect(server);
}

TEST(cq_overflow_fails_every_qp_on_the_cq_and_no_other)
{
	struct pair *apart = connect_pair(), *first = connect_pair(.service = SERVICE + 1);

	connect_pair(.service = SERVICE + 2, .share = first);
	post_receives(&first->client, 1);
	arm("client/cq_overflow");
	post(client, RDMA_WRITE);
	expect(client, .send = "wr_flush_err", .events = OVERFLOW, .state = "err");
	expect(&first->client, .recv = "wr_flush_err", .events = OVERFLOW, .state = "err");
	AT(pair_expect_traffic(apart));
}

/* Kernel ULPs keep pooled CQs across a reconnect. */
TEST(cq_overflow_recoverable_leaves_the_cq_usable)
{
	struct pair *first = connect_pair();

	arm("client/cq_overflow");
	post(client, RDMA_WRITE);
	expect(client, .send = "wr_flush_err", .events = OVERFLOW, .state = "err");
	connect_pair(.service = SERVICE + 1, .share = first);
	expect_traffic();
}

TEST(cq_overflow_depth_needs_waiting_entries)
{
	connect_pair();
	arm("client/cq_overflow depth=2");
	for (int i = 0; i < 2; i++) {
		post(client, RDMA_WRITE, .count = 2);
		sleep_ms(50);
		expect(client, .send = "success*2");
	}
	expect_counts("client/cq_overflow", 0, 0);
	post(client, RDMA_WRITE, .count = 3);
	sleep_ms(50);
	expect(client, .send = "success*2 wr_flush_err", .events = OVERFLOW, .state = "err");
	expect_counts("client/cq_overflow", 1, 1);
}

TEST(cq_overflow_picks_the_queue)
{
	connect_pair(.one_cq = true);
	post_receives(client, 1);
	arm("client/cq_overflow queue=recv");
	arm("server/cq_overflow queue=send times=0");
	post_receives(server, 1);
	post(client, SEND);
	expect(client, .send = "success");
	expect_counts("client/cq_overflow", 0, 0);
	expect_counts("server/cq_overflow", 0, 0);
	post(server, SEND);
	expect(client, .recv = "wr_flush_err", .events = OVERFLOW, .state = "err");
}

TEST(cq_overflow_ignores_error_completions)
{
	connect_pair();
	post_receives(server, 2);
	arm("server/cq_overflow");
	expect_equal(move_qp(server, IBV_QPS_ERR), 0);
	expect(server, .recv = "wr_flush_err*2", .state = "err");
	expect_counts("server/cq_overflow", 0, 0);
}

TEST(cq_overflow_reaches_a_kernel_cq)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm("client/cq_overflow nth=2");
	kernel_post(client, KVERBS_WRITE, KVERBS_WRITE, KVERBS_WRITE);
	expect(client, .send = "success wr_flush_err*2", .events = OVERFLOW, .state = "err");
}

TEST(hold_keeps_later_completions_back_in_order)
{
	long start;

	connect_pair();
	arm("client/hold nth=2 delay_us=500000");
	start = now_ms();
	post(client, RDMA_WRITE, .count = 4);
	expect(client, .send = "success");
	expect_equal(wrong_bits(server, 3, MESSAGE), 0);
	expect(client, .send = "success*3");
	expect_range(now_ms() - start, 500, 700);
	expect_equal(injected("client/hold"), 1);
	post(client, RDMA_WRITE);
	expect(client, .send = "success", .within_ms = 100);
}

static void hold_for_long(void)
{
	connect_pair(.without_cm = true);
	post_receives(server, 2);
	arm("server/hold queue=recv delay_us=600000000");
	post(client, SEND);
	expect(client, .send = "success");
	expect(server);
}

TEST(hold_leaves_other_cqs_alone)
{
	hold_for_long();
	post(server, RDMA_WRITE);
	expect(server, .send = "success");
}

TEST(hold_keeps_flushes_behind_what_it_holds)
{
	hold_for_long();
	expect_equal(move_qp(server, IBV_QPS_ERR), 0);
	expect(server, .state = "err");
	disarm("server/hold");
	expect(server, .recv = "success wr_flush_err", .state = "err", .within_ms = 100);
}

TEST(hold_lets_go_when_removed)
{
	hold_for_long();
	expect_equal(try_rmdir("server/hold"), 0);
	expect(server, .recv = "success", .within_ms = 100);
}

TEST(hold_does_not_pin_a_qp_cq_or_device)
{
	long start = now_ms();

	in_child(hold_for_long);
	expect_equal(device_remove(SERVER), 0);
	expect_range(now_ms() - start, 0, PATIENCE_MS / 2);
}

TEST(hold_reaches_a_kernel_cq)
{
	long waited;

	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm("client/hold delay_us=100000");
	kernel_post(client, KVERBS_WRITE, KVERBS_READ);
	waited = expect(client, .send = "success*2");
	expect_range(waited, 90, 400);
}

TEST(hold_releases_all_past_its_limit)
{
	connect_pair(.without_cm = true, .cqe = 2 * limits.held_completions);
	arm("client/hold delay_us=600000000");
	for (int sent = 0; sent < limits.held_completions; sent += QUEUE_DEPTH) {
		post(client, RDMA_WRITE, .count = QUEUE_DEPTH, .len = NONE);
		/* With no completion to wait for, this is what makes room in the send queue. */
		watch(200);
		expect(client);
	}
	post(client, RDMA_WRITE);
	expect(client, .send = text("success*%d", limits.held_completions + 1));
}

SUITE_MAIN
