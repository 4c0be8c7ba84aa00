// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "remote.h"
#include "../lib/step.h"

void remote_start(struct remote *remote, char *const argv[])
{
	posix_spawn_file_actions_t actions;
	int requests[2], replies[2], error;

	if (pipe2(requests, O_CLOEXEC) || pipe2(replies, O_CLOEXEC))
		step_broken("pipe: %m");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, requests[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, replies[1], STDOUT_FILENO);
	error = posix_spawnp(&remote->pid, argv[0], &actions, NULL, argv, environ);
	if (error)
		step_broken("cannot start %s: %s", argv[0], errno_name(error));
	posix_spawn_file_actions_destroy(&actions);
	close(requests[0]);
	close(replies[1]);
	remote->requests = requests[1];
	remote->replies = fdopen(replies[0], "r");
	if (!remote->replies)
		step_broken("fdopen: %m");
}

/* An oops kills the task that it happens in; that is the kernel's failure and not ours. */
static _Noreturn void lost(const struct remote *remote)
{
	int status = 0;

	waitpid(remote->pid, &status, 0);
	if (WIFEXITED(status) && WEXITSTATUS(status) < 128)
		step_broken("the %s's endpoint ended with status %d", remote->name,
			    WEXITSTATUS(status));
	printf("the %s's endpoint was killed\n", remote->name);
	exit(STEP_ULP_ERROR);
}

void remote_ask(struct remote *remote, struct request request)
{
	if (write(remote->requests, &request, sizeof(request)) != sizeof(request))
		lost(remote);
}

void remote_wait(struct remote *remote)
{
	if (fread(&remote->reply, sizeof(remote->reply), 1, remote->replies) != 1)
		lost(remote);
}

void remote_stop(struct remote *remote)
{
	close(remote->requests);
	waitpid(remote->pid, NULL, 0);
}
