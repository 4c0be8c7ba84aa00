// SPDX-License-Identifier: GPL-2.0
/* The guest's tasks, from /proc. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent.h"

#define PF_KTHREAD	0x00200000

static bool read_task(const char *dir, struct task *task)
{
	char stat[512], *name, *rest, *field;

	read_file(stat, sizeof(stat), "%s/stat", dir);
	name = strchr(stat, '(');
	rest = strrchr(stat, ')');
	if (!name || !rest)
		return false;
	*task = (struct task){ .dir = dir, .state = rest[2] };
	task->pid = (pid_t)strtol(dir + strlen("/proc/"), NULL, 10);
	task->tid = (pid_t)strtol(stat, NULL, 10);
	snprintf(task->name, sizeof(task->name), "%.*s", (int)(rest - name - 1), name + 1);
	/* They are numbered as in proc(5). */
	rest += 2;
	for (int n = 3; (field = strsep(&rest, " ")); n++) {
		if (n == 9)
			task->is_kernels = strtoul(field, NULL, 10) & PF_KTHREAD;
		else if (n == 14)
			task->user_time = strtol(field, NULL, 10) * TICK;
		else if (n == 15)
			task->system_time = strtol(field, NULL, 10) * TICK;
	}
	return true;
}

void tasks_each(void (*visit)(const struct task *task, int64_t argument), int64_t argument)
{
	struct task task;
	glob_t dirs;

	if (glob("/proc/[0-9]*/task/[0-9]*", 0, NULL, &dirs))
		return;
	for (size_t i = 0; i < dirs.gl_pathc; i++)
		if (read_task(dirs.gl_pathv[i], &task))
			visit(&task, argument);
	globfree(&dirs);
}
