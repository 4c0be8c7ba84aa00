// SPDX-License-Identifier: GPL-2.0
/* Devices that can do more than rxe. */
#include "lib/suite.h"

static void rxe_refuses_gaps(void)
{
	connect_pair(.kernel_client = true);
	MUST(kernel_call(client, KVERBS_USE_GAPS));
}

static void pieces_go_out_and_come_in(void)
{
	static const unsigned int pieces[][2] = KVERBS_PIECES;
	const unsigned char *sent;

	connect_pair(.kernel_client = true);
	expect_equal(kernel_call(client, KVERBS_USE_GAPS), 0);
	expect_posted(kernel_post(client, KVERBS_REG_MR, KVERBS_WRITE), 0, 2);
	expect(client, .send = "success*2");
	sent = server->buffer->slots[0];
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		for (unsigned int at = 0; at < pieces[i][1]; at++)
			expect_equal(*sent++, pieces[i][0] + at);

	/* The third request reads the third slot, and the fourth writes that to the fourth. */
	memcpy(server->buffer->slots[2], server->buffer->source, MESSAGE);
	expect_posted(kernel_post(client, KVERBS_READ), 0, 1);
	expect(client, .send = "success");
	expect_posted(kernel_post(client, KVERBS_WRITE, KVERBS_LOCAL_INV), 0, 2);
	expect(client, .send = "success*2");
	expect_equal(wrong_bits(server, 3, MESSAGE), 0);
}

TEST(an_mr_with_gaps_has_just_its_pieces)
{
	NEED_KVERBS();
	in_child(rxe_refuses_gaps);
	arm("client/capability attribute=sg_gaps");
	devices_recreate();
	expect_counts("client/capability", 1, 1);
	in_child(pieces_go_out_and_come_in);
	disarm("client/capability");
	devices_recreate();
}

SUITE_MAIN
