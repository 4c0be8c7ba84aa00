// SPDX-License-Identifier: GPL-2.0
/* Refusing a rule whose filters no event can pass. This knows nothing of any kind of fault. */
#include <net/ipv6.h>

#include "rules/kind.h"

#define OP(name)	BIT(RXE_FI_OP_##name)
#define SENDS		(OP(SEND) | OP(SEND_WITH_IMM) | OP(SEND_WITH_INV))
#define WITH_RKEY	(OP(RDMA_WRITE) | OP(RDMA_WRITE_WITH_IMM) | OP(RDMA_READ) | OP(FLUSH) | \
			 OP(ATOMIC_CMP_AND_SWP) | OP(ATOMIC_FETCH_AND_ADD) | OP(ATOMIC_WRITE))
#define REQUESTS	(SENDS | WITH_RKEY)
#define RESPONSES	(OP(RDMA_READ) | OP(ACK) | OP(ATOMIC_ACK))
#define SEND_WRS	(REQUESTS | OP(LOCAL_INV) | OP(REG_MR) | OP(BIND_MW))
#define RECEIVES	(OP(RECV) | OP(RECV_RDMA_WITH_IMM))

#define ON_A_QP		(BIT(RXE_FI_POST_SEND) | BIT(RXE_FI_POST_RECV) | BIT(RXE_FI_MODIFY_QP) | \
			 BIT(RXE_FI_QUERY_QP))
#define HAVE_LENGTH	(RXE_FI_POSTS | BIT(RXE_FI_MAP_MR_SG) | BIT(RXE_FI_REG_USER_MR))
#define KERNEL_ONLY	(BIT(RXE_FI_ALLOC_MR) | BIT(RXE_FI_MAP_MR_SG))
#define USER_ONLY	(BIT(RXE_FI_OPEN_DEVICE) | BIT(RXE_FI_QUERY_DEVICE))

#define MAX_PAYLOAD	4096

static const u32 opcodes_at[RXE_FI_NR_POINTS] = {
	[RXE_FI_AT_RX_REQUEST] = REQUESTS,
	[RXE_FI_AT_TX_REQUEST] = REQUESTS,
	[RXE_FI_AT_RX_RESPONSE] = RESPONSES,
	[RXE_FI_AT_TX_RESPONSE] = RESPONSES,
	[RXE_FI_AT_RDMA_REQUEST] = WITH_RKEY,
	[RXE_FI_AT_SEND_CQE] = SEND_WRS,
	[RXE_FI_AT_SEND_WQE] = SEND_WRS,
	[RXE_FI_AT_RECV_CQE] = RECEIVES,
	[RXE_FI_AT_RECV_WQE] = RECEIVES,
	[RXE_FI_AT_RECEIVE] = SENDS | OP(RDMA_WRITE_WITH_IMM),
	[RXE_FI_AT_REQUEST] = REQUESTS,
	[RXE_FI_AT_VERB] = SEND_WRS | OP(RECV),
};

static int check_verb(const struct rxe_fi_rule *rule)
{
	const struct rxe_fi_filter *filter = &rule->filter;
	bool is_user = rule->ulp && !strcasecmp(rule->ulp, "user");
	const char *name = rxe_fi_verb_names[filter->verb];
	u32 verb = BIT(filter->verb);

	if (!(verb & ON_A_QP) && (filter->role != RXE_FI_NONE || filter->service != RXE_FI_NONE ||
				  filter->qpn != RXE_FI_NONE || !ipv6_addr_any(&filter->peer)))
		return rxe_fi_refuse(rule,
				     "%s has no connected QP, so role, service, peer and qpn must be empty; pick by device, ulp or caller",
				     name);
	if (!(verb & RXE_FI_POSTS) && (filter->opcode != RXE_FI_NONE || filter->imm.set))
		return rxe_fi_refuse(rule, "%s takes no work requests, so opcode and imm do not apply",
				     name);
	if (!(verb & HAVE_LENGTH) &&
	    (filter->min_len != RXE_FI_NONE || filter->max_len != RXE_FI_NONE))
		return rxe_fi_refuse(rule, "%s has no length, so min_len and max_len do not apply",
				     name);
	if (filter->verb != RXE_FI_MODIFY_QP && filter->state != RXE_FI_NONE)
		return rxe_fi_refuse(rule, "state applies only to modify_qp, not to %s", name);
	if (rule->ulp && !is_user && (verb & USER_ONLY))
		return rxe_fi_refuse(rule, "only programs have %s, so ulp=%s cannot match", name,
				     rule->ulp);
	if (is_user && (verb & KERNEL_ONLY))
		return rxe_fi_refuse(rule, "only the kernel has %s, so ulp=user cannot match", name);
	if (filter->verb != RXE_FI_POST_SEND && filter->imm.set)
		return rxe_fi_refuse(rule, "%s has no immediate data, so imm cannot match", name);
	if (filter->opcode != RXE_FI_NONE &&
	    (filter->verb == RXE_FI_POST_SEND) == (filter->opcode == RXE_FI_OP_RECV))
		return rxe_fi_refuse(rule, "%s never has the opcode %s", name,
				     rxe_fi_opcode_names[filter->opcode]);
	return 0;
}

/* The client sends the REQ and the RTU, and rules see the messages that are received. */
static int check_cm(const struct rxe_fi_rule *rule)
{
	const struct rxe_fi_filter *filter = &rule->filter;
	int receiver = filter->message == RXE_FI_CM_REP ? RXE_FI_CLIENT : RXE_FI_SERVER;

	if (filter->message > RXE_FI_CM_RTU || filter->role == RXE_FI_NONE ||
	    filter->role == receiver)
		return 0;
	return rxe_fi_refuse(rule, "only a %s receives a %s, so role=%s cannot match",
			     rxe_fi_role_names[receiver], rxe_fi_message_names[filter->message],
			     rxe_fi_role_names[filter->role]);
}

static const char *where(const struct rxe_fi_rule *rule)
{
	switch (rule->type) {
	case RXE_FI_ON_PACKET:
		return "in these packets; change packet";
	case RXE_FI_ON_COMPLETION:
	case RXE_FI_ON_WORK_REQUEST:
		return "on this queue; change queue";
	default:
		return "in what this kind counts";
	}
}

int rxe_fi_check_can_match(const struct rxe_fi_rule *rule)
{
	const struct rxe_fi_filter *filter = &rule->filter;
	u32 opcodes = 0;
	int point, err;

	if (rule->type == RXE_FI_ON_CM)
		return check_cm(rule);
	err = filter->verb == RXE_FI_NONE ? 0 : check_verb(rule);
	if (err)
		return err;

	for_each_set_bit(point, &rule->points, RXE_FI_NR_POINTS)
		opcodes |= opcodes_at[point];
	/* It waits for "fire", or its events have no opcode. */
	if (!opcodes)
		return 0;
	if (filter->opcode != RXE_FI_NONE && !(opcodes & BIT(filter->opcode)))
		return rxe_fi_refuse(rule, "the opcode %s never comes %s",
				     rxe_fi_opcode_names[filter->opcode], where(rule));
	if (!(opcodes & rule->opcodes))
		return rxe_fi_refuse(rule, "what passes the other filters has no immediate data, so imm cannot match");
	if ((rule->type == RXE_FI_ON_PACKET || rule->type == RXE_FI_ON_RECEIVE) &&
	    filter->min_len > MAX_PAYLOAD)
		return rxe_fi_refuse(rule, "min_len counts the payload of one packet, which is at most %d",
				     MAX_PAYLOAD);
	return 0;
}
