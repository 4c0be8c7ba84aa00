// SPDX-License-Identifier: GPL-2.0
/* Programs that run among the host's files, which the script has mounted at /host. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent.h"

int enter_host(char **args)
{
	const char *dir = getenv("HOST_CWD"), *path = getenv("HOST_PATH");

	if (!dir || !path || chroot("/host") || chdir(dir)) {
		dprintf(STDERR_FILENO, "cannot enter the host's files: %m\n");
		return 126;
	}
	setenv("PATH", path, 1);
	return exec_program(args);
}

/* What the user runs has no time limit, and may poll as it likes. */
void await_user(struct job *job)
{
	while (job->pid) {
		jobs_poll(now() + SECOND, -1);
		rules_tick();
	}
}

static int shell_job(char **args)
{
	int fd;

	setsid();
	fd = open(terminal_device, O_RDWR);
	ioctl(fd, TIOCSCTTY, 0);
	for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++)
		dup2(fd, i);
	return enter_host(args);
}

/* shell PROGRAM ARGS...: on the second serial port, which is the user's terminal. */
int op_shell(char **args)
{
	struct job job;

	job_start(&job, shell_job, args);
	await_user(&job);
	say("exit %d shell", job.status);
	return 0;
}
