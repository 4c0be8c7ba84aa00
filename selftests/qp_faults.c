// SPDX-License-Identifier: GPL-2.0
/* The kinds that fail a QP: remote_access, invalid_request, flush and wc_error. */
#include "lib/schema.h"
#include "lib/suite.h"

TEST(remote_access_fails_the_nth_write_and_both_qps)
{
	connect_pair();
	post_receives(client, 1);
	post_receives(server, 2);
	arm("server/remote_access nth=3");
	post(client, RDMA_WRITE, .count = 5);
	expect(client, .send = "success*2 rem_access_err wr_flush_err*2", .recv = "wr_flush_err",
	       .state = "err");
	expect(server, .recv = "wr_flush_err*2", .events = "qp_access_err", .state = "err");
	expect_counts("server/remote_access", 3, 1);
	expect_equal(wrong_bits(server, 1, MESSAGE), 0);
	ASSERT_TRUE(untouched(server, 2) && untouched(server, 3));
}

static void refuse_one(enum ibv_wr_opcode opcode)
{
	connect_pair();
	arm("server/remote_access");
	end_post(client, opcode, &(struct work){ .count = 2 });
	expect(client, .send = "rem_access_err wr_flush_err", .state = "err");
	expect(server, .events = "qp_access_err", .state = "err");
	MUST(untouched(client, 0) && !server->buffer->counter);
}

TEST(remote_access_refuses_a_read)
{
	refuse_one(IBV_WR_RDMA_READ);
}

TEST(remote_access_refuses_an_atomic)
{
	refuse_one(IBV_WR_ATOMIC_FETCH_AND_ADD);
}

TEST(remote_access_counts_operations_not_packets)
{
	connect_pair();
	arm("server/remote_access nth=3 min_len=%d", 4 * MTU);
	post(client, RDMA_WRITE, .count = 3, .len = 4 * MTU);
	expect(client, .send = "success*2 rem_access_err", .state = "err");
	expect_counts("server/remote_access", 3, 1);
	ASSERT_TRUE(untouched(server, 2));
}

TEST(remote_access_passes_sends_and_empty_writes)
{
	connect_pair();
	arm("any/remote_access");
	post(client, RDMA_WRITE, .len = NONE);
	expect(client, .send = "success");
	expect_traffic();
	expect_counts("any/remote_access", 0, 0);
}

TEST(remote_access_sits_on_the_responder)
{
	connect_pair();
	arm("client/remote_access");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	expect_counts("client/remote_access", 0, 0);
}

TEST(remote_access_stops_with_its_rule)
{
	refuse_one(IBV_WR_RDMA_WRITE);
	connect_pair(.service = SERVICE + 1);
	post(client, RDMA_WRITE, .count = 2);
	expect(client, .send = "success*2");
	expect_equal(injected("server/remote_access"), 1);
}

TEST(remote_access_with_an_immediate_completes_and_raises_nothing)
{
	connect_pair();
	post_receives(server, 2);
	arm("server/remote_access");
	post(client, RDMA_WRITE_WITH_IMM);
	expect(client, .send = "rem_access_err", .state = "err");
	expect(server, .recv = "rem_access_err wr_flush_err", .state = "err");
}

TEST(invalid_request_fails_the_nth_request_and_both_qps)
{
	connect_pair();
	post_receives(server, 3);
	arm("server/invalid_request nth=3");
	post(client, RDMA_WRITE, .len = 3 * MTU);
	post(client, SEND, .count = 3, .len = 2 * MTU);
	expect(client, .send = "success*2 rem_inv_req_err wr_flush_err", .state = "err");
	expect(server, .recv = "success wr_flush_err*2", .events = "qp_req_err", .state = "err");
	expect_counts("server/invalid_request", 3, 1);
	ASSERT_TRUE(untouched(server, 2));
}

TEST(invalid_request_picks_by_the_whole_operation)
{
	connect_pair();
	arm("server/invalid_request opcode=rdma_read min_len=%d", 2 * MTU);
	post(client, RDMA_READ);
	post(client, RDMA_WRITE, .len = 2 * MTU);
	expect(client, .send = "success*2");
	post(client, RDMA_READ, .len = 2 * MTU);
	expect(client, .send = "rem_inv_req_err", .state = "err");
	expect(server, .events = "qp_req_err", .state = "err");
}

TEST(invalid_request_leaves_uc_alone)
{
	connect_pair(.type = IBV_QPT_UC);
	arm("any/invalid_request");
	expect_traffic();
	expect_counts("any/invalid_request", 0, 0);
}

/* The module's handler sleeps, and asks for the QP's state. */
static void expect_event_from_a_workqueue(const char *events)
{
	expect(client, .events = events, .state = "err");
	expect_equal(kernel_gather(client).atomic_events, 0);
	expect_equal(kernel_gather(client).early_events, 0);
}

TEST(a_qps_events_come_from_a_workqueue_after_its_failure_and_in_order)
{
	char events[64];

	NEED_KVERBS();
	snprintf(events, sizeof(events), "%s", then_last_wqe("qp_req_err"));
	connect_pair(.kernel_client = true, .srq = true);
	arm("client/invalid_request");
	post(server, SEND);
	expect_event_from_a_workqueue(events);
	/* rxe would repeat LAST_WQE_REACHED. */
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), 0);
	watch(100);
	expect(client, .state = "err");

	connect_pair(.kernel_client = true);
	arm("client/flush");
	post(server, SEND);
	expect_event_from_a_workqueue("qp_fatal");
}

