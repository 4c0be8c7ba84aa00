// SPDX-License-Identifier: GPL-2.0
/* Raises an asynchronous event, with the change of state that goes with it. */
#include "rules/kind.h"

#define OF_THE_DEVICE	(BIT(IB_EVENT_DEVICE_FATAL) | BIT(IB_EVENT_PORT_ACTIVE) | \
			 BIT(IB_EVENT_PORT_ERR) | BIT(IB_EVENT_LID_CHANGE) | \
			 BIT(IB_EVENT_PKEY_CHANGE) | BIT(IB_EVENT_SM_CHANGE) | \
			 BIT(IB_EVENT_CLIENT_REREGISTER) | BIT(IB_EVENT_GID_CHANGE))
#define NEEDS_AN_SRQ	(BIT(IB_EVENT_SRQ_ERR) | BIT(IB_EVENT_SRQ_LIMIT_REACHED) | \
			 BIT(IB_EVENT_QP_LAST_WQE_REACHED))

struct async_event {
	s64 event;
};

static const struct rxe_fi_attr async_event_attrs[] = {
	{ RXE_FI_OWN(struct async_event, event), RXE_FI_ONE_OF(rxe_fi_async_names), RXE_FI_EMPTY,
	  RXE_FI_PREFIXES("IB_EVENT_", "IBV_EVENT_") },
	RXE_FI_CUE_PACKET,
	RXE_FI_DIRECTION(RXE_FI_ANY_DIRECTION),
	{}
};

static int type_of(const struct rxe_fi_rule *rule)
{
	const struct async_event *settings = rxe_fi_settings(rule);

	return settings->event;
}

static int async_event_check(const struct rxe_fi_rule *rule)
{
	if (type_of(rule) == RXE_FI_NONE)
		return rxe_fi_refuse(rule, "event is empty; it must be set first");
	return 0;
}

static bool async_event_is_device_wide(const struct rxe_fi_rule *rule)
{
	return BIT(type_of(rule)) & OF_THE_DEVICE;
}

static bool async_event_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct rxe_fi_qp *qp = event->qp;

	if (async_event_is_device_wide(rule))
		return true;
	if (!rxe_fi_qp_is_live(qp))
		return false;
	/* A CQ or an SRQ fails once, however many QPs share it. */
	if (BIT(type_of(rule)) & NEEDS_AN_SRQ)
		return qp->rxe.srq && !READ_ONCE(qp->rxe.srq->error);
	return !rxe_fi_cq_failed_qp(to_fi_cq(qp->rxe.ibqp.recv_cq), qp);
}

static bool async_event_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	return type_of(rule) != IB_EVENT_PORT_ERR || rxe_fi_link_reserve(event);
}

static void raise_for_device(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	switch (type_of(rule)) {
	case IB_EVENT_DEVICE_FATAL:
		event->fate = RXE_FI_DROP;
		rxe_fi_fail_device(event->dev);
		break;
	case IB_EVENT_PORT_ERR:
		rxe_fi_link_down(rule, event, rxe_fi_fault_end(rule, event), false);
		break;
	case IB_EVENT_PORT_ACTIVE:
		rxe_fi_link_up(event->dev);
		break;
	case IB_EVENT_GID_CHANGE:
		rxe_fi_raise_gid_change(event->dev);
		break;
	default:
		rxe_fi_raise_on_device(event->dev, type_of(rule));
	}
}

static void raise_for_qp(enum ib_event_type type, struct rxe_fi_event *event)
{
	struct rxe_fi_qp *qp = event->qp;

	switch (type) {
	case IB_EVENT_CQ_ERR:
		rxe_fi_overflow_cq(to_fi_cq(qp->rxe.ibqp.recv_cq));
		type = IB_EVENT_QP_FATAL;
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		event->fate = RXE_FI_DROP;
		rxe_fi_fail_qp(qp, type);
		break;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		event->fate = RXE_FI_DROP;
		rxe_fi_fail_qp(qp, __is_defined(RXE_FI_HAVE_LAST_WQE_EVENT) ? RXE_FI_NONE : type);
		break;
	case IB_EVENT_SRQ_ERR:
		event->fate = RXE_FI_DROP;
		rxe_fi_fail_srq(qp);
		break;
	case IB_EVENT_SRQ_LIMIT_REACHED:
		WRITE_ONCE(qp->rxe.srq->limit, 0);
		rxe_fi_raise_on_srq(qp, type);
		break;
	default:
		rxe_fi_raise_on_qp(qp, type);
	}
}

static void async_event_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	if (async_event_is_device_wide(rule))
		raise_for_device(rule, event);
	else
		raise_for_qp(type_of(rule), event);
}

static const struct rxe_fi_kind async_event_kind = {
	.name = "async_event",
	.type = RXE_FI_ON_PACKET,
	.attrs = async_event_attrs,
	.size = sizeof(struct async_event),
	.has_fire = true,
	.check = async_event_check,
	.matches = async_event_matches,
	.reserve = async_event_reserve,
	.inject = async_event_inject,
	.is_device_wide = async_event_is_device_wide,
};
