# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/storage.sh
# What the ULPs share that have the in-kernel SCSI target serve a RAM disk.
. ./storage.sh

STORE=/dev/ram0
BACKSTORE=/sys/kernel/config/target/core/iblock_0/store

# A disk whose capacity could not be read has a node, but no sectors.
find_target() {
	set -- /sys/block/sd*
	target=/dev/${1##*/}
	[ -b "$target" ] && read -r sectors <"$1/size" && [ "$sectors" -gt 0 ]
}

make_backstore() {
	[ ! -d "$BACKSTORE" ] || return 0
	mkdir -p "$BACKSTORE" && echo "udev_path=$STORE" >"$BACKSTORE/control" &&
		echo 1 >"$BACKSTORE/enable" && return
	broken "cannot make a backstore of $STORE"
}

# For when an earlier attempt logged in, and could not find the disk or read its capacity.
rescan() {
	for scan in /sys/class/scsi_host/host*/scan; do
		echo '- - -' >"$scan"
	done
	for rescan in /sys/block/sd*/device/rescan; do
		[ ! -f "$rescan" ] || echo 1 >"$rescan"
	done
}

# Task management: asks for a reset of each kind in "$@", and has I/O follow it.
reset() {
	for kind; do
		find_target && sg_reset --no-esc "--$kind" "$target" && do_io probe || return 1
	done
}
