// SPDX-License-Identifier: GPL-2.0
/* Posting work, and checking the data that it moved. */
#include <arpa/inet.h>
#include <string.h>

#include "pair.h"

/* Changes the key's index, so that it names no MR. */
#define WRONG_KEY 0x5a5a00

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static void fill(struct end *end, struct ibv_send_wr *wr, const struct work *work)
{
	struct buffer *own = end->buffer, *remote = end->peer->buffer;
	uint32_t rkey = end->peer->mr ? end->peer->mr->rkey : 0;
	unsigned int slot = end->send.posted % SLOTS;
	struct ibv_sge *sge = wr->sg_list;

	rkey ^= work->bad_rkey ? WRONG_KEY : 0;
	wr->wr_id = next_wr_id(&end->send);
	wr->imm_data = htonl(work->imm);
	wr->num_sge = work->len != NONE;
	sge->addr = (uintptr_t)own->source;
	sge->length = work->len ?: MESSAGE;
	sge->lkey = end->mr->lkey ^ (work->bad_lkey ? WRONG_KEY : 0);

	if (end->ah) {
		wr->wr.ud.ah = end->ah;
		wr->wr.ud.remote_qpn = end->peer->qpn;
		wr->wr.ud.remote_qkey = QKEY;
	} else if (is_atomic(wr->opcode)) {
		sge->addr = (uintptr_t)own->slots[slot];
		sge->length = sizeof(remote->counter);
		wr->wr.atomic.remote_addr = (uintptr_t)&remote->counter;
		wr->wr.atomic.rkey = rkey;
		wr->wr.atomic.compare_add = 1;
	} else if (wr->opcode == IBV_WR_RDMA_READ) {
		sge->addr = (uintptr_t)own->slots[slot];
		wr->wr.rdma.remote_addr = (uintptr_t)remote->source;
		wr->wr.rdma.rkey = rkey;
	} else if (remote) {
		wr->wr.rdma.remote_addr = (uintptr_t)remote->slots[slot];
		wr->wr.rdma.rkey = rkey;
	}
}

void end_post(struct end *end, enum ibv_wr_opcode opcode, const struct work *work)
{
	struct ibv_send_wr wrs[QUEUE_DEPTH], *bad;
	struct ibv_sge sges[QUEUE_DEPTH];
	int count = work->count ?: 1;

	MUST(count <= QUEUE_DEPTH);
	for (int i = 0; i < count; i++) {
		wrs[i] = (struct ibv_send_wr){
			.next = i + 1 < count ? &wrs[i + 1] : NULL,
			.sg_list = &sges[i],
			.opcode = opcode,
			.send_flags = work->fence ? IBV_SEND_FENCE : 0,
		};
		fill(end, &wrs[i], work);
	}
	MUST(!ibv_post_send(end->qp, wrs, &bad));
}

void post_receives(struct end *end, int count)
{
	while (count--) {
		struct ibv_sge sge = {
			.addr = (uintptr_t)end->buffer->slots[end->recv.posted % SLOTS],
			.length = SLOT_SIZE,
			.lkey = end->mr->lkey,
		};
		struct ibv_recv_wr *bad, wr = {
			.wr_id = next_wr_id(&end->recv),
			.sg_list = &sge,
			.num_sge = 1,
		};

		MUST(!(end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
				  ibv_post_recv(end->qp, &wr, &bad)));
	}
}

int wrong_bits(const struct end *end, int slot, int len)
{
	const unsigned char *data = end->buffer->slots[slot] + (end->ah ? GRH_SIZE : 0);
	int bits = 0;

	for (int i = 0; i < len; i++)
		bits += __builtin_popcount(data[i] ^ end->buffer->source[i]);
	return bits;
}

bool untouched(const struct end *end, int slot)
{
	static const unsigned char zeroes[SLOT_SIZE];

	return !memcmp(end->buffer->slots[slot], zeroes, SLOT_SIZE);
}

/* Receives that an earlier step left posted are used first. */
static int receive_one(struct end *end)
{
	int slot = end->recv.completed % SLOTS;

	memset(end->buffer->slots[slot], 0, SLOT_SIZE);
	if (end->recv.posted == end->recv.completed)
		post_receives(end, 1);
	return slot;
}

void pair_expect_traffic(struct pair *pair)
{
	static const struct sight well = { .send = "success", .recv = "success" };
	int client_slot = receive_one(&pair->client), server_slot = receive_one(&pair->server);

	end_post(&pair->client, IBV_WR_SEND, &(struct work){});
	end_post(&pair->server, IBV_WR_SEND, &(struct work){});
	end_expect(&pair->client, &well);
	end_expect(&pair->server, &well);
	MUST(!wrong_bits(&pair->client, client_slot, MESSAGE));
	MUST(!wrong_bits(&pair->server, server_slot, MESSAGE));
}
