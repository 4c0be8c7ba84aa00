# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The server lives from setup to teardown. The client connects anew in each step, and the link
# group outlasts its connections.

step_load() {
	smc_tables client client0 client1 && on_server smc_tables server server0 server1
}

stop_server() {
	while killall -q smc_echo; do
		sleep 1
	done
}

start_server() {
	pidof smc_echo >/dev/null || smc_echo serve "$SERVER0"
}

# The second link is added in the background.
step_setup() {
	on_server step start_server && smc_echo connect "$SERVER0" && sleep 1
}

step_run() {
	smc_echo run "$SERVER0" && { [ "${VARIANT:-}" != admin ] || smc_tables; }
}

step_probe() {
	smc_echo probe "$SERVER0"
}

step_verify() {
	smc_echo verify "$SERVER0"
}

step_teardown() {
	on_server step stop_server
}
