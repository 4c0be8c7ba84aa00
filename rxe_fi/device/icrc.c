// SPDX-License-Identifier: GPL-2.0
/* With the setting "lazy_icrc", a packet that no fault has changed carries 0 for its ICRC. */
#include "device/device.h"
#include "device/trace.h"

DEFINE_STATIC_KEY_FALSE(rxe_fi_lazy_icrc_key);

static __be32 *icrc_of(struct rxe_pkt_info *pkt)
{
	return (__be32 *)(pkt->hdr + pkt->paylen - RXE_ICRC_SIZE);
}

/* A captured packet has its ICRC, for the tools that read it. */
void rxe_fi_generate_icrc_lazily(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	if (trace_rxe_fi_packet_enabled())
		rxe_icrc_generate(skb, pkt);
	else
		*icrc_of(pkt) = 0;
}

int rxe_fi_check_icrc_lazily(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	return *icrc_of(pkt) ? rxe_icrc_check(skb, pkt) : 0;
}
