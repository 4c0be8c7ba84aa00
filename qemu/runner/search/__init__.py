# SPDX-License-Identifier: GPL-2.0
"""The one search: which cases there are, in what order they run, and what is kept of them."""
