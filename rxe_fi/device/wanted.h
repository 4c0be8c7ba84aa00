/* SPDX-License-Identifier: GPL-2.0 */
/* Whether anyone wants to see an event, which the hooks ask before they describe it. */
#ifndef RXE_FI_WANTED_H
#define RXE_FI_WANTED_H

#include "device/device.h"

extern atomic_t rxe_fi_generation;	/* moves on when a rule or a QP's owner changes */
extern atomic_t rxe_fi_epoch;		/* moves on when the hooks wake up */
void rxe_fi_hooks_get(void);
void rxe_fi_hooks_put(void);
void rxe_fi_forget_wanted(void);

/* Lengths are classed by their highest bit. */
static inline unsigned int rxe_fi_length_class(u32 len)
{
	return fls(min_t(u32, len, INT_MAX));
}

/*
 * The classes of length, as bits, that a rule or the trace may want to see with this opcode
 * from this QP; all of them if that has yet to be found out. Hooks ask before they describe an
 * event, so rules for other QPs, opcodes or sizes cost next to nothing.
 */
static inline u32 rxe_fi_wanted(struct rxe_fi_qp *qp, enum rxe_fi_point point,
				enum rxe_fi_opcode opcode)
{
	u64 cached = atomic64_read(&qp->wanted[point][opcode]);

	if (unlikely(upper_32_bits(cached) != (u32)atomic_read(&rxe_fi_generation)))
		return U32_MAX;
	return lower_32_bits(cached);
}

static __always_inline bool rxe_fi_wants(struct rxe_fi_qp *qp, enum rxe_fi_point point,
					 enum rxe_fi_opcode opcode, u32 len)
{
	u32 classes = rxe_fi_wanted(qp, point, opcode);

	return classes && (classes & BIT(rxe_fi_length_class(len)));
}

static __always_inline bool rxe_fi_wants_wqe(struct rxe_fi_qp *qp, enum rxe_fi_point point,
					     const struct rxe_send_wqe *wqe)
{
	return rxe_fi_wants(qp, point, rxe_fi_wr_opcode(READ_ONCE(wqe->wr.opcode)),
			    wqe->dma.length);
}

static __always_inline bool rxe_fi_wants_packet(struct rxe_pkt_info *pkt, enum rxe_fi_point point)
{
	u32 classes = rxe_fi_wanted(to_fi_qp(&pkt->qp->ibqp), point, rxe_fi_packet_opcode(pkt));

	return classes && (classes & BIT(rxe_fi_length_class(payload_size(pkt))));
}

#endif /* RXE_FI_WANTED_H */
