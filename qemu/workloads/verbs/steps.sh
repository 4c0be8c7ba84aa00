# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The server lives from setup to teardown. The client connects anew in each step.

STORE=/run/verbs.store
LEDGER=/run/verbs.ledger

client() {
	verbs_client "$1" "$CLIENT0" "$SERVER0" "$LEDGER"
}

step_setup() {
	on_server verbs_server start "$STORE" "$SERVER0"
}

step_run() {
	client run
}

# The server exits when its device fails, and a service manager would start it again.
step_probe() {
	on_server verbs_server revive "$STORE" "$SERVER0" && client probe
}

step_verify() {
	client verify && on_server blkio -f verify-store "$STORE" <"$LEDGER"
}

step_teardown() {
	on_server verbs_server stop "$STORE"
}
