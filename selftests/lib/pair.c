// SPDX-License-Identifier: GPL-2.0
/* Making QPs, and joining them by hand. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernel.h"
#include "pair.h"
#include "topology.h"

#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define MAX_GIDS	16
/* 0.64 ms */
#define RNR_TIMER	12

struct end *client, *server;

static const struct {
	const char *address, *netdev;
} places[][2] = {
	[PATH_IPV4]	   = { { CLIENT_IPV4, CLIENT_NETDEV }, { SERVER_IPV4, SERVER_NETDEV } },
	[PATH_IPV6]	   = { { CLIENT_IPV6, CLIENT_NETDEV }, { SERVER_IPV6, SERVER_NETDEV } },
	[PATH_VLAN]	   = { { CLIENT_VLAN_IP, CLIENT_VLAN }, { SERVER_VLAN_IP, SERVER_VLAN } },
	[PATH_OWN_ADDRESS] = { { SERVER_IPV4, SERVER_NETDEV }, { SERVER_IPV4, SERVER_NETDEV } },
};

static bool is_server(const struct end *end)
{
	return end == &end->pair->server;
}

const char *end_address(const struct end *end)
{
	return places[end->pair->options.path][is_server(end)].address;
}

const char *end_netdev(const struct end *end)
{
	return places[end->pair->options.path][is_server(end)].netdev;
}

int retry_count(int option)
{
	return option == NONE ? 0 : option ?: 7;
}

struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	if (!list)
		return NULL;
	for (struct ibv_device **device = list; *device; device++) {
		char current[IBV_SYSFS_NAME_MAX];

		/* libibverbs does not notice that a device was renamed. */
		file_read(text("%s/ibdev", (*device)->dev_path), current, sizeof(current));
		if (!strcmp(current, name))
			context = ibv_open_device(*device);
	}
	ibv_free_device_list(list);
	return context;
}

static const struct end *lender(const struct end *end)
{
	const struct pair *share = end->pair->options.share;

	if (!share)
		return NULL;
	return is_server(end) ? &share->server : &share->client;
}

static void create_cqs(struct end *end)
{
	const struct options *options = &end->pair->options;
	int cqe = options->cqe ?: 2 * QUEUE_DEPTH;

	end->channel = ibv_create_comp_channel(end->context);
	MUST(end->channel);
	end->send.cq = ibv_create_cq(end->context, cqe, NULL, end->channel, 0);
	end->recv.cq = options->one_cq ? end->send.cq :
		       ibv_create_cq(end->context, cqe, NULL, end->channel, 0);
	MUST(end->send.cq && end->recv.cq);
}

static void create_buffer(struct end *end)
{
	end->buffer = mmap(NULL, sizeof(*end->buffer), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(end->buffer != MAP_FAILED);
	for (int i = 0; i < SLOT_SIZE; i++)
		end->buffer->source[i] = i % 251 + 1;
	end->mr = ibv_reg_mr(end->pd, end->buffer, sizeof(*end->buffer), ACCESS);
	MUST(end->mr);
}

void end_create(struct end *end)
{
	const struct options *options = &end->pair->options;
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = QUEUE_DEPTH, .max_sge = 1 } };
	struct ibv_qp_init_attr qp = {
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, 0 },
		.qp_type = options->type,
		.sq_sig_all = 1,
	};
	const struct end *from = lender(end);

	if (from) {
		end->pd = from->pd;
		end->channel = from->channel;
		end->send.cq = from->send.cq;
		end->recv.cq = from->recv.cq;
	} else {
		end->pd = ibv_alloc_pd(end->context);
		MUST(end->pd);
		create_cqs(end);
	}
	if (options->srq) {
		end->srq = from ? from->srq : ibv_create_srq(end->pd, &srq);
		MUST(end->srq);
	}
	create_buffer(end);
	qp.send_cq = end->send.cq;
	qp.recv_cq = end->recv.cq;
	qp.srq = end->srq;
	if (end->id) {
		MUST(!rdma_create_qp(end->id, end->pd, &qp));
		end->qp = end->id->qp;
	} else {
		end->qp = ibv_create_qp(end->pd, &qp);
		MUST(end->qp);
	}
	end->qpn = end->qp->qp_num;
}

