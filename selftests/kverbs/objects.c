// SPDX-License-Identifier: GPL-2.0
/* A file's objects and their events, and the verbs that make, query and change objects. */
#include <linux/delay.h>

#include "file.h"

/* Long enough for a flush that has begun to be done. */
#define SETTLE_MS 20

static void kverbs_note(struct kverbs *kv, struct ib_event *event, u32 *count)
{
	unsigned long flags;

	spin_lock_irqsave(&kv->events_lock, flags);
	if (kv->seen.nr_events < KVERBS_MAX_SEEN)
		kv->seen.events[kv->seen.nr_events++] = event->event;
	if (count)
		++*count;
	spin_unlock_irqrestore(&kv->events_lock, flags);
}

static void kverbs_event(struct ib_event *event, void *context)
{
	kverbs_note(context, event, NULL);
}

static void kverbs_qp_event(struct ib_event *event, void *context)
{
	struct kverbs *kv = context;
	u32 state;

	if (!current_work() || !in_task() || in_softirq() || irqs_disabled()) {
		kverbs_note(kv, event, &kv->seen.atomic_events);
		return;
	}
	kverbs_query(kv, &state);
	msleep(SETTLE_MS);
	kverbs_note(kv, event, state == IB_QPS_ERR ? NULL : &kv->seen.early_events);
}

static bool kverbs_arm_finds_completions(struct kverbs *kv)
{
	return ib_req_notify_cq(kv->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0;
}

static void kverbs_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct kverbs *kv = container_of(handler, struct kverbs, on_device);
	bool waiting;

	msleep(SETTLE_MS);
	waiting = kverbs_arm_finds_completions(kv);
	kverbs_note(kv, event, waiting ? &kv->seen.late_events : NULL);
}

static void kverbs_notified(struct ib_cq *cq, void *context)
{
	struct kverbs *kv = context;
	unsigned long flags;

	spin_lock_irqsave(&kv->events_lock, flags);
	kv->seen.notices++;
	spin_unlock_irqrestore(&kv->events_lock, flags);
}

static struct ib_cq *kverbs_new_cq(struct kverbs *kv)
{
	struct ib_cq_init_attr attr = { .cqe = 2 * DEPTH };

	return ib_create_cq(kv->device, kverbs_notified, kverbs_event, kv, &attr);
}

static struct ib_srq *kverbs_new_srq(struct kverbs *kv)
{
	struct ib_srq_init_attr attr = {
		.event_handler = kverbs_event,
		.srq_context = kv,
		.attr = { .max_wr = DEPTH, .max_sge = 1 },
	};

	return ib_create_srq(kv->pd, &attr);
}

/* Only the file's own QP has the SRQ, and a handler. */
static struct ib_qp *kverbs_new_qp(struct kverbs *kv, struct ib_cq *cq, bool is_own)
{
	struct ib_qp_init_attr attr = {
		.event_handler = is_own ? kverbs_qp_event : NULL,
		.qp_context = kv,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = is_own ? kv->srq : NULL,
		.cap = { .max_send_wr = DEPTH, .max_recv_wr = DEPTH, .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	return ib_create_qp(kv->pd, &attr);
}

static int kverbs_move(struct ib_qp *qp, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state, .port_num = 1 };
	int mask = state == IB_QPS_INIT ? IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS : 0;

