/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What passes between two guests over their private link, and between a guest
 * and the host over a virtio port. The host's end is runner/run/interactive.py.
 */
#ifndef RXE_FI_FRAME_H
#define RXE_FI_FRAME_H

#include <netinet/in.h>

#include "agent.h"

enum frame_type {
	FRAME_PROGRAM = 'P',	/* words, each ended by a NUL */
	FRAME_OP = 'A',		/* the same, for an operation of the agent */
	FRAME_STDIN = 'I',	/* empty at the end of input */
	FRAME_STDOUT = 'O',
	FRAME_STDERR = 'E',
	FRAME_STATUS = 'X',	/* an int */
};

struct frame {
	uint32_t type;
	uint32_t len;
	char data[65536];
};

bool send_frame(int fd, struct frame *frame, enum frame_type type, size_t len);
bool receive_frame(int fd, struct frame *frame);
bool relay(int from, int to, enum frame_type type);
int tcp_socket(const char *address, struct sockaddr_in *sin);

#endif