static void find_gid(struct end *end)
{
	const char *address = end_address(end);
	union ibv_gid gid;

	inet_pton(AF_INET6, strchr(address, ':') ? address : text("::ffff:%s", address),
		  &end->gid);
	for (end->gid_index = 0; end->gid_index < MAX_GIDS; end->gid_index++)
		if (!ibv_query_gid(end->context, 1, end->gid_index, &gid) &&
		    !memcmp(gid.raw, end->gid.raw, sizeof(gid.raw)))
			return;
	fail("the %s has no GID for %s", end->name, address);
}

static void create_without_cm(struct end *end)
{
	const struct options *options = &end->pair->options;
	const char *device = is_server(end) || options->path == PATH_OWN_ADDRESS ? SERVER : CLIENT;

	end->context = lender(end) ? lender(end)->context : open_device(device);
	MUST(end->context);
	find_gid(end);
	if (options->kernel_client && !is_server(end))
		kernel_create(end, device);
	else
		end_create(end);
}

int move_qp(struct end *end, enum ibv_qp_state state)
{
	const struct options *options = &end->pair->options;
	bool rc = options->type == IBV_QPT_RC, ud = options->type == IBV_QPT_UD;
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = end->peer->qpn,
		.ah_attr = {
			.grh = { .dgid = end->peer->gid, .sgid_index = end->gid_index,
				 .hop_limit = 64 },
			.is_global = 1,
			.port_num = 1,
		},
		.max_rd_atomic = SLOTS,
		.max_dest_rd_atomic = SLOTS,
		.min_rnr_timer = RNR_TIMER,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = retry_count(options->retries),
		.rnr_retry = retry_count(options->rnr_retries),
	};
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && !ud)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && rc)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && rc)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	if (state == IBV_QPS_RTR && ud) {
		end->ah = ibv_create_ah(end->pd, &attr.ah_attr);
		MUST(end->ah);
	}
	return ibv_modify_qp(end->qp, &attr, mask);
}

void make_ready(struct end *end)
{
	if (end->kernel_fd) {
		kernel_make_ready(end);
		return;
	}
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		MUST(!move_qp(end, state));
}

struct pair *pair_start(const struct options *options)
{
	struct pair *pair = calloc(1, sizeof(*pair));

	MUST(pair);
	pair->options = *options;
	pair->options.type = options->type ?: IBV_QPT_RC;
	pair->options.without_cm |= pair->options.type != IBV_QPT_RC || options->kernel_client;
	client = &pair->client;
	server = &pair->server;
	*client = (struct end){ .name = "client", .pair = pair, .peer = server };
	*server = (struct end){ .name = "server", .pair = pair, .peer = client };
	end_watch(client);
	end_watch(server);
	if (pair->options.without_cm) {
		create_without_cm(client);
		create_without_cm(server);
	} else {
		cm_start(pair);
	}
	return pair;
}

struct pair *pair_connect(const struct options *options)
{
	struct pair *pair = pair_start(options);

	if (pair->options.without_cm) {
		make_ready(client);
		make_ready(server);
	} else {
		end_expect(client, &(struct sight){ .cm = "established" });
		end_expect(server, &(struct sight){ .cm = "connect_request established" });
	}
	return pair;
}

const char *then_last_wqe(const char *events)
{
	static const struct end *probe;

	if (!probe) {
		struct end *old_client = client, *old_server = server;

		probe = &pair_start(&(struct options){ .without_cm = true, .srq = true })->client;
		MUST(!move_qp(client, IBV_QPS_INIT) && !move_qp(client, IBV_QPS_ERR));
		watch(100);
		client = old_client;
		server = old_server;
	}
	return probe->last_wqes ? text("%s%sqp_last_wqe_reached", events, *events ? " " : "") :
				  events;
}
