// SPDX-License-Identifier: GPL-2.0
/* The kinds that act on single packets: drop, rnr, delay, duplicate and corrupt. */
#include "lib/schema.h"
#include "lib/suite.h"

/* The ACK timer runs on jiffies, and so may be early by one. */
#define JIFFY_MS 10

static void expect_one_timeout(const char *send)
{
	long waited = expect(client, .send = send);

	expect_range(waited, ACK_TIMEOUT_MS - 2 * JIFFY_MS, 2 * ACK_TIMEOUT_MS);
}

static long counter(const char *device, const char *name)
{
	char value[32];

	/* The kernel keeps a reading for 10 ms. */
	sleep_ms(2 * JIFFY_MS);
	MUST(!file_read(text("/sys/class/infiniband/%s/ports/1/hw_counters/%s", device, name),
			value, sizeof(value)));
	return strtol(value, NULL, 10);
}

TEST(drop_of_a_request_costs_a_retransmission)
{
	connect_pair();
	arm("server/drop");
	post(client, RDMA_WRITE);
	expect_one_timeout("success");
	expect_counts("server/drop", 2, 1);
	expect_equal(wrong_bits(server, 0, MESSAGE), 0);
	expect_traffic();
}

TEST(drop_on_the_way_out_does_not_fail_the_qp)
{
	connect_pair();
	arm("client/drop direction=tx");
	arm("server/drop.count times=0");
	post(client, RDMA_WRITE);
	expect_one_timeout("success");
	expect_counts("client/drop", 2, 1);
	expect_counts("server/drop.count", 1, 0);
}

TEST(drop_inside_a_message_draws_a_sequence_nak)
{
	long naks = counter(CLIENT, "rcvd_seq_err");

	connect_pair();
	arm("server/drop nth=2");
	post(client, RDMA_WRITE, .len = 4 * MTU);
	expect(client, .send = "success", .within_ms = ACK_TIMEOUT_MS / 2);
	expect_equal(counter(CLIENT, "rcvd_seq_err") - naks, 1);
	expect_equal(wrong_bits(server, 0, 4 * MTU), 0);
}

TEST(drop_of_a_response_loses_only_the_answer)
{
	connect_pair();
	arm("client/drop packet=response");
	post(client, ATOMIC_FETCH_AND_ADD);
	wait_until(server->buffer->counter);
	expect_one_timeout("success");
	expect_counts("client/drop", 2, 1);
	expect_equal(server->buffer->counter, 1);
}

TEST(drop_of_read_data_is_made_good)
{
	connect_pair();
	arm("server/drop packet=response direction=tx opcode=rdma_read nth=3");
	post(client, RDMA_READ, .len = 4 * MTU);
	expect(client, .send = "success");
	expect_equal(injected("server/drop"), 1);
	expect_equal(wrong_bits(client, 0, 4 * MTU), 0);
}

TEST(drop_that_lasts_uses_up_the_retries)
{
	connect_pair(.retries = 3);
	arm("server/drop times=-1");
	post(client, RDMA_WRITE, .count = 2);
	expect(client, .send = "retry_exc_err wr_flush_err", .state = "err");
	expect(server);
	expect_counts("server/drop", 8, 8);
}

TEST(seven_retries_are_seven)
{
	connect_pair();
	arm("server/drop times=-1");
	post(client, RDMA_WRITE);
	expect(client, .send = "retry_exc_err", .state = "err");
	expect_counts("server/drop", 8, 8);
}

TEST(seven_retries_are_endless_without_finite_retries)
{
	set(".", "finite_retries", "0");
	connect_pair();
	arm("server/drop times=20");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	expect_counts("server/drop", 21, 20);
}

TEST(progress_restores_the_retries)
{
	connect_pair();
	for (int i = 0; i < 3; i++) {
		arm("server/drop times=6");
		post(client, RDMA_WRITE);
		expect(client, .send = "success");
	}
}

TEST(drop_stops_with_its_rule)
{
	connect_pair();
	arm("server/drop times=-1");
	post(client, RDMA_WRITE);
	watch(2 * ACK_TIMEOUT_MS);
	expect(client);
	disarm("server/drop");
	expect(client, .send = "success");
	expect_traffic();
}

