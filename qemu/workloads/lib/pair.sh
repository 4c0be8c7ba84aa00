# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2153
# The steps for two commands, $SERVER and $CLIENT, which run in $FOLDER. A server may serve one
# client or many: it is started again only when it has ended.

SERVER_PID=/run/pair.pid

# An error is allowed under a fault. Before any, it is a mistake in the commands.
failed() {
	for everywhere in '' on_server; do
		! $everywhere sh -c 'grep -qs "[1-9]" /sys/kernel/config/rxe_fi/*/*/injected' || return 1
	done
	return 70
}

launch() {
	mkdir -p "$FOLDER" && cd "$FOLDER" || exit 70
	PATH=$PROGRAMS$PATH LD_LIBRARY_PATH=$LIBRARIES exec setsid sh -c "$1"
}

signal_server() {
	[ -s "$SERVER_PID" ] && read -r group <"$SERVER_PID" && kill "-$1" "-$group" 2>/dev/null
}

start_server() {
	! signal_server 0 || return 0
	launch "$SERVER" &
	echo "$!" >"$SERVER_PID"
	sleep 1
}

stop_server() {
	while signal_server KILL; do
		sleep 1
	done
	rm -f "$SERVER_PID"
}

step_setup() {
	on_server step start_server
}

step_run() {
	on_server step start_server || return
	(launch "$CLIENT")
	status=$?
	# The server may be about to end.
	sleep 1
	[ "$status" = 0 ] || failed
}

step_probe() {
	step_run
}

step_verify() {
	:
}

step_teardown() {
	on_server step stop_server
}
