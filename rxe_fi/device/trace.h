/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints, and the functions that put our objects into words for them. */
#ifndef RXE_FI_TRACE_H
#define RXE_FI_TRACE_H

#include "device/wanted.h"

extern atomic_t rxe_fi_event_tracers;

/* Called by the tracing core for the tracepoints that need the hooks awake. */
int rxe_fi_trace_events_on(void);
void rxe_fi_trace_events_off(void);
int rxe_fi_trace_packets_on(void);

void rxe_fi_trace_event(struct rxe_fi_event *event);
void rxe_fi_trace_inject(const char *rule, const char *kind, struct rxe_fi_event *event);
void rxe_fi_trace_qp_error(const struct rxe_fi_qp *qp);
void rxe_fi_trace_cm(const struct rxe_fi_event *event);
void rxe_fi_trace_wc_error(struct rxe_fi_dev *dev, u32 qpn, enum ib_wc_status status,
			   enum rxe_fi_opcode opcode);
void rxe_fi_trace_async_event(const struct rxe_fi_dev *dev, const struct rxe_fi_qp *qp,
			      enum ib_event_type type);
void __rxe_fi_trace_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx, bool dropped);

#include <trace/events/rxe_fi.h>

static inline void rxe_fi_trace_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt, bool tx,
				       bool dropped)
{
	if (trace_rxe_fi_packet_enabled())
		__rxe_fi_trace_packet(skb, pkt, tx, dropped);
}

#endif /* RXE_FI_TRACE_H */
