// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE 1
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "control.h"
#include "../lib/step.h"

static const struct sockaddr_un address = { AF_UNIX, "/run/rds.control" };
static bool stopping;
static int caller = -1;

static int make_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		step_broken("cannot make the control socket: %m");
	return fd;
}

bool control_exists(void)
{
	return !access(address.sun_path, F_OK);
}

void control_stop(void)
{
	unlink(address.sun_path);
	stopping = true;
}

/* The answer is the command's output, a NUL, and its status in one byte. */
static void answer(int status, void *unused)
{
	(void)unused;
	if (caller < 0)
		return;
	putchar('\0');
	putchar(status);
	fflush(stdout);
	close(caller);
	caller = -1;
}

static _Noreturn void serve_forever(int listener, int (*serve)(const struct command *command))
{
	struct command command;

	signal(SIGPIPE, SIG_IGN);
	on_exit(answer, NULL);
	while (!stopping) {
		caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (caller < 0 || read(caller, &command, sizeof(command)) != sizeof(command) ||
		    dup2(caller, STDOUT_FILENO) < 0)
			step_broken("cannot take a command: %m");
		answer(serve(&command), NULL);
	}
	exit(STEP_DONE);
}

void control_start(int (*serve)(const struct command *command))
{
	int listener = make_socket();
	pid_t pid;

	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, 4))
		step_broken("cannot listen on %s: %m", address.sun_path);
	pid = fork();
	if (pid < 0)
		step_broken("fork: %m");
	if (!pid)
		serve_forever(listener, serve);
	close(listener);
}

int control_call(const struct command *command)
{
	int fd = make_socket(), byte;
	FILE *input;

	if (connect(fd, (const struct sockaddr *)&address, sizeof(address))) {
		if (errno != ECONNREFUSED)
			step_broken("%s: setup has not been done: %m", command->name);
		/* The step during which it ended has said why. */
		close(fd);
		return STEP_ULP_ERROR;
	}
	input = fdopen(fd, "r");
	if (!input || write(fd, command, sizeof(*command)) != sizeof(*command))
		step_broken("cannot send a command: %m");
	for (byte = getc(input); byte > 0; byte = getc(input))
		putchar(byte);
	byte = getc(input);
	if (byte == EOF)
		step_broken("the driver died during %s", command->name);
	fclose(input);
	return byte;
}
