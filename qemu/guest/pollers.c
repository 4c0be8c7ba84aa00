// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that busy-poll. Time is skipped only while the guest idles, so polling through a fault
 * of 20 seconds would take the host minutes. Such a program gets a hundredth of the CPU instead.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "agent.h"

#define LOOK_INTERVAL		(SECOND / 2)
#define IDLE_LOOK_INTERVAL	(2 * SECOND)
#define TURN_INTERVAL		(SECOND / 10)
#define TURN_US			1000
/* The CPU time after which a program is held: while a fault lasts, and at other times */
#define ALLOWED_IN_FAULT	(SECOND / 4)
#define ALLOWED			(10LL * SECOND)

static pid_t held[16];

static bool signal_held(int number)
{
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		if (held[i] && kill(held[i], number))
			held[i] = 0;
		any |= held[i] != 0;
	}
	return any;
}

/* One that has all its time in the kernel is no poller, and is left to the host's watchdog. */
static void consider(const struct task *task, int64_t allowed)
{
	if (task->is_kernels || task->pid == 1 || task->state != 'R' ||
	    task->user_time * 10 <= task->system_time)
		return;
	say("busy %s", task->name);
	for (size_t i = 0; i < ARRAY_SIZE(held) && held[i] != task->pid; i++) {
		if (!held[i] && task->user_time + task->system_time >= allowed) {
			held[i] = task->pid;
			return;
		}
	}
}

/* That of all CPUs together. */
static int64_t busy_time(void)
{
	static int fd, cpus;
	char text[64] = "", *idle;
	double up;

	if (!fd) {
		fd = open("/proc/uptime", O_RDONLY | O_CLOEXEC);
		cpus = get_nprocs();
	}
	if (pread(fd, text, sizeof(text) - 1, 0) < 0)
		return 0;
	up = strtod(text, &idle);
	return (int64_t)((up * cpus - strtod(idle, NULL)) * SECOND);
}

/* Returns when it is to be called again. */
int64_t pollers_tick(void)
{
	static int64_t looked, was_busy, next_look, next_turn;
	int64_t time = now();

	if (time >= looked + LOOK_INTERVAL) {
		int64_t busy = busy_time();

		if (looked && busy - was_busy > (time - looked) / 2)
			tasks_each(consider,
				   rules_armed() && rules_fired() ? ALLOWED_IN_FAULT : ALLOWED);
		/* A look wakes the guest, which is much of what a long wait costs. */
		next_look = time + (busy - was_busy > TICK ? LOOK_INTERVAL : IDLE_LOOK_INTERVAL);
		looked = time;
		was_busy = busy;
	}
	if (time >= next_turn && signal_held(SIGCONT)) {
		usleep(TURN_US);
		signal_held(SIGSTOP);
		next_turn = time + TURN_INTERVAL;
		/* With the fault over, they may have real work to do. */
		if (rules_ended() > time - TURN_INTERVAL * 2) {
			signal_held(SIGCONT);
			memset(held, 0, sizeof(held));
		}
	}
	return next_turn > time ? next_turn : next_look;
}
