/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a connection: what the client and the server have in common. */
#ifndef VERBS_LINK_H
#define VERBS_LINK_H

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#include "../lib/ledger.h"

#define LINK_PORT 7471
#define LINK_DEPTH 4
#define MESSAGE_BYTES 2048
#define STORE_BYTES ((size_t)LEDGER_SECTORS * SECTOR_BYTES)

/* The private data of the server's reply. Both ends are the same kind of machine. */
struct store_key {
	uint64_t address;
	uint32_t rkey;
};

struct link {
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_mr *data;		/* what RDMA operations move */
	struct ibv_mr *messages;
	char received[MESSAGE_BYTES], sent[MESSAGE_BYTES];
};

enum link_news {
	LINK_COMPLETION,
	LINK_CM_EVENT,
	LINK_FAILED,
};

struct sockaddr_in link_address(const char *text, uint16_t port);

/* Prints "@call: ERRNO" unless @ok, which it returns. */
bool succeeded(bool ok, const char *call);

/* Gives link->id a QP with one receive posted, and registers STORE_BYTES at @data. */
bool link_open(struct link *link, void *data, int access);

/* Frees whatever link_open() made, even if it failed, and the id. */
void link_close(struct link *link);

bool link_post_receive(struct link *link);
bool link_post(struct link *link, struct ibv_send_wr wr, const struct ibv_mr *mr, void *buf,
	       uint32_t len);

/* Takes an asynchronous event, and ends the program if @device has failed. */
void handle_device_event(struct ibv_context *device);

/*
 * Sleeps until there is a successful completion, which it puts in @wc, or an event to be read on
 * the id's channel. An error completion is a failure, and so is silence for @timeout_ms (-1: never).
 */
enum link_news link_wait(struct link *link, struct ibv_wc *wc, int timeout_ms);

#endif
