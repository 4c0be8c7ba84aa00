/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's handle on an rds_endpoint process, which may be on another host. */
#ifndef RDS_REMOTE_H
#define RDS_REMOTE_H

#include <stdio.h>
#include <sys/types.h>

#include "protocol.h"

struct remote {
	const char *name;
	pid_t pid;
	int requests;
	FILE *replies;
	struct reply reply;	/* the last one */
};

void remote_start(struct remote *remote, char *const argv[]);

/* Requests are answered in order. Each remote_ask() needs its remote_wait(). */
void remote_ask(struct remote *remote, struct request request);
void remote_wait(struct remote *remote);

/* Returns once the endpoint has closed its socket and ended. */
void remote_stop(struct remote *remote);

#endif
