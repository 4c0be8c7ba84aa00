# SPDX-License-Identifier: GPL-2.0
"""Sealed guests: virtual time, no devices, and a start from the latest snapshot that will do."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import host, progress, x86
from ..build import archive, cache, programs
from ..build.archive import Files
from ..build.kernel import Kernel
from ..errors import UserError
from ..protocol import script
from ..protocol.script import Op
from ..protocol.transcript import End, Transcript
from . import machine as machines, qmp, watchdog
from .kept import rewind, vmstate
from .kept.rewind import WarmMachine
from .machine import Machine, name_of

_OPTIONS = ("-accel", "tcg", "-icount", "shift=0,sleep=off",
            "-seed", "1", "-rtc", "base=2026-01-01,clock=vm", "-machine", "memory-backend=ram")
# Bookkeeping that has no bearing on a ULP, and checks nothing.
_WORDS = ("psi=0", "noautogroup", "lsm=", "randomize_kstack_offset=off", "damon_stat.enabled=0",
          *x86.QUIET_WHEN_IDLE)
_SNAPSHOT_TRIES = 3
SILENCE_SECONDS = 30
# A scan reads all of the kernel's memory, and says nothing meanwhile.
_KMEMLEAK_SILENCE_SECONDS = 240
KMEMLEAK_ON = "kmemleak=on"

Drive = Callable[[Machine], Transcript]


class _NoSnapshot(Exception):
    """The guest did not get as far, or QEMU cannot save it. The text says which."""


@dataclass
class Guest:
    """A guest at some point of its life, described by all that leads up to it."""

    kernel: Kernel
    cpus: int
    words: tuple[str, ...] = ()     # for the kernel's command line
    parent: "Guest | None" = None
    ops: tuple[Op, ...] = ()
    files: Files = field(default_factory=dict)
    text: str = ""

    def __post_init__(self) -> None:
        start = [self.parent.key] if self.parent else [
            self.kernel.id, str(self.cpus), *_WORDS, *self.words, *_OPTIONS, machines.version(),
            cache.key([Path(machines.__file__), Path(x86.__file__)]), archive.key(programs.base())]
        self.key: str = cache.key([*start, script.encode(self.ops), archive.key(self.files)])
        self._reachable = True
        self._silence = _KMEMLEAK_SILENCE_SECONDS if KMEMLEAK_ON in self.words else SILENCE_SECONDS

    def then(self, text: str, ops: Iterable[Op], files: Files | None = None) -> "Guest":
        """The same guest once it has unpacked `files` and done `ops`."""
        first = [("must", "unpack")] if files else []
        return Guest(self.kernel, self.cpus, self.words, self, (*first, *ops), files or {}, text)

    def _snapshot(self) -> Path:
        if not self._reachable:
            raise _NoSnapshot
        try:
            if self.parent and not cache.has("snapshot", [self.key]):
                self.parent._snapshot()     # so that each has its own line of progress
            return cache.entry("snapshot", [self.key], self.text or f"booting {self.kernel.name}",
                               self._take_snapshot)
        except _NoSnapshot as error:
            self._reachable = False
            if error.args:
                progress.say_once(f"no snapshot: {error}; every case has to repeat that part")
            raise _NoSnapshot from None

    def _take_snapshot(self, folder: Path) -> None:
        """Whether a timer goes off before QEMU has stopped the guest is up to the host."""
        for _ in range(_SNAPSHOT_TRIES if self.parent and self.cpus == 1 else 1):
            self._run_and_save(self.parent._snapshot() if self.parent else None, folder)
            if not vmstate.has_interrupt_pending(folder / "state"):
                return

    def _run_and_save(self, start: Path | None, folder: Path) -> None:
        if start:
            host.run("cp", "--sparse=always", "--reflink=auto", start / "ram", folder / "ram")
        with Machine() as machine:
            ram = machine.open(folder / "ram", os.O_RDWR | os.O_CREAT)
            state = machine.open(folder / "state", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            output = self._go(machine, start, ram, True, [*self.ops, ("snapshot",)], self.files)
            if output.end is End.LOST:
                raise UserError(f"{output.error}, while {self.text or 'booting'}; "
                                f"is there room in {cache.root()}?")
            if output.end is not End.PAUSED or not output.log.rstrip().endswith(b": snapshot"):
                raise _NoSnapshot(f"the guest stopped short while {self.text or 'booting'}")
            try:
                _migrate(machine, "migrate", state)
            except qmp.Refused as error:
                raise _NoSnapshot(error) from None
            except qmp.Gone as error:
                raise UserError(f"cannot save a snapshot in {cache.root()}: {error}") from None
        (folder / "log").write_bytes(output.log)
        (folder / "records").write_bytes(output.records)

    def _start(self, machine: Machine, start: Path | None, ram: int, share: bool,
               ops: Sequence[Op], payload: bytes, options: Sequence[str] = ()) -> None:
        small = all(map(self.kernel.has, x86.BETTER_WITHOUT_LARGE_PAGES))
        cpu = x86.CPU_WITHOUT_LARGE_PAGES if small else x86.CPU
        options = [*_OPTIONS, "-cpu", cpu, *options, "-object",
                   f"memory-backend-file,id=ram,size={machines.RAM_MIB}M,mem-path={name_of(ram)},"
                   f"share={'on' if share else 'off'}"]
        state = machine.open(start / "state") if start else None
        initramfs = machine.memory_file(b"\0" if start else archive.pack(programs.base()))
        machine.start(self.kernel.image, initramfs, self.cpus, (*_WORDS, *self.words),
                      [*options, *(["-incoming", "defer"] if start else [])], ops, payload)
        if state:
            _migrate(machine, "migrate-incoming", state)

    def _go(self, machine: Machine, start: Path | None, ram: int | None, keep_ram: bool,
            ops: Sequence[Op], files: Files, silence: float = SILENCE_SECONDS,
            options: Sequence[str] = (), drive: Drive | None = None) -> Transcript:
        if ram is None:
            ram = machine.open(start / "ram", os.O_RDWR) if start else machine.memory_file()
        before = _output_until(start) if start else None
        if not drive:
            machine.hold_in_lockstep(programs.host_library("lockstep"))
        try:
            self._start(machine, start, ram, keep_ram, ops, archive.pack(files), options)
        except qmp.Gone as error:
            return Transcript(End.LOST, b"", error=machine.why_gone(error))
        output = drive(machine) if drive else watchdog.wait(machine, silence * (1 if start else 4))
        if not (drive or machine.meter.is_there or output.end is End.LOST):
            progress.say_once(f"lockstep.so found no thread to hold in {machines.version()}, "
                              "so a case may not repeat exactly on a busy host")
        return output.after(before) if before else output

    def _run_kept(self, start: Path, ops: Sequence[Op]) -> Transcript:
        before, payload = _output_until(start), archive.pack({})

        def start_qemu(machine: WarmMachine) -> None:
            machine.hold_in_lockstep(programs.host_library("lockstep"))
            self._start(machine, start, machine.ram, True, ops, payload)

        machine = rewind.ready((self.kernel.id, self.words), start, ops, payload, start_qemu)
        output = watchdog.wait(machine, self._silence)
        if output.end in (End.LOST, End.HUNG):
            rewind.discard()
        return output.after(before)

    def _why_not_kept(self, start: Path, ops: Sequence[Op]) -> str:
        """The first case on a version of QEMU runs in a new one, and twice in one that is kept."""
        def compare(folder: Path) -> None:
            new = self.run(ops)
            if new.exact is not None or new.end is End.LOST:
                raise qmp.Gone("the first case does not end by itself, so it cannot be compared")
            try:
                same = all(self._run_kept(start, ops) == new for _ in range(2))
                (folder / "why").write_text("" if same else "a case goes another way in it")
            except qmp.Refused as error:
                (folder / "why").write_text(str(error))

        folder = cache.entry("kept", [machines.version(), *_OPTIONS],
                             f"trying whether {machines.version()} can be kept", compare)
        return (folder / "why").read_text()

    def run_warm(self, ops: Sequence[Op]) -> Transcript:
        """As run(), but where it can in a QEMU that this thread keeps until rewind.discard()."""
        # A snapshot does not say whose turn it is among several CPUs.
        if self.cpus > 1:
            return self.run(ops)
        try:
            start = self._snapshot()
            if not (why := self._why_not_kept(start, ops)):
                return self._run_kept(start, ops)
        except _NoSnapshot:
            return self.run(ops)
        except qmp.Gone as error:
            why = str(error)
        progress.say_once(f"the kept QEMU is not used, and a new one is slower: {why}")
        return self.run(ops)

    def run(self, ops: Sequence[Op], files: Files | None = None, silence: float = 0,
            machine: Machine | None = None, options: Sequence[str] = (),
            drive: Drive | None = None) -> Transcript:
        """
        Does `ops`. The output starts at boot, wherever the guest resumed. A debugger brings the
        `machine` with its own files, QEMU's `options` for them, and takes the watchdog's place.
        """
        try:
            start = self._snapshot()
        except _NoSnapshot:
            # The kernel fails on the way, and that is this run's result.
            if self.parent:
                return self.parent.run([*self.ops, *ops], {**self.files, **(files or {})}, silence,
                                       machine, options, drive)
            start = None
        with machine or Machine() as used:
            return self._go(used, start, None, False, ops, files or {}, silence or self._silence,
                            options, drive)


def _output_until(snapshot: Path) -> Transcript:
    """To be read before a run, since a long one may outlast its snapshot."""
    return Transcript(End.PAUSED, (snapshot / "log").read_bytes(),
                      (snapshot / "records").read_bytes())


def _migrate(machine: Machine, command: str, fd: int) -> None:
    """Saves or loads all but the memory, which is in a file already."""
    monitor = machine.monitor
    monitor.call("migrate-set-capabilities", {"capabilities": [
        {"capability": name, "state": True} for name in ("x-ignore-shared", "events")]})
    # The announcements' timer runs on the host's clock, and would move a two-CPU schedule.
    monitor.call("migrate-set-parameters", {"announce-rounds": 0})
    # Older versions cannot open a file, and newer ones take no descriptor of one.
    if monitor.call("query-version")["qemu"]["major"] >= 9:
        monitor.call(command, {"uri": f"file:{name_of(fd)}"})
    else:
        monitor.call("getfd", {"fdname": "state"}, fd)
        monitor.call(command, {"uri": "fd:state"})
    while event := monitor.event(120):
        if event.get("event") == "MIGRATION" and event["data"]["status"] == "completed":
            return
        if event.get("event") == "MIGRATION" and event["data"]["status"] == "failed":
            break
    raise qmp.Gone(f"{command} failed")
