# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The sockets live from setup to teardown, in rds_endpoint: RDS's promises end when one closes.

# Small rings are cheap to fill, and they wrap within one run.
shrink_rings() {
	cd /proc/sys/net/rds/ib && echo 32 >max_send_wr && echo 64 >max_recv_wr &&
		echo 3 >max_unsignaled_wr || return
	[ "${VARIANT:-}" != small ] || { echo 8 >max_send_wr && echo 16 >max_recv_wr; }
}

calls() {
	[ "${VARIANT:-}" != calls ] || rds_calls "$1"
}

step_load() {
	shrink_rings && on_server step shrink_rings && rds_driver start
}

step_setup() {
	calls early && rds_driver setup
}

step_run() {
	calls all && rds_driver run
}

step_probe() {
	rds_driver probe
}

step_verify() {
	rds_driver verify
}

step_teardown() {
	rds_driver teardown
}

action_messages() {
	rds_driver messages
}

action_rdma_read() {
	rds_driver read "$1"
}

action_rdma_write() {
	rds_driver write "$1"
}
