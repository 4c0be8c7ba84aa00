// SPDX-License-Identifier: GPL-2.0
/* Which events match. Each filter is a rule that only counts, and all see the same traffic. */
#include "lib/suite.h"

static struct {
	char rule[64], filter[128];
	long wanted;
} counts[32];
static int nr_counts;

/* @rule is PORT/KIND. */
static void count(const char *rule, const char *filter, long wanted)
{
	MUST(nr_counts < (int)ARRAY_SIZE(counts));
	snprintf(counts[nr_counts].rule, sizeof(counts->rule), "%s.%d", rule, nr_counts);
	snprintf(counts[nr_counts].filter, sizeof(counts->filter), "%s", filter);
	counts[nr_counts].wanted = wanted;
	arm("%s times=0 %s", counts[nr_counts].rule, filter);
	nr_counts++;
}

static void check_counts(void)
{
	int wrong = 0;

	for (int i = 0; i < nr_counts; i++) {
		if (matched(counts[i].rule) == counts[i].wanted)
			continue;
		note("%s %s matched %ld, not %ld", counts[i].rule, counts[i].filter,
		     matched(counts[i].rule), counts[i].wanted);
		wrong++;
	}
	expect_equal(wrong, 0);
}

TEST(by_connection)
{
	struct pair *first = connect_pair();

	connect_pair(.service = SERVICE + 1, .path = PATH_IPV6);
	count("any/drop", "", 7);
	count("any/drop", "ulp=USER", 7);
	count("any/drop", "ulp=rtrs", 0);
	count("any/drop", "role=server", 5);
	count("any/drop", "role=client", 2);
	count("any/drop", "role=client direction=tx", 5);
	count("any/drop", text("service=%d", SERVICE), 3);
	count("any/drop", text("service=%d", SERVICE + 1), 4);
	count("any/drop", text("service=%d role=client", SERVICE), 2);
	count("any/drop", "peer=" CLIENT_IPV4, 1);
	count("any/drop", "peer=" SERVER_IPV4, 2);
	count("any/drop", "peer=" CLIENT_IPV6, 4);
	count("server/drop", text("qpn=%d", server->qpn), 4);
	count("server/drop", text("qpn=%d", server->qpn + 1), 0);
	post(&first->client, RDMA_WRITE);
	post(&first->server, RDMA_WRITE, .count = 2);
	post(client, RDMA_WRITE, .count = 4);
	expect(client, .send = "success*4");
	check_counts();
}

TEST(a_qp_without_the_cm_has_no_role)
{
	connect_pair(.without_cm = true);
	count("any/drop", "ulp=user", 1);
	count("any/drop", "role=client", 0);
	count("any/drop", "role=server", 0);
	count("any/drop", "service=0", 0);
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	check_counts();
}

TEST(by_kernel_owner)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	count("any/drop", "direction=tx ulp=kverbs", 1);
	count("any/drop", "direction=tx ulp=user", 0);
	count("any/drop", "direction=rx ulp=user", 1);
	count("any/cq_overflow", "ulp=kverbs opcode=rdma_write", 1);
	count("any/cq_overflow", "ulp=kverbs opcode=reg_mr", 1);
	count("any/cq_overflow", "ulp=kverbs opcode=local_inv", 1);
	kernel_post(client, KVERBS_REG_MR, KVERBS_WRITE, KVERBS_LOCAL_INV);
	expect(client, .send = "success*3");
	check_counts();
}

/* Nine request packets. */
static void mixed_traffic(void)
{
	post_receives(server, 3);
	post(client, SEND, .len = 10);
	post(client, SEND_WITH_IMM, .len = MTU + 20, .imm = 0x81000001);
	post(client, RDMA_WRITE, .len = 2 * MTU + 30);
	post(client, RDMA_WRITE_WITH_IMM, .len = NONE, .imm = 0x92000001);
	post(client, RDMA_READ, .len = MTU + 40);
	post(client, ATOMIC_FETCH_AND_ADD);
	expect(client, .send = "success*6");
	check_counts();
}

