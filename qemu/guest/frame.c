// SPDX-License-Identifier: GPL-2.0
/* Sending and receiving frames. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "frame.h"

#define PORT	7000
#define HEADER offsetof(struct frame, data)

bool send_frame(int fd, struct frame *frame, enum frame_type type, size_t len)
{
	frame->type = type;
	frame->len = len;
	return write_all(fd, frame, HEADER + len);
}

bool receive_frame(int fd, struct frame *frame)
{
	return read_all(fd, frame, HEADER) && frame->len <= sizeof(frame->data) &&
	       read_all(fd, frame->data, frame->len);
}

/* Passes on one read's worth; false when there is no more. */
bool relay(int from, int to, enum frame_type type)
{
	static struct frame frame;
	ssize_t len = read(from, frame.data, sizeof(frame.data));

	return len > 0 && send_frame(to, &frame, type, len);
}

int tcp_socket(const char *address, struct sockaddr_in *sin)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), one = 1;

	*sin = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(PORT) };
	inet_pton(AF_INET, address, &sin->sin_addr);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one));
	return fd;
}
