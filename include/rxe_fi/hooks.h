/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that rxe's own files see of rxe_fi, and what rxe_fi/fork/hooks opens up in them.
 * It is included at the end of rxe.h.
 */
#ifndef RXE_FI_HOOKS_H
#define RXE_FI_HOOKS_H

#include <linux/jump_label.h>

#include "rxe_fi_probes.h"

/* Where the responder goes with a refused rkey; through rxe's own event, if it has one. */
#ifdef RXE_FI_HAVE_ACCESS_EVENT
#define RXE_FI_RESPST_WITH_EVENT RESPST_ERR_RKEY_VIOLATION_EVENT
#else
#define RXE_FI_RESPST_WITH_EVENT RESPST_ERR_RKEY_VIOLATION
#endif
#define RXE_FI_RESPST_BAD_RKEY(pkt) \
	((pkt)->mask & RXE_IMMDT_MASK ? RESPST_ERR_RKEY_VIOLATION : RXE_FI_RESPST_WITH_EVENT)

#ifdef RXE_FI_HAVE_UNSIGNED_COPY
#define rxe_fi_copy_length unsigned int
#else
#define rxe_fi_copy_length int
#endif

/* On while a rule or a tracepoint needs to see the data path. */
DECLARE_STATIC_KEY_FALSE(rxe_fi_key);
#define rxe_fi_active() static_branch_unlikely(&rxe_fi_key)

/* On once any QP may be strict. */
DECLARE_STATIC_KEY_FALSE(rxe_fi_strict_key);

DECLARE_STATIC_KEY_FALSE(rxe_fi_lazy_icrc_key);

extern bool rxe_fi_retries_are_finite;

enum rxe_fi_fate {
	RXE_FI_PASS,
	RXE_FI_DROP,
	RXE_FI_TAKEN,	/* with the references that it holds */
};

/* rxe's own code */
int rxe_fi_stock_init(void);
void rxe_fi_stock_exit(void);
int rxe_fi_stock_net_init(struct net_device *ndev);
void rxe_fi_stock_net_del(struct ib_device *ibdev);
int rxe_fi_stock_cq_post(struct rxe_cq *cq, struct rxe_cqe *cqe, int solicited);
void rxe_fi_stock_qp_error(struct rxe_qp *qp);
int rxe_fi_stock_send(struct sk_buff *skb, struct rxe_pkt_info *pkt);
void rxe_rcv_mcast_pkt(struct rxe_dev *rxe, struct sk_buff *skb);

struct rxe_dev *rxe_fi_alloc_device(void);
void rxe_fi_setup_device(struct ib_device *ibdev, const char *name,
			 const struct ib_device_ops *stock);

void rxe_fi_post_send_cqe(struct rxe_qp *qp, struct rxe_cqe *cqe, int solicited,
			  const struct rxe_send_wqe *wqe);
int rxe_fi_post_flushed_send(struct rxe_qp *qp, struct rxe_cqe *cqe, int solicited);
int rxe_fi_post_recv_cqe(struct rxe_qp *qp, struct rxe_cqe *cqe, int solicited);

void rxe_fi_generate_icrc_lazily(struct sk_buff *skb, struct rxe_pkt_info *pkt);
int rxe_fi_check_icrc_lazily(struct sk_buff *skb, struct rxe_pkt_info *pkt);
enum rxe_fi_fate rxe_fi_rx(struct sk_buff *skb, struct rxe_pkt_info *pkt);
bool rxe_fi_tx(struct sk_buff *skb, struct rxe_pkt_info *pkt);
bool rxe_fi_send_wqe(struct rxe_qp *qp, struct rxe_send_wqe *wqe);
bool rxe_fi_send_unheard(struct rxe_qp *qp, struct rxe_send_wqe *wqe);
bool rxe_fi_sq_is_full(struct rxe_qp *qp);
void rxe_fi_before_flush(struct rxe_qp *qp);
bool rxe_fi_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt);
bool rxe_fi_receive(struct rxe_qp *qp, struct rxe_pkt_info *pkt);
bool rxe_fi_rdma_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt);
bool rxe_fi_recv_wqe(struct rxe_qp *qp, struct rxe_pkt_info *pkt);
int rxe_fi_copy_with_gaps(struct rxe_mr *mr, u64 iova, void *addr, unsigned int length,
			  bool to_mr);

