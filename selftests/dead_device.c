// SPDX-License-Identifier: GPL-2.0
/* device_dead, in the manner of each driver. */
#include "lib/suite.h"

#define RULE "client/device_dead"

static void expect_calls(int error, int of_alloc_pd)
{
	static const enum kverbs_call calls[] = {
		KVERBS_ALLOC_MR, KVERBS_CREATE_CQ, KVERBS_CREATE_QP, KVERBS_CREATE_SRQ,
		KVERBS_QUERY_QP,
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		check_equal(text("call %d", calls[i]), kernel_call(client, calls[i]), error);
	expect_equal(kernel_call(client, KVERBS_ALLOC_PD), of_alloc_pd);
	expect_equal(kernel_call(client, KVERBS_MAP_MR_SG), 0);
}

static void expect_no_user_mr(void)
{
	static char buffer[64];

	MUST(!ibv_reg_mr(client->mr->pd, buffer, sizeof(buffer), 0) && errno == EIO);
}

/* A finished write that was signalled, two that were not, and a send and a receive that wait. */
static void make_busy(void)
{
	connect_pair(.kernel_client = true, .hears_device = true);
	expect_calls(0, 0);
	expect_equal(kernel_call(client, KVERBS_MAKE_SPARE), 0);
	kernel_post(client, KVERBS_QUIET_WRITE, KVERBS_WRITE, KVERBS_QUIET_WRITE,
		    KVERBS_QUIET_WRITE, KVERBS_SEND);
	kernel_post(client, KVERBS_RECV);
	expect(client, .send = "lost success");
	watch(100);
}

/* With nothing polled until the handler of the device's event has looked at the CQ. */
static void fire_unwatched(const char *rule)
{
	fire(rule);
	sleep_ms(200);
}

TEST(an_mlx5_flushes_all_then_tells_and_fails_every_post)
{
	NEED_KVERBS();
	make_busy();
	make_rule(RULE " model=mlx5");
	fire_unwatched(RULE);
	expect(client, .send = "wr_flush_err*3", .recv = "wr_flush_err", .events = "device_fatal",
	       .state = "gone");
	expect_equal(kernel_gather(client).late_events, 1);
	expect_calls(ENOLINK, ENOLINK);
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), 0);
	expect_posted(kernel_post(client, KVERBS_WRITE), EIO, 0);
	expect_posted(kernel_post(client, KVERBS_RECV), EIO, 0);
	/* The core would warn if its posts failed, and hang if they did not complete. */
	expect_equal(kernel_call(client, KVERBS_DRAIN_SPARE), 0);
	expect_equal(kernel_call(client, KVERBS_RESET_QP), 0);
	post(server, SEND);
	expect(server, .send = "retry_exc_err", .state = "err");
}

TEST(the_event_alone_comes_first_and_leaves_the_device_alive)
{
	NEED_KVERBS();
	make_busy();
	make_rule("client/async_event event=device_fatal");
	fire_unwatched("client/async_event");
	expect(client, .send = "lost*2 wr_flush_err", .recv = "wr_flush_err",
	       .events = "device_fatal", .state = "err");
	expect_equal(kernel_gather(client).late_events, 0);
	expect_calls(0, 0);
}

static void kill_a_busy_bnxt_re(void)
{
	make_busy();
	make_rule(RULE " model=bnxt_re");
	fire(RULE);
	expect(client, .events = "device_fatal qp_fatal", .state = "gone");
}

TEST(a_bnxt_re_tells_each_qp_and_completes_nothing_by_itself)
{
	NEED_KVERBS();
	kill_a_busy_bnxt_re();
	expect_calls(ETIMEDOUT, 0);
	expect_posted(kernel_post(client, KVERBS_REG_MR, KVERBS_WRITE), 0, 2);
	expect_posted(kernel_post(client, KVERBS_RECV), 0, 1);
	watch(10 * ACK_TIMEOUT_MS);
	expect(client, .state = "gone");
	expect_equal(kernel_gather(client).notices, 0);

	expect_equal(kernel_call(client, KVERBS_FAIL_QP), ETIMEDOUT);
	expect(client, .send = "wr_flush_err*5", .recv = "wr_flush_err*2", .state = "gone");
}

TEST(a_failed_move_to_error_flushes_at_the_next_poll_and_calls_no_handler)
{
	NEED_KVERBS();
	kill_a_busy_bnxt_re();
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), ETIMEDOUT);
	expect_equal(kernel_call(client, KVERBS_ARM_CQ), 0);
	expect_equal(kernel_gather(client).nr_completions, 4);
	expect(client, .send = "wr_flush_err*3", .recv = "wr_flush_err", .state = "gone");
	expect_equal(kernel_gather(client).notices, 0);
}

TEST(so_does_a_move_that_sets_the_fault_off)
{
	NEED_KVERBS();
	make_busy();
	arm(RULE " model=bnxt_re state=err");
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), ETIMEDOUT);
	expect_equal(kernel_gather(client).nr_completions, 4);
}

