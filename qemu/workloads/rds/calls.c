// SPDX-License-Identifier: GPL-2.0
/*
 * What an application may ask of RDS beside the main workload's traffic. With "early", it does so
 * before any connection has come up. A bad argument has to be refused.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol.h"
#include "sockets.h"
#include "../lib/stamp.h"
#include "../lib/step.h"

/* More than one work request can carry. */
#define LARGE		(40 * PAGE_BYTES)
#define TOO_LARGE	(300 * PAGE_BYTES)
#define NOWHERE		PAGE_BYTES
#define MAP_RETRIES	12

static struct end client, server;
static char *offered, *buffer;

static void refused(int error, const char *what)
{
	if (!error)
		step_bad_data("RDS took %s", what);
}

static struct rds_get_mr_args region(uintptr_t start, size_t bytes, rds_rdma_cookie_t *cookie)
{
	return (struct rds_get_mr_args){ { start, bytes }, (uintptr_t)cookie, RDS_RDMA_READWRITE };
}

static void read_info(void)
{
	static char info[16 * PAGE_BYTES];

	for (int name = RDS_INFO_FIRST; name <= RDS_INFO_LAST; name++) {
		for (socklen_t room = 1; room <= sizeof(info); room += sizeof(info) - 1) {
			socklen_t len = room;

			getsockopt(client.socket, SOL_RDS, name, info, &len);
		}
	}
}

/* Without a connection, or on-demand paging, these may well fail. */
static void register_by_option(void)
{
	rds_rdma_cookie_t cookie = 0;
	struct rds_get_mr_args args = region((uintptr_t)offered, PAGE_BYTES, &cookie);
	struct rds_get_mr_for_dest_args for_dest = { .vec = args.vec, .cookie_addr = args.cookie_addr };
	struct rds_free_mr_args all = {}, unknown = { .cookie = 1 };

	memcpy(&for_dest.dest_addr, &server.address, server.len);
	end_option(&client, RDS_GET_MR, &args, sizeof(args));
	end_option(&client, RDS_GET_MR_FOR_DEST, &for_dest, sizeof(for_dest));
	end_option(&client, RDS_FREE_MR, &all, sizeof(all));
	refused(end_option(&client, RDS_FREE_MR, &unknown, sizeof(unknown)), "an unknown MR");
	refused(end_option(&client, RDS_GET_MR, &args, 1), "a short option");
	refused(end_option(&client, RDS_GET_MR_FOR_DEST, &args, 1), "a short option");
	refused(end_option(&client, RDS_FREE_MR, &args, 1), "a short option");
	refused(end_option(&client, RDS_GET_MR, NULL, sizeof(args)), "no option");
	refused(end_option(&client, RDS_GET_MR_FOR_DEST, NULL, sizeof(for_dest)), "no option");
	refused(end_option(&client, RDS_FREE_MR, NULL, sizeof(all)), "no option");
}

static void refuse(struct cmsg cmsg, const char *what)
{
	refused(end_send(&client, &server, 0, CMSGS(cmsg)), what);
}

static void send_bad_regions(void)
{
	const struct rds_get_mr_args bad[] = {
		region((uintptr_t)offered, 0, NULL), region((uintptr_t)offered, TOO_LARGE, NULL),
		region(NOWHERE, PAGE_BYTES, NULL), region(UINTPTR_MAX, PAGE_BYTES, NULL),
		region((uintptr_t)offered, PAGE_BYTES, (void *)NOWHERE),
	};
	rds_rdma_cookie_t unknown = 1;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		refuse(CMSG(RDS_CMSG_RDMA_MAP, bad[i]), "a bad region");
	refuse(CMSG(RDS_CMSG_RDMA_DEST, unknown), "an unknown MR");
	for (int type = RDS_CMSG_RDMA_ARGS; type <= RDS_CMSG_MASKED_ATOMIC_CSWP; type++)
		refuse((struct cmsg){ type, &unknown, 1 }, "a short control message");
}

static void send_bad_operations(void)
{
	const struct rds_iovec good = { (uintptr_t)buffer, PAGE_BYTES }, empty = { good.addr, 0 };
	const struct rds_iovec nowhere = { NOWHERE, PAGE_BYTES };
	const struct rds_rdma_args bad[] = {
		{ 1, good, (uintptr_t)&good, 0, 0, 0 }, { 1, good, (uintptr_t)&good, 1 << 20, 0, 0 },
		{ 1, good, NOWHERE, 1, 0, 0 }, { 1, good, (uintptr_t)&empty, 1, 0, 0 },
		{ 1, good, (uintptr_t)&nowhere, 1, 0, 0 }, { 1, empty, (uintptr_t)&good, 1, 0, 0 },
	};
	struct rds_atomic_args atomic = { .cookie = 1, .flags = RDS_RDMA_NOTIFY_ME };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		refuse(CMSG(RDS_CMSG_RDMA_ARGS, bad[i]), "a bad operation");
	for (int type = RDS_CMSG_ATOMIC_FADD; type <= RDS_CMSG_MASKED_ATOMIC_CSWP; type++) {
		atomic.local_addr = type % 2 ? good.addr + 1 : NOWHERE;
		refuse(CMSG(type, atomic), "a bad atomic operation");
	}
	atomic.local_addr = good.addr;
	refused(end_send(&client, &server, 0, CMSGS(CMSG(RDS_CMSG_ATOMIC_FADD, atomic),
						    CMSG(RDS_CMSG_ATOMIC_CSWP, atomic))),
		"two atomic operations at once");
}

