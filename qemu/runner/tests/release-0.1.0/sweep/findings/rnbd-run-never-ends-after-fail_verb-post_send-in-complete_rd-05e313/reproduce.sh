#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Repeats a case in real time, as root, on a machine that may crash and that has rxe_fi, the ULP,
# iproute2 and a C compiler. Exits 1 if a step hangs or never succeeds, or the kernel reports a bug.
# The functions and the workload's files come first; the case itself is at the end.
# shellcheck disable=SC2154 # the case sets $recovery, $idle, $devices and $ulps

configfs=/sys/kernel/config/rxe_fi
bin=$(mktemp -d) && cd "$bin" || exit 2
STEPS=$PWD/steps
export STEPS PATH="$bin:$PATH"
is_set_up=false load_was_hit=false

# Writes the file $1 from its input, which the command that follows decodes.
unpack() {
	file=$1
	shift
	mkdir -p "${file%/*}" && "$@" >"$file" && chmod +x "$file"
}

build() {
	name=$1
	shift
	command -v "$name" >/dev/null || cc -O2 -D_GNU_SOURCE=1 -o "$bin/$name" "$@"
}

# shellcheck disable=SC2016 # the text of two scripts
prepare() {
	printf '#!/bin/sh\nexec "$@"\n' >"$bin/on_server"
	printf '#!/bin/sh\ncd "$STEPS" && . ./steps.sh && "$@"\n' >"$bin/step"
	chmod +x "$bin/on_server" "$bin/step"
	[ -d "$configfs" ] || mount -t configfs none /sys/kernel/config
	echo "reproducing as $bin" >/dev/kmsg
	for device in $devices; do
		rdma link delete "$device" 2>/dev/null || true
	done
}

arm() { echo 1 >"$configfs/$1/enable"; }
fire() { echo 1 >"$configfs/$1/fire"; }

disarm() {
	echo 0 >"$configfs/$1/enable"
	echo "$1: injected $(cat "$configfs/$1/injected")"
}

fail() {
	echo "reproduced: $*"
	exit 1
}

# Whether process $1 ends within the recovery limit.
ends_in_time() {
	tenths=$((recovery * 10))
	while [ -e "/proc/$1/exe" ] || [ -e "/proc/$1/task/$1/fd/1" ]; do
		[ $((tenths -= 1)) -gt 0 ] || return 1
		sleep 0.1
	done
}

# A step may block while a fault lasts; it has hung if it outlasts the faults too.
watch() {
	"$@" &
	if ! ends_in_time $!; then
		for enable in "$configfs"/*/*/enable; do
			[ ! -e "$enable" ] || echo 0 >"$enable"
		done
		ends_in_time $! || fail "$* hangs"
	fi
	wait $!
	status=$?
	[ "$status" != 65 ] || fail "$* found wrong data"
	return "$status"
}

add_devices_and_ulp() {
	for device in $devices; do
		rdma link add "$device" type rxe netdev "eth$device"
	done
	load_ulp && step eval '! command -v step_load >/dev/null || step_load'
}

remove_ulp_and_devices() {
	for module in $ulps; do
		while [ -d "/sys/module/$module" ] && ! rmmod "$module"; do
			sleep 1
		done
	done
	rdma resource show
	grep -Hs . /sys/class/infiniband/*/dma_mappings
	leaks=/sys/module/ulp_check/parameters/leaks
	[ ! -e $leaks ] || { sleep 5 && echo 1 >$leaks; }
	for device in $devices; do
		rdma link delete "$device"
	done
}

do_load() {
	watch add_devices_and_ulp
	! grep -qsvx 0 "$configfs"/*/*/injected || load_was_hit=true
}

do_setup() { watch step step_setup && is_set_up=true; }
do_run() { ! $is_set_up || watch step step_run; }
do_idle() { sleep "$idle"; }
do_verify() { watch step step_verify || fail "verify fails"; }

do_recover() {
	# No ULP tries again on a device on which it failed to start.
	if $load_was_hit; then
		do_teardown
		is_set_up=false
		watch add_devices_and_ulp
	fi
	deadline=$(($(date +%s) + recovery))
	until { $is_set_up || do_setup; } && watch step step_probe; do
		[ "$(date +%s)" -lt "$deadline" ] || fail "traffic does not flow again"
		sleep 1
	done
}

