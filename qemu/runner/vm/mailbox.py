# SPDX-License-Identifier: GPL-2.0
"""The memory through which a guest gets its script and files and sends files back."""

import os
import struct
from collections.abc import Iterable, Mapping

from ..errors import UserError

Op = tuple[str, ...]

# As in guest/mailbox.c.
ADDRESS = 1 << 32
SIZE = 256 << 20
_SCRIPT, _PAYLOAD, _OUTPUT = 0, 1 << 20, 128 << 20
_LENGTH = struct.Struct("<Q")
_RECORD = struct.Struct("<II")
_MAX_WORDS = 256


def encode(ops: Iterable[Op]) -> bytes:
    text = ""
    for op in ops:
        if len(op) > _MAX_WORDS or any(mark in word for word in op for mark in "\0\x1e\x1f"):
            raise UserError(f"a guest cannot take this: {' '.join(op)[:200]!r}")
        text += "\x1f".join(op) + "\x1e"
    return os.fsencode(text)


def _put(fd: int, start: int, end: int, data: bytes, what: str) -> None:
    if _LENGTH.size + len(data) > end - start:
        raise UserError(f"the guest's {what} must be under {(end - start) >> 20} MiB")
    os.pwrite(fd, _LENGTH.pack(len(data)) + data, start)


def fill(fd: int, ops: Iterable[Op], payload: bytes) -> None:
    os.ftruncate(fd, SIZE)
    _put(fd, _SCRIPT, _PAYLOAD, encode(ops), "script")
    _put(fd, _PAYLOAD, _OUTPUT, payload, "modules and programs")


def output(fd: int) -> bytes:
    length, = _LENGTH.unpack(os.pread(fd, _LENGTH.size, _OUTPUT))
    return os.pread(fd, min(length, SIZE), _OUTPUT + _LENGTH.size)


def record(name: str, data: bytes) -> bytes:
    return _RECORD.pack(len(name), len(data)) + name.encode() + data


def files(data: bytes) -> Mapping[str, bytes]:
    """What the records of output() add up to."""
    pieces: dict[str, list[bytes]] = {}
    at = 0
    while at + _RECORD.size <= len(data):
        name_length, data_length = _RECORD.unpack_from(data, at)
        start = at + _RECORD.size + name_length
        name = os.fsdecode(data[start - name_length:start])
        at = start + data_length
        pieces.setdefault(name, []).append(data[start:at])
    return {name: b"".join(parts) for name, parts in pieces.items()}
