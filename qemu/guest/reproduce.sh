#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Repeats a case in real time, as root, on a machine that may crash and that has rxe_fi, the ULP,
# iproute2 and a C compiler. Exits 1 if a step hangs or never succeeds, or the kernel reports a bug.
# The functions and the workload's files come first; the case itself is at the end.
# shellcheck disable=SC2154 # the case sets $recovery, $idle, $devices and $ulps

configfs=/sys/kernel/config/rxe_fi
bin=$(mktemp -d) && cd "$bin" || exit 2
STEPS=$PWD/steps
export STEPS PATH="$bin:$PATH"
is_set_up=false load_was_hit=false

# Writes the file $1 from its input, which the command that follows decodes.
unpack() {
	file=$1
	shift
	mkdir -p "${file%/*}" && "$@" >"$file" && chmod +x "$file"
}

build() {
	name=$1
	shift
	command -v "$name" >/dev/null || cc -O2 -D_GNU_SOURCE=1 -o "$bin/$name" "$@"
}

# shellcheck disable=SC2016 # the text of two scripts
prepare() {
	printf '#!/bin/sh\nexec "$@"\n' >"$bin/on_server"
	printf '#!/bin/sh\ncd "$STEPS" && . ./steps.sh && "$@"\n' >"$bin/step"
	chmod +x "$bin/on_server" "$bin/step"
	[ -d "$configfs" ] || mount -t configfs none /sys/kernel/config
	echo "reproducing as $bin" >/dev/kmsg
	for device in $devices; do
		rdma link delete "$device" 2>/dev/null || true
	done
}

arm() { echo 1 >"$configfs/$1/enable"; }
fire() { echo 1 >"$configfs/$1/fire"; }

disarm() {
	echo 0 >"$configfs/$1/enable"
	echo "$1: injected $(cat "$configfs/$1/injected")"
}

fail() {
	echo "reproduced: $*"
	exit 1
}

# Whether process $1 ends within the recovery limit.
ends_in_time() {
	tenths=$((recovery * 10))
	while [ -e "/proc/$1/exe" ] || [ -e "/proc/$1/task/$1/fd/1" ]; do
		[ $((tenths -= 1)) -gt 0 ] || return 1
		sleep 0.1
	done
}

# A step may block while a fault lasts; it has hung if it outlasts the faults too.
watch() {
	"$@" &
	if ! ends_in_time $!; then
		for enable in "$configfs"/*/*/enable; do
			[ ! -e "$enable" ] || echo 0 >"$enable"
		done
		ends_in_time $! || fail "$* hangs"
	fi
	wait $!
	status=$?
	[ "$status" != 65 ] || fail "$* found wrong data"
	return "$status"
}

add_devices_and_ulp() {
	for device in $devices; do
		rdma link add "$device" type rxe netdev "eth$device"
	done
	load_ulp && step eval '! command -v step_load >/dev/null || step_load'
}

remove_ulp_and_devices() {
	for module in $ulps; do
		while [ -d "/sys/module/$module" ] && ! rmmod "$module"; do
			sleep 1
		done
	done
	rdma resource show
	grep -Hs . /sys/class/infiniband/*/dma_mappings
	leaks=/sys/module/ulp_check/parameters/leaks
	[ ! -e $leaks ] || { sleep 5 && echo 1 >$leaks; }
	for device in $devices; do
		rdma link delete "$device"
	done
}

do_load() {
	watch add_devices_and_ulp
	! grep -qsvx 0 "$configfs"/*/*/injected || load_was_hit=true
}

do_setup() { watch step step_setup && is_set_up=true; }
do_run() { ! $is_set_up || watch step step_run; }
do_idle() { sleep "$idle"; }
do_verify() { watch step step_verify || fail "verify fails"; }

do_recover() {
	# No ULP tries again on a device on which it failed to start.
	if $load_was_hit; then
		do_teardown
		is_set_up=false
		watch add_devices_and_ulp
	fi
	deadline=$(($(date +%s) + recovery))
	until { $is_set_up || do_setup; } && watch step step_probe; do
		[ "$(date +%s)" -lt "$deadline" ] || fail "traffic does not flow again"
		sleep 1
	done
}

do_teardown() {
	watch step step_teardown || fail "teardown fails"
	watch remove_ulp_and_devices
}

finish() {
	rmdir "$configfs"/*/*/ "$configfs"/*/ 2>/dev/null
	rm -r "$bin"
	! dmesg | sed -n "\\|reproducing as $bin|,\$p" |
		grep -E 'WARNING:|BUG:|Oops|fatal signal' ||
		fail "the kernel reported a bug"
}
