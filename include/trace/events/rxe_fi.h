/* SPDX-License-Identifier: GPL-2.0 */
/* Each tracepoint prints key=value words. Fields are text, because any of them may be "-". */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rxe_fi

#if !defined(_TRACE_RXE_FI_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_RXE_FI_H

#include <linux/tracepoint.h>

/* The arguments of __assign_str() differ between kernels, and a device may be renamed under it. */
#define rxe_fi_assign(field) strscpy(__get_str(field), field, __get_dynamic_array_len(field))

/* Anything that a rule could match. The details depend on the type. */
TRACE_EVENT_FN(rxe_fi_event,
	       TP_PROTO(const char *type, const char *dev, const char *qpn, const char *ulp,
			const char *role, const char *service, const char *opcode, const char *len,
			const char *imm, const char *details),
	       TP_ARGS(type, dev, qpn, ulp, role, service, opcode, len, imm, details),
	       TP_STRUCT__entry(__string(type, type) __string(dev, dev) __string(qpn, qpn)
				__string(ulp, ulp) __string(role, role) __string(service, service)
				__string(opcode, opcode) __string(len, len) __string(imm, imm)
				__string(details, details)),
	       TP_fast_assign(rxe_fi_assign(type);
			      rxe_fi_assign(dev);
			      rxe_fi_assign(qpn);
			      rxe_fi_assign(ulp);
			      rxe_fi_assign(role);
			      rxe_fi_assign(service);
			      rxe_fi_assign(opcode);
			      rxe_fi_assign(len);
			      rxe_fi_assign(imm);
			      rxe_fi_assign(details);),
	       TP_printk("type=%s dev=%s qpn=%s ulp=%s role=%s service=%s opcode=%s len=%s imm=%s%s",
			 __get_str(type), __get_str(dev), __get_str(qpn), __get_str(ulp),
			 __get_str(role), __get_str(service), __get_str(opcode), __get_str(len),
			 __get_str(imm), __get_str(details)),
	       rxe_fi_trace_events_on,
	       rxe_fi_trace_events_off);

/* A rule hits. */
TRACE_EVENT(rxe_fi_inject,
	    TP_PROTO(const char *rule, const char *kind, const char *dev, const char *qpn,
		     const char *ulp, const char *role, const char *opcode, const char *len,
		     const char *match, const char *raddr, const char *rkey, const char *details),
	    TP_ARGS(rule, kind, dev, qpn, ulp, role, opcode, len, match, raddr, rkey, details),
	    TP_STRUCT__entry(__string(rule, rule) __string(kind, kind) __string(dev, dev)
			     __string(qpn, qpn) __string(ulp, ulp) __string(role, role)
			     __string(opcode, opcode) __string(len, len) __string(match, match)
			     __string(raddr, raddr) __string(rkey, rkey) __string(details, details)),
	    TP_fast_assign(rxe_fi_assign(rule);
			   rxe_fi_assign(kind);
			   rxe_fi_assign(dev);
			   rxe_fi_assign(qpn);
			   rxe_fi_assign(ulp);
			   rxe_fi_assign(role);
			   rxe_fi_assign(opcode);
			   rxe_fi_assign(len);
			   rxe_fi_assign(match);
			   rxe_fi_assign(raddr);
			   rxe_fi_assign(rkey);
			   rxe_fi_assign(details);),
	    TP_printk("rule=%s kind=%s dev=%s qpn=%s ulp=%s role=%s opcode=%s len=%s match=%s raddr=%s rkey=%s%s",
		      __get_str(rule), __get_str(kind), __get_str(dev), __get_str(qpn),
		      __get_str(ulp), __get_str(role), __get_str(opcode), __get_str(len),
		      __get_str(match), __get_str(raddr), __get_str(rkey), __get_str(details)));

