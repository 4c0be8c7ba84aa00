// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../lib/step.h"
#include "link.h"

struct sockaddr_in link_address(const char *text, uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };

	if (inet_pton(AF_INET, text, &address.sin_addr) != 1)
		step_broken("\"%s\" is not an IPv4 address", text);
	return address;
}

bool succeeded(bool ok, const char *call)
{
	if (!ok)
		printf("%s: %s\n", call, errno_name(errno));
	return ok;
}

static bool create_qp(struct link *link)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = link->cq,
		.recv_cq = link->cq,
		.cap = { .max_send_wr = LINK_DEPTH, .max_recv_wr = 1,
			 .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	return succeeded(!rdma_create_qp(link->id, link->pd, &attr), "rdma_create_qp");
}

bool link_open(struct link *link, void *data, int access)
{
	struct ibv_context *device = link->id->verbs;

	link->pd = ibv_alloc_pd(device);
	if (!succeeded(link->pd, "ibv_alloc_pd"))
		return false;
	link->completions = ibv_create_comp_channel(device);
	if (!succeeded(link->completions, "ibv_create_comp_channel"))
		return false;
	link->cq = ibv_create_cq(device, LINK_DEPTH + 1, NULL, link->completions, 0);
	if (!succeeded(link->cq, "ibv_create_cq"))
		return false;
	link->data = ibv_reg_mr(link->pd, data, STORE_BYTES, IBV_ACCESS_LOCAL_WRITE | access);
	if (!succeeded(link->data, "ibv_reg_mr"))
		return false;
	link->messages = ibv_reg_mr(link->pd, link, sizeof(*link), IBV_ACCESS_LOCAL_WRITE);
	return succeeded(link->messages, "ibv_reg_mr") && create_qp(link) && link_post_receive(link);
}

void link_close(struct link *link)
{
	if (link->id && link->id->qp) {
		rdma_disconnect(link->id);
		rdma_destroy_qp(link->id);
	}
	if (link->messages)
		ibv_dereg_mr(link->messages);
	if (link->data)
		ibv_dereg_mr(link->data);
	if (link->cq)
		ibv_destroy_cq(link->cq);
	if (link->completions)
		ibv_destroy_comp_channel(link->completions);
	if (link->pd)
		ibv_dealloc_pd(link->pd);
	if (link->id)
		rdma_destroy_id(link->id);
	memset(link, 0, sizeof(*link));
}

bool link_post_receive(struct link *link)
{
	struct ibv_sge sge = { (uintptr_t)link->received, MESSAGE_BYTES, link->messages->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	errno = ibv_post_recv(link->id->qp, &wr, &bad);
	return succeeded(!errno, "ibv_post_recv");
}

bool link_post(struct link *link, struct ibv_send_wr wr, const struct ibv_mr *mr, void *buf,
	       uint32_t len)
{
	struct ibv_sge sge = { (uintptr_t)buf, len, mr->lkey };
	struct ibv_send_wr *bad;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	errno = ibv_post_send(link->id->qp, &wr, &bad);
	return succeeded(!errno, "ibv_post_send");
}

void handle_device_event(struct ibv_context *device)
{
	struct ibv_async_event event;

	/* rxe cannot be removed, or come back, until its users have closed it. */
	if (ibv_get_async_event(device, &event) || event.event_type == IBV_EVENT_DEVICE_FATAL) {
		printf("the device has failed\n");
		exit(STEP_ULP_ERROR);
	}
	ibv_ack_async_event(&event);
}

enum link_news link_wait(struct link *link, struct ibv_wc *wc, int timeout_ms)
{
	struct pollfd fds[] = {
		{ .fd = link->completions->fd, .events = POLLIN },
		{ .fd = link->id->channel->fd, .events = POLLIN },
		{ .fd = link->id->verbs->async_fd, .events = POLLIN },
	};
	struct ibv_cq *cq;
	void *context;

	/* Asking for a notification before looking leaves no gap for a completion to slip through. */
	while (!ibv_req_notify_cq(link->cq, 0)) {
		int found = ibv_poll_cq(link->cq, 1, wc);

		if (found > 0 && wc->status == IBV_WC_SUCCESS)
			return LINK_COMPLETION;
		if (found) {
			/* Every disconnect flushes the receive, which is no news. */
			if (found > 0 && wc->status != IBV_WC_WR_FLUSH_ERR)
				printf("completion: %s\n", ibv_wc_status_str(wc->status));
			break;
		}
		if (poll(fds, ARRAY_SIZE(fds), timeout_ms) <= 0) {
			printf("no completion within %d ms\n", timeout_ms);
			break;
		}
		if (fds[2].revents) {
			handle_device_event(link->id->verbs);
			continue;
		}
		if (!fds[0].revents)
			return LINK_CM_EVENT;
		if (ibv_get_cq_event(link->completions, &cq, &context))
			break;
		ibv_ack_cq_events(cq, 1);
	}
	return LINK_FAILED;
}
