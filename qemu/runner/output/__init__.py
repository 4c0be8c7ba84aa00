# SPDX-License-Identifier: GPL-2.0
"""What one case leaves for people and for CI."""
