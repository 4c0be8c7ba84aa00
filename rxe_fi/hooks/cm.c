// SPDX-License-Identifier: GPL-2.0
/* CM messages. process_mad() sees each one that is received before the CM does. */
#include "device/conn.h"
#include "device/trace.h"
#include "hooks/hooks.h"
#include "rules/match.h"

/* The field "message rejected" of a REJ (IBA 12.7.27) */
enum { REJECTS_REQ, REJECTS_REP, REJECTS_OTHER };

static int message_of(const struct ib_mad_hdr *hdr, size_t len)
{
	if (len < sizeof(struct ib_mad) || hdr->mgmt_class != IB_MGMT_CLASS_CM ||
	    hdr->method != IB_MGMT_METHOD_SEND)
		return RXE_FI_NONE;

	switch (hdr->attr_id) {
	case CM_REQ_ATTR_ID:
		return RXE_FI_CM_REQ;
	case CM_REP_ATTR_ID:
		return RXE_FI_CM_REP;
	case CM_RTU_ATTR_ID:
		return RXE_FI_CM_RTU;
	case CM_DREQ_ATTR_ID:
		return RXE_FI_CM_DREQ;
	case CM_DREP_ATTR_ID:
		return RXE_FI_CM_DREP;
	case CM_REJ_ATTR_ID:
		return RXE_FI_CM_REJ;
	case CM_MRA_ATTR_ID:
		return RXE_FI_CM_MRA;
	default:
		return RXE_FI_NONE;
	}
}

/* Called for each packet that QP 1 sends. */
void rxe_fi_cm_sent(struct rxe_fi_dev *dev, void *mad, size_t len)
{
	struct cm_req_msg *req = mad;
	struct rxe_qp *qp;

	if (message_of(mad, len) != RXE_FI_CM_REQ)
		return;
	qp = rxe_pool_get_index(&dev->rxe.qp_pool, IBA_GET(CM_REQ_LOCAL_QPN, req));
	if (qp) {
		rxe_fi_conn_requested(dev, req, to_fi_qp(&qp->ibqp));
		rxe_put(qp);
	}
}

/* @rej already has the header of the message that is refused. */
static void make_rej(struct cm_rej_msg *rej, const struct rxe_fi_cm *cm, u32 sender_id,
		     u32 receiver_id, u8 rejects)
{
	memset_after(rej, 0, hdr);
	rej->hdr.attr_id = CM_REJ_ATTR_ID;
	IBA_SET(CM_REJ_LOCAL_COMM_ID, rej, sender_id);
	IBA_SET(CM_REJ_REMOTE_COMM_ID, rej, receiver_id);
	IBA_SET(CM_REJ_MESSAGE_REJECTED, rej, rejects);
	IBA_SET(CM_REJ_REASON, rej, cm->reject_reason);
	IBA_SET_MEM(CM_REJ_PRIVATE_DATA, rej, cm->reject_data, sizeof(cm->reject_data));
}

static void rxe_fi_reply_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	rdma_destroy_ah(wc->send_buf->ah, 0);
	ib_free_send_mad(wc->send_buf);
}

