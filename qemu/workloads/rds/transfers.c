// SPDX-License-Identifier: GPL-2.0
/* RDMA operations: one end offers memory, and the other reads or writes it. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "endpoint.h"
#include "../lib/stamp.h"

#define SLOT_BYTES ((size_t)SLOT_PAGES * PAGE_BYTES)
#define UNALIGNED_BY 100
/* RDS cannot register memory while it connects, and does not say when that is over. */
#define MAP_RETRY_US 1000
#define MAP_RETRIES 12

struct slot {
	struct offer offer;
	rds_rdma_cookie_t cookie;
	char *pages;
	bool pending;
};

/* Memory that we have offered, and our buffers for what the peer has offered. */
static struct slot owned[SLOTS], borrowed[SLOTS];

static char *data_of(struct slot *slot)
{
	if (!slot->pages)
		slot->pages = alloc_pages(SLOT_BYTES);
	return slot->pages + (slot->offer.flags & OFFER_UNALIGNED ? UNALIGNED_BY : 0);
}

/* The source of the data gets the stamp, and its destination is wiped. */
static void prepare(struct slot *slot, bool source)
{
	if (source)
		stamp_fill(data_of(slot), slot->offer.bytes, slot->offer.key);
	else
		memset(data_of(slot), 0, slot->offer.bytes);
}

static bool is_whole(struct slot *slot)
{
	return stamp_matches(data_of(slot), slot->offer.bytes, slot->offer.key);
}

static int send_with_map(const struct rds_get_mr_args *args, const struct offer *offer)
{
	const struct control map = { RDS_CMSG_RDMA_MAP, args, sizeof(*args) };
	int error = send_message(MESSAGE_PLAIN, 0, offer, &map);

	for (int retry = 0; error == EAGAIN && retry < MAP_RETRIES; retry++) {
		usleep(MAP_RETRY_US << retry);
		error = send_message(MESSAGE_PLAIN, 0, offer, &map);
	}
	return error;
}

static int register_then_send(struct slot *slot, const struct rds_get_mr_args *args)
{
	const struct control dest = { RDS_CMSG_RDMA_DEST, &slot->cookie, sizeof(slot->cookie) };
	int error = setsockopt(self.socket, SOL_RDS, RDS_GET_MR, args, sizeof(*args)) ? errno : 0;

	/*
	 * A fast registration needs a connection's QP, and RDS_GET_MR names no connection. It
	 * works only for on-demand paging; other memory has to be registered by a message.
	 */
	if (error == EOPNOTSUPP)
		error = send_with_map(args, NULL);
	return error ? error : send_message(MESSAGE_PLAIN, 0, &slot->offer, &dest);
}

int make_offer(uint32_t index, uint32_t pages, uint32_t flags)
{
	static uint32_t offers;
	struct rds_get_mr_args args = { 0 };
	struct slot *slot;
	int error;

	if (index >= SLOTS || !pages || pages > SLOT_PAGES)
		step_broken("cannot offer %u pages in slot %u", pages, index);
	slot = &owned[index];
	slot->offer = (struct offer){
		.key = (uint64_t)self.local.sin_addr.s_addr << 32 | ++offers,
		.slot = index,
		.bytes = pages * PAGE_BYTES - (flags & OFFER_UNALIGNED ? 2 * UNALIGNED_BY : 0),
		.flags = flags,
	};
	prepare(slot, !(flags & OFFER_WRITE));

	args.vec = (struct rds_iovec){ (uintptr_t)data_of(slot), slot->offer.bytes };
	args.cookie_addr = (uintptr_t)&slot->cookie;
	args.flags = RDS_RDMA_READWRITE | (flags & OFFER_USE_ONCE ? RDS_RDMA_USE_ONCE : 0);
	error = flags & OFFER_GET_MR ? register_then_send(slot, &args) :
				       send_with_map(&args, &slot->offer);
	if (error)
		slot->offer.key = 0;
	return error;
}

static int free_mr(rds_rdma_cookie_t cookie, uint64_t flags)
{
	const struct rds_free_mr_args args = { cookie, flags };

	return setsockopt(self.socket, SOL_RDS, RDS_FREE_MR, &args, sizeof(args)) ? errno : 0;
}

