// SPDX-License-Identifier: GPL-2.0
/* The kinds that act on a whole device: async_event, port_down, limit and device_reset. */
#include <stddef.h>

#include "lib/schema.h"
#include "lib/suite.h"

/* The events that fail a QP, and all that each raises. Any other comes alone. */
static const struct {
	const char *event, *events;
} fatal_events[] = {
	{ "cq_err", "cq_err qp_fatal" },
	{ "qp_fatal", "qp_fatal" },
	{ "qp_req_err", "qp_req_err" },
	{ "qp_access_err", "qp_access_err" },
	{ "srq_err", "srq_err qp_fatal" },
	{ "qp_last_wqe_reached", "qp_last_wqe_reached" },
	{ "device_fatal", "device_fatal" },
};

static const char *event;

static void raise_event(void)
{
	struct sight sight = { .events = event };
	char events[128];

	for (size_t i = 0; i < ARRAY_SIZE(fatal_events); i++) {
		if (strcmp(event, fatal_events[i].event) != 0)
			continue;
		snprintf(events, sizeof(events), "%s", strstr(event, "last_wqe") ? event :
			 then_last_wqe(fatal_events[i].events));
		sight = (struct sight){ .events = events, .state = "err" };
	}
	connect_pair(.without_cm = true, .srq = true, .one_cq = true);
	make_rule("server/async_event event=%s", event);
	fire("server/async_event");
	AT(end_expect(server, &sight));
	expect(client);
	expect_equal(injected("server/async_event"), 1);
	if (!strcmp(event, "port_err")) {
		make_rule("server/async_event.up event=port_active");
		fire("server/async_event.up");
		expect(server, .events = "port_active");
	}
	if (!sight.state)
		expect_traffic();
}

TEST(async_event_raises_every_event)
{
	for_each_word(name, find_attribute(find_kind("async_event"), "event")->values) {
		event = *name;
		in_child(raise_event);
	}
}

TEST(async_event_goes_off_at_the_nth_packet)
{
	connect_pair();
	arm("server/async_event event=comm_est packet=request direction=rx nth=2");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	expect(server);
	post(client, RDMA_WRITE, .count = 2);
	expect(client, .send = "success*2");
	expect(server, .events = "comm_est");
	expect_counts("server/async_event", 3, 1);
}

TEST(async_event_needs_an_srq_for_its_events)
{
	connect_pair();
	arm("server/async_event event=srq_limit_reached");
	expect_traffic();
	expect_counts("server/async_event", 0, 0);
	expect_equal(try_set("server/async_event", "fire", "1"), ENODEV);
}

static int port_state(const struct end *end)
{
	struct ibv_port_attr attr;

	MUST(!ibv_query_port(end->context, 1, &attr));
	return attr.state;
}

TEST(port_down_lasts_its_duration)
{
	long start;

	connect_pair();
	make_rule("server/port_down duration_ms=1000");
	start = now_ms();
	fire("server/port_down");
	expect(server, .events = "port_err");
	expect_equal(port_state(server), IBV_PORT_DOWN);
	expect_equal(port_state(client), IBV_PORT_ACTIVE);
	post(client, RDMA_WRITE);
	post(server, RDMA_WRITE);
	watch(500);
	ASSERT_TRUE(untouched(client, 0) && untouched(server, 0));
	expect(server, .send = "success", .events = "port_active");
	expect_range(now_ms() - start, 1000, 1000 + 2 * ACK_TIMEOUT_MS);
	expect(client, .send = "success");
	expect_equal(port_state(server), IBV_PORT_ACTIVE);
	expect_equal(injected("server/port_down"), 1);
	connect_pair(.service = SERVICE + 1);
	expect_traffic();
}

TEST(port_down_lasts_until_disabled)
{
	connect_pair();
	arm("server/port_down nth=3");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	post(client, RDMA_WRITE);
	expect(client, .send = "retry_exc_err", .state = "err");
	expect(server, .events = "port_err");
	disarm("server/port_down");
	expect(server, .events = "port_active");
	connect_pair(.service = SERVICE + 1);
	expect_traffic();
}

TEST(port_down_ends_with_the_last_of_its_rules)
{
	connect_pair();
	make_rule("server/port_down.first");
	make_rule("server/port_down.second");
	fire("server/port_down.first");
	fire("server/port_down.second");
	expect(server, .events = "port_err");
	expect_equal(try_rmdir("server/port_down.first"), 0);
	expect(server);
	expect_equal(try_rmdir("server/port_down.second"), 0);
	expect(server, .events = "port_active");
	expect_traffic();
}

TEST(port_down_does_not_outlive_its_device)
{
	make_rule("server/port_down duration_ms=100000");
	fire("server/port_down");
	devices_recreate();
	connect_pair();
	expect_traffic();
}

#define LIMIT 12

