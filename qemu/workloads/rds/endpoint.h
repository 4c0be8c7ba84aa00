/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDS_ENDPOINT_H
#define RDS_ENDPOINT_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <linux/rds.h>

#include "protocol.h"
#include "../lib/step.h"

/* Memory that its owner lets the peer read or write. */
struct offer {
	uint64_t key;		/* of its stamp, and unique; 0 if there is no offer */
	uint32_t slot;
	uint32_t bytes;
	uint32_t flags;		/* OFFER_... */
	uint32_t unused;
};

enum message_type {
	MESSAGE_PLAIN,		/* must arrive once and in order */
	MESSAGE_OPERATION,	/* rides on an RDMA operation, so RDS never sends it again */
};

/* Starts every message, and a stamp fills the rest. Each type is numbered apart, from 1. */
struct header {
	uint32_t type;
	uint32_t number;
	uint64_t bytes;
	struct offer offer;
};

/* A control message to send along. */
struct control {
	int type;
	const void *data;
	size_t len;
};

struct endpoint {
	int socket;
	struct sockaddr_in local, peer;
	uint32_t received;	/* the number of the last plain message */
	uint32_t operations_sent, operations_received;
	struct reply reply;
};

extern struct endpoint self;

/* Functions that return int give 0 or an errno. */

/* endpoint.c */
PRINTF_LIKE(1) void bad_data(const char *format, ...);

/* messages.c */
int open_socket(void);
int send_message(enum message_type type, size_t bytes, const struct offer *offer,
		 const struct control *control);
int send_mixed_messages(uint32_t count);
/* Handles what arrives until @done, or until nothing has arrived for @timeout_ms. */
int receive_until(bool (*done)(uint32_t arg), uint32_t arg, int timeout_ms);

/* transfers.c */
int make_offer(uint32_t slot, uint32_t pages, uint32_t flags);
int start_operations(uint32_t slots);
int release_memory(bool flush);
void confirm_operations(uint32_t slots);
void offer_arrived(const struct offer *offer, rds_rdma_cookie_t cookie);
void operation_arrived(const struct offer *offer);
void notification_arrived(const struct rds_rdma_notify *notification);

#endif
