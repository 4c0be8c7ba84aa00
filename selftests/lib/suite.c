// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"
#include "topology.h"

static pid_t harness;

/* The harness forks once for each test, and has no other hook that outlives a failed one. */
static void before_fork(void)
{
	if (getpid() == harness)
		topology_reset();
}

static void at_exit(void)
{
	if (getpid() != harness)
		return;
	kverbs_unload();
	topology_destroy();
}

void suite_begin(int *argc, char **argv)
{
	bool stock = *argc > 1 && !strcmp(argv[1], "--stock");

	if (stock)
		memmove(argv + 1, argv + 2, --*argc * sizeof(*argv));
	topology_create(stock ? STOCK_RXE : RXE_FI);
	harness = getpid();
	MUST(!pthread_atfork(before_fork, NULL, NULL));
	MUST(!atexit(at_exit));
}
