# SPDX-License-Identifier: GPL-2.0
"""Known lists: signatures of failures that are accepted, one to a line."""

import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from .. import paths
from . import textfile


def normal(signature: str) -> str:
    return " ".join(signature.lower().split())


class Known(frozenset[str]):
    """A set of signatures in which letter case and spacing do not matter."""

    def __contains__(self, signature: object) -> bool:
        return isinstance(signature, str) and super().__contains__(normal(signature))


class Signed(Protocol):
    """A failure or a finding."""

    @property
    def signature(self) -> str:
        ...

    @property
    def former(self) -> Sequence[str]:
        ...


def accepts(known: Container[str], item: Signed) -> bool:
    return any(signature in known for signature in (item.signature, *item.former))


def warnings(known: Container[str], items: Iterable[Signed]) -> list[str]:
    """For those that are accepted only under a signature that they once had."""
    return list(dict.fromkeys(
        f'the known list has "{old}", which may accept other bugs too; write "{item.signature}"'
        for item in items if item.signature not in known for old in item.former if old in known))


def load(path: Path) -> Known:
    return Known(normal(re.sub(r"\s#.*", "", line.text)) for line in textfile.read(path))


def with_shipped(lists: Iterable[Path] = ()) -> Known:
    """The stock kernels' reports that need no fault, and the user's lists."""
    files = (paths.ROOT / "qemu/known.txt", *lists)
    return Known(signature for path in files for signature in load(path))