static inline void rxe_fi_hook_generate_icrc(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	if (static_branch_unlikely(&rxe_fi_lazy_icrc_key))
		rxe_fi_generate_icrc_lazily(skb, pkt);
	else
		rxe_icrc_generate(skb, pkt);
}

static inline int rxe_fi_hook_check_icrc(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	if (static_branch_unlikely(&rxe_fi_lazy_icrc_key))
		return rxe_fi_check_icrc_lazily(skb, pkt);
	return rxe_icrc_check(skb, pkt);
}

static inline enum rxe_fi_fate rxe_fi_hook_rx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	return rxe_fi_active() ? rxe_fi_rx(skb, pkt) : RXE_FI_PASS;
}

/*
 * True if the packet is gone and rxe is to act as if it had been sent. QP 1 is always
 * watched, because a rule may be enabled after the connection that it picks is made.
 */
static inline bool rxe_fi_hook_tx(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	return (rxe_fi_active() || unlikely(qp_type(pkt->qp) == IB_QPT_GSI)) && rxe_fi_tx(skb, pkt);
}

/* True if the requester must stop here. A WQE that was hit fails even if its rule has gone. */
static inline bool rxe_fi_hook_send_wqe(struct rxe_qp *qp, struct rxe_send_wqe *wqe)
{
	return (rxe_fi_active() || unlikely(wqe->status != IB_WC_SUCCESS)) &&
	       rxe_fi_send_wqe(qp, wqe);
}

static inline bool rxe_fi_hook_sq_is_full(struct rxe_qp *qp)
{
	return static_branch_unlikely(&rxe_fi_strict_key) && rxe_fi_sq_is_full(qp);
}

/* True if the responder is to refuse the request that begins with this packet. */
static inline bool rxe_fi_hook_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	return rxe_fi_active() && pkt && (pkt->mask & RXE_START_MASK) && rxe_fi_request(qp, pkt);
}

/* True if the responder is to find no receive buffer. */
static inline bool rxe_fi_hook_receive(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	return rxe_fi_active() && pkt && (pkt->mask & RXE_RWR_MASK) && rxe_fi_receive(qp, pkt);
}

/* True if the responder is to refuse the rkey. */
static inline bool rxe_fi_hook_rdma_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	return rxe_fi_active() && (pkt->mask & (RXE_RETH_MASK | RXE_ATMETH_MASK)) &&
	       rxe_fi_rdma_request(qp, pkt);
}

/* True if the responder is to complete its receive WQE with the error in qp->resp. */
static inline bool rxe_fi_hook_recv_wqe(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	return rxe_fi_active() && (pkt->mask & RXE_COMP_MASK) && rxe_fi_recv_wqe(qp, pkt);
}

/* True if this retry uses up one of the QP's count. Waiting out an RNR NAK is not a loss. */
static inline bool rxe_fi_hook_retry(struct rxe_qp *qp)
{
	if (READ_ONCE(rxe_fi_retries_are_finite))
		return !qp->req.wait_for_rnr_timer;
	return qp->comp.retry_cnt != 7;
}

/* An RNR NAK proves that the peer is there, so the count of retries starts again. */
static inline void rxe_fi_hook_rnr_nak(struct rxe_qp *qp)
{
	if (READ_ONCE(rxe_fi_retries_are_finite))
		qp->comp.retry_cnt = qp->attr.retry_cnt;
}

/* rxe's atomic operations would look for the pages of an MR with gaps, which has none. */
static inline u32 rxe_fi_hook_access(const struct rxe_mr *mr, u32 access)
{
	return mr->gaps ? access & (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
				    IB_ACCESS_REMOTE_READ) : access;
}

#endif /* RXE_FI_HOOKS_H */
