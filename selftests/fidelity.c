// SPDX-License-Identifier: GPL-2.0
/*
 * Real faults against injected ones. Each real fault is provoked on stock rxe and on
 * rxe_fi, which must agree. Its injected twin must look the same too, apart from the
 * listed places where stock rxe differs from hardware.
 */
#include "lib/suite.h"

#define SETTLE_MS	(20 * ACK_TIMEOUT_MS)
/* rxe gives a CQ one entry less than a power of two. */
#define SMALL_CQ	3
#define SIGHT_SIZE	512

static void wrong_rkey(bool real)
{
	connect_pair();
	post_receives(server, 1);
	if (!real)
		arm("server/remote_access nth=2");
	post(client, RDMA_WRITE);
	watch(10);
	post(client, RDMA_WRITE, .count = 2, .bad_rkey = real);
}

static void wrong_lkey(bool real)
{
	connect_pair();
	post_receives(client, 1);
	if (!real)
		arm("client/wc_error nth=2 status=loc_prot_err");
	post(client, RDMA_WRITE);
	watch(10);
	post(client, RDMA_WRITE, .count = 2, .bad_lkey = real);
}

static void full_receive_cq(bool real)
{
	connect_pair(.cqe = real ? SMALL_CQ : 0, .retries = 2);
	if (!real)
		arm("server/cq_overflow mode=lossy depth=%d", SMALL_CQ);
	post_receives(server, SMALL_CQ + 1);
	post(client, SEND, .count = SMALL_CQ + 1);
	sleep_ms(100);
}

static void full_send_cq(bool real)
{
	connect_pair(.cqe = real ? SMALL_CQ : 0);
	if (!real)
		arm("client/cq_overflow mode=lossy depth=%d", SMALL_CQ);
	post(client, RDMA_WRITE, .count = SMALL_CQ + 1);
	sleep_ms(100);
}

static void empty_receive_queue(bool real)
{
	connect_pair(.rnr_retries = 2);
	if (!real) {
		post_receives(server, 2);
		arm("server/rnr times=-1");
	}
	post(client, SEND, .count = 2);
}

/* A QP that was never made ready ignores every packet. */
static void talk_to_dead_peer(bool real, int retries)
{
	start_pair(.without_cm = true, .retries = retries);
	make_ready(client);
	if (!real) {
		make_ready(server);
		arm("server/drop times=-1");
	}
	post(client, RDMA_WRITE, .count = 2);
	watch(SETTLE_MS);
	expect_equal(move_qp(server, IBV_QPS_RESET), 0);
}

static void dead_peer(bool real)
{
	talk_to_dead_peer(real, 2);
}

static void dead_peer_with_seven_retries(bool real)
{
	talk_to_dead_peer(real, 7);
}

static void no_listener(bool real)
{
	if (!real)
		arm("server/refuse_connect reason=8");
	start_pair(.no_listener = real);
}

static void (* const faults[])(bool real) = {
	wrong_rkey, wrong_lkey, full_receive_cq, full_send_cq, empty_receive_queue, dead_peer,
	dead_peer_with_seven_retries, no_listener,
};

/* Part of what stock rxe shows, and what hardware shows in its place. One must apply. */
static const struct difference {
	void (*fault)(bool real);
	const char *stock, *hardware;
} differences[] = {
	{ wrong_rkey, "events [] cm [] state err.", "events [qp_access_err] cm [] state err." },
	{ wrong_rkey, "events [qp_access_err]", "events [qp_access_err]" },
	{ wrong_lkey, "success wr_flush_err*2", "success loc_prot_err wr_flush_err" },
	{ wrong_lkey, "loc_qp_op_err", "loc_prot_err" },
	{ full_receive_cq, "[cq_err]", "[cq_err qp_fatal]" },
	{ full_send_cq, "[cq_err] cm [] state rts", "[cq_err qp_fatal] cm [] state err" },
	{ dead_peer_with_seven_retries, "client: send [] recv [] events [] cm [] state rts",
	  "client: send [retry_exc_err wr_flush_err] recv [] events [] cm [] state err" },
};

enum run { ON_STOCK, REAL, INJECTED, NR_RUNS };

/* Shared with the children that provoke the faults. */
static char (*sights)[NR_RUNS][SIGHT_SIZE];
static size_t fault_now;
static enum run run_now;

static void provoke_now(void)
{
	char *sight = sights[fault_now][run_now];
	int len;

	faults[fault_now](run_now != INJECTED);
	watch(SETTLE_MS);
	len = snprintf(sight, SIGHT_SIZE, "client: %s; ", take_sight(client));
	snprintf(sight + len, SIGHT_SIZE - len, "server: %s.", take_sight(server));
}

static const char *observe(size_t fault, enum run run)
{
	fault_now = fault;
	run_now = run;
	in_child(provoke_now);
	return sights[fault][run];
}

static void expect_same(const char *what, const char *seen, const char *wanted)
{
	if (strcmp(seen, wanted) != 0)
		fail("%s\n#   gave   %s\n#   wanted %s", what, seen, wanted);
}

static const char *as_on_hardware(void (*fault)(bool real), const char *sight)
{
	const char *listed = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(differences); i++) {
		const struct difference *difference = &differences[i];
		const char *place = strstr(sight, difference->stock);

		if (difference->fault != fault)
			continue;
		if (place)
			return text("%.*s%s%s", (int)(place - sight), sight, difference->hardware,
				    place + strlen(difference->stock));
		listed = difference->stock;
	}
	if (listed)
		fail("stock rxe does not show \"%s\", but %s", listed, sight);
	return sight;
}

static void compare(void (*fault)(bool real))
{
	const char *real, *fake;
	size_t i = 0;

	while (faults[i] != fault)
		i++;
	set(".", "finite_retries", "0");
	real = observe(i, REAL);
	if (sights[i][ON_STOCK][0])
		expect_same("the real fault on rxe_fi", real, sights[i][ON_STOCK]);
	set(".", "finite_retries", "1");
	fake = observe(i, INJECTED);
	expect_same("the injected fault", fake, as_on_hardware(fault, real));
	note("%s", fake);
}

TEST(real_faults_on_stock_rxe)
{
	NEED_TO_UNLOAD();
	if (!use_driver(STOCK_RXE))
		SKIP(return, "this kernel has no rdma_rxe");
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		ASSERT_TRUE(strstr(observe(i, ON_STOCK), "server: "));
}

#define COMPARE(provoke) TEST(as_with_##provoke) { compare(provoke); }

COMPARE(wrong_rkey)
COMPARE(wrong_lkey)
COMPARE(full_receive_cq)
COMPARE(full_send_cq)
COMPARE(empty_receive_queue)
COMPARE(dead_peer)
COMPARE(dead_peer_with_seven_retries)
COMPARE(no_listener)

int main(int argc, char **argv)
{
	sights = mmap(NULL, ARRAY_SIZE(faults) * sizeof(*sights), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	MUST(sights != MAP_FAILED);
	suite_begin(&argc, argv);
	return test_harness_run(argc, argv);
}
