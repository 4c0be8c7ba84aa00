// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into every dynamically linked program of a guest. A thread logs its
 * stack when it crashes, and when the agent asks for it at the end of a case.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

#include "../agent.h"

#define MAX_FRAMES	24

struct walk {
	int log;
	int frames;	/* from the one that the signal interrupted */
	char program[256];
};

static _Unwind_Reason_Code log_frame(struct _Unwind_Context *context, void *data)
{
	int was_interrupted = 0;
	uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
	struct walk *walk = data;
	struct link_map *object;
	Dl_info info;

	if (!walk->frames && !was_interrupted)
		return _URC_NO_REASON;
	address -= !was_interrupted;
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	if (dladdr1((void *)address, &info, (void **)&object, RTLD_DL_LINKMAP)) {
		char line[512];
		int len = snprintf(line, sizeof(line), "<6>rxe-fi: user %d %.255s+%#lx %.128s\n",
				   gettid(), *object->l_name ? object->l_name : walk->program,
				   address - object->l_addr, info.dli_sname ?: "");

		if (write(walk->log, line, len) < 0)
			return _URC_END_OF_STACK;
	}
	return ++walk->frames < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	struct walk walk = { .log = open("/dev/kmsg", O_WRONLY | O_CLOEXEC) };

	(void)context;
	if (number == SHOW_STACK && info->si_pid != 1)
		goto out;
	if (readlink("/proc/self/exe", walk.program, sizeof(walk.program) - 1) > 0)
		_Unwind_Backtrace(log_frame, &walk);
	/* The signal has cut a call short, and what the program did about that would be ours. */
	if (number == SHOW_STACK)
		for (;;)
			pause();
	/* A fault comes again by itself, and is then fatal. */
	signal(number, SIG_DFL);
	if (info->si_code <= 0)
		raise(number);
out:
	close(walk.log);
}

static void __attribute__((constructor)) install(void)
{
	static const int numbers[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SHOW_STACK };
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART };

	for (size_t i = 0; getpid() != 1 && i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}
