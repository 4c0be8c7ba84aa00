// SPDX-License-Identifier: GPL-2.0
/* The way to a peer, and what the peer sends: fail_resolve and malform. */
#include <arpa/inet.h>

#include "lib/suite.h"

#define RULE "server/malform"

static struct rdma_cm_event next_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event, copy;

	MUST(!rdma_get_cm_event(channel, &event));
	copy = *event;
	rdma_ack_cm_event(event);
	return copy;
}

/* Resolves the server's address and then the route, up to the first event that is an error. */
static struct rdma_cm_event resolve(void)
{
	struct sockaddr_in from = { .sin_family = AF_INET };
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_port = htons(SERVICE) };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_event event;
	struct rdma_cm_id *id;

	inet_pton(AF_INET, CLIENT_IPV4, &from.sin_addr);
	inet_pton(AF_INET, SERVER_IPV4, &to.sin_addr);
	MUST(channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	MUST(!rdma_resolve_addr(id, (struct sockaddr *)&from, (struct sockaddr *)&to, 2000));
	event = next_event(channel);
	if (event.event == RDMA_CM_EVENT_ADDR_RESOLVED) {
		MUST(!rdma_resolve_route(id, 2000));
		event = next_event(channel);
	}
	rdma_destroy_id(id);
	rdma_destroy_event_channel(channel);
	return event;
}

TEST(an_address_times_out_once)
{
	struct rdma_cm_event event;

	arm("client/fail_resolve ulp=user service=%d peer=" SERVER_IPV4, SERVICE);
	event = resolve();
	expect_equal(event.event, RDMA_CM_EVENT_ADDR_ERROR);
	expect_equal(event.status, -ETIMEDOUT);
	expect_equal(resolve().event, RDMA_CM_EVENT_ROUTE_RESOLVED);
	expect_counts("client/fail_resolve", 2, 1);
}

TEST(a_route_fails_with_the_errno)
{
	struct rdma_cm_event event;

	arm("server/fail_resolve");
	arm("client/fail_resolve event=RDMA_CM_EVENT_ROUTE_ERROR errno=EHOSTUNREACH");
	event = resolve();
	expect_equal(event.event, RDMA_CM_EVENT_ROUTE_ERROR);
	expect_equal(event.status, -EHOSTUNREACH);
	expect_counts("server/fail_resolve", 0, 0);
	connect_pair();
	expect_traffic();
}

/* Sends a message to the server, and returns its completion there. */
static struct ibv_wc deliver(enum ibv_wr_opcode opcode)
{
	struct ibv_wc wc;

	memset(server->buffer->slots, 0, sizeof(server->buffer->slots));
	post_receives(server, 1);
	end_post(client, opcode, &(struct work){ .imm = 0x11223344 });
	wait_until(ibv_poll_cq(server->recv.cq, 1, &wc) == 1);
	expect_equal(wc.status, IBV_WC_SUCCESS);
	return wc;
}

TEST(one_byte_of_a_message_changes)
{
	connect_pair();
	arm(RULE " offset=3 flip=0x41");
	deliver(IBV_WR_SEND);
	expect_equal(server->buffer->slots[0][3] ^ client->buffer->source[3], 0x41);
	expect_equal(wrong_bits(server, 0, MESSAGE), 2);
	deliver(IBV_WR_SEND);
	expect_equal(wrong_bits(server, 1, MESSAGE), 0);
	expect_counts(RULE, 2, 1);
}

TEST(an_offset_counts_from_the_end_and_has_to_be_in_the_message)
{
	connect_pair();
	arm(RULE ".beyond offset=%d", MESSAGE);
	arm(RULE " offset=-1");
	deliver(IBV_WR_RDMA_WRITE_WITH_IMM);
	expect_equal(wrong_bits(server, 0, MESSAGE - 1), 0);
	expect_equal(wrong_bits(server, 0, MESSAGE), 1);
	expect_counts(RULE ".beyond", 1, 0);
}

TEST(immediate_data_changes)
{
	connect_pair();
	arm(RULE " part=imm");
	deliver(IBV_WR_SEND);
	expect_equal(ntohl(deliver(IBV_WR_SEND_WITH_IMM).imm_data), 0x91223344);
	expect_equal(wrong_bits(server, 1, MESSAGE), 0);
	expect_counts(RULE, 2, 1);
}

TEST(a_message_is_short)
{
	connect_pair();
	arm(RULE " length=5");
	expect_equal(deliver(IBV_WR_SEND).byte_len, 5);
	expect_equal(wrong_bits(server, 0, 5), 0);
	expect_equal(server->buffer->slots[0][5], 0);
	expect_equal(deliver(IBV_WR_SEND).byte_len, MESSAGE);
}

TEST(private_data_changes_or_is_short)
{
	arm(RULE " message=req offset=1 flip=0x20");
	arm("client/malform message=rep length=2");
	connect_pair(.private_data = "abcd", .private_data_len = 4);
	ASSERT_STREQ("aBcd", (char *)server->private_data);
	ASSERT_STREQ("ab", (char *)client->private_data);
	expect_traffic();
}

SUITE_MAIN
