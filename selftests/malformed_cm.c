// SPDX-License-Identifier: GPL-2.0
/* Short and senseless CM messages, from a UD QP of this test to QP 1 of its own devices. */
#include <arpa/inet.h>

#include "lib/suite.h"

#define MAD_SIZE	256
#define MAD_HEADER	24
#define GSI_QKEY	0x80010000
#define MESSAGES	320
#define SEED		5
/* One below REQ to one above APR. */
#define FIRST_ATTRIBUTE	0x0f
#define NR_ATTRIBUTES	13
/* Offsets in a REQ or REP, from the start of the MAD. */
#define REQ_SERVICE_ID	(MAD_HEADER + 8)
#define REQ_QPN		(MAD_HEADER + 32)
#define REP_QPN		(MAD_HEADER + 12)

static void put_be32(unsigned char *at, uint32_t value)
{
	value = htonl(value);
	memcpy(at, &value, sizeof(value));
}

/* Half of the messages name the live connection's QP and service, but never its IDs. */
static void compose(unsigned char *mad, int number, const struct end *live)
{
	static const unsigned char cm_send[] = { 1, 7, 2, 3 };
	int style = random() % 4;

	for (int i = 0; i < MAD_SIZE; i++)
		mad[i] = style == 0 ? 0 : style == 1 ? 0xff : random();
	memset(mad, 0, MAD_HEADER);
	memcpy(mad, cm_send, sizeof(cm_send));
	mad[15] = number;
	mad[17] = FIRST_ATTRIBUTE + number % NR_ATTRIBUTES;
	if (random() % 2) {
		put_be32(mad + REQ_SERVICE_ID, 0);
		put_be32(mad + REQ_SERVICE_ID + 4, RDMA_PS_TCP << 16 | (SERVICE + 9));
		put_be32(mad + (mad[17] == 0x10 ? REQ_QPN : REP_QPN), live->qpn << 8);
	}
}

static void send_to_qp1(struct end *from, int len)
{
	struct ibv_sge sge = { (uintptr_t)from->buffer->source, len, from->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = next_wr_id(&from->send),
		.sg_list = &sge,
		.num_sge = !!len,
		.opcode = IBV_WR_SEND,
		.wr.ud = { from->ah, 1, GSI_QKEY },
	};

	MUST(!ibv_post_send(from->qp, &wr, &bad));
	while (from->send.completed != from->send.posted)
		watch_once(1);
}

static void send_nonsense(const struct pair *live)
{
	srandom(SEED);
	connect_pair(.type = IBV_QPT_UD);
	for (int i = 0; i < MESSAGES; i++) {
		struct end *from = i % 2 ? client : server;

		compose(from->buffer->source, i / 2, i % 2 ? &live->client : &live->server);
		send_to_qp1(from, random() % 2 ? MAD_SIZE : random() % MAD_SIZE);
	}
	expect(client, .send = text("success*%d", MESSAGES / 2));
	expect(server, .send = text("success*%d", MESSAGES / 2));
}

static void expect_to_be_tracked(struct pair *pair, int service)
{
	arm("client/drop times=0 role=client service=%d peer=" SERVER_IPV4, service);
	arm("server/drop times=0 role=server service=%d peer=" CLIENT_IPV4, service);
	AT(pair_expect_traffic(pair));
	expect_counts("client/drop", 1, 0);
	expect_counts("server/drop", 1, 0);
}

static void survive(void)
{
	struct pair *live = connect_pair();

	arm("any/drop_cm message=any times=0");
	send_nonsense(live);
	expect_range(matched("any/drop_cm"), MESSAGES / 8, 2 * MESSAGES);
	expect_to_be_tracked(live, SERVICE);
	expect_to_be_tracked(connect_pair(.service = SERVICE + 1), SERVICE + 1);
}

TEST(connections_stay_tracked)
{
	survive();
}

TEST(refusing_them_does_no_harm)
{
	arm("any/refuse_connect.req service=%d", SERVICE + 9);
	arm("any/refuse_connect.rep message=rep service=%d", SERVICE + 9);
	arm("any/refuse_connect.rtu message=rtu service=%d", SERVICE + 9);
	survive();
	expect_range(injected("any/refuse_connect.req"), 1, MESSAGES);
}

SUITE_MAIN
