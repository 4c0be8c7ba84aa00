// SPDX-License-Identifier: GPL-2.0
/* Packets and work requests, in the terms of the filters opcode, imm, min_len and max_len. */
#include "event/event.h"

/* These are fixed by the specification and the user-space ABI, but older kernels lack them. */
#define BTH_FLUSH		0x1c
#define BTH_ATOMIC_WRITE	0x1d
#define WR_FLUSH		14
#define WR_ATOMIC_WRITE		15

/* By the low bits of the BTH's opcode; the others are the transport. */
const u8 rxe_fi_packet_opcodes[RXE_FI_BTH_OPERATION + 1] = {
	[IB_OPCODE_SEND_FIRST] = RXE_FI_OP_SEND,
	[IB_OPCODE_SEND_MIDDLE] = RXE_FI_OP_SEND,
	[IB_OPCODE_SEND_LAST] = RXE_FI_OP_SEND,
	[IB_OPCODE_SEND_ONLY] = RXE_FI_OP_SEND,
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE] = RXE_FI_OP_SEND_WITH_IMM,
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE] = RXE_FI_OP_SEND_WITH_IMM,
	[IB_OPCODE_SEND_LAST_WITH_INVALIDATE] = RXE_FI_OP_SEND_WITH_INV,
	[IB_OPCODE_SEND_ONLY_WITH_INVALIDATE] = RXE_FI_OP_SEND_WITH_INV,
	[IB_OPCODE_RDMA_WRITE_FIRST] = RXE_FI_OP_RDMA_WRITE,
	[IB_OPCODE_RDMA_WRITE_MIDDLE] = RXE_FI_OP_RDMA_WRITE,
	[IB_OPCODE_RDMA_WRITE_LAST] = RXE_FI_OP_RDMA_WRITE,
	[IB_OPCODE_RDMA_WRITE_ONLY] = RXE_FI_OP_RDMA_WRITE,
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] = RXE_FI_OP_RDMA_WRITE_WITH_IMM,
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] = RXE_FI_OP_RDMA_WRITE_WITH_IMM,
	[IB_OPCODE_RDMA_READ_REQUEST] = RXE_FI_OP_RDMA_READ,
	[IB_OPCODE_RDMA_READ_RESPONSE_FIRST] = RXE_FI_OP_RDMA_READ,
	[IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE] = RXE_FI_OP_RDMA_READ,
	[IB_OPCODE_RDMA_READ_RESPONSE_LAST] = RXE_FI_OP_RDMA_READ,
	[IB_OPCODE_RDMA_READ_RESPONSE_ONLY] = RXE_FI_OP_RDMA_READ,
	[IB_OPCODE_ACKNOWLEDGE] = RXE_FI_OP_ACK,
	[IB_OPCODE_ATOMIC_ACKNOWLEDGE] = RXE_FI_OP_ATOMIC_ACK,
	[IB_OPCODE_COMPARE_SWAP] = RXE_FI_OP_ATOMIC_CMP_AND_SWP,
	[IB_OPCODE_FETCH_ADD] = RXE_FI_OP_ATOMIC_FETCH_AND_ADD,
	[BTH_FLUSH] = RXE_FI_OP_FLUSH,
	[BTH_ATOMIC_WRITE] = RXE_FI_OP_ATOMIC_WRITE,
};

const u8 rxe_fi_wr_opcodes[IB_WR_REG_MR + 1] = {
	[IB_WR_SEND] = RXE_FI_OP_SEND,
	[IB_WR_SEND_WITH_IMM] = RXE_FI_OP_SEND_WITH_IMM,
	[IB_WR_SEND_WITH_INV] = RXE_FI_OP_SEND_WITH_INV,
	[IB_WR_RDMA_WRITE] = RXE_FI_OP_RDMA_WRITE,
	[IB_WR_RDMA_WRITE_WITH_IMM] = RXE_FI_OP_RDMA_WRITE_WITH_IMM,
	[IB_WR_RDMA_READ] = RXE_FI_OP_RDMA_READ,
	[IB_WR_RDMA_READ_WITH_INV] = RXE_FI_OP_RDMA_READ,
	[IB_WR_ATOMIC_CMP_AND_SWP] = RXE_FI_OP_ATOMIC_CMP_AND_SWP,
	[IB_WR_ATOMIC_FETCH_AND_ADD] = RXE_FI_OP_ATOMIC_FETCH_AND_ADD,
	[IB_WR_LOCAL_INV] = RXE_FI_OP_LOCAL_INV,
	[IB_WR_BIND_MW] = RXE_FI_OP_BIND_MW,
	[IB_WR_REG_MR] = RXE_FI_OP_REG_MR,
	[WR_FLUSH] = RXE_FI_OP_FLUSH,
	[WR_ATOMIC_WRITE] = RXE_FI_OP_ATOMIC_WRITE,
};

static struct rxe_fi_op send_op(u32 opcode, s64 len, __be32 imm)
{
	bool has_imm = opcode == IB_WR_SEND_WITH_IMM || opcode == IB_WR_RDMA_WRITE_WITH_IMM;

	return (struct rxe_fi_op){
		.opcode = rxe_fi_wr_opcode(opcode),
		.len = len,
		.imm = has_imm ? (s64)be32_to_cpu(imm) : RXE_FI_NONE,
	};
}

struct rxe_fi_op rxe_fi_wqe_op(const struct rxe_send_wqe *wqe)
{
	return send_op(READ_ONCE(wqe->wr.opcode), wqe->dma.length, wqe->wr.ex.imm_data);
}

static s64 total_length(const struct ib_sge *sge, int count)
{
	s64 len = 0;

	for (int i = 0; i < count; i++)
		len += sge[i].length;
	return len;
}

/* Walks the chain of a call. @cursor starts as NULL. */
bool rxe_fi_next_op(const struct rxe_fi_call *call, const void **cursor, struct rxe_fi_op *op)
{
	if (call->send_wr) {
		const struct ib_send_wr *wr = *cursor;

		wr = wr ? wr->next : call->send_wr;
		if (wr)
			*op = send_op(wr->opcode, total_length(wr->sg_list, wr->num_sge),
				      wr->ex.imm_data);
		*cursor = wr;
	} else {
		const struct ib_recv_wr *wr = *cursor;

		wr = wr ? wr->next : call->recv_wr;
		if (wr)
			*op = (struct rxe_fi_op){ RXE_FI_OP_RECV,
						  total_length(wr->sg_list, wr->num_sge),
						  RXE_FI_NONE };
		*cursor = wr;
	}
	return *cursor;
}
