// SPDX-License-Identifier: GPL-2.0
/*
 * A ULP that retries without a pause. Time is skipped only while the guest idles, so such a storm
 * would take the host minutes to reach the recovery limit. A guest's clock counts its instructions,
 * so what is decided here is the same on any host.
 */
#include <sys/param.h>

#include "agent.h"

/* In CPU time; 0 for none. */
static int64_t limit;
static int64_t stall_time;

/* plain-time MS: the CPU time of the same workload without a fault. Storms end from here on. */
int op_plain_time(char **args)
{
	limit = SECOND / 2 + 5 * number(args[0]);
	return 0;
}

void storm_allow(int64_t stall)
{
	stall_time += stall;
}

/* Takes the CPU time that the kernel has used in the last @elapsed. Returns whether it storms. */
bool storm_tick(int64_t busy, int64_t elapsed)
{
	/* The time since the rules last changed, and by how much the CPU was more than half busy */
	static int64_t spent, excess, changed;

	if (!limit)
		return false;
	if (changed != rules_changed())
		spent = 0;
	changed = rules_changed();
	spent += busy;
	excess = MAX(excess + busy - elapsed / 2, 0);
	if (excess > limit / 2)
		return rules_fired();
	if (spent <= limit / 3 || !rules_fired())
		return false;
	/* One that only tries now and then is left to the recovery limit. */
	if (!rules_armed())
		return spent > limit && now() > changed + stall_time &&
		       spent > (now() - changed) / 10;
	/* It retries with pauses, and has done so often enough to show how that goes. */
	if (!excess && !stall_time) {
		say("overdue storm");
		rules_disarm_all();
	}
	return false;
}
