# SPDX-License-Identifier: GPL-2.0
"""Where the project's own files are: in the checkout, or where setup.py has packed them."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
