# SPDX-License-Identifier: GPL-2.0
"""How much a sealed guest has done, in a measure that does not depend on the host's speed."""

import socket
import struct
from typing import NamedTuple

from . import qmp

# As in host/lockstep.c.
_READING = struct.Struct("=qqq")
# An instruction such as PAUSE makes QEMU leave the guest's code, which costs as much as so many
# plain ones for each lock that QEMU takes on the way.
_INSTRUCTIONS_PER_LOCK = 10
# A second of work is about a CPU second of emulating kernel code on today's hosts.
_INSTRUCTIONS_PER_SECOND = 160_000_000
_ANSWER_SECONDS = 120


class Reading(NamedTuple):
    seconds: float | None       # of work; None if this QEMU does not tell its instructions
    sleeps: int                 # how often all of the guest's CPUs have gone idle


class Meter:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._is_there = False

    @property
    def is_there(self) -> bool:
        """Whether lockstep.so has found QEMU's threads."""
        if not self._is_there:
            self._socket.setblocking(False)
            try:
                self._is_there = bool(self._socket.recv(_READING.size))
            except (BlockingIOError, ConnectionError):
                pass
        return self._is_there

    def read(self) -> Reading:
        if not self.is_there:
            return Reading(None, 0)
        self._socket.settimeout(_ANSWER_SECONDS)
        try:
            self._socket.send(b"?")
            instructions, locks, sleeps = _READING.unpack(self._socket.recv(_READING.size))
        except (OSError, struct.error):
            raise qmp.Gone("QEMU ended") from None
        work = instructions + locks * _INSTRUCTIONS_PER_LOCK
        return Reading(work / _INSTRUCTIONS_PER_SECOND if instructions >= 0 else None, sleeps)
