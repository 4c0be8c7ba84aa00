/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The agent is a guest's init. It runs a script of operations that the host
 * puts in the mailbox, and reports facts through the kernel log, where they
 * get a time and an order against the kernel's own messages. The verdict is
 * the host's job.
 */
#ifndef RXE_FI_AGENT_H
#define RXE_FI_AGENT_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define __printf(f, a)	__attribute__((format(printf, f, a)))
#define __noreturn	__attribute__((noreturn))

#define MAX_WORDS	256
#define SECOND		1000	/* times are in milliseconds of guest time */
#define TICK		10	/* the unit of /proc */
/* Some objects are freed by work that outlives the call that released them. */
#define LEAK_GRACE	(5LL * SECOND)

/* Asks preload/backtrace.c for a thread's stack. Any other program ignores it. */
#define SHOW_STACK	SIGURG

/* A step's exit status when the data is wrong, and when the workload is broken. */
#define STATUS_DATA	65
#define STATUS_BROKEN	70

/* An operation gets its words after its name, ended by NULL. */
typedef int op_fn(char **args);

/* Each file calls only those that come before it here. main.c has the table of operations. */

/* util.c */
extern __thread jmp_buf case_ended;
extern int64_t recovery_limit;
void log_open(void);
void __printf(1, 2) say(const char *fmt, ...);
void __noreturn end_case(void);
void __printf(1, 2) __noreturn die(const char *fmt, ...);
int64_t now(void);
long long number(const char *text);
bool write_all(int fd, const void *buf, size_t len);
bool read_all(int fd, void *buf, size_t len);
int __printf(2, 3) write_file(const char *value, const char *fmt, ...);
ssize_t __printf(3, 4) read_file(char *buf, size_t size, const char *fmt, ...);

/* x86.c */
extern const off_t mailbox_address;
extern const char terminal_device[];
void pause_guest(void);

/* mailbox.c */
void mailbox_open(void);
char *mailbox_script(void);
bool mailbox_copy_payload(int fd);
void mailbox_set_pulse(bool is_waiting);
op_fn op_collect, trace_drain;

/* job.c */
struct job {
	pid_t pid;	/* of its process or thread; 0 once it has ended */
	int status;
	bool is_process;
	op_fn *fn;	/* of a thread */
	char **args;
};

/* Where a resident shell reports its steps */
#define RESULTS_FD	9

void jobs_init(void);
int jobs_output(void);
void job_start(struct job *job, op_fn *fn, char **args);
void job_spawn(struct job *job, char **argv, int input);
void job_join(struct job *job, const struct job *process);
void job_start_thread(struct job *job, op_fn *fn, char **args);
void jobs_forget(void);
void jobs_poll(int64_t deadline, int fd);
int exit_status(int wait_status);
op_fn exec_program;

/* shell.c */
void step_start(struct job *job, char **args);
void step_start_apart(struct job *job, char **args);
bool is_resident_process(pid_t pid);
int steps_setenv(const char *name, const char *value);
op_fn op_resident, exec_step;

/* devices.c */
op_fn op_device, devices_add, devices_remove, devices_replaced;
op_fn devices_check_leaks, links_remove;

/* modules.c */
op_fn op_insmod, op_rmmod, op_ulp, ulp_load, ulp_unload, ulp_check_leaks;

/* traffic.c */
void traffic_mark(void);
void traffic_check(bool carries_data);

/* tasks.c */
struct task {
	const char *dir;
	pid_t pid;	/* of its process */
	pid_t tid;
	char name[64];
	char state;
	bool is_kernels;
	int64_t user_time, system_time;
};

void tasks_each(void (*visit)(const struct task *task, int64_t argument), int64_t argument);

/* stacks.c */
op_fn stacks_show;

/* peer.c, over frame.c */
bool has_peer(void);
int run_everywhere(const char *name, op_fn *fn, const char * const args[3]);
op_fn on_server, op_peer;

#define everywhere(fn, ...) run_everywhere(#fn, fn, (const char *[3]){ __VA_ARGS__ })

/* rules.c */
bool rules_armed(void);
bool rules_fired(void);
bool rules_waiting(void);
int64_t rules_ended(void);
int64_t rules_changed(void);
void rules_disarm_overdue(void);
void rules_disarm_all(void);
void rules_tick(void);
void rules_report_armed(void);
op_fn op_rule, op_arm, op_disarm, op_fire, op_expect_injected;
op_fn rule_set, rule_injected, rule_report, rules_remove;

/* host.c */
op_fn enter_host, op_shell;
void await_user(struct job *job);

/* pollers.c */
bool pollers_find(void);
int64_t pollers_take_turns(void);

/* storm.c */
void storm_allow(int64_t stall);
bool storm_tick(int64_t busy, int64_t elapsed);
op_fn op_plain_time;

/* wait.c */
int64_t busy_time(void);
void drain_trace_uncounted(void);
void poll_until(int64_t deadline);
void wait_until(int64_t deadline);
op_fn op_wait;

/* steps.c */
op_fn op_limit, op_allow, op_allow_refusal, op_exec, op_step, op_start, op_join, op_finish;
op_fn op_idle_for, op_steps_if_set_up, op_end_round;

/* setup.c */
void random_init(void);
op_fn op_write, op_mkdir, op_setenv, op_seed, op_unpack;

/* expect.c */
op_fn op_mark, op_expect_log, log_mark, log_search;

/* serve.c */
int serve(const char *address, op_fn *run_op);
op_fn op_serve_host;

#endif
