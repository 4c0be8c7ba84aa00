# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC3045 # BusyBox's read has -t and -u
# The shell of a resident workload starts here, with the names of its resident programs. The
# functions stand in for commands, so that a step needs no new process. workloads/lib/step.c is the
# other side of a call.

call_resident() {
	printf '%s\0' "$#" "$PWD" "${SEED:-0}" "${STALL_MS:-0}" "$@" >"/run/resident/$1.calls"
	read -r -u 8 resident_status 8<"/run/resident/$1.results" || return 70
	return "$resident_status"
}

# Status 125 means that resident_files does not know the options.
change_files() {
	call_resident resident_files "$@" && return
	[ "$resident_status" = 125 ] || return "$resident_status"
	command "$@"
}

/bin/rm -rf /run/resident
/bin/mkdir /run/resident
mkfifo /run/resident/silence
for resident_name in resident_files "$@"; do
	mkfifo "/run/resident/$resident_name.calls" "/run/resident/$resident_name.results"
	# The subshell keeps it from being a job for which "wait" would wait.
	("$resident_name" --resident "/run/resident/$resident_name" $$ &)
	eval "$resident_name() { call_resident $resident_name \"\$@\"; }"
done
set --

ln() { change_files ln "$@"; }
mkdir() { change_files mkdir "$@"; }
rm() { change_files rm "$@"; }
rmdir() { change_files rmdir "$@"; }

sleep() {
	case $#$1 in
	*[!0-9.]* | [!1]* | 1) command sleep "$@" ;;
	*) ! read -r -t "$1" _ <>/run/resident/silence ;;
	esac
}

step() { "$@"; }

# With two guests the program is needed.
on_server() {
	if [ -n "${RXE_FI_SERVER:-}" ]; then command on_server "$@"; else "$@"; fi
}
