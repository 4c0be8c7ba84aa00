# SPDX-License-Identifier: GPL-2.0
"""A live guest that sees the host's files. What it writes stays in its memory."""

import dataclasses
import os
import socket
import struct
import sys
import termios
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import host, progress
from ..errors import UserError
from ..protocol.script import Op
from ..protocol.transcript import Transcript
from ..spec import case as cases, workload
from ..verdict import console, judge
from ..vm import watchdog
from ..vm.machine import Machine
from . import live
from .rig import Rig, Target

_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay", "ib_uverbs",
            "rdma_ucm")
_LOADABLE = ("rdma_rxe", "8021q")
_OWN_BIN = "/run/rxe-fi"
_FRAME = struct.Struct("<II")
_MAX_FRAME = 65536
_FOREVER = float("inf")

# $1 is the kernel's release. BusyBox's modprobe does not heed the host's modprobe.d.
_MOUNTS = f"""
mkdir -p /host /mnt/lower /run/upper
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /mnt/lower
mount -t tmpfs none /run/upper
mkdir /run/upper/files /run/upper/work
mount -t overlay -o lowerdir=/mnt/lower,upperdir=/run/upper/files,workdir=/run/upper/work none /host
mkdir -p /dev/pts /dev/shm "/host/usr/lib/modules/$1" /host{_OWN_BIN}
mount -t devpts none /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
for folder in /dev /proc /sys; do mount -o rbind $folder /host$folder; done
mount -o bind /modules "/host/usr/lib/modules/$1"
cp /bin/busybox /host{_OWN_BIN}/modprobe
"""


def _rig(target: Target, name: str | None) -> Rig:
    load = workload.find(name) if name else workload.Workload("a shell", Path())
    return Rig(target, dataclasses.replace(load, programs=[], tools=[], files=[]),
               loadable=[*_MODULES, *_LOADABLE])


def _start(machine: Machine, rig: Rig, last: Op, more: Sequence[str], terminal: bool) -> None:
    names = [module.name for module in (*rig.resident, *rig.workload.ulps)]
    files = rig.library.files_for_modprobe(
        [*names, *_MODULES, *filter(rig.library.has, _LOADABLE)])
    variables = {"HOST_CWD": os.getcwd(), "HOST_PATH": f"{_OWN_BIN}:{host.search_path()}",
                 **{name: os.environ.get(name, "") for name in ("HOME", "TERM", "LANG")}}
    live.start(machine, rig, _MODULES, [
        *rig.preparation(), ("write", f"{cases.TRACING}/events/enable", "0"),
        ("must", "devices-add"),
        ("must", "exec", "120", "sh", "-ec", _MOUNTS, "mounts", rig.library.release),
        *(("setenv", name, value) for name, value in variables.items()), last,
    ], ["-fsdev", "local,id=host,path=/,readonly=on,security_model=none,multidevs=remap",
        "-device", "virtio-9p-pci,fsdev=host,mount_tag=host", *more], files, terminal=terminal)


def _status(output: Transcript, status: int | None) -> int:
    """The command's own. Kernel reports are shown, and count only if the command never ended."""
    lines = console.parse(output.log)
    failures = [failure for failure in judge.failures(output, cases.Case(), lines)
                if failure.check != "program"]
    for failure in failures:
        progress.say(f"the guest's kernel reported: {failure.signature}\n{failure.detail}")
    if status is None and not failures:
        said = [rest for _, _, rest in console.facts(lines, "|", "error")][-3:]
        raise UserError("\n  ".join([output.error or "the guest ended early", *said]))
    return 1 if status is None else status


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


def execute(target: Target, name: str | None, words: Sequence[str]) -> int:
    command = b"".join(os.fsencode(word) + b"\0" for word in words)
    if len(command) > _MAX_FRAME or len(words) > 256:
        raise UserError("the command is too long: it may have 256 words and 64 KiB")
    rig = _rig(target, name)
    ours, theirs = socket.socketpair()
    with ours, ThreadPoolExecutor() as pool, Machine() as machine:
        _start(machine, rig, ("serve-host",), [
            "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=command,nr=1",
            "-chardev", f"socket,id=command,fd={machine.keep(theirs.detach())}"], terminal=False)
        running = pool.submit(watchdog.wait, machine, _FOREVER)
        running.add_done_callback(lambda _: ours.shutdown(socket.SHUT_RDWR))
        threading.Thread(target=_feed, args=(ours, command), daemon=True).start()
        try:
            status = _relay(ours)
        except ConnectionError:
            status = None
        finally:
            machine.process.kill()
            output = running.result()
        return _status(output, status)


def shell(target: Target, name: str | None) -> int:
    program = os.environ.get("SHELL", "/bin/sh")
    if not sys.stdin.isatty():
        return execute(target, name, [program])
    rig = _rig(target, name)
    size = os.get_terminal_size(0)
    settings = termios.tcgetattr(0)
    progress.say(f"booting; the devices are {', '.join(rig.workload.devices)}")
    try:
        with Machine() as machine:
            _start(machine, rig, ("shell", "sh", "-c", 'stty rows "$1" cols "$2"; exec "$0"',
                                  program, str(size.lines), str(size.columns)),
                   ["-chardev", "stdio,id=terminal,signal=off", "-serial", "chardev:terminal"],
                   terminal=True)
            output = watchdog.wait(machine, _FOREVER)
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, settings)
        os.set_blocking(0, True)
        os.set_blocking(1, True)
    exits = [int(rest.split()[0]) for _, _, rest in console.facts(console.parse(output.log), "exit")
             if rest.endswith(" shell")]
    return _status(output, exits[0] if exits else None)
