// SPDX-License-Identifier: GPL-2.0
/* A DMA mapping fails. */
#include "hooks/hooks.h"
#include "rules/kind.h"

static int fail_dma_check(const struct rxe_fi_rule *rule)
{
	return rxe_fi_count_dma(rule->path);
}

/* A mapping that is hit is not made, and that is all there is to do. */
static const struct rxe_fi_kind fail_dma_kind = {
	.name = "fail_dma",
	.type = RXE_FI_ON_DMA,
	.check = fail_dma_check,
};
