# SPDX-License-Identifier: GPL-2.0
"""Known lists: signatures of failures that are accepted, one to a line."""

import re
from collections.abc import Iterable
from pathlib import Path

from .. import paths
from . import textfile


def normal(signature: str) -> str:
    return " ".join(signature.lower().split())


class Known(frozenset[str]):
    """A set of signatures in which letter case and spacing do not matter."""

    def __contains__(self, signature: object) -> bool:
        return isinstance(signature, str) and super().__contains__(normal(signature))


def load(path: Path) -> Known:
    return Known(normal(re.sub(r"\s#.*", "", line.text)) for line in textfile.read(path))


def with_shipped(lists: Iterable[Path] = ()) -> Known:
    """The stock kernels' reports that need no fault, and the user's lists."""
    files = (paths.ROOT / "qemu/known.txt", *lists)
    return Known(signature for path in files for signature in load(path))
