# SPDX-License-Identifier: GPL-2.0
"""A script: what the agent is to do. guest/main.c has the table of operations."""

import os
from collections.abc import Iterable

from ..errors import UserError

# An operation's name, and its words.
Op = tuple[str, ...]

_MAX_WORDS = 256


def encode(ops: Iterable[Op]) -> bytes:
    text = ""
    for op in ops:
        if len(op) > _MAX_WORDS or any(mark in word for word in op for mark in "\0\x1e\x1f"):
            raise UserError(f"a guest cannot take this: {' '.join(op)[:200]!r}")
        text += "\x1f".join(op) + "\x1e"
    return os.fsencode(text)