	return ib_modify_qp(qp, &attr, IB_QP_STATE | mask);
}

static noinline int kverbs_map(struct kverbs *kv)
{
	int mapped = ib_map_mr_sg(kv->mr, kv->sg, KVERBS_MR_PAGES, NULL, PAGE_SIZE);

	if (mapped == KVERBS_MR_PAGES - 1 && kv->mr->length == mapped * PAGE_SIZE)
		return -E2BIG;
	return mapped == KVERBS_MR_PAGES ? 0 : mapped < 0 ? mapped : -ERANGE;
}

static void kverbs_list_pages(struct kverbs *kv, struct scatterlist *sg)
{
	sg_init_table(sg, KVERBS_MR_PAGES);
	for (int i = 0; i < KVERBS_MR_PAGES; i++)
		sg_set_buf(&sg[i], kv->buffer + i * PAGE_SIZE, PAGE_SIZE);
}

/* Whatever this leaves half made is freed with the file. */
int kverbs_make(struct kverbs *kv, struct kverbs_create *arg)
{
	kv->pd = ib_alloc_pd(kv->device, 0);
	if (IS_ERR(kv->pd))
		return PTR_ERR(kv->pd);
	kv->cq = kverbs_new_cq(kv);
	if (IS_ERR(kv->cq))
		return PTR_ERR(kv->cq);
	kv->srq = arg->with_srq ? kverbs_new_srq(kv) : NULL;
	if (IS_ERR(kv->srq))
		return PTR_ERR(kv->srq);
	kv->mr = ib_alloc_mr(kv->pd, IB_MR_TYPE_MEM_REG, KVERBS_MR_PAGES);
	if (IS_ERR(kv->mr))
		return PTR_ERR(kv->mr);
	kv->qp = kverbs_new_qp(kv, kv->cq, true);
	if (IS_ERR(kv->qp))
		return PTR_ERR(kv->qp);
	arg->qpn = kv->qp->qp_num;
	if (arg->hears_device) {
		INIT_IB_EVENT_HANDLER(&kv->on_device, kv->device, kverbs_device_event);
		ib_register_event_handler(&kv->on_device);
	}
	kverbs_list_pages(kv, kv->sg);
	kv->mapped = ib_dma_map_sg(kv->device, kv->sg, KVERBS_MR_PAGES, DMA_BIDIRECTIONAL);
	return kv->mapped ? kverbs_map(kv) : -ENOMEM;
}

void kverbs_free(struct kverbs *kv)
{
	if (kv->on_device.device)
		ib_unregister_event_handler(&kv->on_device);
	if (!IS_ERR_OR_NULL(kv->spare_qp))
		ib_destroy_qp(kv->spare_qp);
	if (!IS_ERR_OR_NULL(kv->spare_cq))
		ib_free_cq(kv->spare_cq);
	if (!IS_ERR_OR_NULL(kv->qp))
		ib_destroy_qp(kv->qp);
	if (!IS_ERR_OR_NULL(kv->mr))
		ib_dereg_mr(kv->mr);
	if (kv->mapped)
		ib_dma_unmap_sg(kv->device, kv->sg, KVERBS_MR_PAGES, DMA_BIDIRECTIONAL);
	if (!IS_ERR_OR_NULL(kv->srq))
		ib_destroy_srq(kv->srq);
	if (!IS_ERR_OR_NULL(kv->cq))
		ib_destroy_cq(kv->cq);
	if (!IS_ERR_OR_NULL(kv->pd))
		ib_dealloc_pd(kv->pd);
}

int kverbs_query(struct kverbs *kv, u32 *state)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr = {};
	int err = ib_query_qp(kv->qp, &attr, IB_QP_STATE, &init);

	*state = err ? ~0 : attr.qp_state;
	return err;
}

static int kverbs_passing_qp(struct kverbs *kv)
{
	struct ib_recv_wr second = { .wr_id = STRAY_ID };
	struct ib_recv_wr first = { .wr_id = STRAY_ID, .next = &second };
	struct ib_qp *qp = kverbs_new_qp(kv, kv->cq, false);
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	err = kverbs_move(qp, IB_QPS_INIT) ?: ib_post_recv(qp, &first, NULL) ?:
	      kverbs_move(qp, IB_QPS_ERR);
	msleep(SETTLE_MS);
	ib_destroy_qp(qp);
	return err;
}

static int kverbs_make_spare(struct kverbs *kv)
{
	if (kv->spare_cq)
		return -EBUSY;
	kv->spare_cq = ib_alloc_cq(kv->device, NULL, 2 * DEPTH, 0, IB_POLL_WORKQUEUE);
	if (IS_ERR(kv->spare_cq))
		return PTR_ERR(kv->spare_cq);
	kv->spare_qp = kverbs_new_qp(kv, kv->spare_cq, false);
	return PTR_ERR_OR_ZERO(kv->spare_qp) ?: kverbs_move(kv->spare_qp, IB_QPS_INIT);
}

static noinline int kverbs_dma_single(struct kverbs *kv)
{
	u64 address = ib_dma_map_single(kv->device, kv->buffer, 100, DMA_TO_DEVICE);

	if (ib_dma_mapping_error(kv->device, address))
		return -ENOMEM;
	ib_dma_unmap_single(kv->device, address, 100, DMA_TO_DEVICE);
	return 0;
}

