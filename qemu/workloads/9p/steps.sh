# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/storage.sh
# 9P never reconnects, so after an error its user has to mount again.
. ./storage.sh

STORE=/run/9p.store
MOUNT=/run/9p.mount
BLKIO_FLAG=-f

find_target() {
	target=$MOUNT/store
	is_mounted "$MOUNT"
}

# After an error no request is in flight, so there is nothing to force.
unmount() {
	! is_mounted "$1" || umount "$1"
}

stop_server() {
	while killall -q -KILL 9p_server; do
		sleep 1
	done
}

start_server() {
	stop_server
	truncate -s 1M "$STORE" || broken "9p: cannot make $STORE"
	setsid 9p_server "$STORE" "$SERVER0" &
	sleep 1
}

step_setup() {
	unmount "$MOUNT" && on_server step start_server || return
	mount_writable -t 9p -o trans=rdma,port=5640,version=9p2000.L,msize=32768,sq=8,rq=8 \
		"$SERVER0" || return
	echo "setup: $STORE is mounted on $MOUNT"
}

step_probe() {
	do_io probe
	status=$?
	[ "$status" = 1 ] || return "$status"
	step_setup && do_io probe
}

step_teardown() {
	unmount "$MOUNT" && on_server step stop_server
}
