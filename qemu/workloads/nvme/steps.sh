# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/nvme.sh
. ./nvme.sh

case ${VARIANT:-} in
bad-store)
	# shellcheck source=qemu/workloads/lib/bad-store.sh
	. ./bad-store.sh
	;;
paths)
	# shellcheck source=qemu/workloads/lib/nvme-paths.sh
	. ./nvme-paths.sh
	;;
queues)
	step_run() {
		do_io run && polled "$target" && action_reset_controller && do_io probe
	}
	;;
cpus)
	step_run() {
		run_on_each_cpu
	}
	;;
esac
