// SPDX-License-Identifier: GPL-2.0
/* Answers a connection request with a reject. */
#include "device/conn.h"
#include "rules/kind.h"

#define RTRS_VERSION 0x0200

struct refuse_connect {
	s64 reason;
	s64 errno;
	char private_data[2 * RXE_FI_REJ_DATA_SIZE + 1];
};

static const struct rxe_fi_attr refuse_connect_attrs[] = {
	{ RXE_FI_OWN(struct refuse_connect, reason), RXE_FI_RANGE(1, U16_MAX),
	  .initial = IB_CM_REJ_CONSUMER_DEFINED },
	{ RXE_FI_OWN(struct refuse_connect, errno), .type = RXE_FI_ERRNO, .max = MAX_ERRNO,
	  .initial = ENETDOWN },
	{ RXE_FI_OWN(struct refuse_connect, private_data), .type = RXE_FI_HEX,
	  .max = 2 * RXE_FI_REJ_DATA_SIZE, .optional = true },
	{ RXE_FI_FILTER(message), .type = RXE_FI_ENUM, .names = rxe_fi_message_names,
	  .max = RXE_FI_CM_RTU, .initial = RXE_FI_CM_REQ },
	{}
};

/* RTRS takes empty data for success and stalls, while RTRS's data would strand RDS. */
static void refuse_connect_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct refuse_connect *settings = rxe_fi_settings(rule);
	const __le16 for_rtrs[] = {
		cpu_to_le16(RXE_FI_RTRS_MAGIC),
		cpu_to_le16(RTRS_VERSION),
		cpu_to_le16(-settings->errno),
	};
	size_t len = strlen(settings->private_data) / 2;
	struct rxe_fi_cm *cm = event->cm;

	cm->reject_reason = settings->reason;
	if (len)
		WARN_ON_ONCE(hex2bin(cm->reject_data, settings->private_data, len));
	else if (cm->rtrs)
		memcpy(cm->reject_data, for_rtrs, sizeof(for_rtrs));
}

static const struct rxe_fi_kind refuse_connect_kind = {
	.name = "refuse_connect",
	.type = RXE_FI_ON_CM,
	.attrs = refuse_connect_attrs,
	.size = sizeof(struct refuse_connect),
	.is_state = true,
	.inject = refuse_connect_inject,
};
