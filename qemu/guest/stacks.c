// SPDX-License-Identifier: GPL-2.0
/*
 * The stacks of the tasks that a hang may be waiting for. SysRq would show too
 * few (it skips interruptible sleeps) or every idle thread of the kernel.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define ANSWER_US	100000

static void show_task(const struct task *task, int64_t step)
{
	bool is_residents = !task->is_kernels && is_resident_process(task->pid);
	bool is_steps = step && !task->is_kernels &&
			(is_residents || (task->pid == 1 ? task->tid : task->pid) >= step);
	char stack[8192], *line, *rest;

	read_file(stack, sizeof(stack), "%s/stack", task->dir);
	/* A shell that only waits for its children, or a program for its next call, tells nothing. */
	if (is_residents && strstr(stack, "pipe_read+"))
		return;
	if (is_steps ? strstr(stack, " do_wait+") || strstr(stack, "sigsuspend+") :
	    task->state != 'D' && !strstr(stack, " process_one_work+") &&
	    (task->is_kernels || !strstr(stack, "]\n[")))
		return;
	say("task %c%s %s", task->state, is_steps ? "+" : "", task->name);
	for (line = strtok_r(stack, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		char *frame = strchr(line, ' ');

		say("frame %s", frame ? frame + 1 : line);
	}
}

/* A poller may be held. */
static void ask_program(const struct task *task, int64_t unused)
{
	(void)unused;
	if (task->is_kernels || task->pid == 1 || task->pid == getpid())
		return;
	tgkill(task->pid, task->tid, SHOW_STACK);
	if (task->state == 'T')
		kill(task->pid, SIGCONT);
}

/*
 * Takes the first task of the step that hangs, or 0. It shows that step's tasks, marked with +,
 * those that block or are in the middle of a work item, and programs that are inside a module.
 * Then the programs show their own, and the checker what holds up the removal of a device.
 */
int stacks_show(char **args)
{
	tasks_each(show_task, number(args[0]));
	tasks_each(ask_program, 0);
	usleep(ANSWER_US);
	write_file("1", "/sys/module/ulp_check/parameters/holders");
	return 0;
}
