#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For "git bisect run": bisect.sh SIGNATURE ARGUMENTS-OF-RXE-FI-RUN...
signature=${1:?give the signature of the failure, or a part of it}
shift
out=$(mktemp -d) || exit 255
trap 'rm -rf "$out"' EXIT

rxe-fi run "$@" --out "$out/case" >"$out/verdict"
status=$?
cat "$out/verdict"
case $status in
0) exit 0 ;;
1) grep -qF -- "$signature" "$out/verdict" && exit 1 ;;
2 | 3) ;;
*) exit 255 ;;
esac
# It did not build, the rule did not fire, or something else failed: skip this commit.
exit 125
