// SPDX-License-Identifier: GPL-2.0
/* The verbs that rules can fail, in front of rxe's own. */
#include <linux/delay.h>

#include "device/conn.h"
#include "device/wanted.h"
#include "hooks/hooks.h"
#include "rules/match.h"

static bool may_sleep(enum rxe_fi_verb verb)
{
	return !(BIT(verb) & (RXE_FI_POSTS | BIT(RXE_FI_MAP_MR_SG) | BIT(RXE_FI_CREATE_AH)));
}

static bool is_dead(struct ib_device *ibdev)
{
	return unlikely(READ_ONCE(to_fi_dev(ibdev)->death));
}

static bool is_watched(struct ib_device *ibdev)
{
	return rxe_fi_active() || is_dead(ibdev);
}

static void take_time(const struct rxe_fi_call *call)
{
	if (call->delay_us && may_sleep(call->verb)) {
		fsleep(call->delay_us);
	} else if (call->delay_us) {
		mdelay(call->delay_us / USEC_PER_MSEC);
		udelay(call->delay_us % USEC_PER_MSEC);
	}
}

/* Shows a call to the rules, unless the device is dead, and returns the error that it is to get. */
static int offer(struct rxe_fi_call *call, struct ib_device *ibdev, struct rxe_fi_qp *qp,
		 const struct rdma_restrack_entry *res, s64 len)
{
	struct rxe_fi_owner owner;
	struct rxe_fi_event event = {
		.point = RXE_FI_AT_VERB,
		.dev = to_fi_dev(ibdev),
		.qp = qp,
		.owner = qp ? &qp->owner : &owner,
		.op = { RXE_FI_OP_NONE, len, RXE_FI_NONE },
		.call = call,
		.stack = &call->stack,
	};
	const void *cursor = NULL;
	struct rxe_fi_op op;

	if (!qp)
		rxe_fi_owner_init(&owner, res);
	while (rxe_fi_next_op(call, &cursor, &op))
		if (!call->chain++)
			event.op = op;
	if (!is_dead(ibdev) && rxe_fi_offer(&event))
		take_time(call);
	if (!call->err && !call->is_question) {
		call->accepted = 0;
		call->err = rxe_fi_dead_error(event.dev, call);
	}
	return call->err;
}

/* @res tells the owner. */
static noinline int offer_verb(enum rxe_fi_verb verb, struct ib_device *ibdev,
			       const struct rdma_restrack_entry *res, s64 len)
{
	struct rxe_fi_call call = { .verb = verb, .state = RXE_FI_NONE };

	return is_watched(ibdev) ? offer(&call, ibdev, NULL, res, len) : 0;
}

static noinline int offer_qp_verb(enum rxe_fi_verb verb, struct ib_qp *ibqp, int state)
{
	struct rxe_fi_call call = { .verb = verb, .state = state };

	if (!is_watched(ibqp->device))
		return 0;
	return offer(&call, ibqp->device, to_fi_qp(ibqp), NULL, RXE_FI_NONE);
}

/*
 * Posts to a failed QP are how it is drained, and the verbs promise that those work while the
 * device does.
 *
 * A program fills its queues itself, and rxe takes its post_send for a doorbell. If it passes work
 * requests here, as qemu/guest/preload/posts.c does, that only asks whether a rule fails them.
 */
static __always_inline bool post_is_wanted(struct ib_qp *ibqp)
{
	struct rxe_fi_qp *qp = to_fi_qp(ibqp);

	return is_dead(ibqp->device) || (rxe_fi_active() && qp_state(&qp->rxe) != IB_QPS_ERR &&
					 rxe_fi_wanted(qp, RXE_FI_AT_VERB, RXE_FI_OP_NONE));
}

