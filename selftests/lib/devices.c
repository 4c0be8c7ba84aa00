// SPDX-License-Identifier: GPL-2.0
/* What `rdma link` and `rdma dev` do, without a process for each call. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "check.h"
#include "topology.h"

struct lookup {
	const char *name;
	int index;
};

static char message[8192] __attribute__((aligned(8)));

static struct nlmsghdr *begin(int command, int flags)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(message);

	header->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	header->nlmsg_flags = NLM_F_REQUEST | flags;
	return header;
}

static int match_name(const struct nlmsghdr *header, void *data)
{
	struct lookup *lookup = data;
	const struct nlattr *attr;
	bool found = false;
	int index = -1;

	mnl_attr_for_each(attr, header, 0) {
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_INDEX)
			index = mnl_attr_get_u32(attr);
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_NAME)
			found = !strcmp(mnl_attr_get_str(attr), lookup->name);
	}
	if (found)
		lookup->index = index;
	return MNL_CB_OK;
}

static int exchange(const struct nlmsghdr *header, struct lookup *lookup)
{
	struct mnl_socket *socket = mnl_socket_open(NETLINK_RDMA);
	int status = MNL_CB_OK, err;

	if (!socket)
		return errno;
	MUST(mnl_socket_sendto(socket, header, header->nlmsg_len) > 0);
	while (status == MNL_CB_OK) {
		ssize_t len = mnl_socket_recvfrom(socket, message, sizeof(message));

		MUST(len > 0);
		status = mnl_cb_run(message, len, 0, 0, lookup ? match_name : NULL, lookup);
	}
	err = status == MNL_CB_ERROR ? errno : 0;
	mnl_socket_close(socket);
	return err;
}

int device_index(const char *name)
{
	struct lookup lookup = { name, -1 };

	exchange(begin(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), &lookup);
	return lookup.index;
}

int device_add(const char *name, const char *netdev)
{
	struct nlmsghdr *header = begin(RDMA_NLDEV_CMD_NEWLINK, NLM_F_ACK);

	mnl_attr_put_strz(header, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
	mnl_attr_put_strz(header, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	mnl_attr_put_strz(header, RDMA_NLDEV_ATTR_DEV_NAME, name);
	return exchange(header, NULL);
}

/* With a @type of 0, the request has no further attribute. */
static int change(int command, const char *name, int type, const void *data, size_t len)
{
	int index = device_index(name);
	struct nlmsghdr *header;

	if (index < 0)
		return ENODEV;
	header = begin(command, NLM_F_ACK);
	mnl_attr_put_u32(header, RDMA_NLDEV_ATTR_DEV_INDEX, index);
	if (type)
		mnl_attr_put(header, type, len, data);
	return exchange(header, NULL);
}

int device_remove(const char *name)
{
	return change(RDMA_NLDEV_CMD_DELLINK, name, 0, NULL, 0);
}

int device_rename(const char *name, const char *new_name)
{
	return change(RDMA_NLDEV_CMD_SET, name, RDMA_NLDEV_ATTR_DEV_NAME, new_name,
		      strlen(new_name) + 1);
}

int device_move(const char *name, int netns_fd)
{
	return change(RDMA_NLDEV_CMD_SET, name, RDMA_NLDEV_NET_NS_FD, &netns_fd, sizeof(netns_fd));
}

int devices_share(bool shared)
{
	struct nlmsghdr *header = begin(RDMA_NLDEV_CMD_SYS_SET, NLM_F_ACK);

	mnl_attr_put_u8(header, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, shared);
	return exchange(header, NULL);
}
