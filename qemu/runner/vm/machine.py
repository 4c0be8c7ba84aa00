# SPDX-License-Identifier: GPL-2.0
"""
One QEMU process. Every file reaches it as an open descriptor, so no path of the user's is ever
read as an option, and nothing is left behind.
"""

import contextlib
import os
import socket
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import host, x86
from ..protocol.script import Op
from . import mailbox, qmp
from .meter import Meter

RAM_MIB = 512

# The only console is a boot console, which newer kernels do not leave to a thread that may never
# get to the last lines. Every kind of crash ends the guest.
COMMAND_LINE = (
    f"console=null earlycon={x86.SERIAL_PORT} keep_bootcon loglevel=5 printk.time=1 "
    "printk.devkmsg=on log_buf_len=1M panic=-1 oops=panic softlockup_panic=1 mitigations=off "
    f"nokaslr norandmaps cryptomgr.notests audit=0 rodata=off kasan_multi_shot {x86.COMMAND_LINE}")


def version() -> str:
    return host.version(x86.QEMU)


class Machine:
    """Open its files, then start() it. Leaving the `with` ends it."""

    monitor: qmp.Monitor
    process: "subprocess.Popen[bytes]"

    def __init__(self) -> None:
        self._undo = contextlib.ExitStack()
        self._fds: list[int] = []
        self._log = self.memory_file()
        self._errors = self.memory_file()
        self._mailbox = self.memory_file()
        self._released, self._release = map(self.keep, os.pipe())
        ours, self._their_meter = (self._undo.enter_context(end) for end in socket.socketpair())
        self.meter = Meter(ours)
        self._environment = dict(os.environ)

    def __enter__(self) -> "Machine":
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def keep(self, fd: int) -> int:
        """Hands `fd` to QEMU, and closes it at the end."""
        self._fds.append(fd)
        self._undo.callback(os.close, fd)
        return fd

    def memory_file(self, data: bytes = b"") -> int:
        fd = self.keep(os.memfd_create("rxe-fi"))
        os.pwrite(fd, data, 0)
        return fd

    def open(self, path: Path, flags: int = os.O_RDONLY) -> int:
        return self.keep(os.open(path, flags, 0o644))

    def listener(self, path: Path) -> int:
        server = socket.socket(socket.AF_UNIX)
        server.bind(str(path))
        server.listen()
        return self.keep(server.detach())

    def hold_in_lockstep(self, library: Path) -> None:
        """Until release(), QEMU answers only while the guest idles; see host/lockstep.c."""
        self._environment.update(LD_PRELOAD=name_of(self.open(library)),
                                 LOCKSTEP_RELEASE=str(self._released),
                                 LOCKSTEP_METER=str(self._their_meter.fileno()))

    def release(self) -> None:
        os.write(self._release, b"1")

    def start(self, image: Path, initramfs: int, cpus: int, words: Sequence[str],
              options: Sequence[str], ops: Iterable[Op], payload: bytes = b"",
              terminal: bool = False) -> None:
        """It stays paused until the monitor is told "cont"."""
        mailbox.fill(self._mailbox, ops, payload)
        ours, theirs = socket.socketpair()
        self._undo.enter_context(ours)
        command: list[str | Path] = [
            host.which("setpriv"), "--pdeathsig", "KILL", host.which(x86.QEMU),
            "-S", "-nodefaults", "-no-user-config", "-display", "none", "-nic", "none",
            "-name", "debug-threads=on", "-no-reboot",
            "-smp", str(cpus), "-m", f"{RAM_MIB}M,slots=1,maxmem=1G",
            "-object", f"memory-backend-file,id=mailbox,size={mailbox.SIZE},share=on,"
                       f"mem-path={name_of(self._mailbox)}",
            *x86.DEVICES, "-action", "panic=pause",
            "-chardev", f"file,id=log,path={name_of(self._log)}", "-serial", "chardev:log",
            "-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control",
            "-kernel", name_of(self.open(image)), "-initrd", name_of(initramfs),
            "-append", " ".join([COMMAND_LINE, *words]), *options]
        with theirs, self._their_meter:
            self.process = subprocess.Popen(
                command, pass_fds=[*self._fds, theirs.fileno(), self._their_meter.fileno()],
                stderr=self._errors, env=self._environment,
                stdin=None if terminal else subprocess.DEVNULL,
                stdout=None if terminal else self._errors, start_new_session=not terminal)
        self._undo.callback(self.process.wait)
        self._undo.callback(self.process.kill)
        self.monitor = qmp.Monitor(ours)
        self.monitor.call("qmp_capabilities")

    def log_size(self) -> int:
        return os.fstat(self._log).st_size

    def log_path(self) -> str:
        """For another process."""
        return f"/proc/{os.getpid()}/fd/{self._log}"

    def log(self) -> bytes:
        return os.pread(self._log, self.log_size(), 0)

    def output(self) -> bytes:
        return mailbox.output(self._mailbox)

    def outbox(self) -> bytes:
        return mailbox.outbox(self._mailbox)

    def pulse(self) -> int:
        return mailbox.pulse(self._mailbox)

    def cpu_seconds(self) -> float:
        try:
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            raise qmp.Gone("QEMU ended") from None
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def why_gone(self, error: qmp.Gone) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self.process.wait(2)
            error = qmp.Gone(f"QEMU was killed by signal {-status}" if status < 0 else
                             f"QEMU ended with status {status}")
        said = os.pread(self._errors, 2000, 0).decode(errors="replace").strip()
        return f"{error}: {said}" if said else str(error)


def name_of(fd: int) -> str:
    return f"/proc/self/fd/{fd}"
