# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The I/O steps of a storage ULP. The workload sets $STORE, the server's backing store, and
# defines find_target, which sets $target to the client's disk or file, or fails if there is none.

LEDGER=/run/storage.ledger
target=''

broken() {
	echo "$*" >&2
	exit 70
}

# Runs blkio's command $1 on the client. A workload whose target is a file sets $BLKIO_FLAG to -f.
do_io() {
	command=$1
	shift
	if ! find_target; then
		echo "$command: the client has no disk or mount"
		return 1
	fi
	blkio ${BLKIO_FLAG:+"$BLKIO_FLAG"} "$command" "$target" "$LEDGER" "$@"
}

# Disks appear some time after the connect returns, and their nodes before they can be opened.
# The pauses add up to 4 s.
await_target() {
	for pause in 0.01 0.1 1 3; do
		sleep "$pause"
		find_target && true 2>/dev/null <"$target" && return
	done
	# One that is offline is left to the recovery, which may have to disconnect first.
	find_target && return
	echo "setup: connected, but no disk has appeared"
	return 1
}

# Reads the mount table, because a look at the mount itself would wait for the server.
is_mounted() {
	while read -r _ directory _; do
		[ "$directory" != "$1" ] || return 0
	done </proc/mounts
	return 1
}

# Empty folders. On a real machine, what they had is only hidden.
scratch() {
	for folder; do
		is_mounted "$folder" || { mkdir -p "$folder" && mount -t tmpfs none "$folder"; } || return
	done
}

# A forced unmount fails the requests in flight, and is refused until their callers have gone.
unmount() {
	while is_mounted "$1" && ! umount -f "$1"; do
		sleep 5
	done
}

# Mounts on $MOUNT. If the server refuses a login, mount tries again read-only and says nothing.
mount_writable() {
	mkdir -p "$MOUNT"
	mount "$@" "$MOUNT" || return 1
	grep -q " $MOUNT [^ ]* ro," /proc/mounts || return 0
	echo "setup: $MOUNT could only be mounted read-only"
	unmount "$MOUNT"
	return 1
}

# Runs "$@", which disconnects, a second after starting some last I/O. Whoever disconnects does not
# wait for a stalled ULP, so a fault in that I/O has the disconnect meet the ULP's recovery.
disconnect_after_io() {
	if ! find_target; then
		"$@"
		return
	fi
	do_io probe &
	sleep 1
	"$@" || {
		status=$?
		# A resident blkio takes one call at a time, and may still be busy with that one.
		unset -f blkio
		return "$status"
	}
	wait "$!"
	status=$?
	# The disconnect may fail that I/O, but must not damage it.
	[ "$status" = 1 ] || return "$status"
}

# For the variants of a file system's workload that have files.c.
use_files() {
	[ -z "${FILES:-}" ] || files "$1"
}

# A task's I/O goes to the queue of its CPU. A resident blkio would stay where it is.
run_on_each_cpu() {
	find_target || return 1
	for mask in 1 2; do
		taskset "$mask" blkio run "$target" "$LEDGER" || return
	done
}

step_run() {
	do_io run
}

step_probe() {
	do_io probe
}

step_verify() {
	do_io verify && on_server blkio ${BLKIO_FLAG:+"$BLKIO_FLAG"} verify-store "$STORE" <"$LEDGER"
}

action_paced_io() {
	do_io pace "$1"
}
