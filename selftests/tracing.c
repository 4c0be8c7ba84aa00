// SPDX-License-Identifier: GPL-2.0
/* The tracepoints, read from a trace instance of the test's own. */
#include <fnmatch.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/suite.h"

#define TRACEFS		"/sys/kernel/tracing"
#define INSTANCE	TRACEFS "/instances/rxe_fi_selftest"

FIXTURE(trace) { bool available; };

FIXTURE_SETUP(trace)
{
	mount("tracefs", TRACEFS, "tracefs", 0, NULL);
	rmdir(INSTANCE);
	self->available = !mkdir(INSTANCE, 0700);
	if (self->available)
		MUST(!file_write(INSTANCE "/events/rxe_fi/enable", "1", 1));
}

FIXTURE_TEARDOWN(trace)
{
	rmdir(INSTANCE);
}

#define NEED_TRACING() do {						\
	if (!self->available)						\
		SKIP(return, "this kernel has no tracefs");		\
} while (0)

/* The records that match a shell pattern from their name on. */
static int records(const char *pattern)
{
	FILE *file = fopen(INSTANCE "/trace", "re");
	char line[2048];
	int count = 0;

	MUST(file);
	while (fgets(line, sizeof(line), file)) {
		const char *name = strstr(line, ": rxe_fi_");

		line[strcspn(line, "\n")] = '\0';
		count += name && !fnmatch(pattern, name + strlen(": rxe_fi_"), 0);
	}
	fclose(file);
	return count;
}

static void check_records(int wanted, const char *pattern)
{
	if (records(pattern) == wanted)
		return;
	shell("cut -c 40-250 " INSTANCE "/trace");
	fail("%d records, not %d, match %s", records(pattern), wanted, pattern);
}

#define expect_records(wanted, ...) AT(check_records(wanted, text(__VA_ARGS__)))

TEST_F(trace, events_show_without_any_rule)
{
	NEED_TRACING();
	connect_pair();
	post_receives(server, 1);
	post(client, RDMA_WRITE_WITH_IMM, .imm = 0x1234);
	expect(client, .send = "success");
	expect_records(1, "event: type=packet dev=%s qpn=%d ulp=user role=server service=%d %s",
		       SERVER, server->qpn, SERVICE,
		       "opcode=rdma_write_with_imm len=64 imm=*1234 *direction=rx packet=request*");
	expect_records(1, "event: type=rdma_request dev=" SERVER " *");
	expect_records(1, "event: type=receive dev=" SERVER " *");
	expect_records(1, "event: type=work_request dev=" CLIENT " *queue=send*");
	expect_records(1, "event: type=completion dev=" SERVER " *queue=recv*");
	expect_records(1, "event: type=cm dev=" CLIENT " *role=client *message=rep*");
	expect_records(1, "event: type=verb dev=" CLIENT " *verb=modify_qp state=rtr *");
	expect_records(0, "event: type=packet dev=* qpn=1 *");
	expect_records(1, "cm: dev=" SERVER " message=req *role=server service=%d peer=%s", SERVICE,
		       CLIENT_IPV4);
	expect_records(0, "inject: *");
}

TEST_F(trace, an_injection_and_what_follows)
{
	NEED_TRACING();
	connect_pair(.without_cm = true);
	arm("server/remote_access nth=2");
	post(client, RDMA_WRITE, .count = 2, .len = 2 * MTU);
	expect(client, .send = "success rem_access_err", .state = "err");
	expect_records(1, "inject: rule=server/remote_access kind=remote_access dev=" SERVER
		       " qpn=%d ulp=user role=- opcode=rdma_write len=%d match=2 raddr=%p rkey=%#x",
		       server->qpn, 2 * MTU, server->buffer->slots[1], server->mr->rkey);
	expect_records(1, "async_event: dev=" SERVER " qpn=%d event=qp_access_err", server->qpn);
	expect_records(1, "wc_error: dev=" CLIENT " *status=rem_access_err *");
	expect_records(1, "qp_error: dev=" CLIENT " qpn=%d ulp=user role=-", client->qpn);
}

TEST_F(trace, a_flushed_queue_is_one_record)
{
	NEED_TRACING();
	connect_pair(.without_cm = true);
	post_receives(server, 5);
	expect_equal(move_qp(server, IBV_QPS_ERR), 0);
	expect(server, .recv = "wr_flush_err*5", .state = "err");
	expect_records(1, "wc_error: dev=" SERVER " *status=wr_flush_err *");
}

TEST_F(trace, packets_are_captured)
{
	NEED_TRACING();
	connect_pair(.type = IBV_QPT_UD);
	arm("server/drop");
	post(client, SEND);
	expect(client, .send = "success");
	expect_records(1, "packet: dev=" CLIENT " direction=tx dropped=0 len=116 data=45*01020304*");
	expect_records(1, "packet: dev=" SERVER " direction=rx dropped=1 len=116 data=45*01020304*");
}

TEST_F(trace, a_kernel_verb_shows_its_call_site)
{
	NEED_TRACING();
	NEED_KVERBS();
	connect_pair(.kernel_client = true);
	kernel_post(client, KVERBS_REG_MR, KVERBS_WRITE);
	expect_records(1, "event: type=verb *ulp=kverbs *verb=post_send *chain=2 %s",
		       "wrs=reg_mr,rdma_write stack=kverbs_post_sends@kverbs,*");
}

SUITE_MAIN
