// SPDX-License-Identifier: GPL-2.0
/*
 * Calling the functions of a workload's steps.sh. A new shell costs an emulated CPU as much as
 * dozens of I/Os, so a resident workload has one for all its steps. That reads its commands from
 * a pipe, and reports each status as a thread of ours does.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define SOURCE_STEPS	"cd /workload && . ./steps.sh || exit 70"

static bool is_resident;
static char *programs = "";
static struct job shell;
static FILE *commands;

/* resident PROGRAMS: their names, with spaces between them. */
int op_resident(char **args)
{
	is_resident = true;
	programs = strdup(args[0]);
	return 0;
}

/* The arguments stay words. */
static char **new_shell(char **args)
{
	static char *argv[MAX_WORDS + 5] = { "sh", "-c", SOURCE_STEPS "; \"$@\"", "steps.sh" };
	int count = 0;

	for (; args[count] && count < MAX_WORDS; count++)
		argv[4 + count] = args[count];
	argv[4 + count] = NULL;
	return argv;
}

/* Calls the function args[0] in a new shell, which takes this process's place. */
int exec_step(char **args)
{
	return exec_program(new_shell(args));
}

void step_start_apart(struct job *job, char **args)
{
	job_spawn(job, new_shell(args), -1);
}

static void put_word(const char *word)
{
	fputs(" '", commands);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\'", commands);
		fputc(*word, commands);
	}
	fputc('\'', commands);
}

static void start_shell(void)
{
	char *argv[] = { "sh", "-s", NULL };
	int ends[2];

	if (commands)
		fclose(commands);
	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %m");
	commands = fdopen(ends[1], "w");
	job_spawn(&shell, argv, ends[0]);
	close(ends[0]);
	fprintf(commands, "{ set -- %s; . /resident.sh; " SOURCE_STEPS "; } </dev/null %d>&-\n",
		programs, RESULTS_FD);
}

/* A step that calls exit takes the shell along, and the next step gets a new one. */
void step_start(struct job *job, char **args)
{
	if (!is_resident)
		return step_start_apart(job, args);
	if (!shell.pid)
		start_shell();
	job_join(job, &shell);
	fputs("{ cd /workload;", commands);
	for (; *args; args++)
		put_word(*args);
	fprintf(commands, "; } </dev/null %d>&-; echo $$ $? >&%d\n", RESULTS_FD, RESULTS_FD);
	fflush(commands);
}

/* Whether a process takes part in the steps although it was there before them. */
bool is_resident_process(pid_t pid)
{
	char name[32], padded[1024], word[40];

	if (pid == shell.pid)
		return true;
	read_file(name, sizeof(name), "/proc/%d/comm", pid);
	snprintf(padded, sizeof(padded), " %s ", programs);
	snprintf(word, sizeof(word), " %.*s ", (int)strcspn(name, "\n"), name);
	return strstr(padded, word);
}

/* For the steps, whichever shell they get. */
int steps_setenv(const char *name, const char *value)
{
	if (shell.pid) {
		char assignment[4096];

		snprintf(assignment, sizeof(assignment), "%s=%s", name, value);
		fputs("export", commands);
		put_word(assignment);
		fputc('\n', commands);
	}
	return setenv(name, value, 1);
}
