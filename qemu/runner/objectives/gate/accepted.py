# SPDX-License-Identifier: GPL-2.0
"""What a change is meant to do: the lines of --accept files, and the trailers of its messages."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...spec import known
from ...spec.known import Known

TRAILER = "Rxe-fi-accept"
# As git has it, a line that starts with white space continues a trailer.
_TRAILERS = re.compile(rf"^{TRAILER}[ \t]*:(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE | re.IGNORECASE)


def load(files: Iterable[Path], description: str) -> Known:
    trailers = {known.entry(text) for text in _TRAILERS.findall(description)}
    return Known((known.load(files) | trailers) - {""})