do_teardown() {
	watch step step_teardown || fail "teardown fails"
	watch remove_ulp_and_devices
}

finish() {
	rmdir "$configfs"/*/*/ "$configfs"/*/ 2>/dev/null
	rm -r "$bin"
	! dmesg | sed -n "\\|reproducing as $bin|,\$p" |
		grep -E 'WARNING:|BUG:|Oops|fatal signal' ||
		fail "the kernel reported a bug"
}

unpack steps/steps.sh cat <<'END_OF_PACKED_FILE'
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/rnbd.sh
. ./rnbd.sh
# shellcheck source=qemu/workloads/rnbd/admin.sh
[ "${VARIANT:-}" != admin ] || . ./admin.sh
END_OF_PACKED_FILE

unpack steps/rnbd.sh cat <<'END_OF_PACKED_FILE'
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The steps of RNBD over $PATHS RTRS paths, with a RAM disk as the server's store.
# Shell builtins are preferred throughout: a new process costs as much as many I/Os.

STORE=/dev/ram0
LEDGER=/run/rnbd.ledger
CONTROL=/sys/class/rnbd-client/ctl

# What setup made: the session's name and the disk's.
session='' disk=''
[ ! -s /run/rnbd.mapped ] || read -r session disk </run/rnbd.mapped

broken() {
	echo "rnbd: $*" >&2
	exit 70
}

# Sets $addresses and $path, the sysfs directory, for path number $1.
select_path() {
	case $1 in
	'' | *[!0-9]*) broken "\"$1\" is not a path number" ;;
	esac
	[ "$1" -lt "$PATHS" ] || broken "there is no path $1; the last is $((PATHS - 1))"
	eval "addresses=ip:\$CLIENT$1@ip:\$SERVER$1"
	# shellcheck disable=SC2154 # set by the eval
	path=/sys/class/rtrs-client/$session/paths/$addresses
}

# Calls "$@" with each path's number, after selecting the path, until a call fails.
each_path() {
	number=0
	while [ "$number" -lt "$PATHS" ]; do
		select_path "$number"
		"$@" "$number" || return
		number=$((number + 1))
	done
}

# Sets $state, and $requests, the number of requests that the selected path has sent.
read_path() {
	state=removed requests=0
	[ -d "$path" ] || return 0
	read -r state <"$path/state"
	read -r reads _ writes _ <"$path/stats/rdma"
	requests=$((reads + writes))
}

remember_requests() {
	read_path
	eval "requests_before_$1=$requests"
}

# As read_path, but counts from remember_requests.
read_new_requests() {
	read_path
	eval "requests=\$((requests - requests_before_$1))"
}

report_path() {
	read_new_requests "$1"
	echo "path $1: $state, $requests requests"
}

need_disk() {
	[ -n "$disk" ] || broken "the device is not mapped"
}

# Runs blkio's command $1 on the disk, and says which paths carried it.
do_io() {
	need_disk
	command=$1
	shift
	each_path remember_requests
	blkio "$command" "/dev/$disk" "$LEDGER" "$@"
	status=$?
	each_path report_path
	return "$status"
}

add_path_option() {
	options="$options path=$addresses"
}

step_setup() {
	on_server test -b "$STORE" || broken "the server has no block device $STORE"

	# The server may still hold the session of a failed attempt, under that attempt's name.
	attempt=0
	[ ! -s /run/rnbd.attempt ] || read -r attempt </run/rnbd.attempt
	echo $((attempt + 1)) >/run/rnbd.attempt
	session=session$attempt

	options="sessname=$session device_path=$STORE ${MAP_OPTIONS:-}"
	each_path add_path_option
	echo "$options" >"$CONTROL/map_device" || return 1

	cd -P "$CONTROL"/devices/*"@$session" || broken "the mapped device is not in sysfs"
	disk=${PWD##*/}
	echo "$session $disk" >/run/rnbd.mapped
	[ -b "/dev/$disk" ] || broken "/dev/$disk is not a block device"
	echo "setup: $STORE is mapped as /dev/$disk"
}

step_run() {
	do_io run
}

is_connected() {
	read_path
	[ "$state" = connected ]
}

has_new_requests() {
	read_new_requests "$1"
	[ "$requests" -gt 0 ]
}

