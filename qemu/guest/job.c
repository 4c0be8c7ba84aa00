// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever can block in the kernel runs in a child, so that the agent stays
 * free to watch the clock. The children's output goes to the log, by lines.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

#define MAX_LINE	900
#define DATA_PREFIX	"data: "
/* Bytes of the log for all jobs' output, and for each job that starts once those are used up */
#define ROOM		(1 << 20)
#define LATE_ROOM	4096
#define LINE_COST	32
#define FLOOD_PAUSE_US	10000

static long room = ROOM;
static struct job *running[4];
static int output[2], child_events;

void jobs_init(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	child_events = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (child_events < 0 || pipe2(output, O_CLOEXEC))
		die("cannot watch children: %m");
	fcntl(output[0], F_SETFL, O_NONBLOCK);
}

int jobs_output(void)
{
	return output[1];
}

int exit_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

int exec_program(char **args)
{
	execvp(args[0], args);
	dprintf(STDERR_FILENO, "cannot run %s: %m\n", args[0]);
	return 127;
}

/* Calls the function args[0] of the workload's steps.sh. The arguments stay words. */
int exec_step(char **args)
{
	char *argv[MAX_WORDS + 5] = {
		"sh", "-c", "cd /workload && . ./steps.sh || exit 70; \"$@\"", "steps.sh"
	};

	for (int i = 0; args[i] && i < MAX_WORDS; i++)
		argv[4 + i] = args[i];
	return exec_program(argv);
}

/* With a NULL @job nobody waits for the child. */
void job_start(struct job *job, op_fn *fn, char **args)
{
	pid_t pid = fork();
	sigset_t none;

	if (pid < 0)
		die("cannot fork: %m");
	if (!pid) {
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		dup2(output[1], STDOUT_FILENO);
		dup2(output[1], STDERR_FILENO);
		_exit(fn(args));
	}
	room = MAX(room, LATE_ROOM);
	if (!job)
		return;
	job->pid = pid;
	for (size_t i = 0; i < ARRAY_SIZE(running); i++) {
		if (!running[i]) {
			running[i] = job;
			return;
		}
	}
	die("too many steps at once");
}

/* For the end of a case, which unwinds the stack frames that hold the jobs. */
void jobs_forget(void)
{
	memset(running, 0, sizeof(running));
}

static void log_line(const char *line, size_t len)
{
	static bool has_said_so;

	if (room > 0 || !strncmp(line, DATA_PREFIX, strlen(DATA_PREFIX))) {
		say("| %.*s", (int)len, line);
		room -= len + LINE_COST;
	} else if (!has_said_so) {
		say("flood");
		has_said_so = true;
	}
}

/* One pipeful at most, since the writer may never stop. */
static void forward_output(void)
{
	static char buf[65536 + MAX_LINE];
	static size_t used;
	ssize_t len = read(output[0], buf + used, sizeof(buf) - used);
	char *line = buf, *end = buf + used + MAX(len, 0);

	while (line < end) {
		char *stop = memchr(line, '\n', MIN(end - line, MAX_LINE));

		if (!stop && end - line < MAX_LINE)
			break;
		log_line(line, stop ? stop - line : MAX_LINE);
		line = stop ? stop + 1 : line + MAX_LINE;
		if (room <= 0) {
			stop = memmem(line - 1, end - line + 1, "\n" DATA_PREFIX,
				      strlen(DATA_PREFIX) + 1) ?:
			       memrchr(line, '\n', end - line);
			line = stop ? stop + 1 : line;
		}
	}
	used = end - line;
	memmove(buf, line, used);
	/* The writer then has to wait, and the guest's clock runs ahead meanwhile. */
	if (len > 0 && room <= 0)
		usleep(FLOOD_PAUSE_US);
}

static void reap(void)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(child_events, &info, sizeof(info)) < 0)
		return;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (size_t i = 0; i < ARRAY_SIZE(running); i++) {
			if (running[i] && running[i]->pid == pid) {
				running[i]->pid = 0;
				running[i]->status = exit_status(status);
				running[i] = NULL;
			}
		}
	}
}

/* Sleeps until @deadline, some output, the end of a child or input on @fd (-1 for none). */
void jobs_poll(int64_t deadline, int fd)
{
	struct pollfd fds[] = {
		{ .fd = child_events, .events = POLLIN },
		{ .fd = output[0], .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	int64_t left = deadline - now();

	if (poll(fds, ARRAY_SIZE(fds), left < 0 ? 0 : left) <= 0)
		return;
	/* In this order, a step's last words are logged before its end is. */
	reap();
	forward_output();
}
