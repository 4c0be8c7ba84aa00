# SPDX-License-Identifier: GPL-2.0
"""From patches or commits to two builds, the code that differs, and which place is which."""
