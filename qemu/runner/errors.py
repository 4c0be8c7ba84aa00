# SPDX-License-Identifier: GPL-2.0
"""Errors that the user can do something about."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A usage or set-up error. The command prints it and exits with status 2."""


def unknown(what: str, word: str, choices: Iterable[str]) -> str:
    """The message for a word that is none of `choices`, with the nearest one."""
    words = sorted(choices)
    if not words:
        return f'no {what} "{word}"; there are none'
    near = difflib.get_close_matches(word.lower(), words, n=1, cutoff=0.5)
    hint = f'did you mean "{near[0]}"?' if near else "there are " + ", ".join(words)
    return f'no {what} "{word}"; {hint}'
