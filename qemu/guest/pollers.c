// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that busy-poll. Time is skipped only while the guest idles, so polling through a fault
 * of 20 seconds would take the host minutes. Such a program gets a hundredth of the CPU instead.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define TURN_INTERVAL		(SECOND / 10)
#define TURN_US			1000
/* The CPU time after which a program is held: while a fault lasts, and at other times */
#define ALLOWED_IN_FAULT	(SECOND / 4)
#define ALLOWED			(10LL * SECOND)

static pid_t held[16];
static bool has_found;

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
	has_found = true;
	for (size_t i = 0; i < ARRAY_SIZE(held) && held[i] != task->pid; i++) {
		if (!held[i] && task->user_time + task->system_time >= allowed) {
			held[i] = task->pid;
			return;
		}
	}
}

/* For when the CPUs have been busy. Returns whether a program has kept them so. */
bool pollers_find(void)
{
	has_found = false;
	tasks_each(consider, rules_armed() && rules_fired() ? ALLOWED_IN_FAULT : ALLOWED);
	return has_found;
}

/* Returns when it is to be called again. */
int64_t pollers_take_turns(void)
{
	static int64_t next_turn;
	int64_t time = now();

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
	return next_turn > time ? next_turn : INT64_MAX;
}