probe_paths() {
	need_disk
	each_path is_connected || return 1

	# Only round-robin is sure to use every path. The policy's name is its first word.
	policy_file=/sys/class/rtrs-client/$session/mpath_policy
	read -r policy _ <"$policy_file"
	echo round-robin >"$policy_file"
	each_path remember_requests
	blkio probe "/dev/$disk" "$LEDGER" && each_path has_new_requests
	status=$?
	echo "$policy" >"$policy_file"
	return "$status"
}

step_probe() {
	probe_paths
}

step_verify() {
	need_disk
	blkio verify "/dev/$disk" "$LEDGER" && on_server blkio verify-store "$STORE" <"$LEDGER"
}

step_teardown() {
	[ -n "$disk" ] || return 0
	echo normal >"/sys/block/$disk/rnbd/unmap_device" || return 1
	: >/run/rnbd.mapped
}

action_paced_io() {
	do_io pace "$1"
}

action_add_path() {
	need_disk
	select_path "$1"
	echo "$addresses" >"/sys/class/rtrs-client/$session/add_path"
}

# Writes to the file $1 of path number $2.
tell_path() {
	need_disk
	select_path "$2"
	[ -d "$path" ] || broken "path $2 has been removed"
	echo 1 >"$path/$1"
}

action_remove_path() {
	tell_path remove_path "$1"
}

action_reconnect_path() {
	tell_path reconnect "$1"
}

action_show_path() {
	need_disk
	select_path "$1"
	read_path
	[ "$state" != removed ] || broken "path $1 has been removed"
	read -r reconnects failures <"$path/stats/reconnects"
	echo "path $1: $state, $reconnects reconnects, $failures failed"
}
END_OF_PACKED_FILE

unpack src/lib/blkio.c cat <<'END_OF_PACKED_FILE'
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

static const char usage[] =
	"usage: blkio [-f] run TARGET LEDGER            writes and reads of mixed sizes\n"
	"       blkio [-f] probe TARGET LEDGER          a few small ones; silent unless they fail\n"
	"       blkio [-f] pace TARGET LEDGER SECONDS   a few small ones, five times a second\n"
	"       blkio [-f] verify TARGET LEDGER         check every sector\n"
	"       blkio [-f] verify-store TARGET <LEDGER  the same, on the server's backing store\n"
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
		exit(STEP_ULP_ERROR);
	}
	return fd;
}

int main(int argc, char **argv)
{
	bool regular = argc > 1 && !strcmp(argv[1], "-f");
	char **args = argv + 1 + regular;
	int count = argc - 1 - regular;
	const char *command = count > 0 ? args[0] : "";
	bool store = !strcmp(command, "verify-store"), paced = !strcmp(command, "pace");
	bool full = !strcmp(command, "run"), probe = !strcmp(command, "probe");
	bool reading = store || !strcmp(command, "verify");
	struct ioqueue queue;

	if (!(reading || paced || full || probe) || count != 3 - store + paced)
		step_broken("bad arguments\n%s", usage);
	ioqueue_init(&queue, open_target(args[1], regular, reading ? O_RDONLY : O_RDWR),
		     store ? ledger_receive(STDIN_FILENO) : ledger_open(args[2]),
		     store ? "backing store" : regular ? "file" : "device");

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
	return queue.errors ? STEP_ULP_ERROR : STEP_DONE;
}
END_OF_PACKED_FILE

unpack src/lib/ioqueue.c cat <<'END_OF_PACKED_FILE'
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

