// SPDX-License-Identifier: GPL-2.0
/* The workload's rxe devices, and the count of what is allocated on them. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent.h"

#define MAX_DEVICES	16
#define ABSENT		(-1)

static const char * const resources[] = { "pd", "cq", "qp", "mr", "srq", "cm_id", "dma" };
#define RES_CQ	1
#define RES_DMA	6

struct device {
	char name[32], netdev[32];
	int index, first_index;
	long count[ARRAY_SIZE(resources)], before[ARRAY_SIZE(resources)];
};

/* Shared, since the server's guest runs each of the client's operations in a child. */
static struct device *devices;
static int nr_devices;

#define for_each_device(d) for (struct device *(d) = devices; (d) < devices + nr_devices; (d)++)

/* device NAME NETDEV */
int op_device(char **args)
{
	struct device *dev;

	if (!devices)
		devices = mmap(NULL, MAX_DEVICES * sizeof(*devices), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (devices == MAP_FAILED)
		die("out of memory");
	if (nr_devices == MAX_DEVICES)
		die("more than %d devices", MAX_DEVICES);
	dev = &devices[nr_devices++];
	dev->index = ABSENT;
	snprintf(dev->name, sizeof(dev->name), "%s", args[0]);
	snprintf(dev->netdev, sizeof(dev->netdev), "%s", args[1]);
	return 0;
}

static struct nlmsghdr *request(int command, int flags)
{
	static char buf[256] __attribute__((aligned(8)));
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(buf);

	nlh->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	nlh->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return nlh;
}

static struct nlmsghdr *request_on(const struct device *dev, int command, int flags)
{
	struct nlmsghdr *nlh = request(command, flags);

	mnl_attr_put_u32(nlh, RDMA_NLDEV_ATTR_DEV_INDEX, dev->index);
	return nlh;
}

/* Returns 0 or an errno. */
static int talk_on(int bus, struct nlmsghdr *nlh, mnl_cb_t callback, struct device *dev)
{
	static char buf[32768] __attribute__((aligned(8)));
	struct mnl_socket *nl = mnl_socket_open(bus);
	int ret;

	if (!nl)
		die("cannot open netlink: %m");
	ret = mnl_socket_sendto(nl, nlh, nlh->nlmsg_len);
	while (ret > 0) {
		ret = mnl_socket_recvfrom(nl, buf, sizeof(buf));
		if (ret > 0)
			ret = mnl_cb_run(buf, ret, 0, 0, callback, dev);
	}
	ret = ret ? errno : 0;
	mnl_socket_close(nl);
	return ret;
}

static int talk(struct nlmsghdr *nlh, mnl_cb_t callback, struct device *dev)
{
	return talk_on(NETLINK_RDMA, nlh, callback, dev);
}

static const struct nlattr *find_in(const void *payload, size_t len, int type)
{
	const struct nlattr *attr;

	for (attr = payload; mnl_attr_ok(attr, (const char *)payload + len - (const char *)attr);
	     attr = mnl_attr_next(attr))
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

static const struct nlattr *top(const struct nlmsghdr *nlh, int type)
{
	return find_in(mnl_nlmsg_get_payload(nlh), mnl_nlmsg_get_payload_len(nlh), type);
}

static const struct nlattr *nested(const struct nlattr *nest, int type)
{
	return find_in(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), type);
}

static bool is(const struct nlattr *attr, const char *text)
{
	return attr && !strcmp(mnl_attr_get_str(attr), text);
}

static int note_index(const struct nlmsghdr *nlh, void *data)
{
	struct device *dev = data;

	if (is(top(nlh, RDMA_NLDEV_ATTR_DEV_NAME), dev->name))
		dev->index = mnl_attr_get_u32(top(nlh, RDMA_NLDEV_ATTR_DEV_INDEX));
	return MNL_CB_OK;
}

/* A device that was reset has its old name and a new index. */
static bool look_up(struct device *dev)
{
	dev->index = ABSENT;
	talk(request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), note_index, dev);
	return dev->index != ABSENT;
}