int release_memory(bool flush)
{
	int first_error = 0;

	for (struct slot *slot = owned; slot < owned + SLOTS; slot++) {
		uint32_t flags = slot->offer.flags;
		int error;

		if (!slot->cookie)
			continue;
		error = free_mr(slot->cookie, flags & OFFER_INVALIDATE ? RDS_RDMA_INVALIDATE : 0);
		slot->cookie = 0;
		/* RDS itself frees a used-once MR, and that of a message which it refused. */
		if (error == EINVAL && (flags & OFFER_USE_ONCE || !slot->offer.key))
			continue;
		if (!first_error)
			first_error = error;
	}
	/* Cookie 0 invalidates the MRs that have only been put back in their pool. */
	return flush && !first_error ? free_mr(0, 0) : first_error;
}

void offer_arrived(const struct offer *offer, rds_rdma_cookie_t cookie)
{
	struct slot *slot = &borrowed[offer->slot];

	if (!cookie)
		bad_data("a message has lost the cookie of its MR");
	if (slot->pending)
		step_broken("slot %u was offered again during an operation", offer->slot);
	slot->offer = *offer;
	slot->cookie = cookie;
}

static int start_operation(struct slot *slot)
{
	const struct offer *offer = &slot->offer;
	bool write = offer->flags & OFFER_WRITE;
	uint64_t start = (uintptr_t)data_of(slot);
	uint64_t first = offer->flags & OFFER_SCATTERED ? offer->bytes / 3 : offer->bytes;
	const struct rds_iovec local[] = {
		{ start, first },
		{ start + first, offer->bytes - first },
	};
	const struct rds_rdma_args args = {
		.cookie = slot->cookie,
		.remote_vec = { 0, offer->bytes },
		.local_vec_addr = (uintptr_t)local,
		.nr_local = local[1].bytes ? 2 : 1,
		/* Unfenced, a read's message could overtake the read and end the MR under it. */
		.flags = RDS_RDMA_NOTIFY_ME | (write ? RDS_RDMA_READWRITE : RDS_RDMA_FENCE),
		.user_token = offer->key,
	};
	const struct control control = { RDS_CMSG_RDMA_ARGS, &args, sizeof(args) };
	int error;

	prepare(slot, write);
	error = send_message(MESSAGE_OPERATION, 0, offer, &control);
	slot->pending = !error;
	self.reply.pending += !error;
	return error;
}

int start_operations(uint32_t slots)
{
	int first_error = 0;

	for (unsigned int i = 0; i < SLOTS; i++) {
		int error = slots & 1U << i ? start_operation(&borrowed[i]) : 0;

		if (!first_error)
			first_error = error;
	}
	return first_error;
}

void notification_arrived(const struct rds_rdma_notify *notification)
{
	for (unsigned int i = 0; i < SLOTS; i++) {
		struct slot *slot = &borrowed[i];

		if (!slot->pending || slot->offer.key != notification->user_token)
			continue;
		slot->pending = false;
		self.reply.pending--;
		self.reply.status[i] = notification->status;
		if (notification->status != RDS_RDMA_SUCCESS) {
			self.reply.failed |= 1U << i;
			return;
		}
		self.reply.succeeded |= 1U << i;
		if (!(slot->offer.flags & OFFER_WRITE) && !is_whole(slot))
			bad_data("an RDMA read of %u bytes succeeded without its data",
				 slot->offer.bytes);
		return;
	}
	bad_data("an RDMA operation was notified twice, or never started");
}

void operation_arrived(const struct offer *offer)
{
	struct slot *slot = &owned[offer->slot];

	if (slot->offer.key == offer->key && offer->flags & OFFER_WRITE && !is_whole(slot))
		bad_data("the message of an RDMA write of %u bytes came without its data",
			 offer->bytes);
}

void confirm_operations(uint32_t slots)
{
	for (unsigned int i = 0; i < SLOTS; i++)
		if (slots & 1U << i && owned[i].offer.flags & OFFER_WRITE && !is_whole(&owned[i]))
			bad_data("an RDMA write of %u bytes succeeded without its data",
				 owned[i].offer.bytes);
}
