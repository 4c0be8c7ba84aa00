// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into the QEMU of a sealed guest, so that its main loop runs only
 * while the vCPU thread sleeps.
 *
 * The main loop skips idle time once it sees all vCPUs halted. If it looks
 * while the last one is still accounting its instructions, it skips by another
 * amount, and on a busy host two runs then part ways.
 *
 * A guest that never idles would keep the monitor waiting for ever, so the
 * hold ends once the descriptor $LOCKSTEP_RELEASE can be read. A byte is
 * written to $LOCKSTEP_FOUND once both threads have come through here.
 */
#include <dlfcn.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The name that -name debug-threads=on gives to the one thread of all vCPUs. */
#define VCPU_THREAD "ALL CPUs/TCG"

static int (*real_wait)(pthread_cond_t *, pthread_mutex_t *);
static int (*real_broadcast)(pthread_cond_t *);
static int (*real_ppoll)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *);

static struct pollfd release = { .fd = -1, .events = POLLIN };
static _Atomic(pthread_cond_t *) vcpu_sleeps_on;
static atomic_int vcpu_runs;
static int found = -1;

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
	real_ppoll = real("ppoll");
	release.fd = descriptor("LOCKSTEP_RELEASE");
	found = descriptor("LOCKSTEP_FOUND");
}

static bool is_vcpu_thread(void)
{
	static __thread char name[16];

	if (!*name)
		prctl(PR_GET_NAME, name);
	return !strcmp(name, VCPU_THREAD);
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	int err;

	if (!is_vcpu_thread())
		return real_wait(cond, mutex);
	vcpu_sleeps_on = cond;
	vcpu_runs = 0;
	syscall(SYS_futex, &vcpu_runs, FUTEX_WAKE_PRIVATE, 1);
	err = real_wait(cond, mutex);
	vcpu_runs = 1;
	return err;
}

/* The thread counts as running from its wake-up call on, however late the host runs it. */
int pthread_cond_broadcast(pthread_cond_t *cond)
{
	if (cond == vcpu_sleeps_on)
		vcpu_runs = 1;
	return real_broadcast(cond);
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	const struct timespec look_again = { .tv_nsec = 100000000 };
	int ready = real_ppoll(fds, count, timeout, mask);

	if (found >= 0 && vcpu_sleeps_on && gettid() == getpid() && write(found, "1", 1) == 1)
		found = -1;
	while (ready >= 0 && vcpu_runs && gettid() == getpid() && !poll(&release, 1, 0))
		syscall(SYS_futex, &vcpu_runs, FUTEX_WAIT_PRIVATE, 1, &look_again);
	return ready;
}
