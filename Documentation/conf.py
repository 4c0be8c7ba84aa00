# SPDX-License-Identifier: GPL-2.0
"""Sphinx's settings for the manual."""

import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "qemu")]

extensions = ["known_bug_pages"]
project = "rxe_fi"
html_title = "rxe_fi"
html_show_copyright = False
html_theme_options = {"page_width": "70em", "description": "Soft-RoCE with faults"}
highlight_language = "none"
# Sphinx would turn the -- of an option into a dash.
smartquotes = False
