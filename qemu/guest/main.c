// SPDX-License-Identifier: GPL-2.0
/* Start-up and the script. The same program is `on_server` and `step` for a workload. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent.h"

static char *script;
static op_fn run_op;

/* The script is replaced while the guest is paused: each case brings its own. */
static int op_snapshot(char **args)
{
	(void)args;
	jobs_poll(0, -1);
	trace_drain(NULL);
	say("worked %lld", (long long)busy_time());
	say("snapshot");
	pause_guest();
	script = mailbox_script();
	return 0;
}

/* must OPERATION...: a part of the guest's own set-up. */
static int op_must(char **args)
{
	if (run_op(args))
		die("the guest's set-up failed at \"%s\"", args[2] ?: args[0]);
	return 0;
}

static int op_chdir(char **args)
{
	return chdir(args[0]);
}

static char *epilogue[8];

/* collect-at-end PATH: also when the case ends early. */
static int op_collect_at_end(char **args)
{
	for (size_t i = 0; i < ARRAY_SIZE(epilogue); i++) {
		if (!epilogue[i]) {
			epilogue[i] = args[0];
			return 0;
		}
	}
	die("too much to collect");
}

/* serve ADDRESS */
static int op_serve(char **args)
{
	return serve(args[0], run_op);
}

#define BY_NAME(fn) { #fn, fn }

static const struct {
	const char *name;
	op_fn *fn;
} ops[] = {
	{ "allow", op_allow },
	{ "allow-refusal", op_allow_refusal },
	{ "arm", op_arm },
	{ "chdir", op_chdir },
	{ "collect", op_collect },
	{ "collect-at-end", op_collect_at_end },
	{ "device", op_device },
	{ "devices-add", devices_add },
	{ "disarm", op_disarm },
	{ "end-round", op_end_round },
	{ "exec", op_exec },
	{ "expect-injected", op_expect_injected },
	{ "expect-log", op_expect_log },
	{ "finish", op_finish },
	{ "fire", op_fire },
	{ "idle-for", op_idle_for },
	{ "insmod", op_insmod },
	{ "join", op_join },
	{ "limit", op_limit },
	{ "mark", op_mark },
	{ "mkdir", op_mkdir },
	{ "must", op_must },
	{ "peer", op_peer },
	{ "plain-time", op_plain_time },
	{ "resident", op_resident },
	{ "rmmod", op_rmmod },
	{ "rule", op_rule },
	{ "seed", op_seed },
	{ "serve", op_serve },
	{ "serve-host", op_serve_host },
	{ "setenv", op_setenv },
	{ "shell", op_shell },
	{ "snapshot", op_snapshot },
	{ "start", op_start },
	{ "step", op_step },
	{ "steps-if-set-up", op_steps_if_set_up },
	{ "ulp", op_ulp },
	{ "unpack", op_unpack },
	{ "wait", op_wait },
	{ "write", op_write },

	/* What the client's guest asks of the server's through everywhere() */
	BY_NAME(devices_add),
	BY_NAME(devices_check_leaks),
	BY_NAME(devices_remove),
	BY_NAME(devices_replaced),
	BY_NAME(links_remove),
	BY_NAME(log_mark),
	BY_NAME(log_search),
	BY_NAME(op_rmmod),
	BY_NAME(rule_injected),
	BY_NAME(rule_report),
	BY_NAME(rule_set),
	BY_NAME(rules_remove),
	BY_NAME(stacks_show),
	BY_NAME(ulp_check_leaks),
	BY_NAME(ulp_load),
	BY_NAME(ulp_unload),
};

static int run_op(char **words)
{
	for (size_t i = 0; words[0] && i < ARRAY_SIZE(ops); i++)
		if (!strcmp(ops[i].name, words[0]))
			return ops[i].fn(words + 1);
	die("no operation \"%s\"", words[0] ?: "");
}

static void __noreturn finish(void)
{
	static bool ending;

	if (!ending) {
		ending = true;
		jobs_forget();
		jobs_poll(0, -1);
		rules_report_armed();
		trace_drain(NULL);
		write_file("1", "/sys/module/ulp_check/parameters/flush");
		for (size_t i = 0; i < ARRAY_SIZE(epilogue) && epilogue[i]; i++)
			op_collect(&epilogue[i]);
		/* Give the server's guest the time to log its last lines. */
		if (has_peer())
			usleep(500000);
	}
	say("done");
	for (;;)
		pause_guest();
}

/* The record separator ends an operation, and the unit separator parts its words. */
static bool next_op(char *words[MAX_WORDS + 1])
{
	char *line = strsep(&script, "\x1e");
	int n = 0;

	if (!line || !*line)
		return false;
	memset(words, 0, (MAX_WORDS + 1) * sizeof(*words));
	while (line && n < MAX_WORDS)
		words[n++] = strsep(&line, "\x1f");
	return true;
}

static void mount_all(void)
{
	static const char * const mounts[][2] = {
		{ "devtmpfs", "/dev" }, { "proc", "/proc" }, { "sysfs", "/sys" },
		{ "debugfs", "/sys/kernel/debug" }, { "tracefs", "/sys/kernel/tracing" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
		mount(mounts[i][0], mounts[i][1], mounts[i][0], 0, NULL);
	mkdir("/dev/shm", 01777);
	mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL);
}

int main(int argc, char **argv)
{
	char *words[MAX_WORDS + 1];

	if (getpid() != 1) {
		if (argc < 2)
			return STATUS_BROKEN;
		return strcmp(basename(argv[0]), "step") ? on_server(argv + 1) : exec_step(argv + 1);
	}

	if (setjmp(case_ended))
		finish();
	mount_all();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		close(fd);
		open("/dev/null", O_RDWR);
	}
	log_open();
	clearenv();
	setenv("PATH", "/usr/local/bin:/bin:/sbin:/usr/bin:/usr/sbin", 1);
	random_init();
	jobs_init();
	mailbox_open();
	script = mailbox_script();
	while (next_op(words))
		run_op(words);
	finish();
}
