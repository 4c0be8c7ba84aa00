/* SPDX-License-Identifier: GPL-2.0 */
/* Our state in rxe's devices, QPs and CQs, and what a fault can do to them. */
#ifndef RXE_FI_DEVICE_H
#define RXE_FI_DEVICE_H

#include <linux/kfifo.h>

#include "event/event.h"

struct rxe_fi_rule;

#define RXE_FI_MAX_HELD_PACKETS		4096
#define RXE_FI_MAX_HELD_COMPLETIONS	4096
#define RXE_FI_MAX_QP_EVENTS		64

/* For allocations in hooks. If one fails, a fault does less, and there is nothing to report. */
#define RXE_FI_GFP (GFP_ATOMIC | __GFP_NOWARN)

/*
 * The rest of a fault, to be done at a later time. It is done early when its device, or any
 * of the three things that it names, goes away.
 */
struct rxe_fi_pending {
	struct list_head node;
	ktime_t due;
	const struct rxe_fi_rule *rule;
	struct rxe_fi_qp *qp;
	const void *subject;
	void (*finish)(struct rxe_fi_dev *dev, struct rxe_fi_pending *pending);
};

struct rxe_fi_agenda {
	spinlock_t lock;		/* guards list and closed */
	struct list_head list;		/* soonest first */
	bool closed;
	struct mutex finishing;		/* held while entries are off the list but not done */
	struct hrtimer timer;
	struct work_struct work;
};

enum {
	RXE_FI_DEV_RESETTING,
	RXE_FI_DEV_LEFT_UDP_PORT,
	RXE_FI_DEV_OWES_DEATH,		/* spread is still to tell of it */
	RXE_FI_DEV_OWES_ADDR_CHANGE,
	RXE_FI_DEV_OWES_GID_MOVE,
	RXE_FI_DEV_MOVED_GIDS,
	RXE_FI_DEV_SHOWS_CQS,
};

/* Whose driver a dead device behaves like */
enum rxe_fi_death { RXE_FI_ALIVE, RXE_FI_AS_MLX5, RXE_FI_AS_BNXT_RE };

struct rxe_fi_dev {
	struct rxe_dev rxe;
	struct list_head node;		/* in rxe_fi_devices */
	char name[IB_DEVICE_NAME_MAX];
	struct rxe_fi_ruleset __rcu *rules;
	unsigned long flags;

	struct mutex qps_lock;		/* guards qps, and keeps them from being destroyed */
	struct list_head qps;
	struct work_struct spread;	/* takes a wider failure to each QP that it concerns */
	atomic_t owed_failures;		/* events that spread is still to deliver */
	atomic_t owed_gid_changes;

	struct rxe_fi_agenda agenda;
	atomic_t held_packets;
	atomic_t outages;		/* no packet passes while there is one */

	int death;
	struct rxe_fi_pending revival;
	struct work_struct readdress;

	atomic_t core_cqs;		/* ib_core's own, whose pool outlives the ULPs */
	atomic_long_t dma_mappings;
	struct device_dma_parameters dma_parms;

	struct mutex agent_lock;	/* guards agent */
	struct ib_mad_agent *agent;	/* sends rejects */

	bool limited;			/* enforce the limits that rxe only reports */
	bool no_atomics;
};

enum {
	RXE_FI_QP_FAILED,
	RXE_FI_QP_DYING,
	RXE_FI_QP_FLUSH_TRACED,
	RXE_FI_QP_HAD_LAST_WQE,
	RXE_FI_QP_FLUSHED,
	RXE_FI_QP_STRANDED,		/* its bnxt_re is dead, and has yet to flush it */
};

struct rxe_fi_qp {
	struct rxe_qp rxe;
	struct list_head node;		/* in its device's qps */
	struct rxe_fi_owner owner;
	struct rxe_fi_conn *conn;
	unsigned long flags;
	int owed_event;			/* to be raised when the QP fails */

	/* For the next completion with this status on the send queue, and on the receive queue */
	struct rxe_fi_syndrome {
		enum ib_wc_status status;
		u32 vendor_err;
	} syndromes[RXE_FI_ANY_QUEUE];

	/* The user's handler, and the events on their way to it. async.c has the lock. */
	void (*handler)(struct ib_event *event, void *context);
	DECLARE_KFIFO(events, u8, RXE_FI_MAX_QP_EVENTS);
	struct work_struct deliver;
	bool delivering;

	bool strict;
	u32 reaped;			/* if so, the send WQEs before this one are free again */

	/* These counts as they were when the QP was made or reset. It fails if one moves on. */
	int scq_overflows;
	int rcq_overflows;

