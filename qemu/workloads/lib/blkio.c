// SPDX-License-Identifier: GPL-2.0
/*
 * Checked I/O for any ULP that ends in a block device or a file.
 *
 * The target must start as zeros and hold LEDGER_SECTORS sectors. It is never created here: a
 * mapping that failed must not leave a file that passes for the device. All I/O is direct, as
 * the page cache hides lost writes on a client and shows stale data on a server.
 */
#define _GNU_SOURCE 1
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "ioqueue.h"
#include "stamp.h"
#include "step.h"

#define RUN_WRITES 48
#define READ_LAG 4		/* writes between a write and the read that checks it */
#define BURST_WRITES 4
#define BURST_SECTORS 2
#define BURST_GAP_US 200000
#define VERIFY_SECTORS 128
/* As in bad-store.sh. It lies beyond the ledger's sectors. */
#define BAD_SECTOR 1024
#define BAD_BYTES 4096

static const char usage[] =
	"usage: blkio [-f] run TARGET LEDGER            writes and reads of mixed sizes\n"
	"       blkio [-f] probe TARGET LEDGER          a few small ones; silent unless they fail\n"
	"       blkio [-f] pace TARGET LEDGER SECONDS   a few small ones, five times a second\n"
	"       blkio [-f] verify TARGET LEDGER         check every sector\n"
	"       blkio [-f] verify-store TARGET <LEDGER  the same, on the server's backing store\n"
	"       blkio [-f] bad-sector TARGET LEDGER     I/O that the server's store fails\n"
	"TARGET is a block device, or with -f a regular file.";

static struct extent random_extent(uint64_t *random, uint32_t sectors)
{
	return (struct extent){ next_random(random) % (LEDGER_SECTORS - sectors + 1), sectors };
}

/* Differs from one call of the program to the next, so that a second run is not the first. */
static uint64_t random_start(const struct ioqueue *queue)
{
	return step_seed() << 32 ^ queue->ledger->writes;
}

static void run(struct ioqueue *queue)
{
	static const uint32_t sizes[] = { 8, 1, 16, 2, 8, 7, 32, 1, 8, 64, 9, 4 };
	uint64_t random = random_start(queue);
	struct extent extents[RUN_WRITES];

	for (size_t i = 0; i < RUN_WRITES; i++) {
		/* One is larger than a ULP's largest request, to have it split. */
		uint32_t sectors = i == RUN_WRITES / 2 ? IOQUEUE_MAX_SECTORS :
							 sizes[i % ARRAY_SIZE(sizes)];

		extents[i] = random_extent(&random, sectors);
	}
	for (size_t i = 0; i < RUN_WRITES + READ_LAG; i++) {
		if (i < RUN_WRITES)
			ioqueue_write(queue, extents[i]);
		if (i >= READ_LAG)
			ioqueue_read(queue, extents[i - READ_LAG]);
	}
	ioqueue_drain(queue);
	if (fdatasync(queue->fd))
		ioqueue_count_error(queue, errno);
}

static void burst(struct ioqueue *queue)
{
	uint64_t random = random_start(queue);
	struct extent extents[BURST_WRITES];

	for (size_t i = 0; i < BURST_WRITES; i++) {
		extents[i] = random_extent(&random, BURST_SECTORS);
		ioqueue_write(queue, extents[i]);
	}
	for (size_t i = 0; i < BURST_WRITES; i++)
		ioqueue_read(queue, extents[i]);
	ioqueue_drain(queue);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void pace(struct ioqueue *queue, const char *duration)
{
	char *rest;
	double seconds = strtod(duration, &rest), end = now() + seconds;

	if (*rest || !(seconds > 0))
		step_broken("\"%s\" is not a number of seconds", duration);
	do {
		burst(queue);
		usleep(BURST_GAP_US);
	} while (now() < end);
}

static void check_every_sector(struct ioqueue *queue)
{
	unsigned int sectors = ledger_acknowledged_sectors(queue->ledger);

	if (!sectors)
		step_broken("no write was ever acknowledged, so there is nothing to verify");
	for (uint32_t start = 0; start < LEDGER_SECTORS; start += VERIFY_SECTORS)
		ioqueue_read(queue, (struct extent){ start, VERIFY_SECTORS });
	ioqueue_drain(queue);
	if (!queue->errors)
		printf("verify: %u acknowledged sectors are whole on the %s\n", sectors,
		       queue->place);
}

/* The page cache of a tmpfs file is the file, and older kernels refuse O_DIRECT on it. */
static bool on_tmpfs(const char *path)
{
	struct statfs fs;

	return !statfs(path, &fs) && fs.f_type == TMPFS_MAGIC;
}

static int open_target(const char *path, bool regular, int mode)
{
	struct stat status;
	int fd;

	if (!stat(path, &status) && !(regular ? S_ISREG(status.st_mode) : S_ISBLK(status.st_mode)))
		step_broken("%s is not a %s", path, regular ? "regular file" : "block device");
	fd = open(path, mode | (regular && on_tmpfs(path) ? 0 : O_DIRECT));
	if (fd < 0) {
		printf("cannot open %s: %s\n", path, errno_name(errno));
		step_exit(STEP_ULP_ERROR);
	}
	return fd;
}

/* A file's store is only full, so it can still be read. */
static int try_bad_sector(const char *path, bool regular)
{
	static char buffer[BAD_BYTES] __attribute__((aligned(BAD_BYTES)));
	int fd = open_target(path, regular, O_RDWR);
	off_t at = (off_t)BAD_SECTOR * SECTOR_BYTES;
	bool is_written = pwrite(fd, buffer, BAD_BYTES, at) == BAD_BYTES;
	bool is_read = !regular && pread(fd, buffer, BAD_BYTES, at) == BAD_BYTES;

	/* A file system may report the error only here, or would report it here again later. */
	is_written &= !fdatasync(fd);
	close(fd);
	if (is_written || is_read)
		step_bad_data("a %s that the store failed has succeeded", is_written ? "write" : "read");
	printf("run: the store's error reached the client\n");
	return STEP_DONE;
}

static int do_command(int argc, char **argv)
{
	bool regular = argc > 1 && !strcmp(argv[1], "-f");
	char **args = argv + 1 + regular;
	int count = argc - 1 - regular;
	const char *command = count > 0 ? args[0] : "";
	bool store = !strcmp(command, "verify-store"), paced = !strcmp(command, "pace");
	bool full = !strcmp(command, "run"), probe = !strcmp(command, "probe");
	bool reading = store || !strcmp(command, "verify");
	struct ioqueue queue;
	int fd;

	if (count == 3 && !strcmp(command, "bad-sector"))
		return try_bad_sector(args[1], regular);
	if (!(reading || paced || full || probe) || count != 3 - store + paced)
		step_broken("bad arguments\n%s", usage);
	fd = open_target(args[1], regular, reading ? O_RDONLY : O_RDWR);
	ioqueue_init(&queue, fd, store ? ledger_receive(step_input()) : ledger_open(args[2]),
		     store ? "backing store" : regular ? "file" : "device");
	queue.ledger->is_file = regular;

	if (reading)
		check_every_sector(&queue);
	else if (paced)
		pace(&queue, args[3]);
	else if (full)
		run(&queue);
	else
		burst(&queue);

	if (full || paced || queue.errors)
		ioqueue_report(&queue, command);
	ledger_close(queue.ledger);
	close(fd);
	return queue.errors ? STEP_ULP_ERROR : STEP_DONE;
}

int main(int argc, char **argv)
{
	ioqueue_prepare(argc > 1 && !strcmp(argv[1], "--resident"));
	return step_main(argc, argv, do_command);
}
