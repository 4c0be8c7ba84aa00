# SPDX-License-Identifier: GPL-2.0
"""A live guest that sees the host's files. What it writes stays in its memory."""

import dataclasses
import os
import shlex
import socket
import struct
import sys
import termios
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .. import host, progress
from ..build import programs
from ..build.archive import Files
from ..build.module_library import guest_path
from ..errors import UserError
from ..protocol.script import Op
from ..protocol.transcript import Transcript
from ..spec import case as cases, workload
from ..spec.case import Case
from ..spec.rules import Rule
from ..verdict import console, judge
from ..verdict.result import EXIT_STATUS
from ..vm import watchdog
from ..vm.machine import Machine
from . import live
from .modules import Target
from .rig import Rig

_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay", "ib_uverbs",
            "rdma_ucm")
_STOCK = "rdma_rxe"
_MEMORY = "2G,maxmem=3G"
_FRAME = struct.Struct("<II")
_MAX_FRAME = 65536
_FOREVER = float("inf")

# $1 is the kernel's release, and $2 the host's folder of its modules.
_MOUNTS = """
mkdir -p /host /mnt/lower /run/upper
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /mnt/lower
mount -t tmpfs none /run/upper
mkdir /run/upper/files /run/upper/work
mount -t overlay -o lowerdir=/mnt/lower,upperdir=/run/upper/files,workdir=/run/upper/work none /host
mkdir -p /dev/pts "/host/usr/lib/modules/$1" /host/boot
mount -t devpts none /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
for folder in /dev /proc /sys; do mount -o rbind $folder /host$folder; done
mount -o bind "/host$2" "/host/usr/lib/modules/$1"
for folder in /host/etc/modprobe.d /host/usr/lib/modprobe.d; do
    [ ! -d $folder ] || mount -t tmpfs none $folder
done
cp /config "/host/boot/config-$1"
echo /modprobe >/proc/sys/kernel/modprobe
"""


@dataclass(frozen=True)
class Session:
    target: Target
    workload: str | None = None
    rules: tuple[Rule, ...] = ()
    stock_rxe: bool = False

    def __post_init__(self) -> None:
        if self.rules and self.stock_rxe:
            raise UserError("the kernel's own rxe has no faults; leave out -f or --stock-rxe")
        for rule in self.rules:
            if rule.phase in ("setup", "idle", "teardown"):
                raise UserError(f'rule "{rule}": a command has only the phases load and run')

    def rig(self) -> Rig:
        load = (workload.find(self.workload) if self.workload
                else workload.Workload("a shell", Path()))
        return Rig(self.target,
                   dataclasses.replace(load, programs=[], tools=[], host_paths=[], files=[]))

    def arming(self, at_load: bool) -> Iterator[Op]:
        for rule in self.rules:
            if (cases.phases(rule)[0] == "load") == at_load:
                yield from cases.arming(rule)


def _files(rig: Rig) -> Files:
    """The kernel asks the host's modprobe for modules, and suites ask how it was configured."""
    modprobe = shlex.quote(str(host.which("modprobe")))
    config = {**rig.kernel.config, **rig.workload.enabled}
    return {"/modprobe": f'#!/bin/sh\nexec chroot /host {modprobe} "$@"\n'.encode(),
            "/config": "".join(f"{name}={value}\n" for name, value in config.items()).encode()}


def _start(machine: Machine, session: Session, rig: Rig, last: Op, more: Sequence[str],
           terminal: bool) -> None:
    case, library = Case(session.rules), rig.library
    files, swap = _files(rig), list[Op]()
    if session.stock_rxe:
        files.update(library.files([_STOCK]))
        swap = [("must", "rmmod", cases.DRIVER),
                *(("insmod", guest_path(name), "") for name in library.closure([_STOCK]))]
    modules = library.installed(**({} if session.stock_rxe else {_STOCK: cases.DRIVER}))
    # udevadm would refuse to work in a chroot.
    variables = {"HOST_CWD": os.getcwd(), "HOST_PATH": host.search_path(),
                 "SYSTEMD_IGNORE_CHROOT": "1",
                 **{name: os.environ.get(name, "") for name in ("HOME", "TERM", "LANG")}}
    # The library costs each post a system call, so it is there only for a rule that needs it.
    if any(rule.settings.get("verb", "").startswith("post_") for rule in session.rules):
        files["/dev/posts.so"] = programs.posts()
        variables["LD_PRELOAD"] = "/dev/posts.so"
    live.start(machine, rig, _MODULES, [
        *rig.preparation(), ("write", f"{cases.TRACING}/events/enable", "0"), *swap,
        *rig.resolve(case, case.preamble()), *session.arming(at_load=True),
        ("must", "devices-add"),
        ("must", "exec", "600", "sh", "-ec", _MOUNTS, "mounts", library.release, str(modules)),
        *(("setenv", name, value) for name, value in variables.items()),
        *session.arming(at_load=False), last,
    ], ["-m", _MEMORY,
        "-fsdev", "local,id=host,path=/,readonly=on,security_model=none,multidevs=remap",
        "-device", "virtio-9p-pci,fsdev=host,mount_tag=host", *more], files, terminal=terminal)