/* The chain belongs to the caller, so it is cut short in a copy. */
static int post_one_send(struct ib_qp *ibqp, const struct ib_send_wr *wr)
{
	union {
		struct ib_send_wr wr;
		struct ib_ud_wr ud;
		struct ib_reg_wr reg;
		struct ib_atomic_wr atomic;
		struct ib_rdma_wr rdma;
	} one = { .wr = *wr };
	const struct ib_send_wr *bad_wr;

	if (ibqp->qp_type == IB_QPT_UD || ibqp->qp_type == IB_QPT_GSI)
		one.ud = *ud_wr(wr);
	else if (wr->opcode == IB_WR_REG_MR)
		one.reg = *reg_wr(wr);
	else if (wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
		one.atomic = *atomic_wr(wr);
	else if (wr->opcode == IB_WR_RDMA_WRITE || wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM ||
		 wr->opcode == IB_WR_RDMA_READ || wr->opcode == IB_WR_RDMA_READ_WITH_INV)
		one.rdma = *rdma_wr(wr);
	one.wr.next = NULL;
	return rxe_fi_stock_ops->post_send(ibqp, &one.wr, &bad_wr);
}

static noinline int offer_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			       const struct ib_send_wr **bad_wr)
{
	struct rxe_fi_call call = {
		.verb = RXE_FI_POST_SEND,
		.state = RXE_FI_NONE,
		.send_wr = wr,
		.is_question = to_rqp(ibqp)->is_user,
	};
	int err = 0;

	if (!offer(&call, ibqp->device, to_fi_qp(ibqp), NULL, RXE_FI_NONE))
		return rxe_fi_stock_ops->post_send(ibqp, wr, bad_wr);

	while (call.accepted--) {
		/* A request may be freed as soon as it is posted. */
		const struct ib_send_wr *next = wr->next;

		err = post_one_send(ibqp, wr);
		if (err)
			break;
		wr = next;
	}
	*bad_wr = wr;
	return err ?: call.err;
}

static int rxe_fi_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad_wr)
{
	if (wr && post_is_wanted(ibqp))
		return offer_send(ibqp, wr, bad_wr);
	return rxe_fi_stock_ops->post_send(ibqp, wr, bad_wr);
}

static bool is_users_queue(struct ib_qp *ibqp, struct ib_srq *srq)
{
	return srq ? !!srq->uobject : to_rqp(ibqp)->is_user;
}

static int stock_post_recv(struct ib_qp *ibqp, struct ib_srq *srq, const struct ib_recv_wr *wr,
			   const struct ib_recv_wr **bad_wr)
{
	if (is_users_queue(ibqp, srq))
		return 0;
	return srq ? rxe_fi_stock_ops->post_srq_recv(srq, wr, bad_wr) :
		     rxe_fi_stock_ops->post_recv(ibqp, wr, bad_wr);
}

/* To a QP or to an SRQ; the other is NULL. */
static noinline int offer_recv(struct ib_qp *ibqp, struct ib_srq *srq, const struct ib_recv_wr *wr,
			       const struct ib_recv_wr **bad_wr)
{
	struct rxe_fi_call call = {
		.verb = srq ? RXE_FI_POST_SRQ_RECV : RXE_FI_POST_RECV,
		.state = RXE_FI_NONE,
		.recv_wr = wr,
		.is_question = is_users_queue(ibqp, srq),
	};
	struct ib_pd *pd = srq ? srq->pd : ibqp->pd;
	int err = 0;

	if (!offer(&call, pd->device, srq ? NULL : to_fi_qp(ibqp), &pd->res, RXE_FI_NONE))
		return stock_post_recv(ibqp, srq, wr, bad_wr);

	while (call.accepted--) {
		const struct ib_recv_wr *next = wr->next;
		struct ib_recv_wr one = *wr;

		one.next = NULL;
		err = stock_post_recv(ibqp, srq, &one, bad_wr);
		if (err)
			break;
		wr = next;
	}
	*bad_wr = wr;
	return err ?: call.err;
}

static int rxe_fi_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	if (wr && post_is_wanted(ibqp))
		return offer_recv(ibqp, NULL, wr, bad_wr);
	return stock_post_recv(ibqp, NULL, wr, bad_wr);
}

static int rxe_fi_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad_wr)
{
	if (wr && is_watched(srq->device))
		return offer_recv(NULL, srq, wr, bad_wr);
	return stock_post_recv(NULL, srq, wr, bad_wr);
}

static int rxe_fi_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return offer_verb(RXE_FI_OPEN_DEVICE, context->device, NULL, RXE_FI_NONE) ?:
	       rxe_fi_stock_ops->alloc_ucontext(context, udata);
}

/* The core asks once, before the device has any user, and answers for the kernel's ULPs itself. */
static int rxe_fi_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	int err = 0;

	if (refcount_read(&ibdev->refcount))
		err = offer_verb(RXE_FI_QUERY_DEVICE, ibdev, NULL, RXE_FI_NONE);
	return err ?: rxe_fi_stock_ops->query_device(ibdev, attr, udata);
}

static int rxe_fi_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr,
			    struct ib_udata *udata)
{
	return offer_verb(RXE_FI_CREATE_AH, ah->device, &ah->pd->res, RXE_FI_NONE) ?:
	       rxe_fi_stock_ops->create_ah(ah, attr, udata);
}

