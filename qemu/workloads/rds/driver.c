// SPDX-License-Identifier: GPL-2.0
/*
 * The steps of the RDS workload, as requests to the two endpoints.
 *
 * RDMA goes in rounds. One end, the owner, offers some buffers. The other answers with a plain
 * message, then reads or writes them all. The owner frees its MRs when the notifications are in,
 * or as soon as one is bad or overdue: RDS does not reconnect while an MR is in use.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <linux/rds.h>

#include "control.h"
#include "remote.h"
#include "../lib/step.h"

#define MESSAGES_PER_BURST 12
#define OFFER_INTERVAL_MS 4
#define MAX_UNANSWERED_OFFERS 750
#define LINGER_MS 100

struct buffer {
	uint32_t pages;		/* 0 ends the list */
	uint32_t flags;
};

static struct remote client = { .name = "client" }, server = { .name = "server" };

/* The last round. It outlives a step that gives up, and a later step finishes it. */
static struct {
	struct remote *owner;
	struct buffer buffers[SLOTS];
	uint32_t unconfirmed;	/* slots whose success the owner has yet to check */
	bool revoked;		/* its MRs were freed because a wait was overdue */
} transfer;

/* The first promise that RDS broke. Every later step but teardown reports it too. */
static const char *bad_data;

/* Of the current command. */
static unsigned long stall_ms;
static struct {
	const char *name;
	unsigned long pages;	/* of its one operation, whose notification is then printed */
	unsigned int messages, reads, writes, errors;
	const char *first_error;
} tally;

static struct remote *peer_of(const struct remote *end)
{
	return end == &client ? &server : &client;
}

static void count_error(const char *name)
{
	if (!tally.errors++)
		tally.first_error = name;
}

static const char *status_name(int32_t status)
{
	static const char *const names[] = {
		[RDS_RDMA_SUCCESS] = "RDS_RDMA_SUCCESS",
		[RDS_RDMA_REMOTE_ERROR] = "RDS_RDMA_REMOTE_ERROR",
		[RDS_RDMA_CANCELED] = "RDS_RDMA_CANCELED",
		[RDS_RDMA_DROPPED] = "RDS_RDMA_DROPPED",
		[RDS_RDMA_OTHER_ERROR] = "RDS_RDMA_OTHER_ERROR",
	};

	return (uint32_t)status < ARRAY_SIZE(names) ? names[status] : "an unknown status";
}

static void note_notifications(const struct reply *reply)
{
	transfer.unconfirmed |= reply->succeeded;
	for (unsigned int slot = 0; slot < SLOTS; slot++) {
		const struct buffer *buffer = &transfer.buffers[slot];
		bool write = buffer->flags & OFFER_WRITE, failed = reply->failed & 1U << slot;

		if (!failed && !(reply->succeeded & 1U << slot))
			continue;
		tally.writes += write;
		tally.reads += !write;
		if (failed)
			count_error(status_name(reply->status[slot]));
		if (failed || tally.pages)
			printf("%s: notification for an RDMA %s of %u pages: %s\n", tally.name,
			       write ? "write" : "read", buffer->pages,
			       status_name(reply->status[slot]));
	}
}

/* Returns the errno of the reply to the last request. */
static int collect(struct remote *end)
{
	uint32_t sent = end->reply.sent;

	remote_wait(end);
	tally.messages += end->reply.sent - sent;
	note_notifications(&end->reply);
	if (!bad_data && end->reply.bad_data[0])
		bad_data = end->reply.bad_data;
	return end->reply.error;
}

static int call(struct remote *end, enum request_type type, uint32_t count)
{
	remote_ask(end, (struct request){ .type = type, .count = count });
	return collect(end);
}

static bool succeeded(int error)
{
	if (error)
		count_error(errno_name(error));
	return !error;
}

/* Both ends work on the request at the same time. */
static bool call_both(enum request_type type, uint32_t count)
{
	const struct request request = { .type = type, .count = count };
	bool client_ok;

	remote_ask(&client, request);
	remote_ask(&server, request);
	client_ok = succeeded(collect(&client));
	return succeeded(collect(&server)) && client_ok;
}

/* A wait that is overdue gets one more chance, with no MR left to hold up a reconnect. */
static int wait_for(struct remote *end, enum request_type type, uint32_t count)
{
	int error = call(end, type, count);

	if (error != ETIMEDOUT)
		return error;
	call_both(REQUEST_RELEASE, true);
	transfer.revoked = true;
	return call(end, type, count);
}