TEST(drop_spares_qp1_unless_it_is_named)
{
	arm("any/drop packet=any direction=any times=-1");
	connect_pair();
	expect_counts("any/drop", 0, 0);
	arm("server/drop qpn=1");
	connect_pair(.service = SERVICE + 1);
	expect_equal(injected("server/drop"), 1);
}

TEST(rnr_is_retried_until_it_ends)
{
	long naks = counter(CLIENT, "rcvd_rnr_err");

	connect_pair(.without_cm = true);
	post_receives(server, 1);
	arm("server/rnr times=20");
	post(client, SEND);
	expect(client, .send = "success");
	expect(server, .recv = "success");
	expect_counts("server/rnr", 21, 20);
	expect_equal(counter(CLIENT, "rcvd_rnr_err") - naks, 20);
	expect_equal(wrong_bits(server, 0, MESSAGE), 0);
}

TEST(rnr_uses_up_a_finite_count)
{
	connect_pair(.rnr_retries = 2);
	post_receives(server, 1);
	arm("server/rnr times=-1");
	post(client, SEND);
	expect(client, .send = "rnr_retry_exc_err", .state = "err");
	expect(server);
	expect_counts("server/rnr", 3, 3);
	ASSERT_TRUE(untouched(server, 0));
}

TEST(rnr_meets_only_what_needs_a_receive)
{
	connect_pair(.without_cm = true);
	post_receives(server, 1);
	arm("server/rnr");
	post(client, RDMA_WRITE);
	post(client, RDMA_READ);
	expect(client, .send = "success*2");
	expect_counts("server/rnr", 0, 0);
	post(client, RDMA_WRITE_WITH_IMM, .len = 2 * MTU);
	expect(client, .send = "success");
	expect(server, .recv = "success");
	expect_counts("server/rnr", 2, 1);
}

TEST(rnr_naks_leave_the_transport_retries_alone)
{
	connect_pair();
	post(client, SEND);
	watch(PATIENCE_MS);
	expect(client);
	post_receives(server, 1);
	expect(client, .send = "success");
}

static void delay_one(const char *rule)
{
	long waited;

	connect_pair();
	arm("%s delay_us=100000", rule);
	post(client, RDMA_WRITE);
	waited = expect(client, .send = "success");
	expect_range(waited, 100 - JIFFY_MS, ACK_TIMEOUT_MS - 2 * JIFFY_MS);
	post(client, RDMA_WRITE);
	expect(client, .send = "success", .within_ms = 50);
}

TEST(delay_holds_a_received_request)
{
	delay_one("server/delay");
	expect_counts("server/delay", 2, 1);
}

TEST(delay_holds_a_sent_response)
{
	delay_one("server/delay packet=response direction=tx");
	expect_counts("server/delay", 2, 1);
}

TEST(delay_reorders)
{
	long gaps = counter(SERVER, "out_of_seq_request");

	connect_pair();
	post_receives(server, 4);
	arm("server/delay delay_us=50000");
	post(client, SEND, .count = 3);
	watch(100);
	expect(client, .send = "success*3");
	expect(server, .recv = "success*3");
	expect_equal(counter(SERVER, "out_of_seq_request") - gaps, 1);
}

static void delay_for_long(const char *rule)
{
	connect_pair(.type = IBV_QPT_UD);
	post_receives(server, 1);
	arm("%s delay_us=600000000 times=-1", rule);
	post(client, SEND);
	expect(client, .send = "success");
	expect(server);
}

TEST(delay_lets_go_when_disabled)
{
	delay_for_long("server/delay");
	disarm("server/delay");
	expect(server, .recv = "success", .within_ms = 100);
}

TEST(delay_lets_go_when_removed)
{
	delay_for_long("client/delay direction=tx");
	expect_equal(try_rmdir("client/delay"), 0);
	expect(server, .recv = "success", .within_ms = 100);
}

static void destroy_qps_with_packets_held(void)
{
	delay_for_long("any/delay direction=tx");
	expect_equal(ibv_destroy_qp(client->qp), 0);
	client->qp = NULL;
	disarm("any/delay");
	delay_for_long("server/delay direction=rx");
	expect_equal(ibv_destroy_qp(server->qp), 0);
}

