# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/scsi.sh
. ./scsi.sh

NAME=iqn.2026-01.org.example:store
ISCSI=/sys/kernel/config/target/iscsi
GROUP=$ISCSI/$NAME/tpgt_1
PORTAL=$GROUP/np/0.0.0.0:3260

# It lets any initiator in.
make_group() {
	mkdir -p "$GROUP/lun/lun_0" && ln -s "$BACKSTORE" "$GROUP/lun/lun_0/store" &&
		echo 0 >"$GROUP/attrib/authentication" &&
		echo 1 >"$GROUP/attrib/generate_node_acls" &&
		echo 0 >"$GROUP/attrib/demo_mode_write_protect" && echo 1 >"$GROUP/enable"
}

start_server() {
	make_backstore
	[ -d "$GROUP" ] || make_group || broken "iser: cannot configure the target"
	mkdir -p "$PORTAL" && read -r listens <"$PORTAL/iser" || return 1
	[ "$listens" = 1 ] || echo 1 >"$PORTAL/iser"
}

stop_server() {
	[ -d "$GROUP" ] || return 0
	echo 0 >"$GROUP/enable" && { [ ! -d "$PORTAL" ] || rmdir "$PORTAL"; } &&
		rm "$GROUP/lun/lun_0/store" && rmdir "$GROUP/lun/lun_0" "$GROUP" "${GROUP%/*}" "$ISCSI"
}

node() {
	iscsiadm -m node -T "$NAME" -p "$SERVER0:3260" -I iser "$@"
}

has_session() {
	set -- /sys/class/iscsi_session/session*
	[ -d "$1" ]
}

start_daemon() {
	scratch /etc/iscsi /var/lib/iscsi
	echo InitiatorName=iqn.2026-01.org.example:client >/etc/iscsi/initiatorname.iscsi
	printf 'node.session.%s\n' 'cmds_max = 16' 'queue_depth = 8' "nr_sessions = ${SESSIONS:-1}" \
		>/etc/iscsi/iscsid.conf
	setsid iscsid -f &
	sleep 1
	node -o new >/dev/null || broken "iser: iscsiadm cannot make a node"
}

step_setup() {
	on_server step start_server || return
	pidof iscsid >/dev/null || start_daemon
	if has_session; then
		rescan
	else
		node --login || return 1
	fi
	await_target && echo "setup: $STORE is connected as $target"
}

# iscsid refuses while it is in the middle of a recovery.
log_out() {
	while has_session && ! node --logout; do
		sleep 5
	done
}

step_teardown() {
	disconnect_after_io log_out || return
	while killall -q -KILL iscsid; do
		sleep 1
	done
	on_server step stop_server
}

# Each session has its own disk, and all are the same store.
read_through_each_session() {
	for disk in /sys/block/sd*; do
		blkio verify "/dev/${disk##*/}" "$LEDGER" || return
	done
}

case ${VARIANT:-} in
bad-store)
	# shellcheck source=qemu/workloads/lib/bad-store.sh
	. ./bad-store.sh
	;;
sessions)
	step_run() {
		do_io run && reset device && read_through_each_session
	}
	;;
esac
