/* SPDX-License-Identifier: GPL-2.0 */
/* RDS sockets for a program that has both ends. An error that is not expected ends the step. */
#ifndef RDS_SOCKETS_H
#define RDS_SOCKETS_H

#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>

#include <linux/rds.h>

struct end {
	int socket;
	socklen_t len;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address;
};

/* A control message. A list of them ends with one that has no data. */
struct cmsg {
	int type;
	const void *data;
	size_t len;
};

#define CMSG(type, object)	((struct cmsg){ type, &(object), sizeof(object) })
#define CMSGS(...)		((const struct cmsg[]){ __VA_ARGS__, {} })

void must(int error, const char *what);

/* These return an errno. */
int end_option(const struct end *end, int name, const void *value, socklen_t len);
int end_send(const struct end *from, const struct end *to, size_t len, const struct cmsg *cmsgs);

struct end end_open(const char *address, uint8_t tos);

/* Waits for a message or a notification, and returns the status of that. */
int end_receive(const struct end *end, const char *what);

#endif
