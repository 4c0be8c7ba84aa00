# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/rnbd.sh
. ./rnbd.sh
# shellcheck source=qemu/workloads/rnbd/admin.sh
[ "${VARIANT:-}" != admin ] || . ./admin.sh
# shellcheck source=qemu/workloads/lib/bad-store.sh
[ "${VARIANT:-}" != bad-store ] || . ./bad-store.sh