static int note_counts(const struct nlmsghdr *nlh, void *data)
{
	const struct nlattr *table = top(nlh, RDMA_NLDEV_ATTR_RES_SUMMARY), *entry;
	struct device *dev = data;

	if (!table)
		return MNL_CB_ERROR;
	mnl_attr_for_each_nested(entry, table) {
		const struct nlattr *name = nested(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME);
		const struct nlattr *count = nested(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR);

		for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
			if (is(name, resources[i]))
				dev->count[i] = mnl_attr_get_u64(count);
	}
	return MNL_CB_OK;
}

static bool count(struct device *dev)
{
	int err = talk(request_on(dev, RDMA_NLDEV_CMD_RES_GET, 0), note_counts, dev);
	char text[32];

	if (read_file(text, sizeof(text), "/sys/class/infiniband/%s/dma_mappings", dev->name) > 0)
		dev->count[RES_DMA] = number(text);
	/* A reset gives it another index. A rule may also have failed the request. */
	if (err && look_up(dev)) {
		err = talk(request_on(dev, RDMA_NLDEV_CMD_RES_GET, 0), note_counts, dev);
		if (err && look_up(dev))
			die("cannot count the objects on %s: %s", dev->name, strerror(err));
	}
	if (read_file(text, sizeof(text), "/sys/class/infiniband/%s/core_cqs", dev->name) > 0)
		dev->count[RES_CQ] -= number(text);
	return !err;
}

int devices_add(char **args)
{
	(void)args;
	for_each_device(dev) {
		struct nlmsghdr *nlh = request(RDMA_NLDEV_CMD_NEWLINK, 0);
		int err;

		mnl_attr_put_strz(nlh, RDMA_NLDEV_ATTR_DEV_NAME, dev->name);
		mnl_attr_put_strz(nlh, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
		mnl_attr_put_strz(nlh, RDMA_NLDEV_ATTR_NDEV_NAME, dev->netdev);
		/* A reset that was under way when the devices were deleted has brought it back. */
		err = talk(nlh, NULL, NULL);
		if (!look_up(dev)) {
			say("| cannot add %s: %s", dev->name, strerror(err ?: ENODEV));
			return 1;
		}
		dev->first_index = dev->index;
		count(dev);
		memcpy(dev->before, dev->count, sizeof(dev->before));
	}
	return 0;
}

/* Counts the devices that have been replaced since the last call. */
int devices_replaced(char **args)
{
	int replaced = 0;

	(void)args;
	for_each_device(dev) {
		if (look_up(dev) && dev->index != dev->first_index) {
			dev->first_index = dev->index;
			replaced++;
		}
	}
	return replaced;
}

static bool leaks(struct device *dev, bool report)
{
	bool found = false;

	if (dev->index == ABSENT || !count(dev))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		if (dev->count[i] <= dev->before[i])
			continue;
		found = true;
		if (report)
			say("leak %s %s %ld", dev->name, resources[i],
			    dev->count[i] - dev->before[i]);
	}
	return found;
}

int devices_check_leaks(char **args)
{
	int64_t deadline = now() + LEAK_GRACE;

	(void)args;
	for_each_device(dev)
		while (leaks(dev, false) && !(now() >= deadline && leaks(dev, true)))
			sleep(1);
	return 0;
}

int devices_remove(char **args)
{
	(void)args;
	for_each_device(dev) {
		int err = 0;

		/* The core knows nothing of one whose reset still waits for the ULP. */
		while (look_up(dev) &&
		       (err = talk(request_on(dev, RDMA_NLDEV_CMD_DELLINK, 0), NULL, NULL)) == EINVAL)
			sleep(1);
		if (err && look_up(dev)) {
			say("| cannot delete %s: %s", dev->name, strerror(err));
			return 1;
		}
	}
	return 0;
}

/* A veth takes its peer along, and the NIC of a guest that is only one side cannot be deleted. */
int links_remove(char **args)
{
	(void)args;
	for_each_device(dev) {
		struct nlmsghdr *nlh = request(0, 0);

		nlh->nlmsg_type = RTM_DELLINK;
		mnl_nlmsg_put_extra_header(nlh, sizeof(struct ifinfomsg));
		mnl_attr_put_strz(nlh, IFLA_IFNAME, dev->netdev);
		talk_on(NETLINK_ROUTE, nlh, NULL, NULL);
	}
	return 0;
}
