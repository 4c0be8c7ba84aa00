# SPDX-License-Identifier: GPL-2.0
"""cpio archives for a guest. The same files always give the same bytes."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from . import cache


@dataclass(frozen=True)
class Link:
    target: str


# By the path in the guest: a host's file, contents, a symbolic link, or None for a folder.
Files = dict[str, Path | bytes | Link | None]


def _record(number: int, name: str, mode: int, data: bytes) -> bytes:
    path = os.fsencode(name) + b"\0"
    fields = (number, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
    head = b"070701" + b"".join(b"%08x" % field for field in fields) + path
    return head + bytes(-len(head) % 4) + data + bytes(-len(data) % 4)


def _records(files: Files) -> Iterator[bytes]:
    names = {str(parent) for name in files for parent in PurePosixPath(name).parents} | set(files)
    for number, name in enumerate(sorted(names - {"/"}), 1):
        item = files.get(name)
        if item is None:
            yield _record(number, name[1:], stat.S_IFDIR | 0o755, b"")
        elif isinstance(item, Link):
            yield _record(number, name[1:], stat.S_IFLNK | 0o777, os.fsencode(item.target))
        else:
            data = item if isinstance(item, bytes) else item.read_bytes()
            yield _record(number, name[1:], stat.S_IFREG | 0o755, data)
    yield _record(0, "TRAILER!!!", 0, b"")


def pack(files: Files) -> bytes:
    return b"".join(_records(files))


def key(files: Files) -> str:
    return cache.key(part for name, item in sorted(files.items())
                     for part in (name, item if isinstance(item, (Path, bytes)) else repr(item)))
