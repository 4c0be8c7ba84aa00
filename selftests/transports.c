// SPDX-License-Identifier: GPL-2.0
/* The data-path kinds on each type of QP and each kind of address. */
#include "lib/suite.h"

FIXTURE(link) { bool reliable; };

FIXTURE_VARIANT(link) {
	struct options options;
};

FIXTURE_VARIANT_ADD(link, rc_srq) { { .srq = true } };
FIXTURE_VARIANT_ADD(link, rc_ipv6) { { .path = PATH_IPV6 } };
FIXTURE_VARIANT_ADD(link, rc_vlan) { { .path = PATH_VLAN } };
FIXTURE_VARIANT_ADD(link, rc_own_address) { { .path = PATH_OWN_ADDRESS } };
FIXTURE_VARIANT_ADD(link, uc) { { .type = IBV_QPT_UC } };
FIXTURE_VARIANT_ADD(link, ud) { { .type = IBV_QPT_UD } };
FIXTURE_VARIANT_ADD(link, ud_ipv6) { { .type = IBV_QPT_UD, .path = PATH_IPV6 } };

FIXTURE_SETUP(link)
{
	if (variant->options.srq)
		then_last_wqe("");
	AT(pair_connect(&variant->options));
	self->reliable = client->qp->qp_type == IBV_QPT_RC;
}

FIXTURE_TEARDOWN(link)
{
}

static char rule[64];

/* Arms a rule for one end alone, in place of the last rule. */
static void arm_at(const struct end *end, const char *kind, const char *settings)
{
	bool on_server = end == server || end->pair->options.path == PATH_OWN_ADDRESS;

	if (rule[0]) {
		check_equal(rule, injected(rule), 1);
		MUST(!try_rmdir(rule));
	}
	snprintf(rule, sizeof(rule), "%s/%s", on_server ? "server" : "client", kind);
	arm("%s qpn=%d %s %s", rule, end->qpn,
	    end->id ? text("role=%s peer=%s", end->name, end_address(end->peer)) : "", settings);
}

/* Sends one message, and returns how long its copies took to arrive. */
static long deliver(int copies)
{
	static const char * const arrivals[] = { "", "success", "success*2" };
	long waited;

	post_receives(server, 2 - (server->recv.posted - server->recv.completed));
	post(client, SEND);
	waited = expect(server, .recv = arrivals[copies]);
	expect(client, .send = "success");
	return waited;
}

static int wrong_bits_in_last(void)
{
	return wrong_bits(server, (server->recv.completed - 1) % SLOTS, MESSAGE);
}

TEST_F(link, faults_that_the_qps_survive)
{
	static const char * const directions[] = { "direction=rx", "direction=tx" };

	for (int i = 0; i < 2; i++) {
		const struct end *end = i ? client : server;

		arm_at(end, "drop", directions[i]);
		deliver(self->reliable);
		arm_at(end, "corrupt", directions[i]);
		deliver(self->reliable);
		arm_at(end, "corrupt", text("%s silent=1", directions[i]));
		deliver(1);
		expect_equal(wrong_bits_in_last(), 1);
		arm_at(end, "delay", text("%s delay_us=100000", directions[i]));
		expect_range(deliver(1), 90, 200);
		/* Only RC knows a repeated message from a new one. */
		arm_at(end, "duplicate", directions[i]);
		deliver(self->reliable ? 1 : 2);
		expect_equal(wrong_bits_in_last(), 0);
	}
	arm_at(server, "rnr", "");
	deliver(self->reliable);
	arm_at(server, "hold", "delay_us=100000");
	expect_range(deliver(1), 90, 200);
	expect_equal(injected(rule), 1);
	expect_traffic();
}

static const char *on_failure(const char *events)
{
	return server->srq ? then_last_wqe(events) : events;
}

/* An SRQ keeps its receives. */
static void expect_server_to_fail(const char *recv, const char *recv_with_srq, const char *events)
{
	expect(server, .recv = server->srq ? recv_with_srq : recv, .events = on_failure(events),
	       .state = "err");
	expect_equal(injected(rule), 1);
}

TEST_F(link, remote_access)
{
	if (client->ah) {
		arm_at(server, "remote_access", "");
		deliver(1);
		expect_counts(rule, 0, 0);
		return;
	}
	post_receives(server, 1);
	arm_at(server, "remote_access", "");
	post(client, RDMA_WRITE, .len = 2 * MTU);
	if (self->reliable) {
		expect(client, .send = "rem_access_err", .events = on_failure(""), .state = "err");
		expect_server_to_fail("wr_flush_err", "", "qp_access_err");
	} else {
		/* A UC responder drops the message and tells nobody. */
		expect(client, .send = "success");
		expect_equal(injected(rule), 1);
		expect_traffic();
		memset(server->buffer->slots[0], 0, MESSAGE);
	}
	ASSERT_TRUE(untouched(server, 0));
}

TEST_F(link, flush)
{
	post_receives(server, 2);
	arm_at(server, "flush", "packet=none");
	fire(rule);
	expect_server_to_fail("wr_flush_err*2", "", "qp_fatal");
}

TEST_F(link, cq_overflow)
{
	post_receives(server, 2);
	arm_at(server, "cq_overflow", "");
	post(client, SEND);
	expect_server_to_fail("wr_flush_err*2", "wr_flush_err", "cq_err qp_fatal");
}

TEST_F(link, wc_error_on_send)
{
	post_receives(client, 1);
	arm_at(server, "wc_error", "nth=2 status=loc_prot_err");
	post(server, SEND, .count = 3);
	expect(server, .send = "success loc_prot_err wr_flush_err", .state = "err",
	       .events = on_failure(""));
	expect(client, .recv = "success");
}

TEST_F(link, wc_error_on_receive)
{
	post_receives(server, 2);
	arm_at(server, "wc_error", "queue=recv status=loc_prot_err");
	post(client, SEND);
	expect_server_to_fail("loc_prot_err wr_flush_err", "loc_prot_err", "");
}

static void refuse_on(enum path path)
{
	arm("server/refuse_connect times=1");
	start_pair(.path = path, .service = SERVICE + 2 * path);
	expect(client, .cm = "rejected(28)", .state = "-", .within_ms = 1000);
	expect(server, .state = "none");
	connect_pair(.path = path, .service = SERVICE + 2 * path + 1);
	expect_counts("server/refuse_connect", 2, 1);
}

TEST(refuse_connect_on_each_path)
{
	refuse_on(PATH_IPV6);
	refuse_on(PATH_VLAN);
	refuse_on(PATH_OWN_ADDRESS);
}

SUITE_MAIN
