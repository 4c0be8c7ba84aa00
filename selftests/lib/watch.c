// SPDX-License-Identifier: GPL-2.0
/* Gathering completions and events, and comparing them with what a test expects. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "kernel.h"
#include "pair.h"

#define MAX_ENDS	64
#define QUIET_MS	10
#define LONGEST_NAP_MS	1000

static struct end *ends[MAX_ENDS];
static int nr_ends;

#define for_each_end(end) \
	for (struct end **at_ = ends, *(end); at_ < ends + nr_ends && ((end) = *at_); at_++)

static const char * const statuses[] = {
	"success", "loc_len_err", "loc_qp_op_err", "loc_eec_op_err", "loc_prot_err",
	"wr_flush_err", "mw_bind_err", "bad_resp_err", "loc_access_err", "rem_inv_req_err",
	"rem_access_err", "rem_op_err", "retry_exc_err", "rnr_retry_exc_err", "loc_rdd_viol_err",
	"rem_inv_rd_req_err", "rem_abort_err", "inv_eecn_err", "inv_eec_state_err", "fatal_err",
	"resp_timeout_err", "general_err",
};

static const char * const events[] = {
	"cq_err", "qp_fatal", "qp_req_err", "qp_access_err", "comm_est", "sq_drained",
	"path_mig", "path_mig_err", "device_fatal", "port_active", "port_err", "lid_change",
	"pkey_change", "sm_change", "srq_err", "srq_limit_reached", "qp_last_wqe_reached",
	"client_reregister", "gid_change",
};

static const char * const states[] = { "reset", "init", "rtr", "rts", "sqd", "sqe", "err" };

#define NAME(names, value) ((size_t)(value) < ARRAY_SIZE(names) ? (names)[value] : "unknown")

const char *event_name(enum ibv_event_type event)
{
	return NAME(events, event);
}

void end_watch(struct end *end)
{
	MUST(nr_ends < MAX_ENDS);
	ends[nr_ends++] = end;
}

void journal_add(struct journal *journal, const char *word)
{
	char *last = journal->text + journal->last;
	size_t len = strlen(word), used = strlen(journal->text);

	MUST(used + len + sizeof(" *4294967295") < sizeof(journal->text));
	if (!strncmp(last, word, len) && (!last[len] || last[len] == '*')) {
		sprintf(last + len, "*%d", ++journal->repeats);
		return;
	}
	sprintf(journal->text + used, "%s%s", used ? " " : "", word);
	journal->last = used + !!used;
	journal->repeats = 1;
}

/* An error completion has no valid opcode, so the ID says which queue it is from. */
uint64_t next_wr_id(struct queue *queue)
{
	uint64_t index = 0;

	while (queue != &ends[index / 2]->send && queue != &ends[index / 2]->recv)
		index += 2;
	index += queue == &ends[index / 2]->recv;
	return index << 32 | queue->posted++;
}

void record_completion(uint64_t wr_id, int status)
{
	uint32_t index = wr_id >> 32, number = wr_id;
	struct queue *queue;

	MUST(index / 2 < (uint32_t)nr_ends);
	queue = index % 2 ? &ends[index / 2]->recv : &ends[index / 2]->send;
	if (number < queue->completed || number >= queue->posted)
		fail("work request %u completed out of turn, as %s", number,
		     NAME(statuses, status));
	while (queue->completed++ < number)
		journal_add(&queue->journal, "lost");
	journal_add(&queue->journal, NAME(statuses, status));
}

static void drain_cq(struct end *end, struct ibv_cq *cq)
{
	struct ibv_wc wc;

	ibv_req_notify_cq(cq, 0);
	while (ibv_poll_cq(cq, 1, &wc) > 0) {
		end->junk += wc.status != IBV_WC_SUCCESS && wc.byte_len;
		end->vendor_errs += wc.vendor_err;
		record_completion(wc.wr_id, wc.status);
	}
}

static bool concerns(const struct ibv_async_event *event, const struct end *end)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		return event->element.cq == end->send.cq || event->element.cq == end->recv.cq;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return event->element.srq == end->srq;
	case IBV_EVENT_QP_FATAL ... IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return event->element.qp == end->qp;
	default:
		return true;
	}
}

static void drain_events(struct ibv_context *context)
{
	struct ibv_async_event event;

	fcntl(context->async_fd, F_SETFL, O_NONBLOCK);
	while (!ibv_get_async_event(context, &event)) {
		for_each_end(end) {
			if (end->context != context || !concerns(&event, end))
				continue;
			/* Stock rxe repeats this each time that a failed responder runs. */
			if (event.event_type == IBV_EVENT_QP_LAST_WQE_REACHED && end->last_wqes++)
				continue;
			journal_add(&end->events, event_name(event.event_type));
		}
		ibv_ack_async_event(&event);
	}
}

