/* SPDX-License-Identifier: GPL-2.0 */
/* What every test program includes. */
#ifndef SUITE_H
#define SUITE_H

#include <kselftest_harness.h>

#include "kernel.h"
#include "pair.h"
#include "topology.h"
#include "tree.h"

/* The CM takes over a minute to give up on a peer. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

/*
 * Makes the devices, has each test start from a clean slate, and undoes it all at
 * exit. A first argument of --stock loads rdma_rxe instead, and is removed.
 */
void suite_begin(int *argc, char **argv);

#define SUITE_MAIN						\
	int main(int argc, char **argv)				\
	{							\
		suite_begin(&argc, argv);			\
		return test_harness_run(argc, argv);		\
	}

#define NEED_KVERBS() do {							\
	if (!kverbs_load())							\
		SKIP(return, "kverbs.ko was not built; set KDIR");		\
} while (0)

#define NEED_TO_UNLOAD() do {							\
	if (!driver_is_ours())							\
		SKIP(return, "rxe_fi was loaded before the test began");	\
} while (0)

#endif