static int rxe_fi_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return offer_verb(RXE_FI_ALLOC_PD, pd->device, &pd->res, RXE_FI_NONE) ?:
	       rxe_fi_stock_ops->alloc_pd(pd, udata);
}

static struct ib_mr *rxe_fi_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg)
{
	int err = offer_verb(RXE_FI_ALLOC_MR, pd->device, &pd->res, RXE_FI_NONE);
	struct rxe_fi_dev *dev = to_fi_dev(pd->device);

	if (err)
		return ERR_PTR(err);
	if (dev->limited && !(dev->rxe.attr.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return ERR_PTR(-EOPNOTSUPP);
	if (dev->limited && max_num_sg > dev->rxe.attr.max_fast_reg_page_list_len)
		return ERR_PTR(-EINVAL);
	if (type == IB_MR_TYPE_SG_GAPS && (dev->rxe.attr.kernel_cap_flags & IBK_SG_GAPS_REG))
		return rxe_fi_alloc_mr_with_gaps(pd, max_num_sg);
	return rxe_fi_stock_ops->alloc_mr(pd, type, max_num_sg);
}

static int map(struct ib_mr *mr, struct scatterlist *list, int nents, unsigned int *offset)
{
	return to_rmr(mr)->gaps ? rxe_fi_map_with_gaps(mr, list, nents, offset) :
				  rxe_fi_stock_ops->map_mr_sg(mr, list, nents, offset);
}

/* A failure after the first entry is a short count. */
static noinline int offer_map(struct ib_mr *mr, struct scatterlist *list, int nents,
			      unsigned int *offset)
{
	struct rxe_fi_call call = { .verb = RXE_FI_MAP_MR_SG, .state = RXE_FI_NONE, .chain = nents };
	struct scatterlist *sg;
	s64 len = 0;
	int i;

	for_each_sg(list, sg, nents, i)
		len += sg_dma_len(sg);
	if (offer(&call, mr->device, NULL, &mr->pd->res, len) && !call.accepted)
		return call.err;
	return map(mr, list, call.accepted ?: nents, offset);
}

static int rxe_fi_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int nents,
			    unsigned int *offset)
{
	if (rxe_fi_active())
		return offer_map(mr, sg, nents, offset);
	return map(mr, sg, nents, offset);
}

static struct ib_mr *rxe_fi_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
					int access, RXE_FI_DMAH(struct ib_dmah *dmah)
					struct ib_udata *udata)
{
	int err = offer_verb(RXE_FI_REG_USER_MR, pd->device, &pd->res, min_t(u64, length, S64_MAX));

	if (err)
		return ERR_PTR(err);
	if (length > to_fi_dev(pd->device)->rxe.attr.max_mr_size)
		return ERR_PTR(-EINVAL);
	return rxe_fi_stock_ops->reg_user_mr(pd, start, length, iova, access,
					     RXE_FI_DMAH(dmah) udata);
}

static int rxe_fi_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			    struct rxe_fi_cq_udata *udata)
{
	const char *owner = cq->res.kern_name;
	int err;

	rxe_fi_cq_init(to_fi_cq(cq));
	err = offer_verb(RXE_FI_CREATE_CQ, cq->device, &cq->res, RXE_FI_NONE) ?:
	      rxe_fi_stock_ops->create_cq(cq, attr, udata);
	if (!err && owner && !strcmp(owner, "ib_core")) {
		to_fi_cq(cq)->is_cores = true;
		atomic_inc(&to_fi_dev(cq->device)->core_cqs);
	}
	return err;
}

static int rxe_fi_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	int err = rxe_fi_stock_ops->destroy_cq(cq, udata);

	if (!err && to_fi_cq(cq)->is_cores)
		atomic_dec(&to_fi_dev(cq->device)->core_cqs);
	return err;
}

static int rxe_fi_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr,
			    struct ib_udata *udata)
{
	struct rxe_fi_qp *qp = to_fi_qp(ibqp);
	u32 depth = attr->cap.max_send_wr;
	int err;

	/* A type that rxe is about to refuse */
	if (!ibqp->pd)
		return rxe_fi_stock_ops->create_qp(ibqp, attr, udata);

	rxe_fi_qp_init(qp);
	err = offer_verb(RXE_FI_CREATE_QP, ibqp->device, &ibqp->pd->res, RXE_FI_NONE) ?:
	      rxe_fi_stock_ops->create_qp(ibqp, attr, udata);
	if (err)
		return err;

