# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0
io() { echo 1 >/sys/module/lab/parameters/io; }

# No report may depend on the console's level.
step_setup() {
	dmesg -n 1
	stall=/sys/module/rcupdate/parameters/rcu_task_stall_timeout
	[ ! -e $stall ] || echo 2000 >$stall
}

step_run() { io; }
step_probe() { io; }
step_verify() { :; }
step_teardown() { :; }
