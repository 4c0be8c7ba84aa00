/* SPDX-License-Identifier: GPL-2.0 */
/* What an open file of /dev/kverbs owns. */
#ifndef KVERBS_FILE_H
#define KVERBS_FILE_H

#include <rdma/ib_verbs.h>

#include "kverbs.h"

#define STRAY_ID	U64_MAX
#define DEPTH		KVERBS_MAX_SEEN
#define BUFFER_SIZE	(KVERBS_MR_PAGES * PAGE_SIZE)
#define ACCESS		(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ)

struct kverbs {
	struct mutex lock;	/* one ioctl at a time */
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	void *buffer;
	struct scatterlist sg[KVERBS_MR_PAGES];
	bool mapped;
	bool has_gaps;
	struct ib_cq *spare_cq;
	struct ib_qp *spare_qp;
	struct ib_event_handler on_device;

	spinlock_t events_lock;	/* guards what events change in seen */
	struct kverbs_gather seen;	/* its events and its counts */

	union {
		struct kverbs_create create;
		struct kverbs_connect connect;
		struct kverbs_post post;
		struct kverbs_gather gather;
	} arg;
	union {
		struct ib_rdma_wr rdma;
		struct ib_reg_wr reg;
		struct ib_recv_wr recv;
	} wrs[KVERBS_MAX_CHAIN];
};

/* objects.c */
int kverbs_make(struct kverbs *kv, struct kverbs_create *arg);
void kverbs_free(struct kverbs *kv);
int kverbs_query(struct kverbs *kv, u32 *state);
int kverbs_call(struct kverbs *kv, unsigned long call);

#endif