static struct ibv_device_attr attributes_of(const char *name)
{
	struct ibv_context *context = open_device(name);
	struct ibv_device_attr attr;

	MUST(context && !ibv_query_device(context, &attr));
	ibv_close_device(context);
	return attr;
}

static void lower(const char *attribute, int value)
{
	arm("client/limit.%s attribute=%s value=%d", attribute, attribute, value);
}

#define FIELD(name, field) { name, offsetof(struct ibv_device_attr, field) }
#define SAME(field) FIELD(#field, field)

TEST(limit_is_reported_by_a_device_made_later)
{
	static const struct {
		const char *name;
		size_t offset;
	} fields[] = {
		SAME(max_qp), SAME(max_qp_wr), FIELD("max_send_sge", max_sge), SAME(max_cq),
		SAME(max_cqe), SAME(max_mr), SAME(max_pd), SAME(max_qp_rd_atom),
		SAME(max_qp_init_rd_atom), SAME(max_srq), SAME(max_srq_wr), SAME(max_srq_sge),
		SAME(max_ah), SAME(max_mw),
	};
	const struct ibv_device_attr full = attributes_of(CLIENT);
	struct ibv_device_attr weak;
	int values[ARRAY_SIZE(fields)];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		memcpy(&values[i], (const char *)&full + fields[i].offset, sizeof(int));
		values[i] /= 2;
		lower(fields[i].name, values[i]);
	}
	expect_equal(attributes_of(CLIENT).max_qp, full.max_qp);
	devices_recreate();
	weak = attributes_of(CLIENT);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		check_equal(fields[i].name, *(int *)((char *)&weak + fields[i].offset), values[i]);
	expect_counts("client/limit.max_qp", 1, 1);
	expect_equal(attributes_of(SERVER).max_qp, full.max_qp);

	tree_clear();
	lower("max_qp", full.max_qp + 1);
	devices_recreate();
	expect_counts("client/limit.max_qp", 0, 0);
	expect_equal(attributes_of(CLIENT).max_qp, full.max_qp);
	expect_equal(attributes_of(CLIENT).max_cq, full.max_cq);
}

static struct ibv_qp *new_qp(struct ibv_qp_cap cap)
{
	return ibv_create_qp(client->pd, &(struct ibv_qp_init_attr){
		.send_cq = client->send.cq, .recv_cq = client->recv.cq, .cap = cap,
		.qp_type = IBV_QPT_RC });
}

static struct ibv_srq *new_srq(int max_wr, int max_sge)
{
	return ibv_create_srq(client->pd,
			      &(struct ibv_srq_init_attr){ .attr = { max_wr, max_sge, 0 } });
}

static struct ibv_ah *new_ah(void)
{
	return ibv_create_ah(client->pd, &(struct ibv_ah_attr){
		.grh = { .dgid = server->gid, .sgid_index = client->gid_index },
		.is_global = 1, .port_num = 1 });
}

/* The MAD layer and the pair hold a few objects already. One that is freed makes room. */
#define expect_to_run_out(make, destroy) do {				\
	typeof(make) last = NULL, next;					\
	int made;							\
									\
	for (made = 0; made <= LIMIT && (next = (make)); made++)	\
		last = next;						\
	expect_range(made, LIMIT - 5, LIMIT);				\
	MUST(!destroy(last) && (make) && !(make));			\
} while (0)

TEST(limit_bounds_the_number_of_objects)
{
	static const char * const counts[] = {
		"max_qp", "max_cq", "max_mr", "max_pd", "max_srq", "max_ah", "max_mw",
	};

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		lower(counts[i], LIMIT);
	devices_recreate();
	connect_pair(.without_cm = true);
	expect_to_run_out(new_qp((struct ibv_qp_cap){ 1, 1, 1, 1, 0 }), ibv_destroy_qp);
	expect_to_run_out(ibv_create_cq(client->context, 1, NULL, NULL, 0), ibv_destroy_cq);
	expect_to_run_out(ibv_reg_mr(client->pd, client->buffer, 1, 0), ibv_dereg_mr);
	expect_to_run_out(ibv_alloc_pd(client->context), ibv_dealloc_pd);
	expect_to_run_out(new_srq(1, 1), ibv_destroy_srq);
	expect_to_run_out(new_ah(), ibv_destroy_ah);
	expect_to_run_out(ibv_alloc_mw(client->pd, IBV_MW_TYPE_1), ibv_dealloc_mw);
	expect_traffic();
}

