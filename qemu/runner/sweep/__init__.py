# SPDX-License-Identifier: GPL-2.0
"""Sweeps: every fault at every place where a workload can meet it."""
