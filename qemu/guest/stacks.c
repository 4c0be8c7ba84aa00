// SPDX-License-Identifier: GPL-2.0
/*
 * The stacks of the tasks that a hang may be waiting for. SysRq would show too
 * few (it skips interruptible sleeps) or every idle thread of the kernel.
 */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "agent.h"

static void show_task(const char *dir)
{
	char stat[512], stack[8192], *name, *state, *line, *rest;

	if (read_file(stat, sizeof(stat), "%s/stat", dir) <= 0 ||
	    read_file(stack, sizeof(stack), "%s/stack", dir) <= 0)
		return;
	name = strchr(stat, '(');
	state = strrchr(stat, ')');
	if (!name || !state)
		return;
	*state = '\0';
	state += 2;

	/* Of the rest, those that are in the middle of a work item, or inside a module. */
	if (*state != 'D' && !strstr(stack, " process_one_work+") && !strstr(stack, "]\n["))
		return;
	say("task %c %s", *state, name + 1);
	for (line = strtok_r(stack, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		char *frame = strchr(line, ' ');

		say("frame %s", frame ? frame + 1 : line);
	}
}

int stacks_show(char **args)
{
	glob_t tasks;

	(void)args;
	if (glob("/proc/[0-9]*/task/[0-9]*", 0, NULL, &tasks))
		return 0;
	for (size_t i = 0; i < tasks.gl_pathc; i++)
		show_task(tasks.gl_pathv[i]);
	globfree(&tasks);
	return 0;
}
