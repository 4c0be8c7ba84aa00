// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "protocol.h"
#include "sockets.h"
#include "../lib/stamp.h"
#include "../lib/step.h"

#define MAX_MESSAGE (4 * PAGE_BYTES)

static char message[MAX_MESSAGE];

void must(int error, const char *what)
{
	if (!error)
		return;
	printf("%s: %s\n", what, errno_name(error));
	exit(STEP_ULP_ERROR);
}

int end_option(const struct end *end, int name, const void *value, socklen_t len)
{
	return setsockopt(end->socket, SOL_RDS, name, value, len) ? errno : 0;
}

struct end end_open(const char *address, uint8_t tos)
{
	struct end end = { .socket = socket(AF_RDS, SOCK_SEQPACKET | SOCK_NONBLOCK, 0) };
	int transport = RDS_TRANS_IB;
	struct addrinfo *found;

	must(end.socket < 0 ? errno : 0, "socket");
	if (getaddrinfo(address, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found))
		step_broken("\"%s\" is not an IP address", address);
	end.len = found->ai_addrlen;
	memcpy(&end.address, found->ai_addr, end.len);
	freeaddrinfo(found);
	must(end_option(&end, SO_RDS_TRANSPORT, &transport, sizeof(transport)), "transport");
	must(bind(end.socket, &end.address.any, end.len) ? errno : 0, "bind");
	must(tos && ioctl(end.socket, SIOCRDSSETTOS, &tos) && errno != EINVAL ? errno : 0, "tos");
	getsockname(end.socket, &end.address.any, &end.len);
	return end;
}

/* A message is stamped with its length. */
int end_send(const struct end *from, const struct end *to, size_t len, const struct cmsg *cmsgs)
{
	_Alignas(struct cmsghdr) char control[512] = {};
	struct iovec data = { message, len };
	struct msghdr header = {
		.msg_name = (void *)&to->address,
		.msg_namelen = to->len,
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
	};

	for (; cmsgs && cmsgs->data; cmsgs++) {
		struct cmsghdr *cmsg = (struct cmsghdr *)(control + header.msg_controllen);

		cmsg->cmsg_level = SOL_RDS;
		cmsg->cmsg_type = cmsgs->type;
		cmsg->cmsg_len = CMSG_LEN(cmsgs->len);
		memcpy(CMSG_DATA(cmsg), cmsgs->data, cmsgs->len);
		header.msg_controllen += CMSG_SPACE(cmsgs->len);
	}
	stamp_fill(message, len, len);
	return sendmsg(from->socket, &header, 0) < 0 ? errno : 0;
}

int end_receive(const struct end *end, const char *what)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct rds_rdma_notify))];
	struct pollfd readable = { .fd = end->socket, .events = POLLIN };
	struct iovec data = { message, sizeof(message) };
	struct msghdr header = { .msg_iov = &data, .msg_iovlen = 1, .msg_control = control };
	struct cmsghdr *cmsg;
	ssize_t len;

	/* A change in congestion also counts as input. */
	do {
		must(poll(&readable, 1, OVERDUE_MS) > 0 ? 0 : ETIMEDOUT, what);
		header.msg_controllen = sizeof(control);
		len = recvmsg(end->socket, &header, 0);
	} while (len < 0 && errno == EAGAIN);
	must(len < 0 ? errno : 0, what);
	if (!stamp_matches(message, len, len))
		step_bad_data("a message of %zd bytes is damaged", len);
	cmsg = CMSG_FIRSTHDR(&header);
	if (cmsg && cmsg->cmsg_type == RDS_CMSG_RDMA_STATUS)
		return ((struct rds_rdma_notify *)CMSG_DATA(cmsg))->status;
	return 0;
}
