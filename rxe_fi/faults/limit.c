// SPDX-License-Identifier: GPL-2.0
/* A device registered from now on reports and enforces a lower limit, or lacks a capability. */
#include "rules/kind.h"

/* rxe enforces most sizes itself, and its pools the counts. verbs.c does the rest. */
enum {
	MAX_QP, MAX_QP_WR, MAX_SEND_SGE, MAX_RECV_SGE, MAX_CQ, MAX_CQE, MAX_MR, MAX_MR_SIZE, MAX_PD,
	MAX_QP_RD_ATOM, MAX_QP_INIT_RD_ATOM, MAX_SRQ, MAX_SRQ_WR, MAX_SRQ_SGE, MAX_AH, MAX_MW,
	MAX_FAST_REG_PAGE_LIST_LEN, MAX_SGL_RD,
	FIRST_CAPABILITY,
	MEM_MGT_EXTENSIONS = FIRST_CAPABILITY, MEM_WINDOW, ATOMIC
};

static const char *const attributes[] = {
	"max_qp", "max_qp_wr", "max_send_sge", "max_recv_sge", "max_cq", "max_cqe", "max_mr",
	"max_mr_size", "max_pd", "max_qp_rd_atom", "max_qp_init_rd_atom", "max_srq", "max_srq_wr",
	"max_srq_sge", "max_ah", "max_mw", "max_fast_reg_page_list_len", "max_sgl_rd",
	"mem_mgt_extensions", "mem_window", "atomic"
};

static_assert(ARRAY_SIZE(attributes) == ATOMIC + 1);

#define SIZE(name)		{ offsetof(struct rxe_dev, attr.name) }
#define COUNT(name, pool)	{ offsetof(struct rxe_dev, attr.name), \
				  offsetof(struct rxe_dev, pool.max_elem) }

/* Where a device keeps its 32-bit limits */
static const struct {
	size_t reported;
	size_t enforced;
} places[FIRST_CAPABILITY] = {
	[MAX_QP] = COUNT(max_qp, qp_pool),
	[MAX_CQ] = COUNT(max_cq, cq_pool),
	[MAX_MR] = COUNT(max_mr, mr_pool),
	[MAX_PD] = COUNT(max_pd, pd_pool),
	[MAX_SRQ] = COUNT(max_srq, srq_pool),
	[MAX_AH] = COUNT(max_ah, ah_pool),
	[MAX_MW] = COUNT(max_mw, mw_pool),
	[MAX_QP_WR] = SIZE(max_qp_wr),
	[MAX_SEND_SGE] = SIZE(max_send_sge),
	[MAX_RECV_SGE] = SIZE(max_recv_sge),
	[MAX_CQE] = SIZE(max_cqe),
	[MAX_QP_RD_ATOM] = SIZE(max_qp_rd_atom),
	[MAX_QP_INIT_RD_ATOM] = SIZE(max_qp_init_rd_atom),
	[MAX_SRQ_WR] = SIZE(max_srq_wr),
	[MAX_SRQ_SGE] = SIZE(max_srq_sge),
	[MAX_FAST_REG_PAGE_LIST_LEN] = SIZE(max_fast_reg_page_list_len),
	[MAX_SGL_RD] = SIZE(max_sgl_rd),
};

struct limit {
	s64 attribute;
	s64 value;
};

static const struct rxe_fi_attr limit_attrs[] = {
	{ RXE_FI_OWN(struct limit, attribute), RXE_FI_ONE_OF(attributes), RXE_FI_EMPTY,
	  RXE_FI_PREFIXES("IB_DEVICE_", "IBV_DEVICE_") },
	{ RXE_FI_OWN(struct limit, value), RXE_FI_RANGE(0, INT_MAX) },
	{}
};

static u32 *field(struct rxe_dev *rxe, size_t offset)
{
	return (void *)rxe + offset;
}

static int limit_check(const struct rxe_fi_rule *rule)
{
	const struct limit *settings = rxe_fi_settings(rule);

	if (settings->attribute == RXE_FI_NONE)
		return rxe_fi_refuse(rule, "attribute is empty; it must be set first");
	if (settings->attribute >= FIRST_CAPABILITY && settings->value)
		return rxe_fi_refuse(rule, "%s can only be taken away, so value must be 0",
				     attributes[settings->attribute]);
	return 0;
}

static bool limit_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct limit *settings = rxe_fi_settings(rule);
	struct rxe_dev *rxe = &event->dev->rxe;

	if (settings->attribute == MAX_MR_SIZE)
		return settings->value <= rxe->attr.max_mr_size;
	/* rxe has 0 there, for no limit. */
	if (settings->attribute == MAX_SGL_RD && !rxe->attr.max_sgl_rd)
		return true;
	return settings->attribute >= FIRST_CAPABILITY ||
	       settings->value <= *field(rxe, places[settings->attribute].reported);
}

static void lower(struct rxe_dev *rxe, int attribute, u32 value)
{
	*field(rxe, places[attribute].reported) = value;
	if (places[attribute].enforced)
		*field(rxe, places[attribute].enforced) = value;
}

static void limit_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct limit *settings = rxe_fi_settings(rule);
	struct rxe_dev *rxe = &event->dev->rxe;

	event->dev->limited = true;
	switch (settings->attribute) {
	case MAX_MR_SIZE:
		rxe->attr.max_mr_size = settings->value;
		break;
	case MEM_MGT_EXTENSIONS:
		rxe->attr.device_cap_flags &= ~IB_DEVICE_MEM_MGT_EXTENSIONS;
		break;
	case MEM_WINDOW:
		rxe->attr.device_cap_flags &= ~(IB_DEVICE_MEM_WINDOW |
						IB_DEVICE_MEM_WINDOW_TYPE_2A |
						IB_DEVICE_MEM_WINDOW_TYPE_2B);
		lower(rxe, MAX_MW, 0);
		break;
	case ATOMIC:
		rxe->attr.atomic_cap = IB_ATOMIC_NONE;
		event->dev->no_atomics = true;
		break;
	default:
		lower(rxe, settings->attribute, settings->value);
	}
	/* A READ is posted to the send queue too. */
	rxe->attr.max_sge_rd = min(rxe->attr.max_sge_rd, rxe->attr.max_send_sge);
}

static const struct rxe_fi_kind limit_kind = {
	.name = "limit",
	.type = RXE_FI_ON_REGISTER,
	.attrs = limit_attrs,
	.size = sizeof(struct limit),
	.is_state = true,
	.stacks = true,
	.check = limit_check,
	.matches = limit_matches,
	.inject = limit_inject,
};
