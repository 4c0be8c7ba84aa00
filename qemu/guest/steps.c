// SPDX-License-Identifier: GPL-2.0
/* A workload's life, from load to teardown, with a limit on every part of it. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "agent.h"

struct step {
	struct job job;
	char name[64];
	int64_t started;
	pid_t first_pid;	/* of the tasks that came with it */
};

static int64_t idle_time, linger_time, stall_time;
static bool may_be_refused;

/* How far the workload has come. */
static bool loaded, load_was_hit, set_up, has_recovered;
static struct step background;

/* limit RECOVERY_MS IDLE_MS LINGER_MS */
int op_limit(char **args)
{
	recovery_limit = number(args[0]);
	idle_time = number(args[1]);
	linger_time = number(args[2]);
	return 0;
}

/* idle-for MS */
int op_idle_for(char **args)
{
	idle_time = number(args[0]);
	return 0;
}

/* allow MS: a rule may keep a task from running for this long, which is no hang. */
int op_allow(char **args)
{
	char seconds[24];

	recovery_limit += 2 * number(args[0]);
	stall_time += number(args[0]);
	storm_allow(number(args[0]));
	snprintf(seconds, sizeof(seconds), "%lld", (long long)(3 * recovery_limit / SECOND));
	write_file(seconds, "/proc/sys/kernel/hung_task_timeout_secs");
	return 0;
}

/* allow-refusal: a rule may make the ULP refuse even a teardown, which is then asked for again. */
int op_allow_refusal(char **args)
{
	(void)args;
	may_be_refused = true;
	return 0;
}

/* Whatever follows a hang would only report it again. */
static void __noreturn give_up_on(const char *what, const char *step, pid_t pid)
{
	char first[16];

	snprintf(first, sizeof(first), "%d", pid);
	say("%s %s", what, step);
	everywhere(stacks_show, first);
	end_case();
}

static void __noreturn give_up(const char *what, const char *step)
{
	give_up_on(what, step, 0);
}

static void begin(struct step *step, const char *name)
{
	char text[128];

	snprintf(step->name, sizeof(step->name), "%s", name);
	step->started = now();
	read_file(text, sizeof(text), "/proc/loadavg");
	step->first_pid = (pid_t)number(strrchr(text, ' ') + 1) + 1;
	say("begin %s", name);
}

/*
 * A step may block for as long as a fault lasts. So once it has used up one
 * recovery limit the faults end, and it has hung if it outlasts them by another.
 */
static int await(struct step *step)
{
	int64_t overdue = step->started + recovery_limit;
	bool disarmed = false;

	while (step->job.pid) {
		int64_t hung = MAX(step->started, rules_ended()) + recovery_limit;

		if (!disarmed && now() >= overdue) {
			disarmed = true;
			if (rules_armed())
				say("overdue %s", step->name);
			rules_disarm_overdue();
		} else if (rules_armed()) {
			poll_until(disarmed ? now() + SECOND : overdue);
		} else if (now() < hung) {
			poll_until(hung);
		} else {
			give_up_on("hang", step->name, step->first_pid);
		}
	}
	return step->job.status;
}

static int join(struct step *step)
{
	await(step);
	say("end %s %d", step->name, step->job.status);
	drain_trace_uncounted();
	if (step->job.status == STATUS_BROKEN || step->job.status == 126 || step->job.status == 127)
		die("the workload's %s step is broken (status %d)", step->name, step->job.status);
	if (step->job.status == STATUS_DATA)
		end_case();
	return step->job.status;
}

static int run(const char *name, op_fn *fn, char **args)
{
	struct step step;

	begin(&step, name);
	job_start_thread(&step.job, fn, args);
	return join(&step);
}

/* args[0] is a function of the workload's. */
static int call_function(const char *name, char **args)
{
	struct step step;

	begin(&step, name);
	step_start(&step.job, args);
	return join(&step);
}

static int call(const char *name)
{
	char function[32], *args[] = { function, NULL };

	snprintf(function, sizeof(function), "step_%s", name);
	return call_function(name, args);
}

