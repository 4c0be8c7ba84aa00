# SPDX-License-Identifier: GPL-2.0
"""The memory through which a guest gets its script and files and sends files back."""

import os
import struct
from collections.abc import Iterable

from ..errors import UserError
from ..protocol.script import Op, encode

# As in guest/mailbox.c and checker/outbox.c.
SIZE = 256 << 20
_SCRIPT, _PAYLOAD, _OUTPUT, OUTBOX = 0, 1 << 20, 128 << 20, 224 << 20
_LENGTH = struct.Struct("<Q")
_PULSE = _PAYLOAD - _LENGTH.size


def _put(fd: int, start: int, end: int, data: bytes, what: str) -> None:
    if _LENGTH.size + len(data) > end - start:
        raise UserError(f"the guest's {what} must be under {round((end - start) / 2**20)} MiB")
    os.pwrite(fd, _LENGTH.pack(len(data)) + data, start)


def fill(fd: int, ops: Iterable[Op], payload: bytes) -> None:
    os.ftruncate(fd, SIZE)
    _put(fd, _SCRIPT, _PULSE, encode(ops), "script")
    _put(fd, _PAYLOAD, _OUTPUT, payload, "modules and programs")


def _get(fd: int, start: int) -> bytes:
    length, = _LENGTH.unpack(os.pread(fd, _LENGTH.size, start))
    return os.pread(fd, min(length, SIZE), start + _LENGTH.size)


def output(fd: int) -> bytes:
    return _get(fd, _OUTPUT)


def outbox(fd: int) -> bytes:
    return _get(fd, OUTBOX)


def pulse(fd: int) -> int:
    """Another number for each time that the agent waits, and 0 while it does not."""
    return int.from_bytes(os.pread(fd, _LENGTH.size, _PULSE), "little")
