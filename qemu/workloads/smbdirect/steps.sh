# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/storage.sh
. ./storage.sh

SHARE=/run/smb.share
STORE=$SHARE/store
MOUNT=/run/smb.mount
BLKIO_FLAG=-f
PASSWORD=password
# Its NT hash, in base64
HASH=iEb36u6PsRetBr3YMLdYbA==

find_target() {
	target=$MOUNT/store
	is_mounted "$MOUNT"
}

make_store() {
	scratch "$SHARE" /etc/ksmbd && truncate -s 1M "$STORE" &&
		echo "root:$HASH" >/etc/ksmbd/ksmbdpwd.db && cat >/etc/ksmbd/ksmbd.conf <<-END
			[global]
			smb2 max credits = 64
			[store]
			path = $SHARE
			read only = no
			oplocks = no
			store dos attributes = no
		END
}

has_daemon() {
	pidof ksmbd.mountd >/dev/null
}

start_server() {
	[ -f "$STORE" ] || make_store || broken "smbdirect: cannot make $STORE"
	! has_daemon || return 0
	setsid ksmbd.mountd -n &
	sleep 1
	grep -q running /sys/class/ksmbd-control/stats
}

stop_server() {
	has_daemon || return 0
	echo hard >/sys/class/ksmbd-control/kill_server
	while killall -q -KILL ksmbd.mountd; do
		sleep 1
	done
}

# A server that could not listen does not try again.
step_setup() {
	on_server step stop_server && on_server step start_server || return
	mount_writable -t cifs "//$SERVER0/store" \
		-o "rdma,vers=3.1.1,${OPTIONS:-cache=none},ip=$SERVER0,user=root,pass=$PASSWORD" || return
	echo "setup: $SHARE is mounted on $MOUNT"
}

step_run() {
	do_io run && use_files "$MOUNT" || return
	[ -z "${FILES:-}" ] || cat /proc/fs/cifs/DebugData >/dev/null
}

step_teardown() {
	disconnect_after_io unmount "$MOUNT" && on_server step stop_server
}

# shellcheck source=qemu/workloads/lib/bad-store.sh
[ "${VARIANT:-}" != bad-store ] || . ./bad-store.sh
