// SPDX-License-Identifier: GPL-2.0
/* Connects, moves checked data to and from the server's store, and ends at the first error. */
#include <stdio.h>
#include <string.h>

#include "../lib/stamp.h"
#include "../lib/step.h"
#include "link.h"

#define RESOLVE_MS 2000
/* Nothing tells a receiver that its peer has died, so every wait needs a limit. */
#define SILENCE_MS 30000
#define RUN_ROUNDS 6
#define SLICE_SECTORS (LEDGER_SECTORS / LINK_DEPTH)

static struct link server;
static struct store_key key;
static struct ledger *ledger;
/* Laid out as the store is. */
static char *mirror;

static bool expect(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	bool ok;

	if (!succeeded(!rdma_get_cm_event(server.id->channel, &event), "rdma_get_cm_event"))
		return false;
	ok = event->event == type;
	if (!ok)
		printf("connect: %s, status %d\n", rdma_event_str(event->event), event->status);
	else if (type == RDMA_CM_EVENT_ESTABLISHED)
		memcpy(&key, event->param.conn.private_data, sizeof(key));
	rdma_ack_cm_event(event);
	return ok;
}

/* The source address picks the device. Without it both ends would be on the server's. */
static bool connect_to(struct sockaddr_in from, struct sockaddr_in to)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_conn_param param = {
		.initiator_depth = LINK_DEPTH, .retry_count = 6, .rnr_retry_count = 7,
	};

	return succeeded(channel, "rdma_create_event_channel") &&
	       succeeded(!rdma_create_id(channel, &server.id, NULL, RDMA_PS_TCP), "rdma_create_id") &&
	       succeeded(!rdma_resolve_addr(server.id, (struct sockaddr *)&from,
					    (struct sockaddr *)&to, RESOLVE_MS), "rdma_resolve_addr") &&
	       expect(RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       succeeded(!rdma_resolve_route(server.id, RESOLVE_MS), "rdma_resolve_route") &&
	       expect(RDMA_CM_EVENT_ROUTE_RESOLVED) &&
	       link_open(&server, mirror, 0) &&
	       succeeded(!rdma_connect(server.id, &param), "rdma_connect") &&
	       expect(RDMA_CM_EVENT_ESTABLISHED);
}

static bool complete(struct ibv_wc *wc)
{
	if (link_wait(&server, wc, SILENCE_MS) == LINK_COMPLETION)
		return true;
	printf("the connection is lost\n");
	return false;
}

static bool exchange_message(uint64_t stamp)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };
	struct ibv_wc first, second;

	stamp_fill(server.sent, MESSAGE_BYTES, stamp);
	if (!link_post(&server, wr, server.messages, server.sent, MESSAGE_BYTES) ||
	    !complete(&first) || !complete(&second))
		return false;
	if (!stamp_matches(server.received, MESSAGE_BYTES, stamp))
		step_bad_data("the echo of a message differs from it");
	return link_post_receive(&server);
}

/* Has all of @extents, which do not overlap, in flight at once. */
static bool transfer(enum ibv_wr_opcode opcode, const struct extent extents[LINK_DEPTH])
{
	uint32_t writes[LINK_DEPTH] = { 0 };
	struct ibv_wc wc;

	for (size_t i = 0; i < LINK_DEPTH; i++) {
		size_t offset = extents[i].start * SECTOR_BYTES;
		size_t len = extents[i].sectors * SECTOR_BYTES;
		struct ibv_send_wr wr = {
			.opcode = opcode, .wr.rdma = { key.address + offset, key.rkey },
		};

		/* A read that moves nothing must not find the right data already there. */
		if (opcode == IBV_WR_RDMA_READ)
			memset(mirror + offset, 0xa5, len);
		else
			writes[i] = ledger_issue(ledger, extents[i], mirror + offset);
		if (!link_post(&server, wr, server.data, mirror + offset, len))
			return false;
	}
	for (size_t i = 0; i < LINK_DEPTH; i++) {
		if (!complete(&wc))
			return false;
		if (writes[i])
			ledger_acknowledge(ledger, extents[i], writes[i]);
		else
			ledger_check(ledger, extents[i], mirror + extents[i].start * SECTOR_BYTES,
				     "remote store");
	}
	return true;
}

static bool do_rounds(unsigned int rounds)
{
	static const uint32_t sizes[LINK_DEPTH] = { 1, 2, 9, 32 };
	uint64_t random = step_seed() << 32 ^ ledger->writes;
	struct extent extents[LINK_DEPTH];

	for (unsigned int round = 0; round < rounds; round++) {
		for (uint32_t i = 0; i < LINK_DEPTH; i++) {
			extents[i].sectors = sizes[(i + round) % LINK_DEPTH];
			extents[i].start = i * SLICE_SECTORS +
					   next_random(&random) % (SLICE_SECTORS - extents[i].sectors);
		}
		if (!transfer(IBV_WR_RDMA_WRITE, extents) || !transfer(IBV_WR_RDMA_READ, extents) ||
		    !exchange_message(next_random(&random)))
			return false;
	}
	if (rounds > 1)
		printf("run: %u writes, %u reads, %u messages, 0 errors\n", rounds * LINK_DEPTH,
		       rounds * LINK_DEPTH, rounds);
	return true;
}

static bool read_all(void)
{
	struct extent extents[LINK_DEPTH];

	for (uint32_t i = 0; i < LINK_DEPTH; i++)
		extents[i] = (struct extent){ i * SLICE_SECTORS, SLICE_SECTORS };
	if (!transfer(IBV_WR_RDMA_READ, extents))
		return false;
	printf("verify: %u acknowledged sectors are whole on the remote store\n",
	       ledger_acknowledged_sectors(ledger));
	return true;
}

int main(int argc, char **argv)
{
	const char *command = argc == 5 ? argv[1] : "";
	unsigned int rounds = strcmp(command, "run") ? !strcmp(command, "probe") : RUN_ROUNDS;
	bool ok;

	if (!rounds && strcmp(command, "verify") != 0)
		step_broken("usage: verbs_client run|probe|verify FROM TO LEDGER");
	ledger = ledger_open(argv[4]);
	mirror = alloc_pages(STORE_BYTES);
	ok = connect_to(link_address(argv[2], 0), link_address(argv[3], LINK_PORT)) &&
	     (rounds ? do_rounds(rounds) : read_all());
	link_close(&server);
	return ok ? STEP_DONE : STEP_ULP_ERROR;
}
