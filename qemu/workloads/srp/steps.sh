# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/scsi.sh
. ./scsi.sh

SRPT=/sys/kernel/config/target/srpt
CM_PORT=5555
# As srpt_service_guid in the manifest
GUID=0000000000000001

# Sets $gid to the first GID of device $1, as 32 hex digits.
read_gid() {
	IFS=: read -r a b c d e f g h <"/sys/class/infiniband/$1/ports/1/gids/0" &&
		gid=$a$b$c$d$e$f$g$h
}

find_remote_port() {
	set -- /sys/class/srp_remote_ports/port-*
	remote_port=$1
	[ -d "$remote_port" ]
}

is_connected() {
	find_remote_port && read -r state <"$remote_port/state" && [ "$state" = running ]
}

# Gives the initiator port $1 the store as LUN 0 of the portal group $group.
map_lun() {
	mkdir -p "$group/lun/lun_0" "$group/acls/$1/lun_0" &&
		ln -s "$BACKSTORE" "$group/lun/lun_0/store" &&
		ln -s "$group/lun/lun_0" "$group/acls/$1/lun_0/store" &&
		echo 256 >"$group/attrib/srp_sq_size" &&
		{ [ -z "${USE_SRQ:-}" ] || echo 1 >"$group/attrib/use_srq"; } && echo 1 >"$group/enable"
}

start_server() {
	make_backstore
	read_gid server0 || return 1
	group=$SRPT/0x$gid/tpgt_1
	if [ ! -d "$group" ]; then
		# The target refuses the name of a port on which it failed to start.
		mkdir -p "$group" || return 1
		map_lun "$1" || broken "srp: cannot configure the target"
	fi
	echo "$CM_PORT" >"$SRPT/discovery_auth/rdma_cm_port"
}

stop_server() {
	[ -d "$SRPT" ] || return 0
	for group in "$SRPT"/0x*/tpgt_1; do
		[ -d "$group" ] || continue
		echo 0 >"$group/enable" &&
			rm "$group"/acls/*/lun_0/store "$group/lun/lun_0/store" &&
			rmdir "$group"/acls/*/lun_0 "$group"/acls/* "$group/lun/lun_0" "$group" ||
			return 1
	done
	# A port is there without a portal group if the target had no memory for that.
	for port in "$SRPT"/0x*; do
		[ ! -d "$port" ] || rmdir "$port" || return 1
	done
	echo 0 >"$SRPT/discovery_auth/rdma_cm_port" && rmdir "$SRPT"
}

step_setup() {
	read_gid client0 || return 1
	# An earlier attempt's portal group does not apply to a device that has come back since.
	is_connected || on_server step stop_server || return
	# An initiator port is named by its extension, here zero, and the second half of its GID.
	on_server step start_server "0x0000000000000000${gid#????????????????}" || return
	if find_remote_port; then
		rescan
	else
		options="id_ext=$GUID,ioc_guid=$GUID,src=$CLIENT0,dest=$SERVER0:$CM_PORT"
		# The queue is short, and the largest write is split.
		echo "$options,queue_size=16,ch_count=${CHANNELS:-1},max_sect=128" \
			>/sys/class/infiniband_srp/srp-client0-1/add_target || return 1
	fi
	await_target && echo "setup: $STORE is connected as $target"
}

# The initiator may be removing the port too. It does so in the background, and disconnects last.
log_out() {
	! find_remote_port || echo 1 >"$remote_port/delete"
	while sleep 1 && find_remote_port; do
		:
	done
}

step_teardown() {
	disconnect_after_io log_out && on_server step stop_server
}

case ${VARIANT:-} in
bad-store)
	# shellcheck source=qemu/workloads/lib/bad-store.sh
	. ./bad-store.sh
	;;
resets)
	step_run() {
		do_io run && reset device host
	}
	;;
channels)
	step_run() {
		run_on_each_cpu
	}
	;;
esac
