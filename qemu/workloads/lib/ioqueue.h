/* SPDX-License-Identifier: GPL-2.0 */
/* Reads and writes through AIO, several in flight, each entered in or checked against a ledger. */
#ifndef WORKLOAD_IOQUEUE_H
#define WORKLOAD_IOQUEUE_H

#include <linux/aio_abi.h>
#include <stdbool.h>

#include "ledger.h"

#define IOQUEUE_DEPTH 8
#define IOQUEUE_MAX_SECTORS 256
#define IOQUEUE_ERRNOS 256

struct io {
	struct iocb iocb;
	struct extent extent;
	uint32_t write;		/* its number in the ledger; 0 for a read */
	bool busy;
	char *buf;
};

struct ioqueue {
	int fd;
	struct ledger *ledger;
	const char *place;	/* what a data error calls the file */
	struct io io[IOQUEUE_DEPTH];
	unsigned int in_flight;
	unsigned int writes, reads, errors;
	bool errno_seen[IOQUEUE_ERRNOS];
};

/* Once for all of a process's queues. If it @is_early, the buffers get their pages at once. */
void ioqueue_prepare(bool is_early);

void ioqueue_init(struct ioqueue *queue, int fd, struct ledger *ledger, const char *place);

/* These first wait for a free slot, and for any request whose order would be undefined. */
void ioqueue_write(struct ioqueue *queue, struct extent extent);
void ioqueue_read(struct ioqueue *queue, struct extent extent);

void ioqueue_drain(struct ioqueue *queue);

/* Counts an error that the caller got from the file by another way. */
void ioqueue_count_error(struct ioqueue *queue, int error);

/* Prints "STEP: 4 writes, 4 reads, 2 errors (EIO)". */
void ioqueue_report(const struct ioqueue *queue, const char *step);

#endif
