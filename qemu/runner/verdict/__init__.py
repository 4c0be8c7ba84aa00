# SPDX-License-Identifier: GPL-2.0
"""From a guest's transcript to a result. Nothing here reads a file or starts a program."""
