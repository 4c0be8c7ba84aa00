// SPDX-License-Identifier: GPL-2.0
/*
 * mountd HANDLE: all that NFSv3 needs of rpcbind and rpc.mountd, on rpcbind's TCP port. It agrees
 * to every registration, and answers every mount with the file handle, which is given in hex.
 */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../lib/step.h"

#define PORT		111
#define LAST_FRAGMENT	0x80000000U
#define HANDLE_BYTES	64

/* RFC 5531 has the words of a call and of a reply, and RFC 1813 those of the mount protocol. */
enum { XID, TYPE, PROGRAM = 3, PROCEDURE = 5 };
enum { REPLY = 1, REPLY_WORDS = 6, RPCBIND = 100000, MOUNT = 100005, MNT = 1, AUTH_SYS = 1 };

static unsigned char handle[HANDLE_BYTES];
static uint32_t handle_len;

static void answer(int fd)
{
	uint32_t mark, call[256];

	while (recv(fd, &mark, sizeof(mark), MSG_WAITALL) == sizeof(mark)) {
		uint32_t record[64] = {}, *reply = record + 1, *end = reply + REPLY_WORDS;
		ssize_t len = ntohl(mark) & ~LAST_FRAGMENT;

		if (len > (ssize_t)sizeof(call) || recv(fd, call, len, MSG_WAITALL) != len)
			return;
		reply[XID] = call[XID];
		reply[TYPE] = htonl(REPLY);
		if (ntohl(call[PROGRAM]) == RPCBIND && call[PROCEDURE])
			*end++ = htonl(1);
		if (ntohl(call[PROGRAM]) == MOUNT && ntohl(call[PROCEDURE]) == MNT) {
			*end++ = 0;
			*end++ = htonl(handle_len);
			memcpy(end, handle, handle_len);
			end += (handle_len + 3) / 4;
			*end++ = htonl(1);
			*end++ = htonl(AUTH_SYS);
		}
		record[0] = htonl(LAST_FRAGMENT | (end - reply) * sizeof(*end));
		send(fd, record, (end - record) * sizeof(*end), MSG_NOSIGNAL);
	}
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) }, {} };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (argc != 2 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, 4) || daemon(1, 0))
		step_broken("usage: mountd HANDLE, where no rpcbind is running");
	for (const char *hex = argv[1]; hex[0] && hex[1] && handle_len < HANDLE_BYTES; hex += 2)
		handle[handle_len++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		int fd = accept(listener, NULL, NULL);

		if (fd >= 0 && !fork()) {
			answer(fd);
			exit(STEP_DONE);
		}
		close(fd);
	}
}
