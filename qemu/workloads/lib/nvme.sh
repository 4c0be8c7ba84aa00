# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/storage.sh
. ./storage.sh

STORE=/dev/ram0
NQN=nqn.2026-01.localhost:rxe-fi
SUBSYSTEM=/sys/kernel/config/nvmet/subsystems/$NQN
PORT=/sys/kernel/config/nvmet/ports/1

find_controller() {
	set -- /sys/class/nvme/nvme*
	controller=$1
	[ -d "$controller" ]
}

find_target() {
	set -- /dev/nvme*n1
	target=$1
	[ -b "$target" ]
}

# A listener on one address ends with its device. One on all addresses outlives a reset.
describe_subsystem() {
	mkdir -p "$SUBSYSTEM" "$SUBSYSTEM/namespaces/1" &&
		echo 1 >"$SUBSYSTEM/attr_allow_any_host" &&
		echo 0 >"$SUBSYSTEM/namespaces/1/enable" &&
		echo "$STORE" >"$SUBSYSTEM/namespaces/1/device_path" &&
		echo 1 >"$SUBSYSTEM/namespaces/1/enable" &&
		mkdir "$PORT" &&
		echo rdma >"$PORT/addr_trtype" &&
		echo ipv4 >"$PORT/addr_adrfam" &&
		echo 0.0.0.0 >"$PORT/addr_traddr" &&
		echo 4420 >"$PORT/addr_trsvcid" &&
		echo "${INLINE_BYTES:-4096}" >"$PORT/param_inline_data_size"
}

start_server() {
	[ -d "$PORT" ] || describe_subsystem || return 1
	[ -L "$PORT/subsystems/$NQN" ] || ln -s "$SUBSYSTEM" "$PORT/subsystems/$NQN"
}

stop_server() {
	[ ! -d "$PORT" ] ||
		{ rm -f "$PORT/subsystems/$NQN" && rmdir "$PORT" "$SUBSYSTEM/namespaces/1" "$SUBSYSTEM"; }
}

# Connects the address $1 to the target's address $2. 16 is the shortest queue that the host takes.
connect() {
	options="transport=rdma,traddr=$2,trsvcid=4420,host_traddr=$1,nqn=$NQN"
	echo "$options,${QUEUES:-nr_io_queues=1},queue_size=16" >/dev/nvme-fabrics
}

step_setup() {
	on_server step start_server || return
	if find_controller; then
		# An earlier attempt connected, and its scan for namespaces failed.
		echo 1 >"$controller/rescan_controller" || return 1
	else
		connect "$CLIENT0" "$SERVER0" || return 1
	fi
	await_target && echo "setup: $STORE is connected as $target"
}

delete_controller() {
	# The host may be deleting them too, so only the outcome counts.
	for controller in /sys/class/nvme/nvme*; do
		[ ! -d "$controller" ] || echo 1 >"$controller/delete_controller"
	done
	while find_controller; do
		sleep 1
	done
}

step_teardown() {
	disconnect_after_io delete_controller && on_server step stop_server
}

action_reset_controller() {
	find_controller && echo 1 >"$controller/reset_controller"
}
