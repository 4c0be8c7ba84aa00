// SPDX-License-Identifier: GPL-2.0
/* Running programs and operations for the client's guest, or one program for the host. */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frame.h"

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

static int caller;
static op_fn *starter, *operator;

static int answer_job(char **args)
{
	struct pollfd fds[3] = { { .fd = -1 }, { .fd = -1 } };
	char *words[MAX_WORDS + 1] = {};
	static struct frame frame;
	int fd = caller, n = 0, status;

	(void)args;
	if (!receive_frame(fd, &frame))
		return 0;
	for (size_t at = 0; at < frame.len && n < MAX_WORDS; at += strlen(frame.data + at) + 1)
		words[n++] = frame.data + at;
	status = frame.type == FRAME_OP ? operator(words) : run_program(fd, starter, words, fds);
	memcpy(frame.data, &status, sizeof(status));
	send_frame(fd, &frame, FRAME_STATUS, sizeof(status));
	if ((fds[0].fd >= 0 || fds[1].fd >= 0) && !fork())
		log_stragglers(fds);
	return 0;
}

/* This guest is the server's, and does as the client's asks from here on. */
int serve(const char *address, op_fn *run_op)
{
	struct sockaddr_in sin;
	int fd = tcp_socket(address, &sin);

	if (bind(fd, (struct sockaddr *)&sin, sizeof(sin)) || listen(fd, 64))
		die("cannot listen for the client's guest: %m");
	fcntl(fd, F_SETFL, O_NONBLOCK);
	starter = exec_program;
	operator = run_op;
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

/* serve-host: runs the host's one command, among the host's files. */
int op_serve_host(char **args)
{
	struct job job;
	glob_t ports;

	(void)args;
	while (glob("/dev/vport*p1", 0, NULL, &ports))
		wait_until(now() + SECOND / 20);
	caller = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (caller < 0)
		die("cannot open %s: %m", ports.gl_pathv[0]);
	starter = enter_host;
	say("serving");
	job_start(&job, answer_job, NULL);
	await_user(&job);
	return 0;
}