void ioqueue_init(struct ioqueue *queue, int fd, struct ledger *ledger, const char *place)
{
	const size_t slot_bytes = IOQUEUE_MAX_SECTORS * SECTOR_BYTES;
	char *buffers = alloc_pages(IOQUEUE_DEPTH * slot_bytes);

	*queue = (struct ioqueue){ .fd = fd, .ledger = ledger, .place = place };
	for (size_t i = 0; i < IOQUEUE_DEPTH; i++)
		queue->io[i].buf = buffers + i * slot_bytes;
	if (syscall(SYS_io_setup, IOQUEUE_DEPTH, &queue->context))
		step_broken("io_setup: %m");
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
	long count = syscall(SYS_io_getevents, queue->context, 1L, (long)IOQUEUE_DEPTH, events,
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
	if (syscall(SYS_io_submit, queue->context, 1L, &iocb) != 1)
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
END_OF_PACKED_FILE

unpack src/lib/ioqueue.h cat <<'END_OF_PACKED_FILE'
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
	aio_context_t context;
	struct io io[IOQUEUE_DEPTH];
	unsigned int in_flight;
	unsigned int writes, reads, errors;
	bool errno_seen[IOQUEUE_ERRNOS];
};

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
END_OF_PACKED_FILE

unpack src/lib/ledger.c cat <<'END_OF_PACKED_FILE'
// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ledger.h"
#include "stamp.h"
#include "step.h"

#define LEDGER_MAGIC 0x4c444752

struct ledger *ledger_open(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	struct ledger *ledger;

	if (fd < 0 || ftruncate(fd, sizeof(*ledger)))
		step_broken("cannot make the ledger %s: %m", path);
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ledger == MAP_FAILED)
		step_broken("cannot map the ledger %s: %m", path);
	close(fd);
	ledger->magic = LEDGER_MAGIC;
	return ledger;
}

struct ledger *ledger_receive(int fd)
{
	struct ledger *ledger = alloc_pages(sizeof(*ledger));
	size_t have = 0;

	while (have < sizeof(*ledger)) {
		ssize_t got = read(fd, (char *)ledger + have, sizeof(*ledger) - have);

		if (got <= 0)
			step_broken("the ledger ends after %zu of %zu bytes", have, sizeof(*ledger));
		have += got;
	}
	if (ledger->magic != LEDGER_MAGIC)
		step_broken("the input is not a ledger");
	return ledger;
}

uint32_t ledger_issue(struct ledger *ledger, struct extent extent, void *buf)
{
	uint32_t write = ++ledger->writes;

	for (uint32_t i = 0; i < extent.sectors; i++) {
		uint32_t sector = extent.start + i;

		ledger->sector[sector].issued = write;
		stamp_fill((char *)buf + i * SECTOR_BYTES, SECTOR_BYTES,
			   (uint64_t)write << 32 | sector);
	}
	return write;
}

void ledger_acknowledge(struct ledger *ledger, struct extent extent, uint32_t write)
{
	for (uint32_t i = 0; i < extent.sectors; i++)
		ledger->sector[extent.start + i].acknowledged = write;
}

static void check_sector(const struct ledger *ledger, uint32_t sector, const char *data,
			 const char *place)
{
	static const char zeros[SECTOR_BYTES];
	uint32_t acknowledged = ledger->sector[sector].acknowledged;
	uint64_t key = stamp_key(data);
	uint32_t write = key >> 32;

	if (write ? !stamp_matches(data, SECTOR_BYTES, key) : memcmp(data, zeros, SECTOR_BYTES) != 0)
		step_bad_data("sector %u of the %s is damaged", sector, place);
	if (write && (uint32_t)key != sector)
		step_bad_data("sector %u of the %s holds the data of sector %u",
			      sector, place, (uint32_t)key);
	if (write < acknowledged)
		step_bad_data("acknowledged write %u is lost: sector %u of the %s holds write %u",
			      acknowledged, sector, place, write);
	if (write > ledger->sector[sector].issued)
		step_bad_data("sector %u of the %s holds write %u, which was never sent there",
			      sector, place, write);
}

void ledger_check(const struct ledger *ledger, struct extent extent, const void *buf,
		  const char *place)
{
	for (uint32_t i = 0; i < extent.sectors; i++)
		check_sector(ledger, extent.start + i, (const char *)buf + i * SECTOR_BYTES, place);
}

unsigned int ledger_acknowledged_sectors(const struct ledger *ledger)
{
	unsigned int count = 0;

	for (unsigned int sector = 0; sector < LEDGER_SECTORS; sector++)
		count += ledger->sector[sector].acknowledged != 0;
	return count;
}
END_OF_PACKED_FILE

unpack src/lib/ledger.h cat <<'END_OF_PACKED_FILE'
/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each sector of a device may hold.
 *
 * Writes are numbered from 1, and a sector's stamp names the sector and the write. A sector
 * must hold the last write that was acknowledged, or a later one that returned an error.
 * Write 0 is the zeros that the device starts with.
 */
#ifndef WORKLOAD_LEDGER_H
#define WORKLOAD_LEDGER_H

