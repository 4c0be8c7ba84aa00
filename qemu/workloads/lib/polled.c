// SPDX-License-Identifier: GPL-2.0
/* polled DISK: writes and reads through the disk's polled queue, beyond the ledger's sectors. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <liburing.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "stamp.h"
#include "step.h"

#define START		(1 << 20)
#define BYTES		8192
#define ROUNDS		4
#define LONGEST_PAUSE_US 500000

/* To wait in the kernel would be to spin there for as long as a fault lasts. */
static bool complete(struct io_uring *ring)
{
	unsigned int pause = 50;
	struct io_uring_cqe *cqe;
	int result;

	io_uring_submit(ring);
	while (io_uring_get_events(ring), io_uring_peek_cqe(ring, &cqe)) {
		usleep(pause);
		if (pause < LONGEST_PAUSE_US)
			pause *= 2;
	}
	result = cqe->res;
	io_uring_cqe_seen(ring, cqe);
	if (result != BYTES)
		printf("run: polled I/O failed with %s\n", errno_name(result < 0 ? -result : EIO));
	return result == BYTES;
}

int main(int argc, char **argv)
{
	char *buffer = alloc_pages(BYTES);
	struct io_uring ring;
	int fd;

	if (argc != 2 || io_uring_queue_init(1, &ring, IORING_SETUP_IOPOLL))
		step_broken("usage: polled DISK, on a kernel with io_uring");
	fd = open(argv[1], O_RDWR | O_DIRECT);
	for (uint64_t at = START; at < START + ROUNDS * BYTES; at += BYTES) {
		stamp_fill(buffer, BYTES, at);
		io_uring_prep_write(io_uring_get_sqe(&ring), fd, buffer, BYTES, at);
		if (!complete(&ring))
			return STEP_ULP_ERROR;
		memset(buffer, 0, BYTES);
		io_uring_prep_read(io_uring_get_sqe(&ring), fd, buffer, BYTES, at);
		if (!complete(&ring))
			return STEP_ULP_ERROR;
		if (!stamp_matches(buffer, BYTES, at))
			step_bad_data("a polled read differs from what was written");
	}
	return STEP_DONE;
}
