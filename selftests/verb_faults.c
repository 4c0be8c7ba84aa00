// SPDX-License-Identifier: GPL-2.0
/* fail_verb, from user space and from a kernel module. */
#include "lib/suite.h"

#define RULE "client/fail_verb"

/* Returns 0 or an errno. */
static int user_call(const char *verb)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_qp_init_attr qp = {
		.send_cq = client->send.cq,
		.recv_cq = client->recv.cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp_attr attr = { .min_rnr_timer = 1 };
	struct ibv_ah_attr path = {
		.grh = { .dgid = server->gid, .sgid_index = client->gid_index, .hop_limit = 1 },
		.is_global = 1,
		.port_num = 1,
	};
	struct ibv_device_attr_ex device;
	const void *made = NULL;

	if (!strcmp(verb, "query_device"))
		return ibv_query_device_ex(client->context, NULL, &device);
	if (!strcmp(verb, "query_qp"))
		return ibv_query_qp(client->qp, &attr, IBV_QP_STATE, &qp);
	if (!strcmp(verb, "modify_qp"))
		return ibv_modify_qp(client->qp, &attr, IBV_QP_MIN_RNR_TIMER);
	if (!strcmp(verb, "alloc_pd"))
		made = ibv_alloc_pd(client->context);
	if (!strcmp(verb, "reg_user_mr"))
		made = ibv_reg_mr(client->pd, client->buffer, MESSAGE, 0);
	if (!strcmp(verb, "create_cq"))
		made = ibv_create_cq(client->context, 1, NULL, NULL, 0);
	if (!strcmp(verb, "create_qp"))
		made = ibv_create_qp(client->pd, &qp);
	if (!strcmp(verb, "create_srq"))
		made = ibv_create_srq(client->pd, &srq);
	if (!strcmp(verb, "create_ah"))
		made = ibv_create_ah(client->pd, &path);
	return made ? 0 : errno;
}

TEST(each_user_verb_fails_once_and_alone)
{
	static const char * const verbs[] = {
		"alloc_pd", "reg_user_mr", "create_cq", "create_qp", "create_srq", "modify_qp",
		"query_qp", "create_ah", "query_device",
	};

	connect_pair(.without_cm = true);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		arm(RULE " verb=%s ulp=user", verbs[i]);
		check_equal("another verb", user_call(verbs[(i + 1) % ARRAY_SIZE(verbs)]), 0);
		check_equal(verbs[i], user_call(verbs[i]), ENOMEM);
		check_equal(verbs[i], user_call(verbs[i]), 0);
		expect_counts(RULE, 2, 1);
	}
	expect_traffic();
}

TEST(a_device_cannot_be_opened)
{
	struct ibv_device *device = open_device(CLIENT)->device;

	arm(RULE " verb=open_device times=-1 errno=EIO");
	ASSERT_FALSE(ibv_open_device(device));
	ASSERT_TRUE(injected(RULE));
	disarm(RULE);
	ASSERT_TRUE(ibv_open_device(device));
}

TEST(each_kernel_verb_fails_once)
{
	static const char * const verbs[] = {
		[KVERBS_ALLOC_PD] = "alloc_pd", [KVERBS_ALLOC_MR] = "alloc_mr",
		[KVERBS_ALLOC_BIG_MR] = "alloc_mr", [KVERBS_MAP_MR_SG] = "map_mr_sg",
		[KVERBS_CREATE_CQ] = "create_cq", [KVERBS_CREATE_QP] = "create_qp",
		[KVERBS_CREATE_SRQ] = "create_srq", [KVERBS_QUERY_QP] = "query_qp",
	};

	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		arm(RULE " verb=%s ulp=kverbs errno=EIO", verbs[i]);
		check_equal(verbs[i], kernel_call(client, i), EIO);
		check_equal(verbs[i], kernel_call(client, i), 0);
		expect_counts(RULE, 2, 1);
	}
}

TEST(post_send_fails_a_whole_chain_and_leaves_the_qp_well)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm(RULE " verb=post_send");
	expect_posted(kernel_post(client, KVERBS_WRITE, KVERBS_WRITE), ENOMEM, 0);
	expect(client);
	ASSERT_TRUE(untouched(server, 0));
	expect_posted(kernel_post(client, KVERBS_WRITE, KVERBS_WRITE), 0, 2);
	expect(client, .send = "success*2");
	expect_counts(RULE, 2, 1);
}

TEST(post_send_posts_what_comes_before_the_position)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm(RULE " verb=post_send position=3 errno=EINVAL");
	expect_posted(kernel_post(client, KVERBS_WRITE, KVERBS_WRITE), 0, 2);
	expect_counts(RULE, 0, 0);
	expect_posted(kernel_post(client, KVERBS_WRITE, KVERBS_READ, KVERBS_WRITE, KVERBS_WRITE),
		      EINVAL, 2);
	expect(client, .send = "success*4");
}

TEST(map_mr_sg_returns_a_short_count)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm(RULE " verb=map_mr_sg position=%d", KVERBS_MR_PAGES + 1);
	expect_equal(kernel_call(client, KVERBS_MAP_MR_SG), 0);
	expect_counts(RULE, 0, 0);
	arm(RULE " verb=map_mr_sg position=%d", KVERBS_MR_PAGES);
	expect_equal(kernel_call(client, KVERBS_MAP_MR_SG), E2BIG);
	expect_equal(kernel_call(client, KVERBS_MAP_MR_SG), 0);
	expect_counts(RULE, 2, 1);
}

