# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2154 # rnbd.sh has the variables
# The variant "admin": between I/Os, every file that RTRS and RNBD have in sysfs is used.

# It exists while we have a path down, and so have to bring it back ourselves.
UNFINISHED=/run/rnbd.unfinished

# Writes $1 to the file $2, which has to refuse it.
refused() {
	! echo "$1" 2>/dev/null >"$2" || {
		echo "data: ${2##*/} took \"$1\""
		exit 65
	}
}

read_files() {
	for file; do
		[ ! -f "$file" ] || while read -r _; do :; done 2>/dev/null <"$file"
	done
	return 0
}

reset_counters() {
	for file; do
		[ -f "$file" ] || continue
		echo 1 2>/dev/null >"$file"
		refused 0 "$file"
		refused x "$file"
	done
	return 0
}

look_at() {
	read_files "$1"/*/* "$1"/*/paths/*/* "$1"/*/paths/*/stats/*
	reset_counters "$1"/*/paths/*/stats/*
}

misspell() {
	top=/sys/class/rtrs-client/$session
	select_path 0
	for name in reconnect disconnect remove_path; do
		refused x "$path/$name"
	done
	refused x "$top/mpath_policy"
	refused x "$top/max_reconnect_attempts"
	refused 99999 "$top/max_reconnect_attempts"
	for text in x ip:x "ip:x@ip:$SERVER0" gid:x gid:fe80::1 gid:fe80::1@gid:fe80::2 \
		    "$addresses" "ip:$SERVER0@ip:$CLIENT0@x"; do
		refused "$text" "$top/add_path"
	done
	for text in x "sessname=a/b path=$addresses device_path=$STORE" \
		    "sessname=$session path=$addresses device_path=/dev/none" \
		    "sessname=$session path=$addresses device_path=$STORE" \
		    "dest_port=1 sessname=other path=$addresses device_path=$STORE"; do
		refused "$text" "$CONTROL/map_device"
	done
}

with_each_policy() {
	for policy in round-robin min-latency min-inflight; do
		echo "$policy" >"/sys/class/rtrs-client/$session/mpath_policy" &&
			read_files "/sys/class/rtrs-client/$session/mpath_policy" &&
			blkio probe "/dev/$disk" "$LEDGER" || return
	done
}

disconnect_a_path() {
	for file in /sys/class/rtrs-server/*/paths/*"@ip:$SERVER1"/disconnect; do
		read_files "$file"
		[ ! -f "$file" ] || echo 1 >"$file" || return
	done
}

bring_back() {
	select_path 1
	if [ -d "$path" ]; then
		is_connected || action_reconnect_path 1
	else
		action_add_path 1
	fi && rm "$UNFINISHED"
}

change_paths() {
	echo 5 >"/sys/class/rtrs-client/$session/max_reconnect_attempts"
	echo -1 >"/sys/class/rtrs-client/$session/max_reconnect_attempts"
	: >"$UNFINISHED"
	tell_path disconnect 1 && blkio probe "/dev/$disk" "$LEDGER" && action_reconnect_path 1 &&
		on_server step disconnect_a_path && action_remove_path 1 && bring_back
}

step_run() {
	need_disk
	misspell
	with_each_policy && change_paths && do_io run || return
	look_at /sys/class/rtrs-client
	on_server step look_at /sys/class/rtrs-server
	read_files "/sys/block/$disk"/rnbd/* "$CONTROL"/*
}

step_probe() {
	need_disk
	[ ! -e "$UNFINISHED" ] || bring_back || return
	probe_paths
}
