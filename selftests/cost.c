// SPDX-License-Identifier: GPL-2.0
/*
 * The time for each operation on stock rxe, and on rxe_fi in three states; no test.
 * Prints "cost STATE OPERATION NANOSECONDS". With one CPU on virtual time, a
 * nanosecond is an instruction.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/pair.h"
#include "lib/topology.h"
#include "lib/tree.h"

#define BATCH		16
#define ROUNDS		5
#define BIG		65536
#define OTHER		"fi_other"
#define OTHER_NETDEV	"fi_eth2"

static const struct operation {
	const char *name;
	enum ibv_wr_opcode opcode;
	int len, batch, batches;
} operations[] = {
	{ "send-64", IBV_WR_SEND, 64, BATCH, 100 },
	{ "write-65536", IBV_WR_RDMA_WRITE, BIG, 1, 40 },
};

/* Every kind of the data path, and every filter. They all apply to both devices. */
static const char * const near_misses[] = {
	"drop ulp=rtrs", "drop.length min_len=4096", "remote_access opcode=rdma_read",
	"remote_access.peer peer=198.18.9.9", "cq_overflow ulp=rds", "flush service=1",
	"wc_error opcode=reg_mr", "rnr imm=0x80000000/0xf0000000", "delay qpn=9999",
	"duplicate opcode=atomic_cmp_and_swp", "corrupt role=client ulp=nvme", "hold max_len=8",
	"async_event event=comm_est ulp=nfs", "fail_verb verb=post_send caller=rtrs_clt_write_req",
	"refuse_connect service=1", "port_down ulp=srp", "invalid_request ulp=nvme",
	"device_dead ulp=rds", "addr_change service=1", "fail_dma ulp=nfs",
};

static const char *state;

/* This process runs only when the kernel has nothing left to do, so it seldom yields. */
static void reap(struct ibv_cq *cq, int count)
{
	struct ibv_wc wcs[BATCH];

	while (count) {
		int got = ibv_poll_cq(cq, count, wcs);

		for (int i = 0; i < got; i++)
			MUST(wcs[i].status == IBV_WC_SUCCESS);
		count -= got;
		if (count)
			sched_yield();
	}
}

static double time_round(const struct operation *operation, struct ibv_mr *from, struct ibv_mr *to)
{
	struct ibv_sge source = { (uintptr_t)from->addr, operation->len, from->lkey };
	struct ibv_sge sink = { (uintptr_t)to->addr, operation->len, to->lkey };
	bool is_send = operation->opcode == IBV_WR_SEND;
	struct ibv_send_wr sends[BATCH], *bad_send;
	struct ibv_recv_wr recvs[BATCH], *bad_recv;
	long long start;

	for (int i = 0; i < operation->batch; i++) {
		bool last = i + 1 == operation->batch;

		sends[i] = (struct ibv_send_wr){
			.next = last ? NULL : &sends[i + 1], .sg_list = &source, .num_sge = 1,
			.opcode = operation->opcode, .wr.rdma = { sink.addr, to->rkey },
		};
		recvs[i] = (struct ibv_recv_wr){
			.next = last ? NULL : &recvs[i + 1], .sg_list = &sink, .num_sge = 1,
		};
	}
	start = now_ns();
	for (int i = 0; i < operation->batches; i++) {
		MUST(!is_send || !ibv_post_recv(server->qp, recvs, &bad_recv));
		MUST(!ibv_post_send(client->qp, sends, &bad_send));
		reap(client->send.cq, operation->batch);
		reap(server->recv.cq, is_send ? operation->batch : 0);
	}
	return (double)(now_ns() - start) / (operation->batches * operation->batch);
}

static struct ibv_mr *big_buffer(const struct end *end)
{
	void *memory = mmap(NULL, BIG, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = ibv_reg_mr(end->pd, memory, BIG,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

	MUST(mr);
	return mr;
}

static void measure_state(void)
{
	struct ibv_mr *from, *to;

	connect_pair();
	from = big_buffer(client);
	to = big_buffer(server);
	/* Work that loading and configuring left behind would count too. */
	sleep_ms(PATIENCE_MS);
	MUST(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}));
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		for (int round = 0; round < ROUNDS; round++)
			printf("cost %s %s %.1f\n", state, operations[i].name,
			       time_round(&operations[i], from, to));
	fflush(stdout);
}

static void measure(const char *name)
{
	state = name;
	in_child(measure_state);
}

int main(void)
{
	topology_create(STOCK_RXE);
	MUST(driver_is_ours());
	measure("stock");
	MUST(use_driver(RXE_FI));
	measure("idle");

	for (size_t i = 0; i < ARRAY_SIZE(near_misses); i++)
		arm("any/%s", near_misses[i]);
	measure("unmatched");
	MUST(!shell("! grep -vx 0 " TREE "/any/*/matched"));
	tree_clear();

	MUST(!shell("ip link add " OTHER_NETDEV " type veth"));
	MUST(!device_add(OTHER, OTHER_NETDEV) && !try_mkdir("other"));
	set("other", "device", OTHER);
	for (int i = 0; i < 1000; i++)
		arm("other/%s.%d", i % 2 ? "drop" : "cq_overflow", i);
	measure("elsewhere");
	tree_clear();
	MUST(!device_remove(OTHER) && !shell("ip link delete " OTHER_NETDEV));
	topology_destroy();
	return 0;
}