static void drain_channel(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *unused;

	fcntl(channel->fd, F_SETFL, O_NONBLOCK);
	while (!ibv_get_cq_event(channel, &cq, &unused))
		ibv_ack_cq_events(cq, 1);
}

enum { FD_CM, FD_EVENTS, FD_CQ, FDS_PER_END };

/* Returns as soon as a descriptor has had something to read. */
void watch_once(long ms)
{
	struct pollfd fds[MAX_ENDS][FDS_PER_END];
	int count = nr_ends;

	for (int i = 0; i < count; i++) {
		const struct end *end = ends[i];

		fds[i][FD_CM].fd = end->pair->cm_channel ? end->pair->cm_channel->fd : -1;
		fds[i][FD_EVENTS].fd = end->qp ? end->context->async_fd : -1;
		fds[i][FD_CQ].fd = end->qp ? end->channel->fd : -1;
		for (int j = 0; j < FDS_PER_END; j++)
			fds[i][j].events = POLLIN;
	}
	poll(fds[0], count * FDS_PER_END, ms);
	for (int i = 0; i < count; i++) {
		struct end *end = ends[i];

		if (fds[i][FD_CM].revents)
			cm_handle_events(end->pair);
		if (fds[i][FD_EVENTS].revents)
			drain_events(end->context);
		if (fds[i][FD_CQ].revents)
			drain_channel(end->channel);
		/* The descriptors of a device that has gone are always ready. */
		if (fds[i][FD_EVENTS].revents & ~POLLIN)
			sleep_ms(ms);
		if (end->kernel_fd)
			kernel_gather(end);
		if (end->qp && end->send.posted != end->send.completed)
			drain_cq(end, end->send.cq);
		if (end->qp && end->recv.posted != end->recv.completed)
			drain_cq(end, end->recv.cq);
	}
}

void watch(long ms)
{
	long deadline = now_ms() + ms;

	watch_once(0);
	for (long left = ms; left > 0; left = deadline - now_ms())
		watch_once(left);
	for_each_end(end) {
		struct ibv_wc wc;

		/* Nothing is outstanding, so any completion is one too many. */
		if (end->qp && (ibv_poll_cq(end->send.cq, 1, &wc) > 0 ||
				ibv_poll_cq(end->recv.cq, 1, &wc) > 0))
			record_completion(wc.wr_id, wc.status);
	}
}

static const char *state_of(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	unsigned int state;

	if (end->kernel_fd) {
		state = kernel_gather(end).state;
		return state < ARRAY_SIZE(states) ? states[state] : "gone";
	}
	if (!end->qp)
		return "none";
	if (ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init))
		return "gone";
	return NAME(states, attr.qp_state);
}

static void describe(char *line, size_t size, const struct sight *sight)
{
	snprintf(line, size, "send [%s] recv [%s] events [%s] cm [%s] state %s", sight->send ?: "",
		 sight->recv ?: "", sight->events ?: "", sight->cm ?: "", sight->state ?: "rts");
}

static const char *look(struct end *end, bool with_state)
{
	static char line[4 * sizeof(end->cm.text) + 64];

	describe(line, sizeof(line), &(struct sight){
		.send = end->send.journal.text,
		.recv = end->recv.journal.text,
		.events = end->events.text,
		.cm = end->cm.text,
		.state = with_state ? state_of(end) : "-",
	});
	return line;
}

static void forget(struct end *end)
{
	end->send.journal = end->recv.journal = end->events = end->cm = (struct journal){};
}

const char *take_sight(struct end *end)
{
	const char *line = look(end, true);

	forget(end);
	return line;
}

long end_expect(struct end *end, const struct sight *sight)
{
	bool with_state = !sight->state || strcmp(sight->state, "-") != 0;
	long start = now_ms(), nap = 1, waited;
	char wanted[1024];

	describe(wanted, sizeof(wanted), sight);
	watch_once(0);
	while (strcmp(look(end, with_state), wanted) != 0 &&
	       now_ms() - start < (sight->within_ms ?: PATIENCE_MS)) {
		watch_once(nap);
		nap = nap < LONGEST_NAP_MS ? nap * 2 : nap;
	}
	waited = now_ms() - start;
	watch(QUIET_MS);
	if (strcmp(look(end, with_state), wanted) != 0)
		fail("the %s\n#   saw    %s\n#   wanted %s", end->name, look(end, with_state),
		     wanted);
	forget(end);
	return waited;
}
