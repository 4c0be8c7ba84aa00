// SPDX-License-Identifier: GPL-2.0
/* fail_dma, and the count of mappings. */
#include "lib/suite.h"

#define RULE "client/fail_dma"

#define NEED_DMA() do {								\
	NEED_KVERBS();								\
	if (try_set(".", "count_dma", "1") == EOPNOTSUPP)			\
		SKIP(return, "this kernel has no DMA operations for devices");	\
} while (0)

static long mappings(void)
{
	char value[32];

	MUST(!file_read("/sys/class/infiniband/" CLIENT "/dma_mappings", value, sizeof(value)));
	return strtol(value, NULL, 10);
}

TEST(the_nth_mapping_fails_and_the_qp_stays_well)
{
	NEED_DMA();
	connect_pair(.kernel_client = true);
	arm(RULE " nth=2 times=2");
	expect_equal(kernel_call(client, KVERBS_DMA_SINGLE), 0);
	expect_equal(kernel_call(client, KVERBS_DMA_SINGLE), ENOMEM);
	expect_equal(kernel_call(client, KVERBS_DMA_SG), ENOMEM);
	expect_equal(kernel_call(client, KVERBS_DMA_SG), 0);
	expect_counts(RULE, 4, 2);
	kernel_post(client, KVERBS_READ, KVERBS_WRITE);
	expect(client, .send = "success*2");
}

TEST(mappings_are_picked_by_owner_caller_and_length)
{
	NEED_DMA();
	connect_pair(.kernel_client = true);
	arm(RULE ".own times=0 ulp=kverbs");
	arm(RULE ".other times=0 ulp=rtrs");
	arm(RULE ".caller times=0 caller=kverbs_dma_sg");
	arm(RULE ".short times=0 min_len=100 max_len=100");
	arm("server/fail_dma times=0");
	kernel_call(client, KVERBS_DMA_SINGLE);
	kernel_call(client, KVERBS_DMA_SG);
	kernel_call(client, KVERBS_DMA_SG);
	expect_counts(RULE ".own", 3, 0);
	expect_counts(RULE ".other", 0, 0);
	expect_counts(RULE ".caller", 2, 0);
	expect_counts(RULE ".short", 1, 0);
	expect_counts("server/fail_dma", 0, 0);
}

TEST(the_cm_is_left_alone_and_user_memory_is_not)
{
	NEED_DMA();
	arm("any/fail_dma.kernel times=-1 max_len=%d", SLOT_SIZE - 1);
	devices_recreate();
	connect_pair();
	expect_traffic();
	expect_counts("any/fail_dma.kernel", 0, 0);
	arm(RULE " ulp=user");
	ASSERT_FALSE(ibv_reg_mr(client->pd, client->buffer, SLOT_SIZE, 0));
	ASSERT_TRUE(ibv_reg_mr(client->pd, client->buffer, SLOT_SIZE, 0));
}

TEST(mappings_are_counted_until_they_are_unmapped)
{
	struct ibv_mr *mr;
	long before;

	NEED_DMA();
	before = mappings();
	connect_pair(.kernel_client = true);
	expect_equal(mappings(), before + 1);
	arm(RULE " nth=2");
	for (int i = 0; i < 3; i++)
		kernel_call(client, KVERBS_DMA_SINGLE);
	expect_equal(mappings(), before + 1);

	connect_pair(.without_cm = true);
	mr = ibv_reg_mr(client->pd, client->buffer, SLOT_SIZE, 0);
	expect_equal(mappings(), before + 3);
	MUST(!ibv_dereg_mr(mr));
	expect_equal(mappings(), before + 2);
}

TEST(a_rule_starts_the_count_on_a_device_that_is_in_use)
{
	NEED_DMA();
	set(".", "count_dma", "0");
	devices_recreate();
	connect_pair(.kernel_client = true);
	ASSERT_TRUE(access("/sys/class/infiniband/" CLIENT "/dma_mappings", F_OK));
	arm(RULE);
	expect_attr(".", "count_dma", "1");
	expect_equal(kernel_call(client, KVERBS_DMA_SG), ENOMEM);
	kernel_post(client, KVERBS_WRITE);
	expect(client, .send = "success");
}

SUITE_MAIN
