// SPDX-License-Identifier: GPL-2.0
/* Flips a bit of a packet. */
#include "rules/kind.h"

struct corrupt {
	s64 silent;
};

static const struct rxe_fi_attr corrupt_attrs[] = {
	{ RXE_FI_OWN(struct corrupt, silent), .type = RXE_FI_BOOL },
	RXE_FI_VICTIM_PACKET,
	RXE_FI_DIRECTION(RXE_FI_RX),
	{}
};

static bool corrupt_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	const struct corrupt *settings = rxe_fi_settings(rule);

	return !settings->silent || event->op.len;
}

static void corrupt_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct corrupt *settings = rxe_fi_settings(rule);
	u32 bytes = event->op.len ?: RXE_ICRC_SIZE;
	/* The low half of the draw has been used up by "probability". */
	u32 bit = upper_32_bits(rxe_fi_draw(rule, event->match)) % (bytes * BITS_PER_BYTE);
	u8 *data = payload_addr(event->pkt);

	/* With "lazy_icrc" the packet has none yet. */
	rxe_icrc_generate(event->skb, event->pkt);
	/* Without a payload, this is the ICRC. */
	data[bit / BITS_PER_BYTE] ^= BIT(bit % BITS_PER_BYTE);
	if (settings->silent)
		rxe_icrc_generate(event->skb, event->pkt);
	else if (!rxe_fi_is_tx(event->point))
		event->fate = RXE_FI_DROP;	/* rxe has checked the ICRC already */
}

static const struct rxe_fi_kind corrupt_kind = {
	.name = "corrupt",
	.type = RXE_FI_ON_PACKET,
	.attrs = corrupt_attrs,
	.size = sizeof(struct corrupt),
	.matches = corrupt_matches,
	.inject = corrupt_inject,
};
