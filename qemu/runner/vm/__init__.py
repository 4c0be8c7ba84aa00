# SPDX-License-Identifier: GPL-2.0
"""QEMU: starting a guest, snapshots, and waiting for its end."""
