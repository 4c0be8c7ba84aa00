# SPDX-License-Identifier: GPL-2.0
"""Keeping what users and guests wrote from steering a terminal."""

import re

_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))")
_CONTROL = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Without colours and the like, and with ? for any control character but tab and newline."""
    return _CONTROL.sub("?", _SEQUENCE.sub("", text))
