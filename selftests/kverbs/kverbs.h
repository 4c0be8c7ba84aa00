/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /dev/kverbs. Each open file owns one RC QP, with its PD, CQ and MR. */
#ifndef KVERBS_H
#define KVERBS_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KVERBS_MAX_CHAIN	8
#define KVERBS_MAX_SEEN		64
#define KVERBS_MR_PAGES		2
/* The offsets and lengths of two pieces of the buffer, which have 64 bytes together */
#define KVERBS_PIECES		{ { 101, 23 }, { 7, 41 } }

struct kverbs_create {
	char device[64];
	__u32 with_srq;
	__u32 hears_device;	/* gather the device's events too */
	__u32 qpn;		/* out */
};

struct kverbs_connect {
	__u8 gid[16];
	__u32 gid_index, qpn, timeout;
};

enum kverbs_op {
	KVERBS_SEND,
	KVERBS_WRITE,
	KVERBS_WRITE_IMM,
	KVERBS_READ,
	KVERBS_REG_MR,
	KVERBS_LOCAL_INV,
	KVERBS_QUIET_WRITE,	/* unsignalled */
	KVERBS_RECV,		/* a chain is all receives, or has none */
};

struct kverbs_post {
	__u64 wr_id;		/* of the first; the others count up */
	__u64 remote_addr;
	__u32 rkey, imm, len, count;
	__u32 ops[KVERBS_MAX_CHAIN];
	__u32 posted;		/* out: the place of bad_wr, or count */
	__u32 error;		/* out */
};

struct kverbs_gather {
	__u64 wr_ids[KVERBS_MAX_SEEN];
	__u32 statuses[KVERBS_MAX_SEEN], events[KVERBS_MAX_SEEN];
	__u32 nr_completions, nr_events;
	__u32 state;		/* ~0 if the query fails */

	/* These count from the start. */
	__u32 strays;		/* completions of KVERBS_PASSING_QP */
	__u32 junk;		/* error completions with a length */
	__u32 atomic_events;	/* a QP's, outside a workqueue or where it could not sleep */
	__u32 early_events;	/* a QP's, with the QP not in error */
	__u32 late_events;	/* a device's, with completions waiting */
	__u32 notices;		/* calls of the CQ's completion handler */
};

/* The argument of KVERBS_CALL, which returns the verb's error. What it makes is freed again. */
enum kverbs_call {
	KVERBS_ALLOC_PD,
	KVERBS_ALLOC_MR,
	KVERBS_ALLOC_BIG_MR,	/* of 2 * KVERBS_MR_PAGES pages */
	KVERBS_MAP_MR_SG,	/* of KVERBS_MR_PAGES entries; E2BIG for one fewer */
	KVERBS_CREATE_CQ,
	KVERBS_CREATE_QP,
	KVERBS_CREATE_SRQ,
	KVERBS_QUERY_QP,
	KVERBS_FAIL_QP,
	KVERBS_RESET_QP,
	KVERBS_PASSING_QP,	/* on the same CQ, and destroyed with two completions there */
	KVERBS_MAKE_SPARE,	/* a QP with a CQ of its own, which stays */
	KVERBS_DRAIN_SPARE,
	KVERBS_DMA_SINGLE,	/* of 100 bytes */
	KVERBS_DMA_SG,		/* of all the pages */
	KVERBS_ARM_CQ,		/* EEXIST if it reports a missed completion */
	KVERBS_USE_GAPS,	/* the MR becomes one of KVERBS_PIECES, which posts then use */
};

#define KVERBS_CREATE	_IOWR('k', 1, struct kverbs_create)
#define KVERBS_CONNECT	_IOW('k', 2, struct kverbs_connect)
#define KVERBS_POST	_IOWR('k', 3, struct kverbs_post)
#define KVERBS_GATHER	_IOR('k', 4, struct kverbs_gather)
#define KVERBS_CALL	_IO('k', 5)

#endif
