# SPDX-License-Identifier: GPL-2.0
"""
A QEMU that runs one case after another. Half of a case in a new QEMU goes on translating the
kernel's code. This one is put back to a snapshot instead, and forgets only the code in the pages
that differ from it. The guest cannot tell: a case has the same digest in both.
"""

import os
import socket
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...protocol.script import Op
from .. import machine as machines, mailbox, qmp
from ..machine import Machine
from .memory import Memory, Span
from .vmstate import Loader

# Each case has some code translated anew, and QEMU frees none of that until it has a gigabyte.
_MOST_CASES = 128
# So many of qtest's answers fit in a socket's buffer.
_BATCH = 100
_SECONDS = 120


class WarmMachine(Machine):
    """Its log and its CPU time count from the last rewind()."""

    def __init__(self, identity: object) -> None:
        super().__init__()
        self.identity = identity
        self.ram = self.memory_file()
        self._memory = Memory(self.ram, machines.RAM_MIB << 20)
        self._undo.callback(self._memory.close)
        self._image = self.memory_file()
        self._loader: Loader | None = None
        self._qtest, self._their_qtest = socket.socketpair()
        self._undo.enter_context(self._qtest)
        self._undo.enter_context(self._their_qtest)
        self._qtest.settimeout(_SECONDS)
        self._cases = self._log_start = 0
        self._cpu_start = 0.0
        self._held = True

    def fill(self, snapshot: Path) -> None:
        """Before start()."""
        self._memory.copy(snapshot / "ram", self._memory.differences(snapshot / "ram"))

    def start(self, image: Path, initramfs: int, cpus: int, words: Sequence[str],
              options: Sequence[str], ops: Iterable[Op], payload: bytes = b"",
              terminal: bool = False) -> None:
        with self._their_qtest as qtest:
            self._fds.append(qtest.fileno())
            super().start(image, initramfs, cpus, words, [
                *options, "-action", "shutdown=pause",
                "-chardev", f"socket,id=qtest,fd={qtest.fileno()}",
                "-object", "qtest,id=qtest,chardev=qtest,log=none"], ops, payload, terminal)

    @property
    def can_rewind(self) -> bool:
        return self._held and self._cases < _MOST_CASES

    def release(self) -> None:
        self._held = False
        super().release()

    def rewind(self, snapshot: Path, ops: Iterable[Op], payload: bytes) -> None:
        """As start() and a migration would leave it."""
        self._cases += 1
        # The block layer polls while it keeps the vCPU thread from going to sleep.
        super().release()
        spans = self._memory.differences(snapshot / "ram")
        self._forget_code(spans)
        self._memory.copy(snapshot / "ram", spans)
        self._loader = self._loader or Loader(self.monitor, self._image)
        self._loader.load(snapshot / "state")
        os.read(self._released, 1)
        os.ftruncate(self._mailbox, 0)
        mailbox.fill(self._mailbox, ops, payload)
        self._log_start, self._cpu_start = super().log_size(), super().cpu_seconds()

    def _forget_code(self, spans: Sequence[Span]) -> None:
        """QEMU discards what it has translated from memory that it writes to itself."""
        try:
            with self._qtest.makefile("rb") as answers:
                for first in range(0, len(spans), _BATCH):
                    batch = spans[first:first + _BATCH]
                    self._qtest.sendall(b"".join(b"memset %d %d 0\n" % (start, end - start)
                                                 for start, end in batch))
                    if any(answers.readline() != b"OK\n" for _ in batch):
                        raise qmp.Gone("QEMU refused to write to memory")
        except OSError as error:
            raise qmp.Gone(f"QEMU did not write to memory: {error}") from None

    def log_size(self) -> int:
        return super().log_size() - self._log_start

    def log(self) -> bytes:
        return os.pread(self._log, self.log_size(), self._log_start)

    def cpu_seconds(self) -> float:
        return super().cpu_seconds() - self._cpu_start


class _Kept(threading.local):
    """A QEMU ends with the thread that started it, so each thread has its own."""

    machine: WarmMachine | None = None


_kept = _Kept()


def discard() -> None:
    """Ends this thread's QEMU, if it has one."""
    machine, _kept.machine = _kept.machine, None
    if machine:
        machine.__exit__()


def ready(identity: object, snapshot: Path, ops: Sequence[Op], payload: bytes,
          start: Callable[[WarmMachine], None]) -> WarmMachine:
    """This thread's QEMU at `snapshot`. Unless it has one of that `identity`, `start` makes it."""
    machine = _kept.machine
    if machine and machine.identity == identity and machine.can_rewind:
        machine.rewind(snapshot, ops, payload)
        return machine
    discard()
    machine = _kept.machine = WarmMachine(identity)
    machine.fill(snapshot)
    start(machine)
    return machine