	/* User space keeps its queues itself. rxe rounds the depth up, which an adapter need not. */
	qp->strict = READ_ONCE(rxe_fi_strict) && !qp->rxe.is_user;
	if (qp->strict) {
		qp->rxe.sq.max_wr = depth;
		attr->cap.max_send_wr = depth;
	}
	rxe_fi_qp_add(qp);
	return 0;
}

static int rxe_fi_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr,
			     struct ib_udata *udata)
{
	return offer_verb(RXE_FI_CREATE_SRQ, srq->device, &srq->pd->res, RXE_FI_NONE) ?:
	       rxe_fi_stock_ops->create_srq(srq, attr, udata);
}

static bool exceeds_limits(const struct rxe_fi_dev *dev, const struct ib_qp_attr *attr, int mask)
{
	const struct ib_device_attr *limits = &dev->rxe.attr;

	return dev->limited && (((mask & IB_QP_MAX_QP_RD_ATOMIC) &&
				 attr->max_rd_atomic > limits->max_qp_init_rd_atom) ||
				((mask & IB_QP_MAX_DEST_RD_ATOMIC) &&
				 attr->max_dest_rd_atomic > limits->max_qp_rd_atom));
}

/*
 * An adapter acts on a NAK as it arrives, and rxe in a work item, which the peer's later DREQ can
 * overtake. Not flush_work(): a ULP may fail a QP from work that reclaims memory.
 */
static void await_responses(struct rxe_fi_qp *qp)
{
	for (int turns = 20; turns && !skb_queue_empty_lockless(&qp->rxe.resp_pkts); turns--)
		usleep_range(50, 100);
}

static int rxe_fi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	int state = (mask & IB_QP_STATE) && (u32)attr->qp_state <= IB_QPS_ERR ?
		    (int)attr->qp_state : RXE_FI_NONE;
	struct rxe_fi_dev *dev = to_fi_dev(ibqp->device);
	struct rxe_fi_qp *qp = to_fi_qp(ibqp);
	int err;

	/* First, so that a rule for this very call can pick by role. */
	if (state == IB_QPS_RTR && qp_state(&qp->rxe) == IB_QPS_INIT && (mask & IB_QP_AV) &&
	    (mask & IB_QP_DEST_QPN))
		rxe_fi_conn_bind(qp, attr->dest_qp_num, &rdma_ah_read_grh(&attr->ah_attr)->dgid);

	err = offer_qp_verb(RXE_FI_MODIFY_QP, ibqp, state);
	if (err) {
		rxe_fi_modify_dead_qp(qp, state);
		return err;
	}
	if (exceeds_limits(dev, attr, mask))
		return -EINVAL;
	if (state == IB_QPS_ERR)
		await_responses(qp);
	err = rxe_fi_stock_ops->modify_qp(ibqp, attr, mask, udata);
	if (dev->no_atomics)
		qp->rxe.attr.qp_access_flags &= ~IB_ACCESS_REMOTE_ATOMIC;
	if (!err && state == IB_QPS_RESET)
		rxe_fi_qp_reset(qp);
	return err;
}

static int rxe_fi_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			   struct ib_qp_init_attr *init)
{
	return offer_qp_verb(RXE_FI_QUERY_QP, ibqp, RXE_FI_NONE) ?:
	       rxe_fi_stock_ops->query_qp(ibqp, attr, mask, init);
}

const struct ib_device_ops rxe_fi_verb_ops = {
	.alloc_mr = rxe_fi_alloc_mr,
	.alloc_pd = rxe_fi_alloc_pd,
	.alloc_ucontext = rxe_fi_alloc_ucontext,
	.create_ah = rxe_fi_create_ah,
	.create_cq = rxe_fi_create_cq,
	.create_qp = rxe_fi_create_qp,
	.create_srq = rxe_fi_create_srq,
	.create_user_ah = rxe_fi_create_ah,
	.destroy_cq = rxe_fi_destroy_cq,
	.map_mr_sg = rxe_fi_map_mr_sg,
	.modify_qp = rxe_fi_modify_qp,
	.post_recv = rxe_fi_post_recv,
	.post_send = rxe_fi_post_send,
	.post_srq_recv = rxe_fi_post_srq_recv,
	.query_device = rxe_fi_query_device,
	.query_qp = rxe_fi_query_qp,
	.reg_user_mr = rxe_fi_reg_user_mr,
};