	/* The first send WQE that no rule has seen, if epoch is still rxe_fi_epoch */
	int unseen_wqe;
	int epoch;

	/* A generation, and the classes of length that the rules of that generation want */
	atomic64_t wanted[RXE_FI_NR_QP_POINTS][RXE_FI_NR_OPCODES];
};

struct rxe_fi_cq {
	struct rxe_cq rxe;
	atomic_t overflows;
	bool is_cores;
	bool strict;
	bool dead;
	bool silent;			/* completions go to withheld */
	bool holding;			/* held is not empty */
	spinlock_t lock;		/* guards holding and the lists; nests outside cq_lock */
	struct list_head withheld;
	struct list_head held;
	unsigned int nr_held;
};

#define to_fi_dev(ibdev)	container_of(ibdev, struct rxe_fi_dev, rxe.ib_dev)
#define to_fi_qp(ibqp_)		container_of(ibqp_, struct rxe_fi_qp, rxe.ibqp)
#define to_fi_cq(ibcq_)		container_of(ibcq_, struct rxe_fi_cq, rxe.ibcq)

static inline struct rxe_fi_dev *rxe_fi_dev_of(const struct rxe_fi_qp *qp)
{
	return to_fi_dev(qp->rxe.ibqp.device);
}

/* Nothing restarts QP 1, so it is left out of every fault that does not name it. */
static inline bool rxe_fi_is_qp1(const struct rxe_fi_qp *qp)
{
	return qp && qp->rxe.ibqp.qp_type == IB_QPT_GSI;
}

static inline bool rxe_fi_qp_is_live(const struct rxe_fi_qp *qp)
{
	return qp && qp->rxe.attr.qp_state != IB_QPS_RESET && qp->rxe.attr.qp_state != IB_QPS_ERR;
}

static inline bool rxe_fi_link_is_down(struct rxe_fi_dev *dev)
{
	return unlikely(atomic_read(&dev->outages) || test_bit(RXE_FI_DEV_RESETTING, &dev->flags) ||
			READ_ONCE(dev->death));
}

static inline struct rxe_fi_event rxe_fi_qp_event(struct rxe_fi_qp *qp, enum rxe_fi_point point,
						  struct rxe_fi_op op)
{
	return (struct rxe_fi_event){
		.point = point,
		.dev = rxe_fi_dev_of(qp),
		.qp = qp,
		.owner = &qp->owner,
		.op = op,
	};
}

/* device.c: the lock guards the list of devices, and ports, rules and rulesets. */
extern struct mutex rxe_fi_lock;
extern struct list_head rxe_fi_devices;
extern s64 rxe_fi_strict;
extern const struct ib_device_ops *rxe_fi_stock_ops;
extern struct workqueue_struct *rxe_fi_wq;	/* for short work, which verbs wait for */
extern struct workqueue_struct *rxe_fi_slow_wq;	/* for work that waits for the ULPs */

/* place.c: where a device was. It keeps the namespaces, which are NULL if they were ending. */
struct rxe_fi_place {
	char name[IB_DEVICE_NAME_MAX];
	struct net *rdma_net;		/* the device's own */
	struct net *net;		/* its network device's */
	int ifindex;
};

void rxe_fi_vacate_place(struct rxe_fi_dev *dev, struct rxe_fi_place *place);
int rxe_fi_fill_place(struct rxe_fi_place *place);

/* spread.c */
void rxe_fi_spread(struct work_struct *work);

/* reset.c: the first two work in any context. A reservation has to be started. */
struct rxe_fi_reset *rxe_fi_reset_reserve(struct rxe_fi_dev *dev, gfp_t gfp);
void rxe_fi_reset_start(struct rxe_fi_reset *reset, const struct rxe_fi_rule *rule,
			unsigned int delay_us);
void rxe_fi_reset_hurry(const struct rxe_fi_rule *rule);

/* death.c */
void rxe_fi_kill(struct rxe_fi_dev *dev, const struct rxe_fi_rule *rule, ktime_t until);
void rxe_fi_tell_of_death(struct rxe_fi_dev *dev);
int rxe_fi_dead_error(const struct rxe_fi_dev *dev, struct rxe_fi_call *call);
void rxe_fi_modify_dead_qp(struct rxe_fi_qp *qp, int state);

/* silent.c */
void rxe_fi_withhold(struct rxe_fi_cq *cq, const struct ib_wc *wc);
void rxe_fi_unstrand(struct rxe_fi_qp *qp);
int rxe_fi_poll_withheld(struct rxe_fi_cq *cq, int count, struct ib_wc *wc);
void rxe_fi_discard_withheld(struct rxe_fi_cq *cq, u32 qpn);

