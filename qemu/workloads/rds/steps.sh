# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The sockets live from setup to teardown, in rds_endpoint: RDS's promises end when one closes.

# Makes RDS ready on the host of device $1.
prepare_host() {
	# Small rings are cheap to fill, and they wrap and run full within one run.
	echo 32 >/proc/sys/net/rds/ib/max_send_wr || exit 70
	echo 64 >/proc/sys/net/rds/ib/max_recv_wr || exit 70

	# RDS silently ignores a device that it failed to start on. Only its PD tells.
	domains=$(rdma resource show pd dev "$1") || return 1
	case $domains in
	*rds_rdma*) ;;
	*)
		echo "load: RDS has not started on $1"
		return 1
		;;
	esac
}

step_load() {
	prepare_host client0 && on_server step prepare_host server0
}

step_setup() {
	rds_driver setup
}

step_run() {
	rds_driver run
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