def _status(session: Session, rig: Rig, output: Transcript, status: int | None) -> int:
    """The command's own. Without rules, the kernel's reports count only if it never ended."""
    result = judge.judge(output, Case(session.rules), rig.known)
    failures = [failure for failure in result.failures if failure.check != "program"]
    for failure in (*failures, *result.known):
        progress.say(f"the guest's kernel reported: {failure.signature}\n{failure.detail}")
    if status is None and not failures:
        said = [rest for _, _, rest in console.facts(result.lines, "|")][-3:]
        raise UserError("\n  ".join([result.error or "the guest ended early", *said]))
    if not session.rules:
        return 1 if status is None else status
    for fault in result.faults:
        progress.say(f"fault: {fault.rule}: matched {fault.matched}, injected {fault.injected}")
    progress.say(f"kernel check: {'fail' if failures else 'pass'}")
    if failures:
        return EXIT_STATUS["fail"]
    has_fired = all(fault.injected for fault in result.faults)
    return status or EXIT_STATUS["pass" if has_fired else "not-injected"]


def _send(connection: socket.socket, kind: str, data: bytes) -> None:
    connection.sendall(_FRAME.pack(ord(kind), len(data)) + data)


def _feed(connection: socket.socket, command: bytes) -> None:
    try:
        _send(connection, "P", command)
        while data := os.read(0, _MAX_FRAME):
            _send(connection, "I", data)
        _send(connection, "I", b"")
    except OSError:
        pass        # the guest has ended, or there is no input


def _relay(connection: socket.socket) -> int | None:
    """The other side is guest/remote.c."""
    with connection.makefile("rb") as frames:
        while len(head := frames.read(_FRAME.size)) == _FRAME.size:
            kind, length = _FRAME.unpack(head)
            data = frames.read(length)
            if chr(kind) == "X":
                return int.from_bytes(data, "little")
            stream = sys.stdout if chr(kind) == "O" else sys.stderr
            stream.buffer.write(data)
            stream.buffer.flush()
    return None


def execute(session: Session, words: Sequence[str]) -> int:
    command = b"".join(os.fsencode(word) + b"\0" for word in words)
    if len(command) > _MAX_FRAME or len(words) > 256:
        raise UserError("the command is too long: it may have 256 words and 64 KiB")
    rig = session.rig()
    ours, theirs = socket.socketpair()
    with ours, ThreadPoolExecutor() as pool, Machine() as machine:
        _start(machine, session, rig, ("serve-host",), [
            "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=command,nr=1",
            "-chardev", f"socket,id=command,fd={machine.keep(theirs.detach())}"], terminal=False)
        running = pool.submit(watchdog.wait, machine, _FOREVER)
        running.add_done_callback(lambda _: ours.shutdown(socket.SHUT_RDWR))
        threading.Thread(target=_feed, args=(ours, command), daemon=True).start()
        try:
            status = _relay(ours)
        except ConnectionError:
            status = None
        except BaseException:
            machine.process.kill()
            raise
        return _status(session, rig, running.result(), status)


def shell(session: Session) -> int:
    program = os.environ.get("SHELL", "/bin/sh")
    if not sys.stdin.isatty():
        return execute(session, [program])
    rig = session.rig()
    size = os.get_terminal_size(0)
    settings = termios.tcgetattr(0)
    progress.say(f"booting; the devices are {', '.join(rig.workload.devices)}")
    try:
        with Machine() as machine:
            _start(machine, session, rig,
                   ("shell", "sh", "-c", 'stty rows "$1" cols "$2"; exec "$0"', program,
                    str(size.lines), str(size.columns)),
                   ["-chardev", "stdio,id=terminal,signal=off", "-serial", "chardev:terminal"],
                   terminal=True)
            output = watchdog.wait(machine, _FOREVER)
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, settings)
        os.set_blocking(0, True)
        os.set_blocking(1, True)
    exits = [int(rest.split()[0]) for _, _, rest in console.facts(console.parse(output.log), "exit")
             if rest.endswith(" shell")]
    return _status(session, rig, output, exits[0] if exits else None)