static noinline int kverbs_dma_sg(struct kverbs *kv)
{
	struct scatterlist sg[KVERBS_MR_PAGES];

	kverbs_list_pages(kv, sg);
	if (!ib_dma_map_sg(kv->device, sg, KVERBS_MR_PAGES, DMA_TO_DEVICE))
		return -ENOMEM;
	ib_dma_unmap_sg(kv->device, sg, KVERBS_MR_PAGES, DMA_TO_DEVICE);
	return 0;
}

static int kverbs_use_gaps(struct kverbs *kv)
{
	static const unsigned int pieces[KVERBS_MR_PAGES][2] = KVERBS_PIECES;
	struct ib_mr *mr = ib_alloc_mr(kv->pd, IB_MR_TYPE_SG_GAPS, KVERBS_MR_PAGES);
	struct scatterlist sg[KVERBS_MR_PAGES];

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	ib_dereg_mr(kv->mr);
	kv->mr = mr;
	kv->has_gaps = true;
	sg_init_table(sg, KVERBS_MR_PAGES);
	for (int i = 0; i < KVERBS_MR_PAGES; i++) {
		sg_dma_address(&sg[i]) = sg_dma_address(kv->sg) + pieces[i][0];
		sg_dma_len(&sg[i]) = pieces[i][1];
	}
	for (int i = 0; i < BUFFER_SIZE; i++)
		((u8 *)kv->buffer)[i] = i;
	return ib_map_mr_sg(mr, sg, KVERBS_MR_PAGES, NULL, PAGE_SIZE) == KVERBS_MR_PAGES ? 0 : -ERANGE;
}

#define MAKE_AND_FREE(make, free) ({			\
	typeof(make) object_ = (make);			\
							\
	if (!IS_ERR(object_))				\
		free(object_);				\
	PTR_ERR_OR_ZERO(object_);			\
})

noinline int kverbs_call(struct kverbs *kv, unsigned long call)
{
	u32 state;

	switch (call) {
	case KVERBS_ALLOC_PD:
		return MAKE_AND_FREE(ib_alloc_pd(kv->device, 0), ib_dealloc_pd);
	case KVERBS_ALLOC_MR:
		return MAKE_AND_FREE(ib_alloc_mr(kv->pd, IB_MR_TYPE_MEM_REG, KVERBS_MR_PAGES),
				     ib_dereg_mr);
	case KVERBS_ALLOC_BIG_MR:
		return MAKE_AND_FREE(ib_alloc_mr(kv->pd, IB_MR_TYPE_MEM_REG, 2 * KVERBS_MR_PAGES),
				     ib_dereg_mr);
	case KVERBS_MAP_MR_SG:
		return kverbs_map(kv);
	case KVERBS_CREATE_CQ:
		return MAKE_AND_FREE(kverbs_new_cq(kv), ib_destroy_cq);
	case KVERBS_CREATE_QP:
		return MAKE_AND_FREE(kverbs_new_qp(kv, kv->cq, false), ib_destroy_qp);
	case KVERBS_CREATE_SRQ:
		return MAKE_AND_FREE(kverbs_new_srq(kv), ib_destroy_srq);
	case KVERBS_QUERY_QP:
		return kverbs_query(kv, &state);
	case KVERBS_FAIL_QP:
		return kverbs_move(kv->qp, IB_QPS_ERR);
	case KVERBS_RESET_QP:
		return kverbs_move(kv->qp, IB_QPS_RESET);
	case KVERBS_PASSING_QP:
		return kverbs_passing_qp(kv);
	case KVERBS_MAKE_SPARE:
		return kverbs_make_spare(kv);
	case KVERBS_DRAIN_SPARE:
		if (IS_ERR_OR_NULL(kv->spare_qp))
			return -ENOENT;
		ib_drain_qp(kv->spare_qp);
		return 0;
	case KVERBS_DMA_SINGLE:
		return kverbs_dma_single(kv);
	case KVERBS_DMA_SG:
		return kverbs_dma_sg(kv);
	case KVERBS_ARM_CQ:
		return kverbs_arm_finds_completions(kv) ? -EEXIST : 0;
	case KVERBS_USE_GAPS:
		return kverbs_use_gaps(kv);
	default:
		return -EINVAL;
	}
}
