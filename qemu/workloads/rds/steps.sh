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

add_ipv6() {
	cd "/proc/sys/net/ipv6/conf/$1" && echo 1 >addr_gen_mode && echo 0 >accept_dad &&
		echo 0 >router_solicitations && echo 0 >disable_ipv6 || return
	ip address show dev "$1" | grep -q "$2/" || ip address add "$2/64" dev "$1"
}

step_load() {
	[ "${VARIANT:-}" != calls ] || { add_ipv6 ethclient0 fe80::1 && add_ipv6 ethserver0 fe80::2; } ||
		exit 70
	shrink_rings && on_server step shrink_rings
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