TEST(each_post_to_a_qp_in_error_calls_the_handler_of_an_armed_cq)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), 0);
	make_rule(RULE " model=bnxt_re");
	fire_unwatched(RULE);
	kernel_post(client, KVERBS_WRITE);
	expect(client, .send = "wr_flush_err", .state = "gone");
	expect_equal(kernel_gather(client).notices, 0);

	expect_equal(kernel_call(client, KVERBS_ARM_CQ), 0);
	kernel_post(client, KVERBS_LOCAL_INV);
	expect(client, .send = "wr_flush_err", .state = "gone");
	expect_equal(kernel_gather(client).notices, 1);
	kernel_post(client, KVERBS_RECV);
	expect(client, .recv = "wr_flush_err", .state = "gone");
	expect_equal(kernel_gather(client).notices, 2);
}

TEST(a_post_after_the_failed_move_calls_it_too)
{
	NEED_KVERBS();
	kill_a_busy_bnxt_re();
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), ETIMEDOUT);
	kernel_post(client, KVERBS_LOCAL_INV);
	expect(client, .send = "wr_flush_err*4", .recv = "wr_flush_err", .state = "gone");
	expect_equal(kernel_gather(client).notices, 1);
}

TEST(a_bnxt_re_reaches_no_last_wqe)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true, .srq = true);
	make_rule(RULE " model=bnxt_re");
	fire_unwatched(RULE);
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), ETIMEDOUT);
	watch(100);
	expect(client, .events = "qp_fatal", .state = "gone");
}

static void lose_a_write_to_a_bnxt_re(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	connect_pair(.without_cm = true);
	arm(RULE " model=bnxt_re packet=request");
	post(client, RDMA_WRITE);
	expect(client, .events = "device_fatal qp_fatal", .state = "gone");
	expect_equal(ibv_modify_qp(client->qp, &attr, IBV_QP_STATE), ETIMEDOUT);
	expect_no_user_mr();
	watch(10 * ACK_TIMEOUT_MS);
	expect(client, .state = "gone");
}

TEST(a_bnxt_re_flushes_no_qp_of_user_space)
{
	in_child(lose_a_write_to_a_bnxt_re);
}

TEST(the_call_that_sets_it_off_is_the_first_to_fail)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm(RULE " verb=post_send caller=kverbs_post_sends nth=2");
	expect_posted(kernel_post(client, KVERBS_RECV), 0, 1);
	expect_posted(kernel_post(client, KVERBS_WRITE), 0, 1);
	expect(client, .send = "success");
	expect_posted(kernel_post(client, KVERBS_WRITE, KVERBS_WRITE), EIO, 0);
	expect(client, .recv = "wr_flush_err", .state = "gone");
	expect_counts(RULE, 2, 1);
}

static void die_at_the_second_write(void)
{
	connect_pair(.without_cm = true);
	arm(RULE " packet=request nth=2 duration_ms=2000");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	post(client, RDMA_WRITE);
	expect(client, .send = "wr_flush_err", .events = "device_fatal", .state = "gone");
	MUST(untouched(server, 1) && !ibv_alloc_pd(client->context) && errno == ENOLINK);
	expect_no_user_mr();
}

static void expect_a_new_device(int old)
{
	wait_until(device_index(CLIENT) > old);
	sleep_ms(100);
	connect_pair();
	expect_traffic();
}

TEST(a_reset_ends_it_after_its_duration)
{
	int old = device_index(CLIENT);
	long start = now_ms();

	in_child(die_at_the_second_write);
	expect_equal(device_index(CLIENT), old);
	expect_a_new_device(old);
	expect_range(now_ms() - start, 2000, 8000);
}

TEST(or_when_its_rule_goes)
{
	int old = device_index(CLIENT);

	make_rule(RULE " model=bnxt_re");
	fire(RULE);
	expect_equal(try_set(RULE, "fire", "1"), ENODEV);
	sleep_ms(1000);
	expect_equal(device_index(CLIENT), old);
	expect_equal(try_rmdir(RULE), 0);
	expect_a_new_device(old);
}

/* The module holds the device, so its removal waits. */
TEST(it_stays_silent_while_it_is_being_removed)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	make_rule(RULE " model=bnxt_re");
	fire(RULE);
	expect(client, .events = "qp_fatal", .state = "gone");
	tree_clear();
	sleep_ms(100);
	expect_posted(kernel_post(client, KVERBS_RECV), 0, 1);
	post(server, SEND);
	expect(server, .send = "retry_exc_err", .state = "err");
}

TEST(or_a_rule_resets_it)
{
	int old = device_index(CLIENT);

	make_rule(RULE);
	fire(RULE);
	make_rule("client/device_reset");
	fire("client/device_reset");
	expect_a_new_device(old);
}

TEST(a_dead_device_that_is_removed_stays_away)
{
	make_rule(RULE);
	fire(RULE);
	expect_equal(device_remove(CLIENT), 0);
	tree_clear();
	sleep_ms(1000);
	expect_equal(device_index(CLIENT), -1);
}

SUITE_MAIN