/* exec SECONDS PROGRAM ARGS...: a part of the guest's own set-up, or a test program. */
int op_exec(char **args)
{
	int64_t deadline = now() + number(args[0]) * SECOND;
	struct job job = {};

	job_start(&job, exec_program, args + 1);
	while (job.pid && now() < deadline)
		poll_until(deadline);
	if (job.pid)
		give_up_on("hang", args[1], job.pid);
	say("exit %d %s", job.status, args[1]);
	return job.status;
}

static int load_job(char **args)
{
	(void)args;
	return everywhere(devices_add) || everywhere(ulp_load);
}

static int unload_job(char **args)
{
	(void)args;
	if (everywhere(ulp_unload))
		return 1;
	everywhere(devices_check_leaks);
	everywhere(ulp_check_leaks);
	return 0;
}

static int remove_devices_job(char **args)
{
	(void)args;
	return !!everywhere(devices_remove);
}

/* A failure here is the case's last word: what follows would fail for the same cause. */
static void must(const char *name, int status)
{
	if (status)
		give_up("stuck", name);
}

static int load(void)
{
	char *optional[] = { "eval", "! command -v step_load >/dev/null || step_load", NULL };
	struct step step;

	begin(&step, "load");
	job_start_thread(&step.job, load_job, NULL);
	if (!await(&step))
		step_start(&step.job, optional);
	loaded = !join(&step);
	return !loaded;
}

/* A fault may well leave one end talking alone, or make a ULP fall back to TCP. */
static bool is_undisturbed(void)
{
	return !has_peer() && !rules_fired();
}

static int setup(void)
{
	set_up = !call("setup");
	if (is_undisturbed())
		traffic_check(false);
	return !set_up;
}

static int traffic(void)
{
	int status;

	if (is_undisturbed())
		traffic_mark();
	status = call("run");
	if (is_undisturbed())
		traffic_check(true);
	return status;
}

static void disconnect(void)
{
	int status = call("teardown");

	/* What a stalled task, or a recovery that is under way, still holds is rightly in use. */
	if (status && (may_be_refused || stall_time || !has_recovered) && rules_fired()) {
		rules_disarm_overdue();
		wait_until(now() + stall_time + SECOND);
		status = call("teardown");
	}
	must("teardown", status);
	set_up = false;
}

static void unload(void)
{
	struct step step;

	begin(&step, "unload");
	job_start_thread(&step.job, unload_job, NULL);
	/* The time that two checks for leaks may wait, in two guests, is not the ULP's. */
	step.started += 4 * LEAK_GRACE;
	must("unload", join(&step));
	must("remove-devices", run("remove-devices", remove_devices_job, NULL));
	loaded = false;
}

/* One attempt at what a user would do to get traffic flowing. */
static bool try_traffic(void)
{
	/* No ULP tries again on a device on which it failed to start, so start it again. */
	if (load_was_hit) {
		if (loaded)
			disconnect();
		unload();
		load_was_hit = false;
	}
	if (!loaded && load())
		return false;
	if (!set_up && setup())
		return false;
	if (!call("probe"))
		return true;
	/* A ULP may end its sessions when their device goes away, and leave new ones to the user. */
	if (everywhere(devices_replaced))
		disconnect();
	return false;
}

static int64_t recovery_deadline(int64_t since)
{
	return MAX(since, rules_ended()) + recovery_limit;
}

/* A probe only watches the ULP's own recovery, so it is repeated less often as time goes by. */
static int64_t next_attempt(int64_t since)
{
	int64_t pause = set_up ? MAX((now() - since) / 2, SECOND) : SECOND;

	return now() + MIN(pause, MAX(recovery_deadline(since) - now(), SECOND));
}

static void recover(int64_t since)
{
	bool flows = false;

	has_recovered = false;
	while (!flows || rules_waiting()) {
		flows = try_traffic();
		if (flows && rules_waiting()) {
			/* A later hit may stop the traffic again, so it has to be tried after that. */
			while (rules_waiting())
				poll_until(now() + SECOND);
			flows = false;
		} else if (!flows) {
			if (!rules_fired())
				give_up("stuck", "recover");
			if (!rules_waiting() && now() >= recovery_deadline(since))
				give_up("unrecovered", set_up ? "probe" : "setup");
			wait_until(next_attempt(since));
		}
	}
	has_recovered = true;
	say("recovered");
}

