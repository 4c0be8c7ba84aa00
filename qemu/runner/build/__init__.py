# SPDX-License-Identifier: GPL-2.0
"""All that is fetched or compiled for a guest, and the cache that keeps it."""
