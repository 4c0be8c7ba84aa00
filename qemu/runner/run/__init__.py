# SPDX-License-Identifier: GPL-2.0
"""One case on one kernel, sealed or live."""