static void fail_receives(const char *verb)
{
	arm(RULE " verb=%s", verb);
	expect_posted(kernel_post(client, KVERBS_RECV, KVERBS_RECV), ENOMEM, 0);
	arm(RULE " verb=%s position=2 opcode=recv min_len=%d", verb, MESSAGE);
	expect_posted(kernel_post(client, KVERBS_RECV, KVERBS_RECV, KVERBS_RECV), ENOMEM, 1);
	post(server, SEND, .count = 2);
	expect(server, .send = "success");
	expect(client, .recv = "success");
	expect_posted(kernel_post(client, KVERBS_RECV, KVERBS_RECV), 0, 2);
	expect(client, .recv = "success");
}

TEST(post_recv_fails)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	fail_receives("post_recv");
}

TEST(post_srq_recv_fails)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true, .srq = true);
	fail_receives("post_srq_recv");
}

TEST(user_posts_bypass_the_verb_without_the_preloaded_library)
{
	connect_pair();
	arm("any/fail_verb.send verb=post_send times=-1");
	arm("any/fail_verb.recv verb=post_recv times=-1");
	expect_traffic();
	expect_counts("any/fail_verb.send", 0, 0);
	expect_counts("any/fail_verb.recv", 0, 0);
}

TEST(a_drain_is_left_alone)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm(RULE ".modify verb=modify_qp times=-1");
	arm(RULE ".send verb=post_send times=-1");
	arm(RULE ".recv verb=post_recv times=-1");
	expect_equal(kernel_call(client, KVERBS_FAIL_QP), 0);
	expect_posted(kernel_post(client, KVERBS_WRITE), 0, 1);
	expect_posted(kernel_post(client, KVERBS_RECV), 0, 1);
	expect(client, .send = "wr_flush_err", .recv = "wr_flush_err", .state = "err");
}

TEST(modify_qp_fails_at_the_chosen_state)
{
	start_pair(.without_cm = true);
	arm(RULE " verb=modify_qp state=IBV_QPS_RTR errno=ETIMEDOUT");
	expect_equal(move_qp(client, IBV_QPS_INIT), 0);
	expect_equal(move_qp(client, IBV_QPS_RTR), ETIMEDOUT);
	expect(client, .state = "init");
	expect_equal(move_qp(client, IBV_QPS_RTR), 0);
	arm(RULE " verb=modify_qp state=err");
	expect_equal(move_qp(client, IBV_QPS_ERR), ENOMEM);
	expect(client, .state = "rtr");
}

TEST(a_qp_has_its_role_from_rtr_on)
{
	arm("any/fail_verb.client verb=modify_qp state=rtr times=0 role=client service=%d peer=%s",
	    SERVICE, SERVER_IPV4);
	arm("any/fail_verb.server verb=modify_qp state=rtr times=0 role=server service=%d peer=%s",
	    SERVICE, CLIENT_IPV4);
	connect_pair();
	expect_counts("any/fail_verb.client", 1, 0);
	expect_counts("any/fail_verb.server", 1, 0);
}

TEST(a_slow_verb_sleeps_and_then_works_or_fails)
{
	long start;

	connect_pair();
	arm(RULE " verb=alloc_pd errno=0 delay_us=300000");
	start = now_ms();
	expect_equal(user_call("alloc_pd"), 0);
	expect_range(now_ms() - start, 300, 700);
	expect_counts(RULE, 1, 1);
	arm(RULE " verb=create_cq delay_us=5000");
	start = now_ms();
	expect_equal(user_call("create_cq"), ENOMEM);
	expect_range(now_ms() - start, 5, 200);
}

TEST(a_slow_post_still_posts)
{
	long start;

	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm(RULE " verb=post_send errno=0 delay_us=2500");
	start = now_ms();
	expect_posted(kernel_post(client, KVERBS_WRITE), 0, 1);
	expect_range(now_ms() - start, 2, 200);
	expect(client, .send = "success");
}

TEST(opcode_and_imm_match_anywhere_in_a_chain)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	post_receives(server, 1);
	arm(RULE ".reg verb=post_send opcode=reg_mr times=0");
	arm(RULE ".inv verb=post_send opcode=IB_WR_LOCAL_INV times=0");
	arm(RULE ".imm verb=post_send imm=0x80000000/0xf0000000 times=0");
	arm(RULE ".other verb=post_send imm=0x90000000/0xf0000000 times=0");
	kernel_post(client, KVERBS_WRITE, KVERBS_REG_MR, KVERBS_WRITE_IMM);
	kernel_post(client, KVERBS_WRITE, KVERBS_READ);
	expect(client, .send = "success*5");
	expect_counts(RULE ".reg", 1, 0);
	expect_counts(RULE ".inv", 0, 0);
	expect_counts(RULE ".imm", 1, 0);
	expect_counts(RULE ".other", 0, 0);
}

TEST(caller_names_any_function_on_the_stack)
{
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	arm(RULE ".outer verb=post_send caller=kverbs_ioctl times=0");
	arm(RULE ".absent verb=post_send caller=kverbs_post_receives times=0");
	arm(RULE ".prefix verb=post_send caller=kverbs_post_send times=0");
	kernel_post(client, KVERBS_WRITE);
	expect_counts(RULE ".outer", 1, 0);
	expect_counts(RULE ".absent", 0, 0);
	expect_counts(RULE ".prefix", 0, 0);
	arm(RULE " verb=post_send caller=kverbs_post_sends");
	expect_posted(kernel_post(client, KVERBS_WRITE), ENOMEM, 0);
	arm(RULE " verb=create_cq caller=kverbs_call");
	expect_equal(kernel_call(client, KVERBS_CREATE_CQ), ENOMEM);
}

SUITE_MAIN
