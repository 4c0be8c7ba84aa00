// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into the QEMU of a sealed guest, so that its main loop runs only
 * while the vCPU thread sleeps.
 *
 * The main loop skips idle time once it sees all vCPUs halted. If it looks
 * while the last one is still accounting its instructions, it skips by another
 * amount, and on a busy host two runs then part ways.
 *
 * Waking the main loop for every idle period is dear, so the vCPU thread skips
 * the time itself if QEMU exports the functions for that.
 *
 * A guest that never idles would keep the monitor waiting for ever, so the
 * hold ends once the descriptor $LOCKSTEP_RELEASE can be read.
 *
 * For the same reason the monitor cannot say how far a guest has come. So each
 * byte that is sent to the socket $LOCKSTEP_METER gets a struct reading back.
 */
#include <dlfcn.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The names that -name debug-threads=on gives. One thread runs all vCPUs. */
#define VCPU_THREAD	"ALL CPUs/TCG"
#define MONITOR_THREAD	"IO mon_iothread"

static int (*real_wait)(pthread_cond_t *, pthread_mutex_t *);
static int (*real_lock)(pthread_mutex_t *);
static int (*real_broadcast)(pthread_cond_t *);
static int (*real_poll)(struct pollfd *, nfds_t, int);
static int (*real_ppoll)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *);

static struct pollfd release = { .fd = -1, .events = POLLIN };
static _Atomic(pthread_cond_t *) vcpu_sleeps_on;
static atomic_int vcpu_runs;
static atomic_bool has_meter;

/* QEMU's own, or NULL. */
static void *(*qemu_get_cpu)(int index);
static bool (*cpu_is_stopped)(void *cpu);
static void (*icount_start_warp_timer)(void);
static void (*async_run_on_cpu)(void *cpu, void (*function)(void), void *data);

/* runner/vm/meter.py is the other side. */
static struct reading {
	int64_t instructions;	/* -1 if this QEMU does not export its count */
	_Atomic int64_t locks;	/* that the vCPU thread took, as it does when it leaves guest code */
	_Atomic int64_t sleeps;	/* of that thread, as when all vCPUs idle */
} reading;

static void *real(const char *name)
{
	return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") ?: dlsym(RTLD_NEXT, name);
}

static int descriptor(const char *variable)
{
	const char *fd = getenv(variable);

	return fd ? (int)strtol(fd, NULL, 10) : -1;
}

static void __attribute__((constructor)) find_real_functions(void)
{
	real_wait = real("pthread_cond_wait");
	real_broadcast = real("pthread_cond_broadcast");
	real_poll = real("poll");
	real_ppoll = real("ppoll");
	release.fd = descriptor("LOCKSTEP_RELEASE");
	qemu_get_cpu = dlsym(RTLD_DEFAULT, "qemu_get_cpu");
	cpu_is_stopped = dlsym(RTLD_DEFAULT, "cpu_is_stopped");
	icount_start_warp_timer = dlsym(RTLD_DEFAULT, "icount_start_warp_timer");
	async_run_on_cpu = dlsym(RTLD_DEFAULT, "async_run_on_cpu");
}

/* The first reading comes unasked, and says that both threads have come through here. */
static void *answer_readings(void *unused)
{
	int64_t (*count)(void) = dlsym(RTLD_DEFAULT, "icount_get_raw");
	int meter = descriptor("LOCKSTEP_METER");
	char request;

	while (write(meter, &reading, sizeof(reading)) > 0 && read(meter, &request, 1) == 1)
		reading.instructions = count ? count() : -1;
	return unused;
}

/* The thread takes none of QEMU's signals. */
static void start_meter(void)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_create(&thread, NULL, answer_readings, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static __thread bool counts_locks;

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	/* Another library's constructor may get here before ours has run. */
	if (!real_lock)
		real_lock = real("pthread_mutex_lock");
	if (counts_locks)
		atomic_store_explicit(&reading.locks, reading.locks + 1, memory_order_relaxed);
	return real_lock(mutex);
}

static bool is_thread(const char *wanted)
{
	static __thread char name[16];

	if (!*name)
		prctl(PR_GET_NAME, name);
	return !strcmp(name, wanted);
}

static bool is_released(void)
{
	return real_poll(&release, 1, 0);
}

static void do_nothing(void)
{
}

static __thread bool was_kicked;

/* Does what the main loop would. Returns whether a timer is now due. */
static bool skip_idle_time(void)
{
	if (!(qemu_get_cpu && cpu_is_stopped && icount_start_warp_timer && async_run_on_cpu) ||
	    !has_meter || is_released())
		return false;
	/* A guest that has paused or reset itself needs the main loop. */
	for (int index = 0; qemu_get_cpu(index); index++)
		if (cpu_is_stopped(qemu_get_cpu(index)))
			return false;
	was_kicked = false;
	icount_start_warp_timer();
	/* The thread leaves its wait only if a CPU has work. */
	if (was_kicked)
		async_run_on_cpu(qemu_get_cpu(0), do_nothing, NULL);
	return was_kicked;
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	int err;

	if (!is_thread(VCPU_THREAD))
		return real_wait(cond, mutex);
	counts_locks = true;
	reading.sleeps++;
	vcpu_sleeps_on = cond;
	if (skip_idle_time())
		return 0;
	vcpu_runs = 0;
	syscall(SYS_futex, &vcpu_runs, FUTEX_WAKE_PRIVATE, INT_MAX);
	err = real_wait(cond, mutex);
	vcpu_runs = 1;
	return err;
}

/* The thread counts as running from its wake-up call on, however late the host runs it. */
int pthread_cond_broadcast(pthread_cond_t *cond)
{
	if (cond == vcpu_sleeps_on) {
		vcpu_runs = 1;
		was_kicked = true;
	}
	return real_broadcast(cond);
}

static void hold(void)
{
	const struct timespec look_again = { .tv_nsec = 100000000 };

	while (vcpu_runs && !is_released())
		syscall(SYS_futex, &vcpu_runs, FUTEX_WAIT_PRIVATE, 1, &look_again);
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	int ready = real_ppoll(fds, count, timeout, mask);

	if (ready < 0 || gettid() != getpid())
		return ready;
	if (!has_meter && vcpu_sleeps_on) {
		has_meter = true;
		start_meter();
	}
	hold();
	return ready;
}

/* The monitor's thread has nothing to do either, and would wake at each step of the clock. */
int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	int ready;

	/* This too may be called before our constructor has run. */
	if (!real_poll)
		real_poll = real("poll");
	ready = real_poll(fds, count, timeout);
	if (ready >= 0 && is_thread(MONITOR_THREAD))
		hold();
	return ready;
}
