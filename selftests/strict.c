// SPDX-License-Identifier: GPL-2.0
/* The setting "strict". Each test does the same with and without it. */
#include "lib/suite.h"

FIXTURE(queues) {};
FIXTURE_VARIANT(queues) { bool strict; };
FIXTURE_VARIANT_ADD(queues, strict) { true };
FIXTURE_VARIANT_ADD(queues, lenient) { false };

FIXTURE_SETUP(queues)
{
	set(".", "strict", variant->strict ? "1" : "0");
	if (kverbs_load())
		connect_pair(.kernel_client = true);
}

FIXTURE_TEARDOWN(queues)
{
}

/* Each has time to be acknowledged. */
static void write_quietly(int count)
{
	while (count--) {
		expect_posted(kernel_post(client, KVERBS_QUIET_WRITE), 0, 1);
		sleep_ms(2);
	}
}

TEST_F(queues, unsignalled_requests_keep_their_slots)
{
	NEED_KVERBS();
	write_quietly(KVERBS_MAX_SEEN - 1);
	watch(100);
	expect_posted(kernel_post(client, KVERBS_QUIET_WRITE, KVERBS_WRITE),
		      variant->strict ? ENOMEM : 0, variant->strict ? 1 : 2);
}

TEST_F(queues, slots_come_free_when_a_later_completion_is_polled)
{
	NEED_KVERBS();
	for (int round = 0; round < 3; round++) {
		write_quietly(KVERBS_MAX_SEEN - 1);
		expect_posted(kernel_post(client, KVERBS_WRITE), 0, 1);
		sleep_ms(100);
		if (variant->strict)
			expect_posted(kernel_post(client, KVERBS_WRITE), ENOMEM, 0);
		expect(client, .send = "lost*63 success");
	}
}

TEST_F(queues, a_flush_frees_slots_too)
{
	NEED_KVERBS();
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), 0);
	for (int round = 0; round < 3; round++) {
		write_quietly(KVERBS_MAX_SEEN);
		if (variant->strict)
			expect_posted(kernel_post(client, KVERBS_WRITE), ENOMEM, 0);
		expect(client, .send = "wr_flush_err*64", .state = "err");
	}
}

TEST_F(queues, completions_go_with_their_qp)
{
	NEED_KVERBS();
	for (int i = 0; i < 3; i++) {
		kernel_post(client, KVERBS_WRITE, KVERBS_WRITE);
		sleep_ms(50);
		expect_equal(kernel_call(client, KVERBS_PASSING_QP), 0);
	}
	expect(client, .send = "success*6");
	expect_equal(kernel_gather(client).strays, variant->strict ? 0 : 6);
}

TEST_F(queues, and_at_its_reset)
{
	NEED_KVERBS();
	kernel_post(client, KVERBS_WRITE);
	sleep_ms(50);
	expect_equal(kernel_call(client, KVERBS_RESET_QP), 0);
	expect(client, .send = variant->strict ? "" : "success", .state = "reset");
}

TEST_F(queues, error_completions_have_junk)
{
	NEED_KVERBS();
	arm("client/wc_error nth=2");
	kernel_post(client, KVERBS_RECV);
	kernel_post(client, KVERBS_WRITE, KVERBS_WRITE, KVERBS_WRITE);
	expect(client, .send = "success general_err wr_flush_err", .recv = "wr_flush_err",
	       .state = "err");
	expect_equal(kernel_gather(client).junk, 3 * variant->strict);

	post_receives(server, 2);
	expect_equal(move_qp(server, IBV_QPS_ERR), 0);
	expect(server, .recv = "wr_flush_err*2", .state = "err");
	expect_equal(server->junk, 2 * variant->strict);
}

SUITE_MAIN