/* If this fails, the reply is lost, as any datagram may be. */
static void reply(struct rxe_fi_dev *dev, const struct ib_wc *wc, const struct ib_grh *grh,
		  const struct cm_rej_msg *rej)
{
	struct ib_mad_send_buf *buf;
	struct ib_ah *ah;

	guard(mutex)(&dev->agent_lock);
	if (!dev->agent)
		return;
	ah = ib_create_ah_from_wc(dev->agent->qp->pd, wc, grh, 1);
	if (IS_ERR(ah))
		return;
	buf = ib_create_send_mad(dev->agent, wc->src_qp, wc->pkey_index, 0, IB_MGMT_MAD_HDR,
				 IB_MGMT_MAD_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (!IS_ERR(buf)) {
		memcpy(buf->mad, rej, sizeof(*rej));
		buf->ah = ah;
		if (!ib_post_send_mad(buf, NULL))
			return;
		ib_free_send_mad(buf);
	}
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static int rxe_fi_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
			      const struct ib_wc *wc, const struct ib_grh *grh,
			      const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
			      u16 *out_pkey_index)
{
	/* Every message starts like a REJ, with the IDs of its sender and its receiver. */
	struct cm_rej_msg *msg = (void *)in, *rej = (void *)out;
	struct rxe_fi_dev *dev = to_fi_dev(ibdev);
	struct rxe_fi_owner owner;
	struct rxe_fi_cm cm = {};
	struct rxe_fi_event event = {
		.point = RXE_FI_AT_CM,
		.dev = dev,
		.owner = &owner,
		.op = RXE_FI_NO_OP,
		.cm = &cm,
	};
	int message = RXE_FI_NONE;
	u32 theirs, ours = 0;

	if (wc && wc->byte_len >= sizeof(*grh))
		message = message_of(&in->mad_hdr, wc->byte_len - sizeof(*grh));
	/* A newer rxe answers for the port's counters. */
	if (message == RXE_FI_NONE && rxe_fi_stock_ops->process_mad)
		return rxe_fi_stock_ops->process_mad(ibdev, flags, port_num, wc, grh, in, out,
						     out_size, out_pkey_index);
	/* Returning 0 leaves the message to the core, as if we were not there. */
	if (message == RXE_FI_NONE)
		return 0;

	theirs = IBA_GET(CM_REJ_LOCAL_COMM_ID, msg);
	if (message == RXE_FI_CM_REQ) {
		rxe_fi_conn_requested(dev, (void *)in, NULL);
		cm.data = rxe_fi_req_data((void *)in, &cm.len);
	} else {
		ours = IBA_GET(CM_REJ_REMOTE_COMM_ID, msg);
	}
	if (message == RXE_FI_CM_REP) {
		cm.data = IBA_GET_MEM_PTR(CM_REP_PRIVATE_DATA, (struct cm_rep_msg *)in);
		cm.len = IB_CM_REP_PRIVATE_DATA_SIZE;
	}
	cm.message = message;
	cm.rtrs = rxe_fi_conn_identify(dev, theirs, ours, &owner);
	rxe_fi_trace_cm(&event);
	if (!rxe_fi_offer(&event) || cm.passes)
		return 0;

	if (cm.reject_reason) {
		rej->hdr = msg->hdr;
		make_rej(rej, &cm, ours, theirs, message == RXE_FI_CM_REQ ? REJECTS_REQ :
			 message == RXE_FI_CM_REP ? REJECTS_REP : REJECTS_OTHER);
		reply(dev, wc, grh, rej);
	}
	if (!cm.reject_reason || message == RXE_FI_CM_REQ)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	/* Our own CM is waiting for this message, and gets a reject in its place. */
	make_rej(msg, &cm, theirs, ours, message == RXE_FI_CM_REP ? REJECTS_REQ : REJECTS_REP);
	return 0;
}

/*
 * process_mad() can answer a message or pass it on, but a late reject needs both; hence the
 * agent. The operation is set only now because sysfs would show counters that an older rxe
 * does not have.
 */
int rxe_fi_cm_attach(struct rxe_fi_dev *dev)
{
	struct ib_device *ibdev = &dev->rxe.ib_dev;
	struct ib_mad_agent *agent;

	agent = ib_register_mad_agent(ibdev, 1, IB_QPT_GSI, NULL, 0, rxe_fi_reply_done, NULL, NULL,
				      0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	dev->agent = agent;
	WRITE_ONCE(ibdev->ops.process_mad, rxe_fi_process_mad);
	return 0;
}

void rxe_fi_cm_detach(struct rxe_fi_dev *dev)
{
	struct ib_mad_agent *agent = dev->agent;

	mutex_lock(&dev->agent_lock);
	dev->agent = NULL;
	mutex_unlock(&dev->agent_lock);
	/* Not under the lock: this waits for the work that also calls process_mad(). */
	ib_unregister_mad_agent(agent);
}
