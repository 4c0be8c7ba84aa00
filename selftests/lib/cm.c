// SPDX-License-Identifier: GPL-2.0
/* Both sides of an RDMA CM connection, driven from one event channel. */
#include <arpa/inet.h>
#include <ctype.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#include "pair.h"

#define RESOLVE_MS 2000

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The address of @end, as it is reached through the netdev of @from. */
static union address address_of(const struct end *end, const struct end *from, int port)
{
	union address address = { .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };

	if (inet_pton(AF_INET, end_address(end), &address.v4.sin_addr)) {
		address.v4.sin_family = AF_INET;
	} else {
		inet_pton(AF_INET6, end_address(end), &address.v6.sin6_addr);
		address.v6.sin6_scope_id = if_nametoindex(end_netdev(from));
	}
	return address;
}

static void prepare(struct end *end, struct rdma_conn_param *param)
{
	const struct options *options = &end->pair->options;
	uint8_t timeout = ACK_TIMEOUT;

	MUST(!rdma_set_option(end->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
			      sizeof(timeout)));
	end->context = end->id->verbs;
	end_create(end);
	*param = (struct rdma_conn_param){
		.private_data = options->private_data,
		.private_data_len = options->private_data_len,
		.responder_resources = SLOTS,
		.initiator_depth = SLOTS,
		.retry_count = retry_count(options->retries),
		.rnr_retry_count = retry_count(options->rnr_retries),
	};
}

void cm_start(struct pair *pair)
{
	int service = pair->options.service ?: SERVICE;
	union address listen = address_of(&pair->server, &pair->server, service);
	union address from = address_of(&pair->client, &pair->client, 0);
	union address to = address_of(&pair->server, &pair->client, service);
	struct rdma_conn_param param;
	struct rdma_cm_event *event;

	pair->cm_channel = rdma_create_event_channel();
	MUST(pair->cm_channel);
	if (!pair->options.no_listener) {
		MUST(!rdma_create_id(pair->cm_channel, &pair->listener, NULL, RDMA_PS_TCP));
		MUST(!rdma_bind_addr(pair->listener, &listen.any));
		MUST(!rdma_listen(pair->listener, 1));
	}

	MUST(!rdma_create_id(pair->cm_channel, &pair->client.id, NULL, RDMA_PS_TCP));
	MUST(!rdma_resolve_addr(pair->client.id, &from.any, &to.any, RESOLVE_MS));
	MUST(!rdma_get_cm_event(pair->cm_channel, &event));
	MUST(event->event == RDMA_CM_EVENT_ADDR_RESOLVED);
	rdma_ack_cm_event(event);
	MUST(!rdma_resolve_route(pair->client.id, RESOLVE_MS));
	MUST(!rdma_get_cm_event(pair->cm_channel, &event));
	MUST(event->event == RDMA_CM_EVENT_ROUTE_RESOLVED);
	rdma_ack_cm_event(event);

	MUST(!fcntl(pair->cm_channel->fd, F_SETFL, O_NONBLOCK));
	prepare(&pair->client, &param);
	MUST(!rdma_connect(pair->client.id, &param));
}

/* "established", or with a status, "rejected(28)". */
static void record(struct end *end, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	char word[64];

	snprintf(word, sizeof(word), event->status ? "%s(%d)" : "%s",
		 rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"), event->status);
	for (char *c = word; *c; c++)
		*c = tolower(*c);
	journal_add(&end->cm, word);
	if (param->private_data_len >= sizeof(end->private_data))
		memcpy(end->private_data, param->private_data, sizeof(end->private_data));
	if (event->event == RDMA_CM_EVENT_REJECTED &&
	    param->private_data_len >= sizeof(end->reject_data))
		memcpy(end->reject_data, param->private_data, sizeof(end->reject_data));
}

void cm_handle_events(struct pair *pair)
{
	struct rdma_conn_param param;
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(pair->cm_channel, &event)) {
		struct end *end = event->id == pair->client.id ? &pair->client : &pair->server;

		if (event->id != pair->listener)
			record(end, event);
		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			end->id = event->id;
			prepare(end, &param);
			MUST(!rdma_accept(end->id, &param));
		} else if (event->event == RDMA_CM_EVENT_DISCONNECTED) {
			rdma_disconnect(event->id);
		}
		rdma_ack_cm_event(event);
	}
}
