// SPDX-License-Identifier: GPL-2.0
/* All that the agent knows of the architecture. runner/x86.py is the host's share. */
#include <sys/io.h>
#include <unistd.h>

#include "agent.h"

#define PVPANIC_PORT	0x505

const off_t mailbox_address = 0x100000000;
const char terminal_device[] = "/dev/ttyS1";

/* Returns once the host lets the guest go on, perhaps in another QEMU. */
void pause_guest(void)
{
	if (ioperm(PVPANIC_PORT, 1, 1))
		_exit(1);
	outb(1, PVPANIC_PORT);
	ioperm(PVPANIC_PORT, 1, 0);
}
