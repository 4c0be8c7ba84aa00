# SPDX-License-Identifier: GPL-2.0
"""Judging a change: the cases that reach its lines, run with and without it."""
