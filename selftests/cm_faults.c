// SPDX-License-Identifier: GPL-2.0
/* The kinds that act on the connection manager's messages: refuse_connect and drop_cm. */
#include "lib/suite.h"

/* The CM resends after about 4.3 s, 15 times. */
#define CM_RESEND_MS	4000
#define CM_GIVES_UP_MS	300000

/* The start of RTRS's request: a version byte, padding, its magic and its own version. */
static const unsigned char rtrs_request[] = { 0, 0, 0xbd, 0x1b, 0x00, 0x02, 0, 0 };

static void expect_reject_data(const char *hex)
{
	char seen[2 * sizeof(client->reject_data) + 1];

	for (size_t i = 0; i < sizeof(client->reject_data); i++)
		sprintf(seen + 2 * i, "%02x", client->reject_data[i]);
	if (strncmp(seen, hex, strlen(hex)) != 0 || seen[strlen(hex) +
						       strspn(seen + strlen(hex), "0")])
		fail("the reject's data is %s, not %s", seen, hex);
}

static void expect_refusal(int reason)
{
	expect(client, .cm = text("rejected(%d)", reason), .state = "-",
	       .within_ms = CM_RESEND_MS / 4);
	expect(server, .state = "none");
}

TEST(refuse_connect_rejects_at_once_until_disabled)
{
	struct pair *old = connect_pair();

	arm("server/refuse_connect");
	for (int i = 1; i <= 2; i++) {
		start_pair(.service = SERVICE + i);
		expect_refusal(28);
		expect_reject_data("");
	}
	expect_counts("server/refuse_connect", 2, 2);
	AT(pair_expect_traffic(old));
	disarm("server/refuse_connect");
	connect_pair(.service = SERVICE + 3);
	expect_traffic();
}

TEST(refuse_connect_ends_after_its_times)
{
	arm("server/refuse_connect times=1 reason=8");
	start_pair();
	expect_refusal(8);
	connect_pair(.service = SERVICE + 1);
	expect_counts("server/refuse_connect", 2, 1);
}

TEST(refuse_connect_sends_the_private_data)
{
	char longest[2 * sizeof(client->reject_data) + 1] = "";

	memset(longest, 'a', sizeof(longest) - 1);
	arm("server/refuse_connect private_data=%s", longest);
	start_pair();
	expect_refusal(28);
	expect_reject_data(longest);
}

TEST(refuse_connect_answers_rtrs_in_its_own_form)
{
	arm("server/refuse_connect");
	start_pair(.private_data = rtrs_request, .private_data_len = sizeof(rtrs_request));
	expect_refusal(28);
	expect_reject_data("bd1b00029cff");

	arm("server/refuse_connect errno=EBUSY");
	start_pair(.private_data = rtrs_request, .private_data_len = sizeof(rtrs_request),
		   .service = SERVICE + 1);
	expect_refusal(28);
	expect_reject_data("bd1b0002f0ff");
}

TEST(refuse_connect_sits_on_the_receiver)
{
	arm("client/refuse_connect");
	connect_pair();
	expect_counts("client/refuse_connect", 0, 0);
}

TEST(refuse_connect_at_the_reply)
{
	arm("client/refuse_connect message=rep times=1");
	start_pair();
	expect(client, .cm = "rejected(28)", .state = "-");
	expect(server, .cm = "connect_request rejected(28)", .state = "err");
	expect_counts("client/refuse_connect", 1, 1);
	connect_pair(.service = SERVICE + 1);
}

TEST(refuse_connect_at_ready_to_use)
{
	arm("server/refuse_connect message=rtu times=1");
	start_pair();
	expect(client, .cm = "established rejected(28)", .state = "err");
	expect(server, .cm = "connect_request rejected(28)", .state = "err");
	expect_counts("server/refuse_connect", 1, 1);
	connect_pair(.service = SERVICE + 1);
}

static void connect_late(const char *rule, const char *message)
{
	long start = now_ms();

	arm("%s message=%s", rule, message);
	start_pair();
	expect(server, .cm = "connect_request established", .within_ms = CM_GIVES_UP_MS);
	expect(client, .cm = "established");
	expect_range(now_ms() - start, CM_RESEND_MS, 5 * CM_RESEND_MS);
	expect_equal(injected(rule), 1);
	expect_traffic();
}

TEST(drop_cm_of_a_request_is_made_good)
{
	connect_late("server/drop_cm", "req");
}

TEST(drop_cm_of_a_reply_is_made_good)
{
	connect_late("client/drop_cm", "rep");
}

TEST(drop_cm_of_ready_to_use_is_made_good)
{
	connect_late("server/drop_cm", "rtu");
}

TEST(drop_cm_that_lasts_ends_in_a_timeout)
{
	arm("server/drop_cm message=any times=-1");
	start_pair();
	expect(client, .cm = text("unreachable(%d)", -ETIMEDOUT), .state = "-",
	       .within_ms = CM_GIVES_UP_MS);
	expect(server, .state = "none");
	expect_range(injected("server/drop_cm"), 16, 17);
	disarm("server/drop_cm");
	connect_pair(.service = SERVICE + 1);
}

TEST(drop_cm_of_a_disconnect_request_is_made_good)
{
	long waited;

	connect_pair();
	arm("server/drop_cm message=dreq role=server service=%d", SERVICE);
	MUST(!rdma_disconnect(client->id));
	waited = expect(client, .cm = "disconnected", .state = "err", .within_ms = CM_GIVES_UP_MS);
	expect_range(waited, CM_RESEND_MS, 5 * CM_RESEND_MS);
	expect(server, .cm = "disconnected", .state = "err");
	expect_counts("server/drop_cm", 2, 1);
}

/* The server has left time-wait when the request comes again, and so never answers it. */
TEST(drop_cm_of_a_disconnect_reply_ends_in_a_timeout)
{
	connect_pair();
	arm("client/drop_cm message=drep role=client service=%d", SERVICE);
	MUST(!rdma_disconnect(client->id));
	expect(server, .cm = "disconnected", .state = "err");
	expect(client, .cm = text("disconnected(%d)", -ETIMEDOUT), .state = "err",
	       .within_ms = CM_GIVES_UP_MS);
	expect_counts("client/drop_cm", 1, 1);
}

TEST(drop_cm_of_a_reject_delays_it)
{
	long waited;

	arm("client/drop_cm message=rej");
	start_pair(.no_listener = true);
	waited = expect(client, .cm = "rejected(8)", .state = "-", .within_ms = CM_GIVES_UP_MS);
	expect_range(waited, CM_RESEND_MS, 5 * CM_RESEND_MS);
	expect_counts("client/drop_cm", 2, 1);
}

TEST(refuse_connect_calls_a_connection_stale)
{
	arm("server/refuse_connect reason=10 times=1");
	start_pair();
	expect(client, .cm = "rejected(10)", .state = "-");
	expect(server, .state = "none");
	connect_pair(.service = SERVICE + 1);
	expect_traffic();
}

SUITE_MAIN
