# SPDX-License-Identifier: GPL-2.0
"""What a user wants of the search: every failure, one line of a log, or a change's verdict."""