/* address.c: @what is one of the device's flags that owe something. */
void rxe_fi_readdress(struct rxe_fi_dev *dev, int what);
void rxe_fi_readdress_work(struct work_struct *work);

/* gaps.c */
struct ib_mr *rxe_fi_alloc_mr_with_gaps(struct ib_pd *pd, u32 max_num_sg);
int rxe_fi_map_with_gaps(struct ib_mr *ibmr, struct scatterlist *list, int nents,
			 unsigned int *offset);

/* strict.c */
void rxe_fi_set_strict(bool on);
void rxe_fi_mark_send_cqe(struct rxe_fi_qp *qp, struct rxe_cqe *cqe, u32 ahead);
int rxe_fi_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
void rxe_fi_purge_cqs(struct rxe_fi_qp *qp);

/* qp.c */
void rxe_fi_qp_init(struct rxe_fi_qp *qp);
void rxe_fi_qp_add(struct rxe_fi_qp *qp);
void rxe_fi_qp_reset(struct rxe_fi_qp *qp);
int rxe_fi_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);

/* qp.c: these work in any context that holds none of rxe's locks. */
void rxe_fi_fail_qp(struct rxe_fi_qp *qp, int event);
void rxe_fi_fail_srq(struct rxe_fi_qp *qp);
void rxe_fi_fail_device(struct rxe_fi_dev *dev);

/* async.c */
void rxe_fi_events_init(struct rxe_fi_qp *qp);
void rxe_fi_events_wait(struct rxe_fi_qp *qp);
void rxe_fi_note_on_qp(struct rxe_fi_qp *qp, enum ib_event_type type);
void rxe_fi_events_send(struct rxe_fi_qp *qp);
void rxe_fi_raise_on_qp(struct rxe_fi_qp *qp, enum ib_event_type type);
void rxe_fi_raise_on_srq(struct rxe_fi_qp *qp, enum ib_event_type type);
void rxe_fi_raise_on_cq(struct rxe_fi_cq *cq, enum ib_event_type type);
void rxe_fi_raise_on_device(struct rxe_fi_dev *dev, enum ib_event_type type);
void rxe_fi_deliver_on_device(struct rxe_fi_dev *dev, enum ib_event_type type);
void rxe_fi_raise_gid_change(struct rxe_fi_dev *dev);

/* cq.c */
void rxe_fi_cq_init(struct rxe_fi_cq *cq);
bool rxe_fi_cq_failed_qp(const struct rxe_fi_cq *cq, const struct rxe_fi_qp *qp);
void rxe_fi_overflow_cq(struct rxe_fi_cq *cq);
void rxe_fi_discard_held(struct rxe_fi_qp *qp);
int rxe_fi_cq_deliver(struct rxe_fi_cq *cq, struct rxe_cqe *cqe, int solicited,
		      enum rxe_fi_opcode opcode);

/* cq.c: completions queue up behind a barrier until it is lifted. */
struct rxe_fi_held {
	struct list_head node;
	bool is_barrier;
};

void rxe_fi_bar_cq(struct rxe_fi_cq *cq, struct rxe_fi_held *barrier);
void rxe_fi_unbar_cq(struct rxe_fi_cq *cq, struct rxe_fi_held *barrier);

/* agenda.c: a key is a rule, a QP or a subject. Only the last two functions sleep. */
void rxe_fi_agenda_init(struct rxe_fi_dev *dev);
void rxe_fi_agenda_open(struct rxe_fi_dev *dev);
void rxe_fi_agenda_add(struct rxe_fi_dev *dev, struct rxe_fi_pending *pending);
void rxe_fi_agenda_hasten(struct rxe_fi_dev *dev, const void *key);
void rxe_fi_agenda_finish(struct rxe_fi_dev *dev, const void *key);
void rxe_fi_agenda_close(struct rxe_fi_dev *dev);

/* link.c: the first two are for a kind's reserve() and inject(). */
bool rxe_fi_link_reserve(struct rxe_fi_event *event);
void rxe_fi_link_down(const struct rxe_fi_rule *rule, struct rxe_fi_event *event, ktime_t until,
		      bool move_gids);
void rxe_fi_link_up(struct rxe_fi_dev *dev);

/* wire.c */
void rxe_fi_lose_unsent(struct sk_buff *skb, struct rxe_pkt_info *pkt);
bool rxe_fi_packet_get(struct rxe_pkt_info *pkt);
void rxe_fi_packet_put(struct rxe_pkt_info *pkt);
void rxe_fi_packet_resume(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx);

#endif /* RXE_FI_DEVICE_H */
