# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh source=qemu/workloads/lib/nvme.sh
. ./nvme.sh
# shellcheck source=qemu/workloads/lib/bad-store.sh
[ "${VARIANT:-}" != bad-store ] || . ./bad-store.sh
