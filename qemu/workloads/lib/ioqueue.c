// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ioqueue.h"
#include "step.h"

/* Neither a stamp nor zeros, so a read that "succeeds" without moving data is caught. */
#define POISON 0xa5

#define SLOT_BYTES ((size_t)IOQUEUE_MAX_SECTORS * SECTOR_BYTES)

static aio_context_t context;
static char *buffers;

void ioqueue_prepare(bool is_early)
{
	buffers = alloc_pages(IOQUEUE_DEPTH * SLOT_BYTES);
	if (syscall(SYS_io_setup, IOQUEUE_DEPTH, &context))
		step_broken("io_setup: %m");
	if (is_early)
		memset(buffers, POISON, IOQUEUE_DEPTH * SLOT_BYTES);
}

void ioqueue_init(struct ioqueue *queue, int fd, struct ledger *ledger, const char *place)
{
	*queue = (struct ioqueue){ .fd = fd, .ledger = ledger, .place = place };
	for (size_t i = 0; i < IOQUEUE_DEPTH; i++)
		queue->io[i].buf = buffers + i * SLOT_BYTES;
}

void ioqueue_count_error(struct ioqueue *queue, int error)
{
	queue->errors++;
	queue->errno_seen[error < IOQUEUE_ERRNOS ? error : 0] = true;
}

static void complete(struct ioqueue *queue, struct io *io, int64_t result)
{
	io->busy = false;
	queue->in_flight--;
	if (result != (int64_t)io->iocb.aio_nbytes)
		ioqueue_count_error(queue, result < 0 ? -result : ENODATA);
	else if (io->write)
		ledger_acknowledge(queue->ledger, io->extent, io->write);
	else
		ledger_check(queue->ledger, io->extent, io->buf, queue->place);
}

static void reap(struct ioqueue *queue)
{
	struct io_event events[IOQUEUE_DEPTH];
	long count = syscall(SYS_io_getevents, context, 1L, (long)IOQUEUE_DEPTH, events,
			     NULL);

	if (count < 0 && errno != EINTR)
		step_broken("io_getevents: %m");
	for (long i = 0; i < count; i++)
		complete(queue, &queue->io[events[i].data], events[i].res);
}

static bool overlap(struct extent a, struct extent b)
{
	return a.start < b.start + b.sectors && b.start < a.start + a.sectors;
}

static struct io *find_slot(struct ioqueue *queue, struct extent extent, bool write)
{
	struct io *slot = NULL;

	for (struct io *io = queue->io; io < queue->io + IOQUEUE_DEPTH; io++) {
		if (!io->busy && !slot)
			slot = io;
		if (io->busy && (write || io->write) && overlap(io->extent, extent))
			return NULL;
	}
	return slot;
}

static void submit(struct ioqueue *queue, struct extent extent, bool write)
{
	struct io *io = find_slot(queue, extent, write);
	struct iocb *iocb;

	while (!io) {
		reap(queue);
		io = find_slot(queue, extent, write);
	}
	iocb = &io->iocb;
	*iocb = (struct iocb){
		.aio_data = io - queue->io,
		.aio_lio_opcode = write ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
		.aio_fildes = queue->fd,
		.aio_buf = (uintptr_t)io->buf,
		.aio_nbytes = extent.sectors * SECTOR_BYTES,
		.aio_offset = extent.start * SECTOR_BYTES,
	};
	io->extent = extent;
	io->write = write ? ledger_issue(queue->ledger, extent, io->buf) : 0;
	if (!write)
		memset(io->buf, POISON, iocb->aio_nbytes);
	io->busy = true;
	queue->in_flight++;
	if (syscall(SYS_io_submit, context, 1L, &iocb) != 1)
		complete(queue, io, -errno);
}

void ioqueue_write(struct ioqueue *queue, struct extent extent)
{
	queue->writes++;
	submit(queue, extent, true);
}

void ioqueue_read(struct ioqueue *queue, struct extent extent)
{
	queue->reads++;
	submit(queue, extent, false);
}

void ioqueue_drain(struct ioqueue *queue)
{
	while (queue->in_flight)
		reap(queue);
}

void ioqueue_report(const struct ioqueue *queue, const char *step)
{
	const char *separator = " (";

	printf("%s: %u writes, %u reads, %u errors", step, queue->writes, queue->reads,
	       queue->errors);
	for (int error = 0; error < IOQUEUE_ERRNOS; error++) {
		if (!queue->errno_seen[error])
			continue;
		printf("%s%s", separator, error ? errno_name(error) : "other");
		separator = ", ";
	}
	printf("%s\n", queue->errors ? ")" : "");
}
