# SPDX-License-Identifier: GPL-2.0
"""The folder that a sweep leaves, and its summary."""
