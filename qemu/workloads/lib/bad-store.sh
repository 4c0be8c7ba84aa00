# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The variant "bad-store" of a storage workload: the server's store fails the I/O to sectors 1024 to
# 1031, and the client has to get an error.

NULL_DISK=/sys/kernel/config/nullb/nullb0

[ -n "${BLKIO_FLAG:-}" ] || STORE=/dev/nullb0

make_disk() {
	[ ! -b "$STORE" ] || return 0
	mkdir "$NULL_DISK" && echo 8 >"$NULL_DISK/size" && echo 1 >"$NULL_DISK/memory_backed" &&
		echo +1024-1031 >"$NULL_DISK/badblocks" && echo 1 >"$NULL_DISK/power" && return
	broken "cannot make $STORE"
}

# The file gets room for the 768 sectors of the checked I/O, and its file system has no more.
fill_up() {
	fallocate -l 393216 "$STORE" && mount -o remount,size=393216 "${STORE%/*}" && return
	broken "cannot fill the file system of $STORE"
}

step_load() {
	[ -n "${BLKIO_FLAG:-}" ] || on_server step make_disk
}

step_run() {
	[ -z "${BLKIO_FLAG:-}" ] || on_server step fill_up || return
	do_io bad-sector && do_io run
}
