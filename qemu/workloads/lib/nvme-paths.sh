# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2154 # nvme.sh has the variables
# The variant "paths" of nvme: a controller on each of two paths, which take turns.

# Sets $controller to the one that leads to the address $1.
find_path() {
	for controller in /sys/class/nvme/nvme*; do
		read -r address 2>/dev/null <"$controller/address" || continue
		[ "${address%%,*}" != "traddr=$1" ] || return 0
	done
	return 1
}

add_path() {
	if find_path "$2"; then
		echo 1 >"$controller/rescan_controller"
	else
		connect "$1" "$2"
	fi
}

step_setup() {
	on_server step start_server || return
	add_path "$CLIENT0" "$SERVER0" && add_path "$CLIENT1" "$SERVER1" && await_target || return 1
	for policy in /sys/class/nvme-subsystem/*/iopolicy; do
		echo round-robin >"$policy" || broken "nvme: two paths need CONFIG_NVME_MULTIPATH"
	done
	echo "setup: $STORE is connected as $target, over two paths"
}

is_live() {
	find_path "$1" && read -r state <"$controller/state" && [ "$state" = live ]
}

step_probe() {
	is_live "$SERVER0" && is_live "$SERVER1" && do_io probe
}
