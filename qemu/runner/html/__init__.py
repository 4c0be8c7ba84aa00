# SPDX-License-Identifier: GPL-2.0
"""The results of sweeps as one HTML page."""
