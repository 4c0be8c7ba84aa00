// SPDX-License-Identifier: GPL-2.0
/*
 * The bugs in rxe's own error paths that the fork mends. No rule is involved,
 * so `mends --stock` shows each test failing on a kernel that has its bug.
 */
#include "lib/suite.h"

/* In this test and the next, the server ignores the first transmission: its QP is not ready. */
TEST(a_retransmission_does_not_register_again)
{
	NEED_KVERBS();
	start_pair(.kernel_client = true);
	make_ready(client);
	kernel_post(client, KVERBS_WRITE, KVERBS_REG_MR, KVERBS_WRITE);
	expect(client);
	make_ready(server);
	expect(client, .send = "success*3");
}

TEST(a_retransmitted_fence_does_not_wait_for_a_later_read)
{
	start_pair(.without_cm = true);
	make_ready(client);
	post(client, RDMA_WRITE, .fence = true);
	post(client, RDMA_READ);
	expect(client);
	make_ready(server);
	expect(client, .send = "success*2");
}

TEST(a_reset_forgets_the_requests_that_were_outstanding)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr before, after;

	start_pair(.without_cm = true);
	make_ready(client);
	post(client, RDMA_WRITE, .count = 2);
	expect(client);
	MUST(!move_qp(client, IBV_QPS_RESET));
	client->send.completed = client->send.posted;
	make_ready(client);
	make_ready(server);
	MUST(!ibv_query_qp(client->qp, &before, IBV_QP_SQ_PSN, &init));
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	/* rxe reports the PSN of its next packet. */
	MUST(!ibv_query_qp(client->qp, &after, IBV_QP_SQ_PSN, &init));
	expect_equal(after.sq_psn - before.sq_psn, 1);
}

TEST(an_overflowing_receive_lets_go_of_its_mr)
{
	long start;
	int room;

	connect_pair(.without_cm = true, .cqe = 1);
	room = server->recv.cq->cqe;
	post_receives(server, room + 1);
	post(client, RDMA_WRITE_WITH_IMM, .count = room + 1);
	sleep_ms(100);
	watch(0);
	ASSERT_TRUE(strstr(take_sight(server), "events [cq_err"));
	start = now_ms();
	expect_equal(ibv_dereg_mr(server->mr), 0);
	expect_range(now_ms() - start, 0, 1000);
}

SUITE_MAIN
