// SPDX-License-Identifier: GPL-2.0
/* Stamped messages over SMC sockets. A stream may end early, but what arrives has to be right. */
#define _GNU_SOURCE 1
#include <arpa/inet.h>
#include <errno.h>
#include <linux/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../lib/stamp.h"
#include "../lib/step.h"

#define PORT		5000
/* SMC gives each new connection the link that has the fewest. */
#define CONNECTIONS	2
/* It has to fit the sockets' buffers, since the client writes it whole before it reads. */
#define MAX_MESSAGE	24000
/* SMC's handshake, which is all that should go over TCP, is shorter than this. */
#define MIN_TRAFFIC	2048

static const struct {
	const char *name;
	int messages;	/* on each connection */
} modes[] = { { "connect", 0 }, { "probe", 1 }, { "verify", 4 }, { "run", 12 } };

static char sent[MAX_MESSAGE], received[MAX_MESSAGE];
static const char *mode;

static _Noreturn void fail(const char *call)
{
	printf("%s: %s failed with %s\n", mode, call, errno_name(errno));
	exit(STEP_ULP_ERROR);
}

static void echo(int fd)
{
	ssize_t len;

	do
		len = recv(fd, received, sizeof(received), 0);
	while (len > 0 && send(fd, received, len, MSG_NOSIGNAL) == len);
}

static _Noreturn void serve(const struct sockaddr_in *address)
{
	int listener = socket(AF_SMC, SOCK_STREAM, 0), on = 1;

	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(listener, address, sizeof(*address)) || listen(listener, 2 * CONNECTIONS))
		fail("listen");
	signal(SIGCHLD, SIG_IGN);
	if (daemon(1, 1))
		step_broken("cannot fork");
	for (;;) {
		int fd = accept(listener, NULL, NULL);

		if (fd >= 0 && !fork()) {
			close(listener);
			echo(fd);
			exit(STEP_DONE);
		}
		close(fd);
	}
}

static void exchange(int fd, size_t len, uint64_t key)
{
	ssize_t done;

	stamp_fill(sent, len, key);
	errno = EPIPE;
	if (send(fd, sent, len, MSG_NOSIGNAL) != (ssize_t)len)
		fail("send");
	done = recv(fd, received, len, MSG_WAITALL);
	if (done > 0 && memcmp(sent, received, done) != 0)
		step_bad_data("an echo of %zu bytes differs from what was sent", len);
	if (done != (ssize_t)len)
		fail("recv");
}

static bool has_fallen_back(int fd)
{
	struct tcp_info info = {};
	socklen_t size = sizeof(info);

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size);
	return info.tcpi_bytes_acked >= MIN_TRAFFIC;
}

static int talk(const struct sockaddr_in *address, int messages)
{
	uint64_t random = step_seed() + getpid();
	int fds[CONNECTIONS];

	for (int i = 0; i < CONNECTIONS; i++) {
		fds[i] = socket(AF_SMC, SOCK_STREAM, 0);
		if (fds[i] < 0 || connect(fds[i], address, sizeof(*address)))
			fail("connect");
	}
	for (int i = 0; i < messages * CONNECTIONS; i++) {
		size_t limit = i / CONNECTIONS % 2 ? 256 : MAX_MESSAGE;
		size_t len = i < CONNECTIONS ? MIN_TRAFFIC : 1 + next_random(&random) % limit;

		exchange(fds[i % CONNECTIONS], len, next_random(&random));
	}
	for (int i = 0; i < CONNECTIONS; i++) {
		if (has_fallen_back(fds[i])) {
			printf("%s: the connection has fallen back to TCP\n", mode);
			return STEP_ULP_ERROR;
		}
	}
	if (messages > 1)
		printf("%s: %d messages arrived whole, 0 errors\n", mode, messages * CONNECTIONS);
	return STEP_DONE;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };

	if (argc == 3 && inet_pton(AF_INET, argv[2], &address.sin_addr)) {
		mode = argv[1];
		if (!strcmp(mode, "serve"))
			serve(&address);
		for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
			if (!strcmp(mode, modes[i].name))
				return talk(&address, modes[i].messages);
	}
	step_broken("usage: smc_echo serve|connect|probe|verify|run ADDRESS");
}
