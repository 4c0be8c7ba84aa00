# SPDX-License-Identifier: GPL-2.0
"""What a case ran of a build's code, and how far that is from a statement."""
