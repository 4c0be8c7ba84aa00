# SPDX-License-Identifier: GPL-2.0
"""What the runner and the guest's agent exchange: a script, and a transcript."""
