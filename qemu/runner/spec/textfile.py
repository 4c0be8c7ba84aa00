# SPDX-License-Identifier: GPL-2.0
"""The one reader of the files that users write: manifests, scenarios, fragments and known lists."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError

MAX_BYTES = 1 << 20
MAX_LINE = 4096

_WORD = re.compile(r'\s*(?:(#.*)|((?:"[^"]*"|[^\s"])+)|("))')
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


@dataclass(frozen=True)
class Line:
    path: Path
    number: int
    text: str

    @property
    def words(self) -> tuple[str, ...]:
        """Double quotes group, and a word that starts with # begins a comment."""
        words = []
        for comment, word, open_quote in _WORD.findall(self.text):
            if open_quote:
                raise self.error("a double quote is not closed")
            if not comment:
                words.append(word.replace('"', ""))
        return tuple(words)

    def error(self, text: str) -> UserError:
        return UserError(f"{self.path}:{self.number}: {text}")


def bytes_of(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise UserError(f"{path}: the file is larger than {limit >> 20} MiB")
    return data


def contents(path: Path) -> str:
    """A file's text, with its byte order mark gone and its lines ended by newlines."""
    data = bytes_of(path, MAX_BYTES)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        number = error.object[:error.start].count(b"\n") + 1
        raise UserError(f"{path}:{number}: the text is not UTF-8") from None
    return re.sub(r"\r\n?", "\n", text)


def read(path: Path, comments: bool = False) -> list[Line]:
    """The lines that are not blank."""
    lines = []
    for number, text in enumerate(contents(path).split("\n"), 1):
        line = Line(path, number, text.strip().lstrip("\ufeff"))
        if len(text) > MAX_LINE:
            raise line.error(f"the line is longer than {MAX_LINE} characters")
        if _CONTROL.search(text):
            raise line.error("the line has a control character in it")
        if line.text and (comments or not line.text.startswith("#")):
            lines.append(line)
    return lines
