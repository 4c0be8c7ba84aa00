// SPDX-License-Identifier: GPL-2.0
/* fail_verb on a program's posts, which takes the library that this includes. */
#include "../qemu/guest/preload/posts.c"	/* NOLINT(bugprone-suspicious-include) */
#include "lib/suite.h"

#define RULE "client/fail_verb"

/* Posts three empty writes, and returns the error. @posted is the number that were taken. */
static int post_three_writes(int *posted)
{
	struct ibv_send_wr wrs[3], *bad = NULL;
	unsigned int first = client->send.posted;
	int err;

	for (int i = 0; i < 3; i++)
		wrs[i] = (struct ibv_send_wr){
			.wr_id = next_wr_id(&client->send),
			.next = i < 2 ? &wrs[i + 1] : NULL,
			.opcode = IBV_WR_RDMA_WRITE,
		};
	err = ibv_post_send(client->qp, wrs, &bad);
	MUST(wrs[0].next == &wrs[1] && wrs[1].next == &wrs[2]);
	*posted = err ? bad - wrs : 3;
	client->send.posted = first + *posted;
	return err;
}

TEST(post_send_fails_and_posts_nothing)
{
	int posted;

	connect_pair();
	arm(RULE " verb=post_send ulp=user opcode=rdma_write");
	expect_traffic();
	expect_equal(post_three_writes(&posted), ENOMEM);
	expect_equal(posted, 0);
	expect(client);
	expect_equal(post_three_writes(&posted), 0);
	expect(client, .send = "success*3");
	expect_counts(RULE, 2, 1);
}

TEST(post_send_posts_what_comes_before_the_position)
{
	int posted;

	connect_pair();
	arm(RULE " verb=post_send position=3 errno=EINVAL");
	expect_equal(post_three_writes(&posted), EINVAL);
	expect_equal(posted, 2);
	expect(client, .send = "success*2");
}

static void fail_a_receive(const char *verb)
{
	struct ibv_recv_wr wr = {}, *bad = NULL;

	arm(RULE " verb=%s ulp=user", verb);
	expect_equal(client->srq ? ibv_post_srq_recv(client->srq, &wr, &bad) :
				   ibv_post_recv(client->qp, &wr, &bad), ENOMEM);
	MUST(bad == &wr);
	/* Had the empty receive been posted, the message would not fit. */
	expect_traffic();
	expect_counts(RULE, 2, 1);
}

TEST(post_recv_fails_and_posts_nothing)
{
	connect_pair();
	fail_a_receive("post_recv");
}

TEST(post_srq_recv_fails_and_posts_nothing)
{
	connect_pair(.srq = true);
	fail_a_receive("post_srq_recv");
}

TEST(a_datagram_is_seen_and_sent_once)
{
	connect_pair(.type = IBV_QPT_UD);
	arm(RULE " verb=post_send times=0 min_len=%d", MESSAGE);
	expect_traffic();
	expect_counts(RULE, 1, 0);
}

SUITE_MAIN
