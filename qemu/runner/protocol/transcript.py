# SPDX-License-Identifier: GPL-2.0
"""A transcript: a guest's console, the files that its agent sent, and how it ended."""

import enum
import os
import re
import struct
from dataclasses import dataclass, field

# A frame of a stack in the log: function, offset, size and module. A leading "? " marks a word on
# the stack that only looks like a return address.
FRAME = re.compile(r"(\? )?\b([A-Za-z_][\w.]*)\+0x([0-9a-f]+)/0x([0-9a-f]+)(?: \[(\w+)[^\]]*\])?")

# As in guest/mailbox.c: the lengths of a name and of the data, which follow.
_RECORD = struct.Struct("<II")


class End(enum.Enum):
    PAUSED = enum.auto()        # by the agent: it is done, or wants a snapshot
    RESET = enum.auto()         # a panic, or a triple fault
    SPUN = enum.auto()          # it ran and ran, and we stopped it
    HUNG = enum.auto()          # the kernel said that the agent hangs, and we stopped it
    LOST = enum.auto()          # QEMU failed, which says nothing about the kernel


def record(name: str, data: bytes) -> bytes:
    return _RECORD.pack(len(name), len(data)) + name.encode() + data


def read_records(data: bytes) -> dict[str, bytes]:
    """Records of the same name are the pieces of one file."""
    pieces: dict[str, list[bytes]] = {}
    at = 0
    while at + _RECORD.size <= len(data):
        name_length, data_length = _RECORD.unpack_from(data, at)
        start = at + _RECORD.size + name_length
        at = start + data_length
        pieces.setdefault(os.fsdecode(data[start - name_length:start]), []).append(data[start:at])
    return {name: b"".join(parts) for name, parts in pieces.items()}


@dataclass(frozen=True)
class Transcript:
    end: End
    log: bytes
    records: bytes = b""
    error: str = ""
    exact: int | None = None    # how much of the log comes before we interfered
    outbox: bytes = b""         # the checker's records
    work: float = field(default=0.0, compare=False)     # seconds of it; see vm/meter.py

    def after(self, earlier: "Transcript") -> "Transcript":
        exact = None if self.exact is None else len(earlier.log) + self.exact
        return Transcript(self.end, earlier.log + self.log, earlier.records + self.records,
                          self.error, exact, self.outbox, self.work)

    @property
    def files(self) -> dict[str, bytes]:
        return read_records(self.records)
