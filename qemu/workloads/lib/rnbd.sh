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
	session=session$attempt disk=''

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
	disk=''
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
