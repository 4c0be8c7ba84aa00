/* SPDX-License-Identifier: GPL-2.0 */
/* Two connected QPs in one process, the work posted to them, and what comes back. */
#ifndef PAIR_H
#define PAIR_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "check.h"

#define SERVICE		7471
#define MTU		1024
#define QUEUE_DEPTH	64
#define MESSAGE		64
#define GRH_SIZE	40
#define QKEY		0x11111111
/* Work request N lands in slot N % SLOTS of the buffer that receives its data. */
#define SLOTS		16
#define SLOT_SIZE	4096
/* 4.096 us << 16 */
#define ACK_TIMEOUT	16
#define ACK_TIMEOUT_MS	268
/* For the counts in struct options, where 0 asks for the default. */
#define NONE		(-1)

enum path { PATH_IPV4, PATH_IPV6, PATH_VLAN, PATH_OWN_ADDRESS };

struct options {
	enum ibv_qp_type type;		/* RC */
	enum path path;
	bool srq;
	bool without_cm;		/* implied by UC, UD and kernel_client */
	bool kernel_client;		/* the client's objects belong to kverbs.ko */
	bool hears_device;		/* and it gets the device's events too */
	bool no_listener;
	bool one_cq;			/* for both queues of an end */
	int cqe;			/* 2 * QUEUE_DEPTH */
	int retries, rnr_retries;	/* 7 */
	int service;			/* SERVICE */
	const void *private_data;
	int private_data_len;
	const struct pair *share;	/* use this pair's PDs and CQs */
};

/* Words, with repeats folded: "success*2 rem_access_err". */
struct journal {
	char text[512];
	size_t last;
	int repeats;
};

struct queue {
	struct ibv_cq *cq;
	unsigned int posted, completed;
	struct journal journal;
};

struct buffer {
	unsigned char slots[SLOTS][SLOT_SIZE];
	unsigned char source[SLOT_SIZE];
	uint64_t counter;
};

struct end {
	const char *name;
	struct pair *pair;
	struct end *peer;
	struct rdma_cm_id *id;
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct buffer *buffer;
	int kernel_fd;
	uint32_t qpn;
	union ibv_gid gid;
	int gid_index;
	struct queue send, recv;
	struct journal events, cm;
	int last_wqes;
	int junk;			/* error completions with a length */
	unsigned char reject_data[148];
	unsigned char private_data[8];	/* the start of the peer's */
	uint32_t vendor_errs;		/* of all its completions, added up */
};

struct pair {
	struct options options;
	struct end client, server;
	struct rdma_event_channel *cm_channel;
	struct rdma_cm_id *listener;
};

/* The ends of the pair that was opened last. */
extern struct end *client, *server;

/* Makes the QPs, or sends the request to connect, and does not wait. */
struct pair *pair_start(const struct options *options);
struct pair *pair_connect(const struct options *options);
#define start_pair(...)		AT(pair_start(&(struct options){ __VA_ARGS__ }))
#define connect_pair(...)	AT(pair_connect(&(struct options){ __VA_ARGS__ }))

/* NULL if there is no such device. */
struct ibv_context *open_device(const char *name);
/* Takes a QP that was made without the CM to RTS. */
void make_ready(struct end *end);
/* Returns 0 or an errno. */
int move_qp(struct end *end, enum ibv_qp_state state);

struct work {
	int count;			/* 1 */
	int len;			/* MESSAGE, or NONE */
	uint32_t imm;
	bool bad_rkey, bad_lkey, fence;
};

/* Posts a chain of equal work requests. */
void end_post(struct end *end, enum ibv_wr_opcode opcode, const struct work *work);
#define post(end, opcode, ...) \
	AT(end_post(end, IBV_WR_##opcode, &(struct work){ __VA_ARGS__ }))
void post_receives(struct end *end, int count);

/* The bits in which a slot differs from what the peer sends. */
int wrong_bits(const struct end *end, int slot, int len);
bool untouched(const struct end *end, int slot);

/* All that an end has seen since it was last asked. A missing member means nothing. */
struct sight {
	const char *send, *recv;	/* statuses; "lost" for a request that was skipped */
	const char *events, *cm;
	const char *state;		/* "rts"; "none" without a QP; "-" does not ask */
	long within_ms;			/* PATIENCE_MS */
};

/* Waits for exactly this, and a little longer for anything more. Returns the wait in ms. */
long end_expect(struct end *end, const struct sight *sight);
#define expect(end, ...)	AT(end_expect(end, &(struct sight){ __VA_ARGS__ }))

/*
 * @events, and then what rxe itself raises when a QP with an SRQ fails: in some kernels
 * qp_last_wqe_reached, and in others nothing. Call it first before any rule is armed.
 */
const char *then_last_wqe(const char *events);

/* One message each way; both QPs must stay well. */
void pair_expect_traffic(struct pair *pair);
#define expect_traffic()	AT(pair_expect_traffic(client->pair))

/* Gathers completions and events for this long. */
void watch(long ms);
/* What expect() would compare, as one line; forgets it. */
const char *take_sight(struct end *end);

/* Between the files of the library. */
void end_create(struct end *end);
void end_watch(struct end *end);
uint64_t next_wr_id(struct queue *queue);
void record_completion(uint64_t wr_id, int status);
void journal_add(struct journal *journal, const char *word);
void watch_once(long ms);
void cm_start(struct pair *pair);
void cm_handle_events(struct pair *pair);
const char *end_address(const struct end *end);
const char *end_netdev(const struct end *end);
const char *event_name(enum ibv_event_type event);
int retry_count(int option);

#endif