#include <stdint.h>

#define SECTOR_BYTES 512
#define LEDGER_SECTORS 768

struct extent {
	uint32_t start;
	uint32_t sectors;
};

struct ledger {
	uint32_t magic;
	uint32_t writes;
	struct {
		uint32_t acknowledged;
		uint32_t issued;
	} sector[LEDGER_SECTORS];
};

/* Maps the ledger kept in the file @path, which is made if need be. */
struct ledger *ledger_open(const char *path);

/* Reads a copy of that file from @fd. */
struct ledger *ledger_receive(int fd);

/* Stamps @buf for a new write to @extent, and returns the write's number. */
uint32_t ledger_issue(struct ledger *ledger, struct extent extent, void *buf);

void ledger_acknowledge(struct ledger *ledger, struct extent extent, uint32_t write);

/* Ends the step with a data error, which names @place, unless @extent may hold @buf. */
void ledger_check(const struct ledger *ledger, struct extent extent, const void *buf,
		  const char *place);

unsigned int ledger_acknowledged_sectors(const struct ledger *ledger);

#endif
END_OF_PACKED_FILE

unpack src/lib/stamp.c cat <<'END_OF_PACKED_FILE'
// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stamp.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

uint64_t next_random(uint64_t *state)
{
	uint64_t value;

	*state += GOLDEN_RATIO;
	value = (*state ^ (*state >> 32)) * GOLDEN_RATIO;
	value = (value ^ (value >> 29)) * GOLDEN_RATIO;
	return value ^ (value >> 32);
}

/* A stamp is key, key + stride, key + 2 * stride...: emulated instructions are dear. */
static uint64_t stride_of(uint64_t key)
{
	return next_random(&key) | 1;
}

void stamp_fill(void *buf, size_t len, uint64_t key)
{
	uint64_t stride = stride_of(key), word = key;
	char *at = buf;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word), word += stride)
		memcpy(at, &word, sizeof(word));
	memcpy(at, &word, len);
}

bool stamp_matches(const void *buf, size_t len, uint64_t key)
{
	uint64_t stride = stride_of(key), word = key;
	const char *at = buf;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word), word += stride)
		if (stamp_key(at) != word)
			return false;
	return memcmp(at, &word, len) == 0;
}

uint64_t stamp_key(const void *buf)
{
	uint64_t key;

	memcpy(&key, buf, sizeof(key));
	return key;
}
END_OF_PACKED_FILE

unpack src/lib/stamp.h cat <<'END_OF_PACKED_FILE'
/* SPDX-License-Identifier: GPL-2.0 */
/* Data that can be checked anywhere from one number, its key. */
#ifndef WORKLOAD_STAMP_H
#define WORKLOAD_STAMP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Fills @buf, of any length and alignment. Every word depends on the key and on its place. */
void stamp_fill(void *buf, size_t len, uint64_t key);

bool stamp_matches(const void *buf, size_t len, uint64_t key);

/* The key that @buf claims to have been filled from. It must hold at least eight bytes. */
uint64_t stamp_key(const void *buf);

/* The next number of the sequence that @state, any value, starts. */
uint64_t next_random(uint64_t *state);

#endif
END_OF_PACKED_FILE

unpack src/lib/step.c cat <<'END_OF_PACKED_FILE'
// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE 1
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "step.h"

static void say(FILE *out, const char *prefix, const char *format, va_list args)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	fprintf(out, "%s: %s\n", prefix, text);
}

void step_broken(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(stderr, program_invocation_short_name, format, args);
	va_end(args);
	exit(STEP_BROKEN);
}

void step_bad_data(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(stdout, "data", format, args);
	va_end(args);
	exit(STEP_BAD_DATA);
}

uint64_t step_seed(void)
{
	const char *text = getenv("SEED");

	return text ? strtoull(text, NULL, 0) : 0;
}

const char *errno_name(int error)
{
	const char *name = strerrorname_np(error);

	return name ? name : "an unknown errno";
}

void *alloc_pages(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		step_broken("cannot allocate %zu bytes: %m", bytes);
	return pages;
}
END_OF_PACKED_FILE

unpack src/lib/step.h cat <<'END_OF_PACKED_FILE'
/* SPDX-License-Identifier: GPL-2.0 */
/* What every workload program shares: how a step ends, and its environment. */
#ifndef WORKLOAD_STEP_H
#define WORKLOAD_STEP_H

