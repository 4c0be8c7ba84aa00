// SPDX-License-Identifier: GPL-2.0
/* Waiting, while the jobs and the rules are looked after. */
#include <sys/param.h>

#include "agent.h"

void poll_until(int64_t deadline)
{
	int64_t next_look = pollers_tick();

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