/* Waits until everything that @sender has sent has arrived. */
static bool deliver(struct remote *sender)
{
	return succeeded(wait_for(peer_of(sender), REQUEST_RECEIVE, sender->reply.sent));
}

static bool ping(struct remote *sender)
{
	return succeeded(call(sender, REQUEST_PING, 0)) && deliver(sender);
}

static bool exchange_messages(void)
{
	call_both(REQUEST_SEND, MESSAGES_PER_BURST);
	return deliver(&client) && deliver(&server);
}

/* Waits for the last round's notifications, and has the data of its writes checked. */
static int settle(void)
{
	struct remote *initiator = peer_of(transfer.owner);
	int error = initiator->reply.pending ? wait_for(initiator, REQUEST_SETTLE, 0) : 0;

	if (transfer.unconfirmed)
		call(transfer.owner, REQUEST_CONFIRM, transfer.unconfirmed);
	transfer.unconfirmed = 0;
	return error;
}

/* Returns false if the connection has stopped moving. Other errors are only counted. */
static bool run_round(struct remote *owner, const struct buffer buffers[SLOTS])
{
	struct remote *initiator = peer_of(owner);
	unsigned int errors = tally.errors;
	uint32_t offered = 0;
	bool moving;

	if (!succeeded(settle()) || bad_data)
		return false;
	transfer.owner = owner;
	memcpy(transfer.buffers, buffers, sizeof(transfer.buffers));
	for (uint32_t slot = 0; slot < SLOTS && buffers[slot].pages; slot++) {
		remote_ask(owner, (struct request){ REQUEST_OFFER, buffers[slot].pages, slot,
						    buffers[slot].flags });
		if (succeeded(collect(owner)))
			offered |= 1U << slot;
	}
	transfer.revoked = false;
	moving = deliver(owner) && ping(initiator) && !bad_data;
	if (moving && transfer.revoked) {
		count_error(errno_name(ETIMEDOUT));
	} else if (moving) {
		succeeded(call(initiator, REQUEST_TRANSFER, offered));
		call(initiator, REQUEST_AWAIT, 0);
	}
	succeeded(call(owner, REQUEST_RELEASE, tally.errors > errors || initiator->reply.pending));
	return moving && succeeded(settle());
}

/*
 * An application is not told when its connection drops, and goes on registering memory all through
 * the reconnect. With a sound connection this is a single offer.
 */
static bool offer_until_heard(struct remote *owner)
{
	struct remote *peer = peer_of(owner);

	for (int i = 0; i < MAX_UNANSWERED_OFFERS; i++) {
		succeeded(call(owner, REQUEST_OFFER, 1));
		call(peer, REQUEST_LINGER, OFFER_INTERVAL_MS);
		succeeded(call(owner, REQUEST_RELEASE, false));
		if (peer->reply.received == owner->reply.sent)
			break;
	}
	return deliver(owner);
}

/* Starts the endpoints, which have no sockets yet. */
static void do_start(void)
{
	char *local = getenv("CLIENT0"), *peer = getenv("SERVER0");

	if (!local || !peer)
		step_broken("CLIENT0 and SERVER0 are not set");
	if (!client.pid) {
		remote_start(&client, (char *[]){ "rds_endpoint", local, peer, NULL });
		remote_start(&server, (char *[]){ "on_server", "rds_endpoint", peer, local, NULL });
	}
}

static void do_setup(void)
{
	do_start();
	/* A plain message makes the connection, and memory cannot be registered without one. */
	if (call_both(REQUEST_OPEN, 0) && ping(&client) && ping(&server))
		printf("setup: %s and %s are connected\n", getenv("CLIENT0"), getenv("SERVER0"));
}

static void do_run(void)
{
	/* MRs of up to 2 pages have their own pool; over 8 pages take several work requests. */
	static const struct buffer rounds[][SLOTS] = {
		{ { 4, OFFER_WRITE | OFFER_INVALIDATE }, { 4, 0 },
		  { 1, OFFER_WRITE | OFFER_USE_ONCE }, { 2, OFFER_UNALIGNED | OFFER_SCATTERED } },
		{ { 1, OFFER_USE_ONCE }, { 3, OFFER_WRITE | OFFER_UNALIGNED | OFFER_GET_MR },
		  { 2, OFFER_GET_MR | OFFER_INVALIDATE }, { 7, OFFER_WRITE | OFFER_SCATTERED } },
		{ { 20, OFFER_WRITE | OFFER_GET_MR | OFFER_USE_ONCE }, { 1, OFFER_INVALIDATE } },
		{ { 12, OFFER_UNALIGNED | OFFER_INVALIDATE }, { 2, OFFER_WRITE } },
	};

	if (!exchange_messages() || !offer_until_heard(&client) || !offer_until_heard(&server))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++)
		if (!run_round(i % 2 ? &client : &server, rounds[i]))
			return;
	exchange_messages();
}

