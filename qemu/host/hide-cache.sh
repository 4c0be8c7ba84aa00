#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# gcc runs its passes through this, from a copy in a work folder of the cache.
#
# The sanitizers put the paths of source files into a module, whatever -ffile-prefix-map says. They
# would change the guest's timing, and a finding would not replay exactly with a cache in another
# place. So the compiler reaches the cache by names that are the same everywhere.

cache=${0%/*/*}/
# The name of the entry with Debian's headers depends on the cache's place too.
headers=$cache
[[ ! $* =~ /(headers-[0-9a-f]+/) ]] || headers=$cache${BASH_REMATCH[1]}
exec 7<"$headers" 8<"$cache" 9>&1
headers_alias=/proc/self/fd/7/ cache_alias=/proc/self/fd/8/

with_real_names() {
	text=${1//$headers_alias/"$headers"}
	printf '%s\n' "${text//$cache_alias/"$cache"}"
}

words=("${@:2}")
words=("${words[@]//"$(realpath "$cache")/"/"$cache"}")
[ "$headers" = "$cache" ] || words=("${words[@]//"$headers"/$headers_alias}")
words=("${words[@]//"$cache"/$cache_alias}")
# gdb and addr2line need the real names. Of several maps, the last that fits counts.
[[ $1 != */cc1 ]] || words=("-fdebug-prefix-map=$headers_alias=$headers"
	"-fdebug-prefix-map=$cache_alias=$cache" "${words[@]}")

said=$("$1" "${words[@]}" 2>&1 >&9)
status=$?
[ -z "$said" ] || with_real_names "$said" >&2
# So does make, in the list of dependencies.
while [ $# -gt 1 ]; do
	if [[ $1 == -M?(M)D && -f $2 ]]; then
		needed=$(<"$2")
		with_real_names "$needed" >"$2"
	fi
	shift
done
exit "$status"
