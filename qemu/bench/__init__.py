# SPDX-License-Identifier: GPL-2.0
"""The benchmarks behind the manual's figures."""
