// SPDX-License-Identifier: GPL-2.0
/* The RDS socket, and the numbered messages that go through it. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "endpoint.h"
#include "../lib/stamp.h"

#define MAX_MESSAGE_BYTES 20000
/* Room for a whole run's messages, so that neither end has to read while the other sends. */
#define SOCKET_BUFFER_BYTES (1 << 20)

static struct {
	struct header header;
	char body[MAX_MESSAGE_BYTES];
} message;

union control_buffer {
	struct cmsghdr align;
	char bytes[CMSG_SPACE(sizeof(struct rds_rdma_args)) + CMSG_SPACE(sizeof(uint64_t))];
};

static void set_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		step_broken("cannot set socket option %d: %m", name);
}

int open_socket(void)
{
	int fd;

	if (self.socket >= 0)
		return 0;
	fd = socket(AF_RDS, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
	if (fd < 0)
		step_broken("cannot make an RDS socket: %m");
	/* Left to choose, RDS would fall back to TCP and no packet would meet the device. */
	set_option(fd, SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB);
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER_BYTES);
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER_BYTES);
	if (bind(fd, (struct sockaddr *)&self.local, sizeof(self.local))) {
		int error = errno;

		close(fd);
		return error;
	}
	self.socket = fd;
	return 0;
}

/* Covers the header too, so that damage to any of its fields shows. */
static uint64_t body_key(const struct header *header, const struct sockaddr_in *sender)
{
	uint64_t words[sizeof(*header) / sizeof(uint64_t)], key = sender->sin_addr.s_addr;

	memcpy(words, header, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		key ^= words[i];
		key = next_random(&key);
	}
	return key;
}

int send_message(enum message_type type, size_t bytes, const struct offer *offer,
		 const struct control *control)
{
	const size_t least = sizeof(message.header) + sizeof(uint64_t);
	uint32_t *sent = type == MESSAGE_PLAIN ? &self.reply.sent : &self.operations_sent;
	struct iovec iov = { &message, bytes > least ? bytes : least };
	union control_buffer buffer = { 0 };
	struct msghdr msg = {
		.msg_name = &self.peer,
		.msg_namelen = sizeof(self.peer),
		.msg_iov = &iov,
		.msg_iovlen = 1,
	};

	message.header = (struct header){ .type = type, .number = *sent + 1, .bytes = iov.iov_len };
	if (offer)
		message.header.offer = *offer;
	stamp_fill(message.body, iov.iov_len - sizeof(message.header),
		   body_key(&message.header, &self.local));
	if (control) {
		buffer.align.cmsg_level = SOL_RDS;
		buffer.align.cmsg_type = control->type;
		buffer.align.cmsg_len = CMSG_LEN(control->len);
		memcpy(buffer.bytes + CMSG_LEN(0), control->data, control->len);
		msg.msg_control = &buffer;
		msg.msg_controllen = CMSG_SPACE(control->len);
	}
	if (sendmsg(self.socket, &msg, 0) < 0)
		return errno;
	++*sent;
	return 0;
}

int send_mixed_messages(uint32_t count)
{
	/* RDS cuts a message into fragments of 4096 bytes. */
	static const size_t sizes[] = { 64, 4097, 200, 1000, MAX_MESSAGE_BYTES, 48, 4096, 9001 };
	int error = 0;

	while (count-- && !error) {
		size_t turn = (self.reply.sent + step_seed()) % ARRAY_SIZE(sizes);

		error = send_message(MESSAGE_PLAIN, sizes[turn], NULL, NULL);
	}
	return error;
}

static void plain_arrived(const struct header *header, rds_rdma_cookie_t cookie)
{
	if (header->number <= self.received) {
		bad_data("message %u was delivered twice", header->number);
		return;
	}
	if (header->number != self.received + 1)
		bad_data("message %u is lost or out of order: %u came in its place",
			 self.received + 1, header->number);
	self.received = header->number;
	if (header->offer.key)
		offer_arrived(&header->offer, cookie);
}

static void message_arrived(size_t bytes, rds_rdma_cookie_t cookie)
{
	const struct header *header = &message.header;

	if (bytes <= sizeof(*header) || bytes != header->bytes ||
	    !stamp_matches(message.body, bytes - sizeof(*header), body_key(header, &self.peer))) {
		bad_data("a message of %zu bytes is damaged", bytes);
	} else if (header->type == MESSAGE_PLAIN) {
		plain_arrived(header, cookie);
	} else if (header->number <= self.operations_received) {
		bad_data("the message of RDMA operation %u came twice or out of order",
			 header->number);
	} else {
		self.operations_received = header->number;
		operation_arrived(&header->offer);
	}
}

static int receive_one(void)
{
	struct iovec iov = { &message, sizeof(message) };
	union control_buffer buffer;
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &buffer,
		.msg_controllen = sizeof(buffer),
	};
	ssize_t bytes = recvmsg(self.socket, &msg, MSG_DONTWAIT);
	struct rds_rdma_notify notification;
	rds_rdma_cookie_t cookie = 0;
	bool notified = false;

	if (bytes < 0)
		return errno;
	for (struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg); cmsg; cmsg = CMSG_NXTHDR(&msg, cmsg)) {
		if (cmsg->cmsg_type == RDS_CMSG_RDMA_DEST) {
			memcpy(&cookie, CMSG_DATA(cmsg), sizeof(cookie));
		} else if (cmsg->cmsg_type == RDS_CMSG_RDMA_STATUS) {
			memcpy(&notification, CMSG_DATA(cmsg), sizeof(notification));
			notification_arrived(&notification);
			notified = true;
		}
	}
	if (!notified)
		message_arrived(bytes, cookie);
	return 0;
}

int receive_until(bool (*done)(uint32_t arg), uint32_t arg, int timeout_ms)
{
	struct pollfd readable = { .fd = self.socket, .events = POLLIN };

	while (!done(arg) && !self.reply.bad_data[0]) {
		int error = receive_one();

		if (error == EAGAIN)
			error = poll(&readable, 1, timeout_ms) ? 0 : ETIMEDOUT;
		if (error)
			return error;
	}
	return 0;
}
