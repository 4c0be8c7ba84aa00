// SPDX-License-Identifier: GPL-2.0
/* Which rules an event matches. This knows nothing of any kind of fault. */
#include <net/ipv6.h>

#include "device/trace.h"
#include "device/wanted.h"
#include "rules/kind.h"
#include "rules/match.h"

#define MAY_HAVE_IMM	(BIT(RXE_FI_OP_SEND_WITH_IMM) | BIT(RXE_FI_OP_RDMA_WRITE_WITH_IMM) | \
			 BIT(RXE_FI_OP_RECV) | BIT(RXE_FI_OP_RECV_RDMA_WITH_IMM))

struct rxe_fi_ruleset rxe_fi_any_device;

static bool listens_at(const struct rxe_fi_rule *rule, enum rxe_fi_point point)
{
	const struct rxe_fi_filter *filter = &rule->filter;

	if (rxe_fi_type_of(point) != rule->type)
		return false;

	switch (rule->type) {
	case RXE_FI_ON_PACKET:
		return filter->packet != RXE_FI_NO_PACKET &&
		       filter->packet != (rxe_fi_is_response(point) ? RXE_FI_REQUEST :
								      RXE_FI_RESPONSE) &&
		       filter->direction != (rxe_fi_is_tx(point) ? RXE_FI_RX : RXE_FI_TX);
	case RXE_FI_ON_COMPLETION:
	case RXE_FI_ON_WORK_REQUEST:
		return filter->queue != (rxe_fi_is_recv_queue(point) ? RXE_FI_SEND_QUEUE :
								       RXE_FI_RECV_QUEUE);
	default:
		return true;
	}
}

void rxe_fi_prepare_filter(struct rxe_fi_rule *rule)
{
	const struct rxe_fi_filter *filter = &rule->filter;

	rule->type = rule->kind->listens_to ? rule->kind->listens_to(rule) : rule->kind->type;
	rule->points = 0;
	for (int point = 0; point < RXE_FI_NR_POINTS; point++)
		if (listens_at(rule, point))
			rule->points |= BIT(point);
	rule->opcodes = filter->opcode == RXE_FI_NONE ? U32_MAX : BIT(filter->opcode);
	if (filter->imm.set && rule->type != RXE_FI_ON_VERB)
		rule->opcodes &= MAY_HAVE_IMM;
	/* An empty max_len is the largest u32. */
	rule->classes = GENMASK(rxe_fi_length_class(filter->max_len),
				rxe_fi_length_class(max_t(s64, filter->min_len, 0)));
	rule->ulp = filter->ulp[0] ? rxe_fi_ulp_of_module(filter->ulp) : NULL;
}

static bool passes(s64 filter, s64 value)
{
	return filter == RXE_FI_NONE || filter == value;
}

bool rxe_fi_owner_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_owner *owner,
			  const struct rxe_fi_qp *qp)
{
	const struct rxe_fi_filter *filter = &rule->filter;

	if (filter->qpn == RXE_FI_NONE ? rxe_fi_is_qp1(qp) :
	    !qp || qp->rxe.ibqp.qp_num != filter->qpn)
		return false;
	return passes(filter->role, owner->role) && passes(filter->service, owner->service) &&
	       (ipv6_addr_any(&filter->peer) || ipv6_addr_equal(&filter->peer, &owner->peer)) &&
	       (!rule->ulp || !strcasecmp(rule->ulp, owner->ulp));
}

static bool opcode_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_op *op)
{
	return rule->opcodes & BIT(op->opcode);
}

/* An unknown length and an empty min_len are both -1, which max_len must not take for short. */
static bool len_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_op *op)
{
	return op->len >= rule->filter.min_len && (u64)op->len <= (u64)rule->filter.max_len;
}

static bool imm_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_op *op)
{
	const struct rxe_fi_mask *imm = &rule->filter.imm;

	return !imm->set || (op->imm != RXE_FI_NONE && !((op->imm ^ imm->value) & imm->mask));
}

/* Each filter may be met by a different work request. */
static noinline bool chain_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_call *call)
{
	bool opcode = false, len = false, imm = false;
	const void *cursor = NULL;
	struct rxe_fi_op op;

	while (rxe_fi_next_op(call, &cursor, &op)) {
		opcode |= opcode_matches(rule, &op);
		len |= len_matches(rule, &op);
		imm |= imm_matches(rule, &op);
	}
	return opcode && len && imm;
}

/* The move to the error state begins a drain, which only a rule that names the state meets. */
static bool call_matches(const struct rxe_fi_filter *filter, const struct rxe_fi_call *call)
{
	return passes(filter->verb, call->verb) &&
	       (filter->state == RXE_FI_NONE ? call->state != IB_QPS_ERR :
					       call->state == filter->state);
}

