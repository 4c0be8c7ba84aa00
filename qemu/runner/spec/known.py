# SPDX-License-Identifier: GPL-2.0
"""Known lists: signatures of failures that are accepted, one to a line."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from . import known_bugs, textfile
from .known_bugs import Quote


def normal(signature: str) -> str:
    return " ".join(signature.lower().split())


class Known(frozenset[str]):
    """A set of signatures in which letter case and spacing do not matter."""

    def __contains__(self, signature: object) -> bool:
        return isinstance(signature, str) and super().__contains__(normal(signature))


def entry(text: str) -> str:
    """Without its comment."""
    return normal(re.sub(r"\s#.*", "", text, flags=re.DOTALL))


def load(files: Iterable[Path]) -> Known:
    return Known(entry(line.text) for path in files for line in textfile.read(path))


def _bare(code: str) -> str:
    """Without comments and white space."""
    return re.sub(r"(?s)/\*.*?\*/|//[^\n]*|\s", "", code)


@functools.cache
def shipped() -> dict[str, list[Quote]]:
    """Each signature that a known bug excuses, with that bug's quotes."""
    return {normal(signature): bug.quotes for bug in known_bugs.load() for signature in bug.excused}


class Excused:
    """What the user's lists have, and those of our list whose bug is in the source under test."""

    def __init__(self, listed: Known, read: Callable[[str], str] | None) -> None:
        """`read` gives a file of that source. Without it, our list is not used."""
        self._listed, self._shipped = listed, shipped() if read else {}
        self._code = functools.cache(lambda file: _bare(read(file) if read else ""))

    def _gone(self, signature: str) -> list[Quote]:
        return [quote for quote in self._shipped.get(normal(signature), ())
                if _bare(quote.code) not in self._code(quote.file)]

    def __contains__(self, signature: object) -> bool:
        return signature in self._listed or (isinstance(signature, str) and normal(signature)
                                             in self._shipped and not self._gone(signature))

    def warnings(self, signatures: Iterable[str]) -> Iterator[str]:
        for signature in signatures:
            for quote in self._gone(signature)[:1]:
                yield (f'a known bug does not excuse "{signature}" here, because {quote.file} '
                       "no longer has the code of that bug")