/* The ULP may notice a fault only now, on a connection that the probe did not use. */
static void verify(void)
{
	int64_t since = now();

	while (call("verify")) {
		if (!rules_fired())
			give_up("stuck", "verify");
		if (now() >= recovery_deadline(since))
			give_up("unrecovered", "verify");
		wait_until(now() + SECOND);
		recover(since);
	}
}

/* Returns the step's status; one that cannot run because an earlier one failed has failed too. */
static int do_step(const char *name, char **args)
{
	if (args[0])
		return call_function(name, args);
	if (!strcmp(name, "load")) {
		load();
		load_was_hit = rules_fired();
		return !loaded;
	}
	if (!strcmp(name, "setup"))
		return !loaded || setup();
	if (!strcmp(name, "run"))
		return !set_up || traffic();

	if (!strcmp(name, "idle")) {
		say("begin idle");
		wait_until(now() + idle_time);
		say("end idle 0");
	} else if (!strcmp(name, "recover")) {
		recover(now());
	} else if (!strcmp(name, "verify")) {
		verify();
	} else if (!strcmp(name, "disconnect")) {
		disconnect();
	} else if (!strcmp(name, "teardown")) {
		disconnect();
		unload();
	} else {
		die("no step %s", name);
	}
	return 0;
}

/*
 * @want is "ok", "fails" or "may-fail" for expectation @id of a scenario, and
 * otherwise "auto": an error is allowed once a rule has fired.
 */
static int judge(const char *id, const char *want, const char *name, int status)
{
	if (!strcmp(want, "auto")) {
		if (status && !rules_fired())
			give_up("stuck", name);
	} else if (!strcmp(want, status ? "ok" : "fails")) {
		say("unmet %s it %s", id, status ? "returned an error" : "succeeded");
		end_case();
	} else {
		say("met %s", id);
	}
	return 0;
}

/* step ID WANT NAME [FUNCTION ARGS...] */
int op_step(char **args)
{
	return judge(args[0], args[1], args[2], do_step(args[2], args + 3));
}

/* steps-if-set-up NAME...: the rest of a batch's round, unless its fault has failed the setup. */
int op_steps_if_set_up(char **args)
{
	char *none = NULL;

	for (bool goes_on = set_up; goes_on && *args; args++)
		judge("0", "auto", *args, do_step(*args, &none));
	return 0;
}

/* end-round: what the fault has started gets a moment to end, and the coverage so far is sent. */
int op_end_round(char **args)
{
	(void)args;
	wait_until(now() + SECOND);
	write_file("1", "/sys/module/ulp_check/parameters/flush");
	say("round");
	return 0;
}

/* start NAME FUNCTION ARGS... */
int op_start(char **args)
{
	begin(&background, args[0]);
	step_start_apart(&background.job, args + 1);
	return 0;
}

/* join ID WANT */
int op_join(char **args)
{
	/* The time until now was the scenario's to spend. */
	background.started = now();
	return judge(args[0], args[1], background.name, join(&background));
}

static int remove_links_job(char **args)
{
	(void)args;
	return !!everywhere(links_remove);
}

static int finish_job(char **args)
{
	if (everywhere(rules_remove))
		return 1;
	for (char **module = args; *module; module++)
		if (everywhere(op_rmmod, *module))
			return 1;
	return args[1] && everywhere(ulp_check_leaks);
}

/*
 * finish DRIVER [MODULE...]: the driver is unloaded, so that its own leaks show too. If it or the
 * RDMA core is built against the checker, the MODULEs are those that have to go for that to report.
 */
int op_finish(char **args)
{
	rules_disarm_overdue();
	drain_trace_uncounted();
	/* A timer that the ULP has left goes off in this time. */
	wait_until(now() + linger_time);
	/* This waits for every reference to a network device. */
	must("remove-links", run("remove-links", remove_links_job, NULL));
	must("unload-driver", run("unload-driver", finish_job, args));
	return 0;
}
