# SPDX-License-Identifier: GPL-2.0
"""The QEMU that a sweep's worker keeps from one case to the next."""
