// SPDX-License-Identifier: GPL-2.0
/* addr_change, and GIDs that move. */
#include <arpa/inet.h>

#include "lib/suite.h"

#define MAX_GIDS 32

/* -1 if the client's device lacks the GID of its address. */
static int gid_index(void)
{
	union ibv_gid wanted, gid;

	inet_pton(AF_INET6, "::ffff:" CLIENT_IPV4, &wanted);
	for (int index = 0; index < MAX_GIDS; index++)
		if (!ibv_query_gid(client->context, 1, index, &gid) &&
		    !memcmp(gid.raw, wanted.raw, sizeof(gid.raw)))
			return index;
	return -1;
}

TEST(addr_change_tells_the_ids_of_one_device_and_breaks_nothing)
{
	int old;

	connect_pair();
	old = gid_index();
	arm("client/addr_change packet=request nth=2");
	post(client, RDMA_WRITE);
	expect(client, .send = "success");
	post(client, RDMA_WRITE);
	expect(client, .send = "success", .cm = "addr_change");
	expect(server);
	expect_counts("client/addr_change", 2, 1);
	expect_equal(gid_index(), old);
	expect_traffic();
}

/* The core raises an event for each GID, and the devices have as many as the host gives them. */
static void expect_moved_gids(int old, const char *first_event, const char *cm)
{
	union ibv_gid gid;

	watch(2000);
	if (strncmp(client->events.text, first_event, strlen(first_event)) != 0 ||
	    !strstr(client->events.text, "gid_change"))
		fail("the events are %s", client->events.text);
	client->events = (struct journal){};
	expect(client, .cm = cm);
	MUST(gid_index() >= 0 && gid_index() != old);
	MUST(!ibv_query_gid(client->context, 1, 0, &gid) && gid.global.interface_id);

	post(client, RDMA_WRITE);
	expect(client, .send = "retry_exc_err", .state = "err");
	/* This message has the old GID too, and QP 1 has to outlive it. */
	MUST(!rdma_disconnect(client->id));
	connect_pair(.service = SERVICE + 1);
	expect_traffic();
}

TEST(gids_move_after_a_flap)
{
	int old;

	connect_pair();
	old = gid_index();
	make_rule("client/port_down duration_ms=100");
	fire("client/port_down");
	expect(client, .events = "port_err port_active");
	expect_equal(gid_index(), old);
	expect_traffic();

	make_rule("client/port_down duration_ms=100 move_gids=1");
	fire("client/port_down");
	AT(expect_moved_gids(old, "port_err", ""));
}

TEST(gids_move_with_the_address)
{
	int old;

	connect_pair();
	old = gid_index();
	make_rule("client/addr_change move_gids=1");
	fire("client/addr_change");
	AT(expect_moved_gids(old, "gid_change", "addr_change"));
}

SUITE_MAIN