/* A QP enters the error state, for any reason. */
TRACE_EVENT(rxe_fi_qp_error,
	    TP_PROTO(const char *dev, const char *qpn, const char *ulp, const char *role),
	    TP_ARGS(dev, qpn, ulp, role),
	    TP_STRUCT__entry(__string(dev, dev) __string(qpn, qpn) __string(ulp, ulp)
			     __string(role, role)),
	    TP_fast_assign(rxe_fi_assign(dev);
			   rxe_fi_assign(qpn);
			   rxe_fi_assign(ulp);
			   rxe_fi_assign(role);),
	    TP_printk("dev=%s qpn=%s ulp=%s role=%s", __get_str(dev), __get_str(qpn),
		      __get_str(ulp), __get_str(role)));

/* A CM message is received. */
TRACE_EVENT(rxe_fi_cm,
	    TP_PROTO(const char *dev, const char *message, const char *ulp, const char *role,
		     const char *service, const char *peer),
	    TP_ARGS(dev, message, ulp, role, service, peer),
	    TP_STRUCT__entry(__string(dev, dev) __string(message, message) __string(ulp, ulp)
			     __string(role, role) __string(service, service) __string(peer, peer)),
	    TP_fast_assign(rxe_fi_assign(dev);
			   rxe_fi_assign(message);
			   rxe_fi_assign(ulp);
			   rxe_fi_assign(role);
			   rxe_fi_assign(service);
			   rxe_fi_assign(peer);),
	    TP_printk("dev=%s message=%s ulp=%s role=%s service=%s peer=%s", __get_str(dev),
		      __get_str(message), __get_str(ulp), __get_str(role), __get_str(service),
		      __get_str(peer)));

/* A completion with an error status is queued. Of a QP's flush errors, only the first. */
TRACE_EVENT(rxe_fi_wc_error,
	    TP_PROTO(const char *dev, const char *qpn, const char *ulp, const char *role,
		     const char *status, const char *opcode),
	    TP_ARGS(dev, qpn, ulp, role, status, opcode),
	    TP_STRUCT__entry(__string(dev, dev) __string(qpn, qpn) __string(ulp, ulp)
			     __string(role, role) __string(status, status)
			     __string(opcode, opcode)),
	    TP_fast_assign(rxe_fi_assign(dev);
			   rxe_fi_assign(qpn);
			   rxe_fi_assign(ulp);
			   rxe_fi_assign(role);
			   rxe_fi_assign(status);
			   rxe_fi_assign(opcode);),
	    TP_printk("dev=%s qpn=%s ulp=%s role=%s status=%s opcode=%s", __get_str(dev),
		      __get_str(qpn), __get_str(ulp), __get_str(role), __get_str(status),
		      __get_str(opcode)));

/* A fault raises an asynchronous event. */
TRACE_EVENT(rxe_fi_async_event,
	    TP_PROTO(const char *dev, const char *qpn, const char *event),
	    TP_ARGS(dev, qpn, event),
	    TP_STRUCT__entry(__string(dev, dev) __string(qpn, qpn) __string(event, event)),
	    TP_fast_assign(rxe_fi_assign(dev);
			   rxe_fi_assign(qpn);
			   rxe_fi_assign(event);),
	    TP_printk("dev=%s qpn=%s event=%s", __get_str(dev), __get_str(qpn), __get_str(event)));

/* A packet is sent, or lost to a fault. The data starts at the IP header. */
TRACE_EVENT_FN(rxe_fi_packet,
	       TP_PROTO(const char *dev, bool tx, bool dropped, u32 len, const void *data,
			u32 kept),
	       TP_ARGS(dev, tx, dropped, len, data, kept),
	       TP_STRUCT__entry(__string(dev, dev) __field(bool, tx) __field(bool, dropped)
				__field(u32, len) __dynamic_array(u8, data, kept)),
	       TP_fast_assign(rxe_fi_assign(dev);
			      __entry->tx = tx;
			      __entry->dropped = dropped;
			      __entry->len = len;
			      memcpy(__get_dynamic_array(data), data, kept);),
	       TP_printk("dev=%s direction=%s dropped=%d len=%u data=%s", __get_str(dev),
			 __entry->tx ? "tx" : "rx", __entry->dropped, __entry->len,
			 __print_hex_str(__get_dynamic_array(data), __get_dynamic_array_len(data))),
	       rxe_fi_trace_packets_on,
	       rxe_fi_hooks_put);

#endif /* _TRACE_RXE_FI_H */

#include <trace/define_trace.h>