TEST(flush_fails_a_qp_at_the_nth_packet)
{
	connect_pair();
	post_receives(server, 4);
	arm("server/flush packet=request direction=rx nth=3");
	post(client, SEND, .count = 2);
	expect(client, .send = "success*2");
	expect(server, .recv = "success*2");
	post(client, RDMA_WRITE);
	expect(server, .recv = "wr_flush_err*2", .events = "qp_fatal", .state = "err");
	expect_equal(injected("server/flush"), 1);
}

TEST(flush_fires_on_an_idle_qp_and_its_peer_times_out)
{
	connect_pair();
	post_receives(server, 3);
	make_rule("server/flush");
	fire("server/flush");
	expect(server, .recv = "wr_flush_err*3", .events = "qp_fatal", .state = "err");
	expect(client);
	expect_equal(injected("server/flush"), 1);
	post(client, SEND, .count = 2);
	expect(client, .send = "retry_exc_err wr_flush_err", .state = "err");

	/* The CM's own QP must have been spared. */
	connect_pair(.service = SERVICE + 1);
	expect_traffic();
}

TEST(flush_returns_outstanding_sends)
{
	connect_pair();
	post(client, SEND, .count = 3);
	expect(client);
	make_rule("client/flush");
	fire("client/flush");
	expect(client, .send = "wr_flush_err*3", .events = "qp_fatal", .state = "err");
	post(client, SEND);
	expect(client, .send = "wr_flush_err", .state = "err");
}

TEST(flush_fires_only_where_the_filters_pass)
{
	struct pair *spared = connect_pair();

	connect_pair(.service = SERVICE + 1);
	make_rule("any/flush role=client service=%d", SERVICE + 2);
	expect_equal(try_set("any/flush", "fire", "1"), ENODEV);
	make_rule("any/flush role=client service=%d ulp=user peer=" SERVER_IPV4, SERVICE + 1);
	fire("any/flush");
	expect(client, .events = "qp_fatal", .state = "err");
	expect(server);
	AT(pair_expect_traffic(spared));
}

TEST(flush_without_a_cue_waits_for_fire)
{
	connect_pair();
	arm("server/flush packet=none");
	expect_traffic();
	expect_counts("server/flush", 0, 0);
	set("server/flush", "fire", "0");
	expect(server);
	fire("server/flush");
	expect(server, .events = "qp_fatal", .state = "err");
}

TEST(flush_reaches_a_kernel_qp)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	kernel_post(client, KVERBS_RECV, KVERBS_RECV);
	make_rule("any/flush ulp=kverbs");
	fire("any/flush");
	expect(client, .recv = "wr_flush_err*2", .events = "qp_fatal", .state = "err");
	expect(server);
}

TEST(wc_error_comes_after_earlier_work)
{
	connect_pair();
	post_receives(client, 1);
	arm("client/wc_error nth=3 status=IBV_WC_REM_OP_ERR");
	post(client, RDMA_WRITE, .count = 5, .len = 3 * MTU);
	expect(client, .send = "success*2 rem_op_err wr_flush_err*2", .recv = "wr_flush_err",
	       .state = "err");
	expect(server);
	expect_counts("client/wc_error", 3, 1);
	expect_equal(wrong_bits(server, 1, 3 * MTU), 0);
	ASSERT_TRUE(untouched(server, 2) && untouched(server, 3));

	connect_pair(.service = SERVICE + 1);
	expect_traffic();
}

TEST(wc_error_gives_every_status)
{
	for_each_word(status, find_attribute(find_kind("wc_error"), "status")->values) {
		connect_pair(.without_cm = true, .share = client ? client->pair : NULL);
		arm("client/wc_error status=%s", *status);
		post(client, RDMA_WRITE);
		expect(client, .send = *status, .state = "err");
	}
}

TEST(wc_error_counts_a_retransmitted_request_once)
{
	connect_pair();
	arm("server/drop");
	arm("client/wc_error nth=4");
	post(client, RDMA_WRITE, .count = 3);
	expect(client, .send = "success*3");
	expect_counts("client/wc_error", 3, 0);
}

TEST(wc_error_fails_a_receive)
{
	connect_pair();
	post_receives(server, 4);
	arm("server/wc_error queue=recv nth=2 status=loc_len_err");
	post(client, SEND);
	expect(client, .send = "success");
	post(client, SEND);
	expect(server, .recv = "success loc_len_err wr_flush_err*2", .state = "err");
	expect(client, .send = "rem_inv_req_err", .state = "err");
	expect_counts("server/wc_error", 2, 1);
}

TEST(wc_error_has_its_syndrome_and_the_flush_errors_have_none)
{
	connect_pair();
	arm("client/wc_error vendor_err=0x81 status=retry_exc_err");
	post(client, RDMA_WRITE, .count = 3);
	expect(client, .send = "retry_exc_err wr_flush_err*2", .state = "err");
	expect_equal(client->vendor_errs, 0x81);
}

TEST(wc_error_fails_a_registration)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm("client/wc_error opcode=reg_mr status=mw_bind_err");
	kernel_post(client, KVERBS_WRITE, KVERBS_REG_MR, KVERBS_WRITE);
	expect(client, .send = "success mw_bind_err wr_flush_err", .state = "err");
}

SUITE_MAIN