/* The cheapest tests come first. */
static bool matches(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct rxe_fi_op *op = &event->op;

	if (!(rule->points & BIT(event->point)))
		return false;
	if (event->call && !call_matches(&rule->filter, event->call))
		return false;
	if (event->cm && rule->filter.message != RXE_FI_CM_ANY &&
	    rule->filter.message != event->cm->message)
		return false;
	if (event->call && rxe_fi_has_wrs(event->call) ? !chain_matches(rule, event->call) :
	    !len_matches(rule, op) || !opcode_matches(rule, op) || !imm_matches(rule, op))
		return false;
	if (rule->after && !atomic64_read(&rule->after->injected))
		return false;
	return rxe_fi_owner_matches(rule, event->owner, event->qp) &&
	       (!rule->kind->matches || rule->kind->matches(rule, event)) &&
	       (!rule->filter.caller[0] || rxe_fi_called_by(event->stack, rule->filter.caller));
}

static u32 wanted_by(struct rxe_fi_ruleset *set, const struct rxe_fi_event *event)
{
	struct rxe_fi_rule *rule;
	u32 classes = 0;

	list_for_each_entry_rcu(rule, &set->rules[rxe_fi_type_of(event->point)], live) {
		if (!(rule->points & BIT(event->point)) ||
		    !rxe_fi_owner_matches(rule, event->owner, event->qp))
			continue;
		if (event->call)
			return U32_MAX;
		if (opcode_matches(rule, &event->op))
			classes |= rule->classes;
	}
	return classes;
}

/*
 * Fills the QP's cache for events like this one; all calls of verbs share one entry. An answer
 * that a change overtakes carries the old generation, and is found again.
 */
static void remember_wanted(const struct rxe_fi_event *event)
{
	enum rxe_fi_opcode opcode = event->call ? RXE_FI_OP_NONE : event->op.opcode;
	atomic64_t *cached = &event->qp->wanted[event->point][opcode];
	u32 generation = atomic_read_acquire(&rxe_fi_generation);
	struct rxe_fi_ruleset *set;
	u32 classes;

	if (upper_32_bits(atomic64_read(cached)) == generation)
		return;
	set = rcu_dereference(event->dev->rules);
	classes = atomic_read(&rxe_fi_event_tracers) ? U32_MAX :
		  wanted_by(&rxe_fi_any_device, event) | (set ? wanted_by(set, event) : 0);
	atomic64_set(cached, (u64)generation << 32 | classes);
}

bool rxe_fi_is_heard(struct rxe_fi_dev *dev, enum rxe_fi_type type)
{
	struct rxe_fi_ruleset *set;
	bool heard;

	rcu_read_lock();
	set = rcu_dereference(dev->rules);
	heard = atomic_read(&rxe_fi_event_tracers) || !list_empty(&rxe_fi_any_device.rules[type]) ||
		(set && !list_empty(&set->rules[type]));
	rcu_read_unlock();
	return heard;
}

/*
 * Every rule counts its match, but only one hits, so that no rule claims a packet that another
 * has already lost. It is injected last, as the event may be gone afterwards.
 */
bool rxe_fi_offer(struct rxe_fi_event *event)
{
	enum rxe_fi_type type = rxe_fi_type_of(event->point);
	struct rxe_fi_rule *rule, *hit = NULL;
	struct rxe_fi_ruleset *sets[2];

	if (trace_rxe_fi_event_enabled() && !rxe_fi_is_qp1(event->qp))
		rxe_fi_trace_event(event);

	rcu_read_lock();
	if (event->qp)
		remember_wanted(event);
	sets[0] = rcu_dereference(event->dev->rules);
	sets[1] = &rxe_fi_any_device;
	for (size_t i = !sets[0]; i < ARRAY_SIZE(sets); i++) {
		list_for_each_entry_rcu(rule, &sets[i]->rules[type], live) {
			u64 match;

			if (!matches(rule, event))
				continue;
			match = atomic64_inc_return(&rule->matched);
			if (hit || !rxe_fi_claim(rule, event, match))
				continue;
			if (rule->kind->stacks)
				rxe_fi_inject(rule, event);
			else
				hit = rule;
		}
	}
	if (hit)
		rxe_fi_inject(hit, event);
	rcu_read_unlock();
	return hit;
}

/* For an event that only this rule has asked for. */
void rxe_fi_offer_to(struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	if (matches(rule, event) && rxe_fi_claim(rule, event, atomic64_inc_return(&rule->matched)))
		rxe_fi_inject(rule, event);
}