static void do_probe(void)
{
	static const struct buffer write[SLOTS] = { { 1, OFFER_WRITE | OFFER_INVALIDATE } };
	static const struct buffer read[SLOTS] = { { 1, OFFER_INVALIDATE } };

	/* Three turns, so that each end has had all its earlier messages acknowledged. */
	if (!ping(&client) || !ping(&server) || !ping(&client))
		return;
	/* A task that is stalled may have the notification in its hands. */
	for (unsigned long waited = 0; settle() == ETIMEDOUT; waited += 2 * OVERDUE_MS) {
		if (waited < stall_ms)
			continue;
		bad_data = "an RDMA operation was never notified, though later messages arrived";
		return;
	}
	/* Operations of an earlier step may have failed just now; only new ones count. */
	tally.errors = 0;
	if (run_round(&server, write))
		run_round(&client, read);
}

static void do_verify(void)
{
	if (deliver(&client) && deliver(&server) && succeeded(settle()) &&
	    call_both(REQUEST_LINGER, LINGER_MS) && !bad_data)
		printf("verify: %u messages arrived whole, once and in order\n",
		       client.reply.sent + server.reply.sent);
}

static void do_teardown(void)
{
	remote_stop(&client);
	remote_stop(&server);
	bad_data = NULL;
	control_stop();
}

static void do_messages(void)
{
	exchange_messages();
}

static void one_operation(uint32_t flags)
{
	const struct buffer buffers[SLOTS] = {
		{ tally.pages, flags | OFFER_UNALIGNED | OFFER_INVALIDATE },
	};

	run_round(&server, buffers);
}

static void do_read(void)
{
	one_operation(0);
}

static void do_write(void)
{
	one_operation(OFFER_WRITE);
}

static const struct step {
	const char *name;
	void (*function)(void);
	bool takes_pages, reports;
} steps[] = {
	{ "start", do_start, false, false },
	{ "setup", do_setup, false, false },
	{ "run", do_run, false, true },
	{ "probe", do_probe, false, false },
	{ "verify", do_verify, false, false },
	{ "teardown", do_teardown, false, false },
	{ "messages", do_messages, false, true },
	{ "read", do_read, true, false },
	{ "write", do_write, true, false },
};

static const struct step *find_step(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (!strcmp(steps[i].name, name))
			return &steps[i];
	step_broken("usage: rds_driver start|setup|run|probe|verify|teardown|messages|"
		    "read N|write N");
}

static int serve(const struct command *command)
{
	const struct step *step = find_step(command->name);

	memset(&tally, 0, sizeof(tally));
	tally.name = step->name;
	tally.pages = command->number;
	stall_ms = command->stall_ms;
	step->function();

	if (bad_data) {
		printf("data: %s\n", bad_data);
		return STEP_BAD_DATA;
	}
	if (step->reports || tally.errors) {
		printf("%s: %u messages, %u RDMA writes, %u RDMA reads, %u errors", step->name,
		       tally.messages, tally.writes, tally.reads, tally.errors);
		if (tally.errors)
			printf(" (%s)", tally.first_error);
		putchar('\n');
	}
	return tally.errors ? STEP_ULP_ERROR : STEP_DONE;
}

static unsigned long parse_pages(const char *text)
{
	char *rest;
	unsigned long pages = strtoul(text, &rest, 10);

	if (*rest || pages < 1 || pages > SLOT_PAGES)
		step_broken("\"%s\" is not a number of pages from 1 to %d", text, SLOT_PAGES);
	return pages;
}

static int ask_driver(int argc, char **argv)
{
	const struct step *step = find_step(argc > 1 ? argv[1] : "");
	struct command command = { .stall_ms = strtoul(getenv("STALL_MS") ?: "0", NULL, 10) };

	snprintf(command.name, sizeof(command.name), "%s", step->name);
	if (step->takes_pages)
		command.number = parse_pages(argc > 2 ? argv[2] : "");
	if (step->function == do_teardown && !control_exists())
		return STEP_DONE;
	if ((step->function == do_start || step->function == do_setup) && !control_exists())
		control_start(serve);
	return control_call(&command);
}

int main(int argc, char **argv)
{
	return step_main(argc, argv, ask_driver);
}