TEST(delay_does_not_pin_a_qp_or_device)
{
	long start = now_ms();

	in_child(destroy_qps_with_packets_held);
	expect_equal(device_remove(SERVER), 0);
	expect_equal(device_remove(CLIENT), 0);
	expect_range(now_ms() - start, 0, PATIENCE_MS / 2);
}

TEST(delay_holds_no_more_than_its_limit)
{
	int total = limits.held_packets + QUEUE_DEPTH;

	connect_pair(.type = IBV_QPT_UD);
	post_receives(server, QUEUE_DEPTH);
	arm("server/delay delay_us=600000000 times=-1");
	for (int sent = 0; sent < total; sent += QUEUE_DEPTH) {
		post(client, SEND, .count = QUEUE_DEPTH);
		expect(client, .send = text("success*%d", QUEUE_DEPTH));
	}
	expect(server, .recv = text("success*%d", QUEUE_DEPTH));
	expect_counts("server/delay", total, limits.held_packets);
}

TEST(duplicate_requests_are_carried_out_once)
{
	long duplicates = counter(SERVER, "duplicate_request");

	connect_pair();
	post_receives(server, 2);
	arm("server/duplicate times=2");
	post(client, SEND);
	post(client, ATOMIC_FETCH_AND_ADD);
	expect(client, .send = "success*2");
	expect(server, .recv = "success");
	expect_equal(server->buffer->counter, 1);
	expect_counts("server/duplicate", 2, 2);
	expect_traffic();
	expect_equal(counter(SERVER, "duplicate_request") - duplicates, 2);
}

TEST(duplicate_responses_complete_once)
{
	connect_pair();
	arm("server/duplicate packet=response direction=tx times=-1");
	arm("client/drop.count packet=response times=0");
	post(client, RDMA_READ, .len = 2 * MTU);
	expect(client, .send = "success");
	expect_counts("server/duplicate", 2, 2);
	expect_counts("client/drop.count", 4, 0);
	expect_equal(wrong_bits(client, 0, 2 * MTU), 0);
}

static void expect_corrupt_packets_to_be_lost(void)
{
	connect_pair();
	arm("server/corrupt");
	post(client, RDMA_WRITE);
	expect_one_timeout("success");
	arm("client/corrupt direction=tx");
	post(client, RDMA_WRITE);
	expect_one_timeout("success");
	expect_counts("client/corrupt", 2, 1);
	expect_equal(wrong_bits(server, 0, MESSAGE) + wrong_bits(server, 1, MESSAGE), 0);
}

TEST(corrupt_packets_are_lost)
{
	expect_corrupt_packets_to_be_lost();
}

TEST(corrupt_packets_are_lost_with_lazy_icrc)
{
	set(".", "lazy_icrc", "1");
	expect_corrupt_packets_to_be_lost();
}

TEST(a_packet_without_an_icrc_needs_lazy_icrc_to_arrive)
{
	connect_pair();
	set(".", "lazy_icrc", "1");
	arm("client/delay direction=tx delay_us=100000");
	post(client, RDMA_WRITE);
	sleep_ms(JIFFY_MS);
	set(".", "lazy_icrc", "0");
	expect_one_timeout("success");
}

TEST(corrupt_silently_flips_one_bit)
{
	connect_pair();
	arm("server/corrupt silent=1");
	arm("client/corrupt silent=1 direction=tx nth=2");
	post(client, RDMA_WRITE, .count = 3);
	expect(client, .send = "success*3", .within_ms = ACK_TIMEOUT_MS / 2);
	expect_equal(wrong_bits(server, 0, MESSAGE), 1);
	expect_equal(wrong_bits(server, 1, MESSAGE), 1);
	expect_equal(wrong_bits(server, 2, MESSAGE), 0);
}

TEST(corrupt_silently_needs_a_payload)
{
	connect_pair();
	arm("client/corrupt silent=1 packet=response");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	expect_counts("client/corrupt", 0, 0);
	post(client, RDMA_READ, .len = 1);
	expect(client, .send = "success");
	expect_equal(wrong_bits(client, 1, 1), 1);
}

SUITE_MAIN
