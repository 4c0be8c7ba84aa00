#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# fork.sh KSRC OUT [SKIP]
#
# Copies the rxe driver of the kernel source KSRC to OUT, with the edits of the tables "mends"
# and "hooks", and adds rxe_fi_probes.h from the table "probes". SKIP lists the mends to leave
# out, separated by commas, or is "all". A file that would not change is not touched, so that
# builds are incremental.
set -eu

die()
{
	echo "rxe_fi: $*" >&2
	exit 1
}

[ $# -eq 2 ] || [ $# -eq 3 ] || die "usage: fork.sh KSRC OUT [SKIP]"
here=$(dirname "$0")
ksrc=$1
out=$2
rxe=$ksrc/drivers/infiniband/sw/rxe
[ -f "$rxe/rxe.c" ] ||
	die "there is no $rxe/rxe.c; set KSRC to the kernel's full source, not its headers"

mkdir -p "$out"
new=$(mktemp -d "$out.XXXXXX")
trap 'rm -rf "$new"' EXIT

for file in "$rxe"/*.[ch] "$rxe/Makefile"; do
	case $file in
	*.mod.c) ;;
	*) cat "$file" >"$new/${file##*/}" ;;
	esac
done

DIR=$new ORIGIN=$rxe SKIP=${3-} awk -f "$here/edit.awk" "$here/mends" "$here/hooks"

while read -r name file text; do
	case $name in
	'' | '#'*) continue ;;
	esac
	if grep -qsF -e "$text" "$ksrc/$file"; then
		echo "#define $name 1"
	fi
done <"$here/probes" >"$new/rxe_fi_probes.h"

for file in "$new"/*; do
	cmp -s "$file" "$out/${file##*/}" || mv "$file" "$out/"
done
