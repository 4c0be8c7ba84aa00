# SPDX-License-Identifier: GPL-2.0
"""Where the project's own files are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
