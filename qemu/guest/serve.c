// SPDX-License-Identifier: GPL-2.0
/*
 * Running a program or an operation for someone outside this guest: for the
 * client's guest over the private link, or for the host over a virtio port.
 * The host's end of the latter is in runner/run/interactive.py.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

#define PORT		7000
#define PEER_VARIABLE	"RXE_FI_SERVER"
#define CONNECT_LIMIT	(300 * SECOND)

enum frame_type {
	FRAME_PROGRAM = 'P',	/* words, each ended by a NUL */
	FRAME_OP = 'A',		/* the same, for an operation of the agent */
	FRAME_STDIN = 'I',	/* empty at the end of input */
	FRAME_STDOUT = 'O',
	FRAME_STDERR = 'E',
	FRAME_STATUS = 'X',	/* an int */
};

struct frame {
	uint32_t type;
	uint32_t len;
	char data[65536];
};

#define HEADER offsetof(struct frame, data)

static bool send_frame(int fd, struct frame *frame, enum frame_type type, size_t len)
{
	frame->type = type;
	frame->len = len;
	return write_all(fd, frame, HEADER + len);
}

static bool receive_frame(int fd, struct frame *frame)
{
	return read_all(fd, frame, HEADER) && frame->len <= sizeof(frame->data) &&
	       read_all(fd, frame->data, frame->len);
}

/* Passes on one read's worth; false when there is no more. */
static bool relay(int from, int to, enum frame_type type)
{
	static struct frame frame;
	ssize_t len = read(from, frame.data, sizeof(frame.data));

	return len > 0 && send_frame(to, &frame, type, len);
}

static int tcp_socket(const char *address, struct sockaddr_in *sin)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), one = 1;

	*sin = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(PORT) };
	inet_pton(AF_INET, address, &sin->sin_addr);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one));
	return fd;
}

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
	static struct frame frame;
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
int everywhere(const char *op, const char *arg, const char *arg2, const char *arg3)
{
	char *words[] = { (char *)op, (char *)arg, (char *)arg2, (char *)arg3, NULL };
	int remote = has_peer() ? call_server(FRAME_OP, words) : 0;

	return remote + run_op(words);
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

static void __noreturn feed_stdin(int fd, int to)
{
	static struct frame frame;

	while (receive_frame(fd, &frame) && frame.len && write_all(to, frame.data, frame.len))
		;
	_exit(0);
}

/* Leaves the pipes of the program's output in @fds, for whatever it has left running. */
static int run_program(int fd, op_fn *start, char **words, struct pollfd fds[3])
{
	int in[2], out[2], err[2], status;
	pid_t pid;

	if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC))
		die("cannot make pipes: %m");
	pid = fork();
	if (!pid) {
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(err[1], STDERR_FILENO);
		_exit(start(words));
	}
	close(in[0]);
	close(out[1]);
	close(err[1]);
	if (!fork())
		feed_stdin(fd, in[1]);
	close(in[1]);

	fds[0] = (struct pollfd){ .fd = out[0], .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = err[0], .events = POLLIN };
	fds[2] = (struct pollfd){ .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
	/* The program's end counts only once the pipes are empty. */
	while (poll(fds, 3, -1) > 0 && (fds[0].revents || fds[1].revents)) {
		for (int i = 0; i < 2; i++)
			if (fds[i].revents && !relay(fds[i].fd, fd, i ? FRAME_STDERR : FRAME_STDOUT))
				fds[i].fd = -1;
	}
	waitpid(pid, &status, 0);
	return exit_status(status);
}

static void log_stragglers(struct pollfd fds[2])
{
	char buf[4096];

	while ((fds[0].fd >= 0 || fds[1].fd >= 0) && poll(fds, 2, -1) > 0) {
		for (int i = 0; i < 2; i++) {
			ssize_t len = fds[i].revents ? read(fds[i].fd, buf, sizeof(buf)) : -1;

			if (len > 0)
				write_all(jobs_output(), buf, len);
			else if (fds[i].revents)
				fds[i].fd = -1;
		}
	}
}

static int answer(int fd, op_fn *start)
{
	struct pollfd fds[3] = { { .fd = -1 }, { .fd = -1 } };
	char *words[MAX_WORDS + 1] = {};
	static struct frame frame;
	int n = 0, status;

	if (!receive_frame(fd, &frame))
		return 0;
	for (size_t at = 0; at < frame.len && n < MAX_WORDS; at += strlen(frame.data + at) + 1)
		words[n++] = frame.data + at;
	status = frame.type == FRAME_OP ? run_op(words) : run_program(fd, start, words, fds);
	memcpy(frame.data, &status, sizeof(status));
	send_frame(fd, &frame, FRAME_STATUS, sizeof(status));
	log_stragglers(fds);
	return 0;
}

static int caller;
static op_fn *starter;

static int answer_job(char **args)
{
	(void)args;
	return answer(caller, starter);
}

/* serve ADDRESS: this guest is the server's, and does as the client's asks from here on. */
int op_serve(char **args)
{
	struct sockaddr_in sin;
	int fd = tcp_socket(args[0], &sin);

	if (bind(fd, (struct sockaddr *)&sin, sizeof(sin)) || listen(fd, 64))
		die("cannot listen for the client's guest: %m");
	fcntl(fd, F_SETFL, O_NONBLOCK);
	starter = exec_program;
	say("serving");
	for (;;) {
		jobs_poll(now() + SECOND / 4, fd);
		trace_drain(NULL);
		caller = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
		if (caller >= 0) {
			job_start(NULL, answer_job, NULL);
			close(caller);
		}
	}
}

/* serve-host: runs the host's one command, among the host's files. The host ends the guest. */
int op_serve_host(char **args)
{
	glob_t ports;

	(void)args;
	while (glob("/dev/vport*p1", 0, NULL, &ports))
		wait_until(now() + SECOND / 20);
	caller = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (caller < 0)
		die("cannot open %s: %m", ports.gl_pathv[0]);
	starter = enter_host;
	say("serving");
	job_start(NULL, answer_job, NULL);
	for (;;)
		jobs_poll(now() + 60 * SECOND, -1);
}