TEST(packets_by_content)
{
	connect_pair();
	count("server/drop", "", 9);
	count("server/drop", "opcode=send", 2);
	count("server/drop", "opcode=send_with_imm", 1);
	count("server/drop", "opcode=rdma_write", 3);
	count("server/drop", "opcode=rdma_write_with_imm", 1);
	count("server/drop", "opcode=rdma_read", 1);
	count("server/drop", "opcode=atomic_fetch_and_add", 1);
	count("server/drop", "opcode=atomic_cmp_and_swp", 0);
	count("client/drop", "packet=response opcode=rdma_read", 2);
	count("client/drop", "packet=response opcode=ack", 4);
	count("client/drop", "packet=response opcode=atomic_ack", 1);
	count("server/drop", "packet=any direction=any", 16);
	count("server/drop", text("min_len=%d", MTU), 3);
	count("server/drop", "min_len=10 max_len=30", 3);
	count("server/drop", "min_len=11 max_len=29", 1);
	count("server/drop", "max_len=0 opcode=rdma_write_with_imm", 1);
	count("server/drop", "imm=0x81000001", 1);
	count("server/drop", "imm=0x90000000/0xf0000000", 1);
	count("server/drop", "imm=1/0xff", 2);
	count("server/drop", "imm=0/0", 2);
	count("server/drop", "imm=0x01000081", 0);
	mixed_traffic();
}

TEST(operations_by_content)
{
	connect_pair();
	count("server/remote_access", "", 3);
	count("server/remote_access", "opcode=rdma_read", 1);
	count("server/remote_access", text("min_len=%d", 2 * MTU + 30), 1);
	count("server/remote_access", "max_len=8", 1);
	count("client/wc_error", "", 6);
	count("client/wc_error", "opcode=send_with_imm", 1);
	count("client/wc_error", text("min_len=%d", MTU + 20), 3);
	count("client/wc_error", "imm=1/1", 2);
	count("server/wc_error", "queue=recv", 3);
	count("server/rnr", "", 3);
	count("server/rnr", "imm=0x92000001", 1);
	count("client/cq_overflow", "", 6);
	count("client/cq_overflow", "opcode=rdma_read", 1);
	count("client/cq_overflow", text("min_len=%d", MTU + 40), 2);
	count("server/hold", "opcode=recv", 2);
	count("server/hold", "opcode=recv_rdma_with_imm", 1);
	count("server/hold", "imm=0x81000001", 1);
	count("server/hold", "min_len=10 max_len=10", 1);
	mixed_traffic();
}

TEST(cm_messages)
{
	count("any/refuse_connect", "", 2);
	count("any/refuse_connect", "role=server", 2);
	count("any/drop_cm", "message=rej role=client", 0);
	count("any/refuse_connect", text("service=%d", SERVICE), 1);
	count("any/refuse_connect", "peer=" CLIENT_IPV6, 1);
	count("any/refuse_connect", "peer=" SERVER_IPV4, 0);
	count("any/refuse_connect", "ulp=rds", 0);
	count("any/drop_cm", "message=any", 6);
	count("any/drop_cm", "message=any role=client", 2);
	count("any/drop_cm", "message=rep ulp=user peer=" SERVER_IPV4, 1);
	count("any/drop_cm", text("message=rtu service=%d", SERVICE + 1), 1);
	connect_pair();
	connect_pair(.service = SERVICE + 1, .path = PATH_IPV6);
	check_counts();
}

TEST(a_rule_that_cannot_match_is_refused)
{
	expect_not_enabled("any/fail_verb verb=open_device ulp=rds", "only programs have");
	expect_not_enabled("any/fail_verb verb=alloc_mr ulp=user", "only the kernel has alloc_mr");
	expect_not_enabled("any/fail_verb verb=post_send opcode=recv", "never has the opcode recv");
	expect_not_enabled("any/fail_verb verb=post_send opcode=ack", "ack never comes");
	expect_not_enabled("any/fail_verb verb=post_recv opcode=send", "never has the opcode send");
	expect_not_enabled("any/fail_verb verb=post_recv imm=1", "no immediate data");
	expect_not_enabled("any/drop opcode=ack", "change packet");
	expect_not_enabled("any/drop opcode=reg_mr packet=any", "reg_mr never comes");
	expect_not_enabled("any/drop packet=response imm=1", "no immediate data");
	expect_not_enabled("any/drop opcode=send imm=1", "no immediate data");
	expect_not_enabled("any/drop min_len=4097", "one packet");
	expect_not_enabled("any/wc_error opcode=recv", "change queue");
	expect_not_enabled("any/hold queue=recv opcode=rdma_read", "change queue");
	expect_not_enabled("any/remote_access opcode=send", "send never comes");
	expect_not_enabled("any/rnr opcode=rdma_write", "rdma_write never comes");
	expect_not_enabled("any/refuse_connect role=client", "only a server receives a req");
	expect_not_enabled("any/drop_cm message=rep role=server", "only a client receives a rep");
}

SUITE_MAIN
