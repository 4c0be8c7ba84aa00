// SPDX-License-Identifier: GPL-2.0
/*
 * MRs of the type IB_MR_TYPE_SG_GAPS, whose entries may begin and end anywhere in a page. rxe keeps
 * the MR's keys, state and range as for any other, and the entries are here in place of its pages.
 */
#include <linux/slab.h>

#include "device/device.h"

struct rxe_fi_gaps {
	u32 room;
	u32 count;
	struct rxe_fi_piece {
		u8 *start;
		u32 len;
	} pieces[];
};

struct ib_mr *rxe_fi_alloc_mr_with_gaps(struct ib_pd *pd, u32 max_num_sg)
{
	struct rxe_fi_gaps *gaps = kvzalloc(struct_size(gaps, pieces, max_num_sg), GFP_KERNEL);
	struct ib_mr *mr;

	if (!gaps)
		return ERR_PTR(-ENOMEM);
	gaps->room = max_num_sg;
	mr = rxe_fi_stock_ops->alloc_mr(pd, IB_MR_TYPE_MEM_REG, max_num_sg);
	if (IS_ERR(mr))
		kvfree(gaps);
	else
		to_rmr(mr)->gaps = gaps;
	return mr;
}

/* The MR's addresses begin at that of its first byte, as on mlx5. */
int rxe_fi_map_with_gaps(struct ib_mr *ibmr, struct scatterlist *list, int nents,
			 unsigned int *offset)
{
	struct rxe_fi_gaps *gaps = to_rmr(ibmr)->gaps;
	unsigned int skip = offset ? *offset : 0;
	struct scatterlist *sg;
	int i;

	if (nents <= 0 || skip > sg_dma_len(list))
		return -EINVAL;
	/* rxe's checks know no other type, and the core has noted the one that was asked for. */
	ibmr->type = IB_MR_TYPE_MEM_REG;
	ibmr->iova = sg_dma_address(list) + skip;
	ibmr->length = 0;
	gaps->count = min_t(u32, nents, gaps->room);
	for_each_sg(list, sg, gaps->count, i) {
		gaps->pieces[i].start = (u8 *)(uintptr_t)sg_dma_address(sg) + skip;
		gaps->pieces[i].len = sg_dma_len(sg) - skip;
		ibmr->length += gaps->pieces[i].len;
		skip = 0;
	}
	if (offset)
		*offset = 0;
	return gaps->count;
}

int rxe_fi_copy_with_gaps(struct rxe_mr *mr, u64 iova, void *addr, unsigned int length,
			  bool to_mr)
{
	const struct rxe_fi_gaps *gaps = mr->gaps;
	u64 skip = iova - mr->ibmr.iova;

	for (u32 i = 0; i < gaps->count && length; i++) {
		const struct rxe_fi_piece *piece = &gaps->pieces[i];
		u32 bytes;

		if (skip >= piece->len) {
			skip -= piece->len;
			continue;
		}
		bytes = min_t(u32, piece->len - skip, length);
		if (to_mr)
			memcpy(piece->start + skip, addr, bytes);
		else
			memcpy(addr, piece->start + skip, bytes);
		addr += bytes;
		length -= bytes;
		skip = 0;
	}
	return length ? -EINVAL : 0;
}
