// SPDX-License-Identifier: GPL-2.0
/* Delivers a packet twice. */
#include "rules/kind.h"

static const struct rxe_fi_attr duplicate_attrs[] = {
	RXE_FI_VICTIM_PACKET,
	RXE_FI_DIRECTION(RXE_FI_RX),
	{}
};

static bool duplicate_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	event->reserved = skb_copy(event->skb, RXE_FI_GFP);
	if (event->reserved && rxe_fi_packet_get(event->pkt))
		return true;
	kfree_skb(event->reserved);
	return false;
}

static void duplicate_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	struct sk_buff *copy = event->reserved;
	struct rxe_pkt_info pkt = *event->pkt;

	pkt.hdr = copy->data + (pkt.hdr - event->skb->data);
	/* rxe may look here for a network device to put, and skb_copy() leaves it unset. */
	skb_shinfo(copy)->destructor_arg = NULL;
	rxe_fi_packet_resume(copy, &pkt, rxe_fi_is_tx(event->point));
}

static const struct rxe_fi_kind duplicate_kind = {
	.name = "duplicate",
	.type = RXE_FI_ON_PACKET,
	.attrs = duplicate_attrs,
	.reserve = duplicate_reserve,
	.inject = duplicate_inject,
};