#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_arg) __attribute__((format(printf, format_arg, (format_arg) + 1)))

/* The exit status of a step, as the agent reads it. */
enum step_status {
	STEP_DONE = 0,
	STEP_ULP_ERROR = 1,
	STEP_BAD_DATA = 65,
	STEP_BROKEN = 70,
};

/* The workload itself cannot go on, which says nothing about the ULP. */
_Noreturn PRINTF_LIKE(1) void step_broken(const char *format, ...);

/* The ULP lost or damaged data. The text, less its numbers, is the failure's signature. */
_Noreturn PRINTF_LIKE(1) void step_bad_data(const char *format, ...);

/* The case's seed, from $SEED. */
uint64_t step_seed(void);

/* "EIO" for EIO. */
const char *errno_name(int error);

/* Zeroed, page-aligned memory that lasts until the program ends. */
void *alloc_pages(size_t bytes);

#endif
END_OF_PACKED_FILE

# The case
export PATHS=1
export CLIENT0=10.0.0.1
export SERVER0=10.0.0.2
export SEED=0
recovery=120 idle=12
devices='client0 server0'
ulps='rnbd_client rtrs_client rnbd_server rtrs_server rtrs_core'
load_ulp() {
	modprobe rtrs_server sess_queue_depth=8 || return
	modprobe rnbd_server || return
	modprobe rnbd_client || return
	return 0
}
set -e
build blkio -Isrc/lib src/lib/blkio.c src/lib/ioqueue.c src/lib/ledger.c src/lib/stamp.c src/lib/step.c
modprobe crc32_generic
modprobe ib_uverbs
modprobe configfs
modprobe veth
modprobe rdma_cm
modprobe rxe_fi max_gids=16
modprobe brd rd_nr=1 rd_size=8192
echo 1 >/proc/sys/kernel/print-fatal-signals
prepare
echo 1 >/sys/kernel/config/rxe_fi/finite_retries
echo 1 >/sys/kernel/config/rxe_fi/strict
echo 1 >/sys/kernel/config/rxe_fi/count_dma
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
echo 0 >/proc/sys/net/ipv4/conf/all/rp_filter
echo 0 >/proc/sys/net/ipv4/conf/default/rp_filter
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
echo 0 >/proc/sys/net/ipv6/conf/default/router_solicitations
[ -e /sys/class/net/ethclient0 ] || ip -batch - <<END
link set lo up
link add ethclient0 address 02:00:00:00:00:01 type veth peer name ethserver0 address 02:00:00:00:00:02
address add 10.0.0.1/16 dev ethclient0 noprefixroute
link set ethclient0 up
address add 10.0.0.2/16 dev ethserver0 noprefixroute
link set ethserver0 up
route add 10.0.0.2/32 dev ethclient0 src 10.0.0.1
neigh add 10.0.0.2 lladdr 02:00:00:00:00:02 dev ethclient0 nud permanent
address add fe80::1/64 dev ethclient0 nodad
neigh add fe80::2 lladdr 02:00:00:00:00:02 dev ethclient0 nud permanent
route add 10.0.0.1/32 dev ethserver0 src 10.0.0.2
neigh add 10.0.0.1 lladdr 02:00:00:00:00:01 dev ethserver0 nud permanent
address add fe80::2/64 dev ethserver0 nodad
neigh add fe80::1 lladdr 02:00:00:00:00:01 dev ethserver0 nud permanent
rule add pref 2 lookup local
rule delete pref 0
rule add pref 1 iif lo to 10.0.0.1 lookup main
rule add pref 1 iif lo to 10.0.0.2 lookup main
END
mkdir /sys/kernel/config/rxe_fi/port1
echo client0 >/sys/kernel/config/rxe_fi/port1/device
mkdir /sys/kernel/config/rxe_fi/port1/fail_verb
echo post_send >/sys/kernel/config/rxe_fi/port1/fail_verb/verb
echo complete_rdma_req >/sys/kernel/config/rxe_fi/port1/fail_verb/caller
set +e
do_load
do_setup
arm port1/fail_verb
do_run
disarm port1/fail_verb
do_idle
do_recover
do_verify
do_teardown
finish
