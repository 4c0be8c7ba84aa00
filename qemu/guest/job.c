// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever can block in the kernel runs in a thread or a child, so that the agent stays
 * free to watch the clock. The children's output goes to the log, by lines.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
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
static struct job *running[8];
static int output[2], results[2], child_events;

void jobs_init(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	child_events = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (child_events < 0 || pipe2(output, O_CLOEXEC) || pipe2(results, O_CLOEXEC))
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

static void watch(struct job *job, pid_t pid)
{
	room = MAX(room, LATE_ROOM);
	job->pid = pid;
	for (size_t i = 0; i < ARRAY_SIZE(running); i++) {
		if (!running[i]) {
			running[i] = job;
			return;
		}
	}
	die("too many steps at once");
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
	if (job) {
		job->is_process = true;
		watch(job, pid);
	}
}

/* With an @input other than -1, the program reads that, and gets RESULTS_FD too. */
void job_spawn(struct job *job, char **argv, int input)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t pid;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, output[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, output[1], STDERR_FILENO);
	if (input >= 0) {
		posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
		posix_spawn_file_actions_adddup2(&files, results[1], RESULTS_FD);
	}
	if (posix_spawnp(&pid, argv[0], &files, &attributes, argv, environ))
		die("cannot run %s", argv[0]);
	posix_spawn_file_actions_destroy(&files);
	watch(job, pid);
	job->is_process = true;
}

/* For work that a running @process does, until it ends or writes its pid and a status. */
void job_join(struct job *job, const struct job *process)
{
	job->is_process = false;
	watch(job, process->pid);
}

static void *run_thread(void *data)
{
	struct job *job = data;
	volatile int status = STATUS_BROKEN;

	job->pid = gettid();
	if (!setjmp(case_ended))
		status = job->fn(job->args);
	dprintf(results[1], "%d %d\n", gettid(), status);
	return NULL;
}

/* For the agent's own operations. A thread is far cheaper than a child. */
void job_start_thread(struct job *job, op_fn *fn, char **args)
{
	pthread_t thread;

	*job = (struct job){ .fn = fn, .args = args };
	watch(job, -1);
	if (pthread_create(&thread, NULL, run_thread, job))
		die("cannot start a thread");
	pthread_detach(thread);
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

/* A result ends the work of a process, and its exit ends the process too. */
static void end_jobs(pid_t pid, int status, bool has_exited)
{
	for (size_t i = 0; i < ARRAY_SIZE(running); i++) {
		if (running[i] && running[i]->pid == pid && (has_exited || !running[i]->is_process)) {
			running[i]->pid = 0;
			running[i]->status = status;
			running[i] = NULL;
		}
	}
}

static void reap(void)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(child_events, &info, sizeof(info)) < 0)
		return;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		end_jobs(pid, exit_status(status), true);
}

static void read_results(void)
{
	char text[256] = "", *at = text;
	pid_t pid;

	if (read(results[0], text, sizeof(text) - 1) < 0)
		return;
	while ((pid = (pid_t)strtol(at, &at, 10)))
		end_jobs(pid, (int)strtol(at, &at, 10), false);
}

/* Sleeps until @deadline, some output, the end of a child or input on @fd (-1 for none). */
void jobs_poll(int64_t deadline, int fd)
{
	struct pollfd fds[] = {
		{ .fd = child_events, .events = POLLIN },
		{ .fd = results[0], .events = POLLIN },
		{ .fd = output[0], .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	int64_t left = deadline - now();
	int ready;

	mailbox_set_pulse(true);
	ready = poll(fds, ARRAY_SIZE(fds), left < 0 ? 0 : left);
	mailbox_set_pulse(false);
	if (ready <= 0)
		return;
	/* In this order, a step's last words are logged before its end is. */
	if (fds[1].revents)
		read_results();
	if (fds[0].revents)
		reap();
	forward_output();
}