TEST(limit_bounds_the_size_of_objects)
{
	/* Room for the queues of the MAD layer. */
	const int wrs = 1023, cqes = 4095, sges = 3, bytes = sizeof(struct buffer);

	lower("max_qp_wr", wrs);
	lower("max_srq_wr", wrs);
	lower("max_cqe", cqes);
	lower("max_send_sge", sges);
	lower("max_recv_sge", sges);
	lower("max_srq_sge", sges);
	lower("max_mr_size", bytes);
	devices_recreate();
	connect_pair();
	ASSERT_TRUE(new_qp((struct ibv_qp_cap){ wrs, wrs, sges, sges, 0 }));
	ASSERT_FALSE(new_qp((struct ibv_qp_cap){ wrs + 1, 1, 1, 1, 0 }));
	ASSERT_FALSE(new_qp((struct ibv_qp_cap){ 1, wrs + 1, 1, 1, 0 }));
	ASSERT_FALSE(new_qp((struct ibv_qp_cap){ 1, 1, sges + 1, 1, 0 }));
	ASSERT_FALSE(new_qp((struct ibv_qp_cap){ 1, 1, 1, sges + 1, 0 }));
	ASSERT_TRUE(new_srq(wrs, sges));
	ASSERT_FALSE(new_srq(wrs + 1, 1) || new_srq(1, sges + 1));
	ASSERT_TRUE(ibv_create_cq(client->context, cqes, NULL, NULL, 0));
	ASSERT_FALSE(ibv_create_cq(client->context, cqes + 1, NULL, NULL, 0));
	ASSERT_FALSE(ibv_reg_mr(client->pd, client->buffer, bytes + 1, 0));
	expect_traffic();
}

TEST(limit_bounds_outstanding_reads)
{
	lower("max_qp_rd_atom", SLOTS / 2);
	devices_recreate();
	start_pair(.without_cm = true);
	expect_equal(move_qp(client, IBV_QPS_INIT), 0);
	expect_equal(move_qp(client, IBV_QPS_RTR), EINVAL);
}

TEST(limit_bounds_fast_registration)
{
	NEED_KVERBS();
	lower("max_fast_reg_page_list_len", KVERBS_MR_PAGES);
	devices_recreate();
	connect_pair(.kernel_client = true);
	expect_equal(kernel_call(client, KVERBS_ALLOC_MR), 0);
	expect_equal(kernel_call(client, KVERBS_ALLOC_BIG_MR), EINVAL);
}

TEST(limit_takes_capabilities_away)
{
	const unsigned int flags = IBV_DEVICE_MEM_MGT_EXTENSIONS | IBV_DEVICE_MEM_WINDOW;

	lower("mem_mgt_extensions", 0);
	lower("mem_window", 0);
	lower("atomic", 0);
	devices_recreate();
	expect_equal(attributes_of(SERVER).device_cap_flags & flags, flags);
	expect_equal(attributes_of(CLIENT).device_cap_flags & flags, 0);
	expect_equal(attributes_of(CLIENT).atomic_cap, IBV_ATOMIC_NONE);
	connect_pair();
	ASSERT_FALSE(ibv_alloc_mw(client->pd, IBV_MW_TYPE_1));
	post(server, ATOMIC_FETCH_AND_ADD);
	expect(server, .send = "rem_inv_req_err", .state = "err");
}

/*
 * A device leaves the core's clients from the newest on, and ib_uverbs may wait until this
 * process has closed it. /proc/modules has the same order.
 */
static bool cm_hears_of_removal(void)
{
	return !shell("grep -Em1 '^(rdma_cm|ib_uverbs) ' /proc/modules | grep -q ^rdma_cm");
}

static void reset_at_the_second_write(void)
{
	const char *cm = cm_hears_of_removal() ? "device_removal" : "";
	bool taken = rxe_disassociates();

	note("the CM's events should be [%s]", cm);
	connect_pair();
	post_receives(server, 1);
	arm("server/device_reset packet=request direction=rx nth=2 delay_us=1000000");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	post(client, RDMA_WRITE);
	expect(server, .recv = "wr_flush_err", .events = taken ? "device_fatal*2" : "device_fatal",
	       .cm = cm, .state = taken ? "gone" : "err");
}

TEST(device_reset_brings_a_new_device_of_the_same_name)
{
	int old = device_index(SERVER);
	long start;

	in_child(reset_at_the_second_write);
	start = now_ms();
	wait_until(device_index(SERVER) < 0);
	wait_until(device_index(SERVER) >= 0);
	expect_range(now_ms() - start, 900, 3000);
	ASSERT_NE(old, device_index(SERVER));
	sleep_ms(100);
	connect_pair();
	expect_traffic();
	expect_equal(injected("server/device_reset"), 1);
}

TEST(device_reset_comes_back_early_when_its_rule_goes)
{
	int other = device_index(CLIENT);

	make_rule("server/device_reset delay_us=600000000");
	fire("server/device_reset");
	wait_until(device_index(SERVER) < 0);
	expect_equal(try_rmdir("server/device_reset"), 0);
	wait_until(device_index(SERVER) >= 0);
	expect_equal(device_index(CLIENT), other);
}

SUITE_MAIN
