/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps come and go, but the driver has to stay. A step's process hands its command to the one
 * in the background, prints what that prints, and ends with the status that it gets back.
 */
#ifndef RDS_CONTROL_H
#define RDS_CONTROL_H

#include <stdbool.h>

struct command {
	char name[16];
	unsigned long number;
	unsigned long stall_ms;		/* the step's $STALL_MS */
};

/* Whether a driver has been started, even if it has died since. */
bool control_exists(void);

/* Forks the driver, which calls @serve for each command. Returns only in the parent. */
void control_start(int (*serve)(const struct command *command));

/* Has the driver run @command, and returns its status. */
int control_call(const struct command *command);

/* In the driver: end after this command. */
void control_stop(void);

#endif
