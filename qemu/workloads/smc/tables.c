// SPDX-License-Identifier: GPL-2.0
/*
 * smc_tables NETWORK DEVICE... fills SMC's tables, and smc_tables by itself reads them all.
 *
 * Over RoCE v2 there is only SMC-R version 2, whose ends need an EID in common. A link group gets
 * its second link from another device of the first one's "physical network". The interface is left
 * out of that: SMC would then start on any of the devices, and each reaches only its own peer.
 */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/smc.h>
#include <stdio.h>

#include "../lib/step.h"

static struct mnl_socket *netlink;
static char buffer[8192];

static struct nlmsghdr *request(int family, int command)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	*header = (struct genlmsghdr){ .cmd = command, .version = 1 };
	return message;
}

/* Returns 0 or an errno. Both ends may be in one guest, so an entry may be there already. */
static int ask(struct nlmsghdr *message, mnl_cb_t read_answer, void *data)
{
	ssize_t result = mnl_socket_sendto(netlink, message, message->nlmsg_len);

	while (result > 0) {
		result = mnl_socket_recvfrom(netlink, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, read_answer, data);
	}
	return result && errno != EEXIST ? errno : 0;
}

static int read_family(const struct nlmsghdr *message, void *family)
{
	struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
			*(int *)family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

static int find_family(const char *name)
{
	struct nlmsghdr *message = request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	int family = 0;

	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, name);
	if (ask(message, read_family, &family))
		step_broken("the kernel has no %s", name);
	return family;
}

static int count(const struct nlmsghdr *message, void *entries)
{
	(void)message;
	++*(int *)entries;
	return MNL_CB_OK;
}

/* As "smcr device" and "smcr link" do */
static int read_all(void)
{
	static const int commands[] = {
		SMC_NETLINK_GET_SYS_INFO, SMC_NETLINK_GET_LGR_SMCR, SMC_NETLINK_GET_LINK_SMCR,
		SMC_NETLINK_GET_DEV_SMCR, SMC_NETLINK_GET_STATS, SMC_NETLINK_GET_FBACK_STATS,
	};
	int family = find_family(SMC_GENL_FAMILY_NAME), entries = 0, error = 0;

	for (size_t i = 0; i < ARRAY_SIZE(commands) && !error; i++) {
		struct nlmsghdr *message = request(family, commands[i]);

		message->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
		error = ask(message, count, &entries);
	}
	printf("run: SMC's tables have %d entries, %d errors\n", entries, !!error);
	return error ? STEP_ULP_ERROR : STEP_DONE;
}

int main(int argc, char **argv)
{
	char eid[SMC_MAX_EID_LEN + 1];
	struct nlmsghdr *message;
	int error;

	netlink = mnl_socket_open(NETLINK_GENERIC);
	if (argc == 2 || !netlink)
		step_broken("usage: smc_tables [NETWORK DEVICE...]");
	if (argc == 1)
		return read_all();
	snprintf(eid, sizeof(eid), "%-*s", SMC_MAX_EID_LEN, "RXE-FI");
	message = request(find_family(SMC_GENL_FAMILY_NAME), SMC_NETLINK_ADD_UEID);
	mnl_attr_put_strz(message, SMC_NLA_EID_TABLE_ENTRY, eid);
	error = ask(message, NULL, NULL);

	for (int i = 2; i < argc && !error; i++) {
		message = request(find_family(SMCR_GENL_FAMILY_NAME), SMC_PNETID_ADD);
		mnl_attr_put_strz(message, SMC_PNETID_NAME, argv[1]);
		mnl_attr_put_strz(message, SMC_PNETID_IBNAME, argv[i]);
		error = ask(message, NULL, NULL);
	}
	if (error)
		printf("load: cannot fill SMC's tables: %s\n", errno_name(error));
	return error ? STEP_ULP_ERROR : STEP_DONE;
}
