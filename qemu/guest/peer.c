// SPDX-License-Identifier: GPL-2.0
/* With two guests: having the server's run a program or an operation for the client's. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "frame.h"

#define PEER_VARIABLE	"RXE_FI_SERVER"
#define CONNECT_LIMIT	(300 * SECOND)

/* The other guest may still be booting. */
static int connect_to_server(void)
{
	int64_t deadline = now() + CONNECT_LIMIT;
	struct sockaddr_in sin;

	while (now() < deadline) {
		int fd = tcp_socket(getenv(PEER_VARIABLE), &sin);

		if (!connect(fd, (struct sockaddr *)&sin, sizeof(sin)))
			return fd;
		close(fd);
		usleep(100000);
	}
	die("the server's guest does not answer");
}

static int call_server(enum frame_type type, char **words)
{
	struct frame frame;
	int fd = connect_to_server(), status = 0;
	pid_t feeder = 0;
	size_t len = 0;

	for (; *words; words++) {
		size_t size = strlen(*words) + 1;

		if (len + size > sizeof(frame.data))
			die("the command for the server is too long");
		memcpy(frame.data + len, *words, size);
		len += size;
	}
	send_frame(fd, &frame, type, len);
	if (type == FRAME_PROGRAM) {
		feeder = fork();
		if (!feeder) {
			close(STDOUT_FILENO);
			while (relay(STDIN_FILENO, fd, FRAME_STDIN))
				;
			_exit(!send_frame(fd, &frame, FRAME_STDIN, 0));
		}
	}
	do {
		if (!receive_frame(fd, &frame))
			die("the server's guest went away");
		if (frame.type != FRAME_STATUS)
			write_all(frame.type == FRAME_STDOUT ? STDOUT_FILENO : STDERR_FILENO,
				  frame.data, frame.len);
	} while (frame.type != FRAME_STATUS);
	memcpy(&status, frame.data, sizeof(status));
	if (feeder > 0)
		kill(feeder, SIGKILL);
	close(fd);
	return status;
}

bool has_peer(void)
{
	return getenv(PEER_VARIABLE);
}

/* Runs an operation on the server's guest, if there is one, then here. Returns the sum. */
int run_everywhere(const char *name, op_fn *fn, const char * const args[3])
{
	const char *words[] = { name, args[0], args[1], args[2], NULL };
	int remote = has_peer() ? call_server(FRAME_OP, (char **)words) : 0;

	return remote + fn((char **)words + 1);
}

int on_server(char **args)
{
	return has_peer() ? call_server(FRAME_PROGRAM, args) : exec_program(args);
}

/* peer ADDRESS: from here on there is a second guest. */
int op_peer(char **args)
{
	setenv(PEER_VARIABLE, args[0], 1);
	return close(connect_to_server());
}
