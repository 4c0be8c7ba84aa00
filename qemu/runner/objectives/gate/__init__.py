# SPDX-License-Identifier: GPL-2.0
"""The search for what a change makes different."""
