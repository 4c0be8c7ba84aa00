// SPDX-License-Identifier: GPL-2.0
/* A message arrives as a peer of another version, or one with a bug, would have sent it. */
#include "rules/kind.h"

#define MALFORM_MAX_BYTES 4096

enum { MALFORM_PAYLOAD, MALFORM_IMM };

static const char *const malform_parts[] = { "payload", "imm" };

struct malform {
	s64 part;
	s64 offset;
	s64 flip;
	s64 length;
};

static const struct rxe_fi_attr malform_attrs[] = {
	{ RXE_FI_FILTER(message), .type = RXE_FI_ENUM, .names = rxe_fi_message_names,
	  .max = RXE_FI_CM_REP, RXE_FI_EMPTY },
	{ RXE_FI_OWN(struct malform, part), RXE_FI_ONE_OF(malform_parts) },
	{ RXE_FI_OWN(struct malform, offset),
	  RXE_FI_RANGE(-MALFORM_MAX_BYTES, MALFORM_MAX_BYTES - 1) },
	{ RXE_FI_OWN(struct malform, flip), RXE_FI_RANGE(1, U8_MAX), .initial = 0x80 },
	{ RXE_FI_OWN(struct malform, length), RXE_FI_RANGE(0, MALFORM_MAX_BYTES - 1), RXE_FI_EMPTY },
	{}
};

static enum rxe_fi_type malform_listens_to(const struct rxe_fi_rule *rule)
{
	return rule->filter.message == RXE_FI_NONE ? RXE_FI_ON_RECEIVE : RXE_FI_ON_CM;
}

static int malform_check(const struct rxe_fi_rule *rule)
{
	const struct malform *settings = rxe_fi_settings(rule);
	const struct rxe_fi_filter *filter = &rule->filter;

	if (filter->message != RXE_FI_NONE &&
	    (settings->part == MALFORM_IMM || filter->qpn != RXE_FI_NONE ||
	     filter->opcode != RXE_FI_NONE || filter->imm.set || filter->min_len != RXE_FI_NONE ||
	     filter->max_len != RXE_FI_NONE))
		return rxe_fi_refuse(rule, "a CM message has only private data, so part, qpn, opcode, imm, min_len and max_len do not apply");
	if (settings->part == MALFORM_IMM && settings->length != RXE_FI_NONE)
		return rxe_fi_refuse(rule, "immediate data cannot be cut short, so length does not apply");
	return 0;
}

/* The part of the message that the rule is about, and its length in @len. */
static u8 *malform_part(const struct malform *settings, const struct rxe_fi_event *event, s64 *len)
{
	struct rxe_pkt_info *pkt = event->pkt;

	if (event->cm) {
		*len = event->cm->len;
		return event->cm->data;
	}
	if (settings->part == MALFORM_PAYLOAD) {
		*len = event->op.len;
		return payload_addr(pkt);
	}
	*len = pkt->mask & RXE_IMMDT_MASK ? RXE_IMMDT_BYTES : 0;
	return pkt->hdr + rxe_opcode[pkt->opcode].offset[RXE_IMMDT];
}

/* A message that has no such byte is left as it is. */
static bool malform_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const u32 whole_send = RXE_SEND_MASK | RXE_START_MASK | RXE_END_MASK;
	const struct malform *settings = rxe_fi_settings(rule);
	s64 len;

	malform_part(settings, event, &len);
	if (settings->length == RXE_FI_NONE)
		return -len <= settings->offset && settings->offset < len;
	return settings->length < len && (event->cm || (event->pkt->mask & whole_send) == whole_send);
}

static void malform_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct malform *settings = rxe_fi_settings(rule);
	s64 len;
	u8 *data = malform_part(settings, event, &len);

	if (event->cm)
		event->cm->passes = true;
	if (settings->length == RXE_FI_NONE)
		data[settings->offset < 0 ? len + settings->offset : settings->offset] ^= settings->flip;
	else if (event->cm)
		/* The CM's messages have one size, and are padded with zeroes. */
		memset(data + settings->length, 0, len - settings->length);
	else
		event->pkt->paylen -= len - settings->length;
}

static const struct rxe_fi_kind malform_kind = {
	.name = "malform",
	.type = RXE_FI_ON_RECEIVE,
	.attrs = malform_attrs,
	.size = sizeof(struct malform),
	.listens_to = malform_listens_to,
	.check = malform_check,
	.reserve = malform_reserve,
	.inject = malform_inject,
};
