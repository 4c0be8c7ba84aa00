# SPDX-License-Identifier: GPL-2.0
"""The host's side of rxe_fi: it builds guests, runs cases in them and judges the output."""

__version__ = "0.2.0"
