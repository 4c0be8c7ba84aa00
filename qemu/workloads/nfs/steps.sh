# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/storage.sh
. ./storage.sh

EXPORT=/run/nfs.export
STORE=$EXPORT/store
MOUNT=/run/nfs.mount
NFSD=/proc/fs/nfsd
BLKIO_FLAG=-f
CLIENT=fe80::1
SERVER=fe80::2
# The fewest seconds for which a new server can refuse to open files
GRACE=10

find_target() {
	target=$MOUNT/store
	is_mounted "$MOUNT"
}

make_store() {
	scratch "$EXPORT" && truncate -s 1M "$STORE" && mount -t nfsd nfsd "$NFSD"
}

# Gives the kernel's caches the answers that rpc.mountd would.
export_store() {
	never=2147483647
	# insecure, no_subtree_check and fsid=0, the root of NFSv4's tree
	flags=$((0x2 | 0x400 | 0x2000))
	echo "nfsd $CLIENT $never client" >/proc/net/rpc/auth.unix.ip/channel &&
		echo "client $EXPORT $never $flags 65534 65534 0" >/proc/net/rpc/nfsd.export/channel &&
		printf '%s\n' "client 1 \\x00000000 $never $EXPORT" >/proc/net/rpc/nfsd.fh/channel
}

start_mountd() {
	! pidof mountd >/dev/null || return 0
	handle=$({ echo "client $EXPORT 64" >&0 && cat; } <>"$NFSD/filehandle") && mountd "${handle#??}"
}

# The block size has the largest write split.
configure_server() {
	versions="-3 +4"
	[ "$NFS_VERSION" != 3 ] || versions="+3 -4"
	echo "$versions" >"$NFSD/versions" && echo "${BLOCK_BYTES:-65536}" >"$NFSD/max_block_size" &&
		echo "$GRACE" >"$NFSD/nfsv4gracetime" &&
		echo 16 >/proc/sys/sunrpc/svc_rdma/max_requests && export_store &&
		{ [ "$NFS_VERSION" != 3 ] || start_mountd; }
}

start_server() {
	[ -f "$STORE" ] || make_store || broken "nfs: cannot make $STORE"
	read -r threads <"$NFSD/threads"
	[ "$threads" = 0 ] || return 0
	configure_server || broken "nfs: cannot configure the server"
	echo "rdma 20049" >"$NFSD/portlist" && echo 2 >"$NFSD/threads" && sleep $((GRACE + 1))
}

stop_server() {
	[ ! -f "$NFSD/threads" ] || echo 0 >"$NFSD/threads"
}

step_setup() {
	on_server step start_server || return
	# Without an address to call back, the server grants no delegations and nothing uses TCP.
	options=clientaddr=::
	[ "$NFS_VERSION" != 3 ] || options=nolock,noacl,mountaddr=127.0.0.1,mountproto=tcp,mountport=111
	mount_writable -t nfs -o "vers=$NFS_VERSION,proto=rdma6,port=20049,$options" \
		"[$SERVER%ethclient0]:/" || return
	echo "setup: $EXPORT is mounted on $MOUNT"
}

# A directory comes back in a Reply chunk, which reads and writes never use.
step_run() {
	do_io run && use_files "$MOUNT" || return
	names=$(names "$MOUNT") || return 1
	[ "$names" != store ] || return 0
	echo "data: the directory does not list just the store"
	return 65
}

step_teardown() {
	disconnect_after_io unmount "$MOUNT" && on_server step stop_server
}

# shellcheck source=qemu/workloads/lib/bad-store.sh
[ "${VARIANT:-}" != bad-store ] || . ./bad-store.sh
