/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Between rds_driver, which decides what happens next, and the two rds_endpoint processes,
 * which own the sockets and check what arrives. It runs over an endpoint's stdin and stdout, so
 * it works across hosts and never depends on the connection under test.
 */
#ifndef RDS_PROTOCOL_H
#define RDS_PROTOCOL_H

#include <stdint.h>

/* RDMA operations in flight at once. Each has a slot: a buffer at both ends. */
#define SLOTS 4
#define SLOT_PAGES 32
#define PAGE_BYTES 4096

/* A wait ends after this long without progress: well past the transport's last retry. */
#define OVERDUE_MS 10000

enum request_type {
	REQUEST_OPEN,		/* bind the socket, unless it is bound */
	REQUEST_SEND,		/* send @count numbered messages of mixed sizes */
	REQUEST_PING,		/* send one small numbered message */
	REQUEST_RECEIVE,	/* wait until @count numbered messages have arrived in all */
	REQUEST_OFFER,		/* register @count pages of @slot, and tell the peer */
	REQUEST_TRANSFER,	/* start an operation on each slot in the mask @count */
	REQUEST_AWAIT,		/* wait for their notifications, or the first that fails */
	REQUEST_SETTLE,		/* wait for all of their notifications */
	REQUEST_RELEASE,	/* free every MR; with @count set, flush the freed ones too */
	REQUEST_CONFIRM,	/* the peer's operations on the slots in the mask @count succeeded */
	REQUEST_LINGER,		/* check whatever else arrives within @count milliseconds */
};

enum offer_flags {
	OFFER_WRITE = 1 << 0,		/* the peer writes the pages; otherwise it reads them */
	OFFER_GET_MR = 1 << 1,		/* register first, and send the cookie afterwards */
	OFFER_USE_ONCE = 1 << 2,	/* RDS frees the MR after the operation */
	OFFER_INVALIDATE = 1 << 3,	/* freeing the MR invalidates it at once */
	OFFER_UNALIGNED = 1 << 4,	/* start and end inside a page */
	OFFER_SCATTERED = 1 << 5,	/* the peer's side of it is two iovecs */
};

struct request {
	uint32_t type;
	uint32_t count;
	uint32_t slot;
	uint32_t flags;
};

struct reply {
	int32_t error;		/* an errno; ETIMEDOUT if a wait was overdue */
	uint32_t sent;		/* numbered messages that RDS has accepted, in all */
	uint32_t received;	/* those that have arrived, in all */
	uint32_t pending;	/* operations that have had no notification yet */
	uint32_t succeeded;	/* slots notified since the last reply, as masks */
	uint32_t failed;
	int32_t status[SLOTS];	/* RDS_RDMA_..., for those slots */
	char bad_data[128];	/* the first broken promise, if any */
};

#endif
