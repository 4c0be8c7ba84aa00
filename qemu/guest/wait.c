// SPDX-License-Identifier: GPL-2.0
/* Waiting, while the jobs, the rules and the CPUs are looked after. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "agent.h"

#define LOOK_INTERVAL		(SECOND / 4)
/* A look wakes the guest. runner/vm/watchdog.py relies on one at least this often. */
#define IDLE_LOOK_INTERVAL	SECOND

/* The time of the last look at the CPUs, and how long they had been busy by then */
static int64_t looked, was_busy;

/* That of all CPUs together. /proc/uptime is cheaper, but has them busy while a task waits for I/O. */
static int64_t read_busy_time(int64_t *in_programs)
{
	static int fd, cpus;
	char text[128] = "";
	long long user = 0, idle = 0, iowait = 0;

	if (!fd) {
		fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
		cpus = get_nprocs();
	}
	if (pread(fd, text, sizeof(text) - 1, 0) > 0)
		// NOLINTNEXTLINE(cert-err34-c)
		sscanf(text, "cpu %lld %*d %*d %lld %lld", &user, &idle, &iowait);
	*in_programs = user * TICK;
	return now() * cpus - (idle + iowait) * TICK;
}

int64_t busy_time(void)
{
	int64_t in_programs;

	return read_busy_time(&in_programs);
}

/* Returns when the next look is due. */
static int64_t look_at_cpus(void)
{
	static int64_t was_in_programs, next_look;
	int64_t elapsed = now() - looked, busy, in_programs;

	if (looked + elapsed < next_look)
		return next_look;
	busy = read_busy_time(&in_programs) - was_busy;
	if (looked && !(busy > elapsed / 2 && pollers_find()) &&
	    storm_tick(busy - (in_programs - was_in_programs), elapsed)) {
		say("storm");
		everywhere(stacks_show, "0");
		end_case();
	}
	looked += elapsed;
	was_busy += busy;
	was_in_programs = in_programs;
	next_look = looked + (busy > elapsed / 4 ? LOOK_INTERVAL : IDLE_LOOK_INTERVAL);
	return next_look;
}

/* A long trace takes the kernel seconds to print, and that is no storm of the ULP's. */
void drain_trace_uncounted(void)
{
	int64_t start = now(), spent;

	trace_drain(NULL);
	spent = now() - start;
	if (looked) {
		looked += spent;
		was_busy += spent;
	}
}

void poll_until(int64_t deadline)
{
	int64_t next_look = look_at_cpus(), next_turn = pollers_take_turns();

	deadline = MIN(deadline, next_turn);
	if (rules_waiting()) {
		rules_tick();
		deadline = MIN(deadline, now() + SECOND);
	}
	jobs_poll(MIN(deadline, next_look), -1);
}

void wait_until(int64_t deadline)
{
	while (now() < deadline)
		poll_until(deadline);
}

/* wait MS */
int op_wait(char **args)
{
	wait_until(now() + number(args[0]));
	return 0;
}