static void exchange(const struct end *from, const struct end *to, const char *what)
{
	must(end_send(from, to, PAGE_BYTES + 1, NULL), what);
	end_receive(to, what);
}

/* RDS itself answers a message to port 0. */
static void ping(void)
{
	struct end kernel = server;

	kernel.address.v4.sin_port = 0;
	must(end_send(&client, &kernel, 0, NULL), "ping");
	end_receive(&client, "ping");
}

/* The server offers memory. RDS cannot register it while it connects. */
static rds_rdma_cookie_t offer(size_t bytes)
{
	rds_rdma_cookie_t cookie;
	struct rds_get_mr_args args = region((uintptr_t)offered, bytes, &cookie);
	int error = EAGAIN;

	for (int retry = 0; error == EAGAIN && retry < MAP_RETRIES; retry++) {
		usleep(retry ? 1000 << retry : 0);
		error = end_send(&server, &client, 0, CMSGS(CMSG(RDS_CMSG_RDMA_MAP, args)));
	}
	must(error, "offer");
	end_receive(&client, "offer");
	return cookie;
}

static void transfer(uint64_t flags)
{
	const struct rds_iovec local = { (uintptr_t)buffer, LARGE };
	const struct rds_rdma_args args = {
		offer(LARGE), { 0, LARGE }, (uintptr_t)&local, 1, flags | RDS_RDMA_NOTIFY_ME, 0
	};
	bool writes = flags & RDS_RDMA_READWRITE;

	stamp_fill(writes ? buffer : offered, LARGE, flags);
	must(end_send(&client, &server, 0, CMSGS(CMSG(RDS_CMSG_RDMA_ARGS, args))), "transfer");
	must(end_receive(&client, "transfer") ? EIO : 0, "transfer");
	end_receive(&server, "transfer");
	if (!stamp_matches(writes ? offered : buffer, LARGE, flags))
		step_bad_data("an RDMA operation of %d bytes moved other data", LARGE);
}

/* The server reads nothing until the client has been told to stop. */
static void congest(void)
{
	int room = 1, sent = 0, error;

	setsockopt(server.socket, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room));
	while (!(error = end_send(&client, &server, PAGE_BYTES, NULL)) && ++sent < 16)
		usleep(10000);
	must(error == ENOBUFS ? 0 : error, "congest");
	while (sent--)
		end_receive(&server, "congest");
}

static void use_other_connections(const char *from, const char *to)
{
	struct end urgent = end_open(from, 1), urgent_peer = end_open(to, 1);
	struct end neighbour = end_open(from, 0);

	exchange(&urgent, &urgent_peer, "type of service");
	exchange(&client, &neighbour, "loopback");
}

/* A link-local address has the scope of whoever uses it. */
static void use_ipv6(void)
{
	struct end from = end_open("fe80::1%ethclient0", 0), to = end_open("fe80::2%ethserver0", 0);

	to.address.v6.sin6_scope_id = from.address.v6.sin6_scope_id;
	exchange(&from, &to, "IPv6");
}

int main(int argc, char **argv)
{
	const char *from = getenv("CLIENT0"), *to = getenv("SERVER0");

	if (argc != 2 || !from || !to)
		step_broken("usage: CLIENT0=ADDRESS SERVER0=ADDRESS rds_calls early|all");
	offered = alloc_pages(TOO_LARGE);
	buffer = alloc_pages(LARGE);
	client = end_open(from, 0);
	server = end_open(to, 0);

	read_info();
	register_by_option();
	send_bad_regions();
	send_bad_operations();
	if (!strcmp(argv[1], "early")) {
		must(end_send(&client, &server, 1, NULL), "send");
		return end_option(&client, RDS_CANCEL_SENT_TO, &server.address, server.len) ?
		       STEP_ULP_ERROR : STEP_DONE;
	}
	ping();
	transfer(RDS_RDMA_READWRITE);
	transfer(RDS_RDMA_FENCE);
	use_other_connections(from, to);
	use_ipv6();
	congest();
	read_info();
	/* The sockets close with their MRs. */
	return STEP_DONE;
}
