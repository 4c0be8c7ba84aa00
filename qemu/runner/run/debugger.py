# SPDX-License-Identifier: GPL-2.0
"""Replaying a case under gdb, up to its first injection."""

import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import host, progress
from ..errors import UserError
from ..protocol.transcript import End, Transcript
from ..spec import case as cases
from ..spec.case import Case
from ..vm.machine import Machine
from .rig import Rig

_SECTIONS = re.compile(r"/sys/module/(\w+)/sections/(\.[\w.]+)")
_WANTED = re.compile(r"\.(text|data|bss|rodata|init\.text|exit\.text)\b[\w.]*")


def _layout(rig: Rig, case: Case) -> Mapping[str, bytes]:
    """Where the modules will be: the same case puts them there, so run its start."""
    guest, ops = rig.script(case)
    loading = cases.step("load")
    ops = ops[:ops.index(loading) + 1] if loading in ops else []
    names = [*rig.library.closure(module.name for module in rig.resident), *rig.ulps]
    wanted = [f"/sys/module/{name}/sections" for name in names]
    if not rig.kernel.vmlinux:
        wanted.append("/proc/kallsyms")
    files = guest.run([*ops, *(("collect", path) for path in wanted)]).files
    if not any(map(_SECTIONS.fullmatch, files)):
        progress.say("the guest fails while it loads the ULP, so that gets no symbols")
        files = guest.run([("collect", f"/sys/module/{name}/sections") for name in names]
                          + [("collect", "/proc/kallsyms")]).files
    return files


def _vmlinux_from(kallsyms: bytes, folder: Path) -> Path:
    """Debian's image has no symbols, but the running kernel knows its functions."""
    symbols = {name: int(address, 16) for address, name in
               re.findall(r"^(ffff\w+) [tTW] (\w+)$", kallsyms.decode(), re.MULTILINE)}
    start = min(symbols.values())
    source = "".join(f'.org {address - start}\n.type "{name}", @function\n"{name}":\n'
                     for name, address in sorted(symbols.items(), key=lambda item: item[1]))
    host.run("as", "-o", folder / "symbols.o", stdin=source + "nop\n")
    host.run("ld", f"-Ttext={start:#x}", "-e", f"{start:#x}", "-o", folder / "vmlinux",
             folder / "symbols.o")
    return folder / "vmlinux"


def _commands(rig: Rig, case: Case, folder: Path) -> list[str]:
    files = _layout(rig, case)
    sections: dict[str, dict[str, str]] = {}
    for name, address in files.items():
        if (found := _SECTIONS.fullmatch(name)) and _WANTED.fullmatch(found[2]):
            sections.setdefault(found[1], {})[found[2]] = address.decode().strip()
    vmlinux = rig.kernel.vmlinux or _vmlinux_from(files["/proc/kallsyms"], folder)
    sources = [rig.driver, *rig.built[1:], rig.kernel.source()]
    commands = ["set confirm off", "set pagination off", f'file "{vmlinux}"']
    for name, path in rig.modules_with_symbols(sections).items():
        if name in sections and path.suffix == ".ko":
            places = " ".join(f"-s {key} {value}" for key, value in sections[name].items()
                              if not key.startswith(".init"))
            commands.append(f'add-symbol-file "{path}" {places}')
    return [*commands, *(f'directory "{path}"' for path in sources),
            f"target remote {folder / 'socket'}", "hbreak rxe_fi_inject", "continue"]


def run(rig: Rig, case: Case, more: Sequence[str]) -> int:
    """With `more` commands gdb runs those at the injection and ends."""
    host.need("gdb")
    case = rig.complete(case)
    if not case.rules:
        raise UserError("this run has no rule, so there is no injection to stop at")
    guest, ops = rig.script(case)
    status = 2
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as name:
        folder = Path(name)
        (folder / "commands").write_text("\n".join(_commands(rig, case, folder)) + "\n")

        def debug(machine: Machine) -> Transcript:
            nonlocal status
            command = [str(host.which("gdb")), "-q", "-x", str(folder / "commands"),
                       *(["-batch"] if more else []),
                       *(word for text in more for word in ("-ex", text))]
            # An interrupt from the keyboard is gdb's.
            before = signal.signal(signal.SIGINT, lambda *_: None)
            status = subprocess.run(command).returncode
            signal.signal(signal.SIGINT, before)
            return Transcript(End.PAUSED, machine.log())

        with Machine() as machine:
            options = ["-chardev", f"socket,id=gdb,server=on,wait=off,"
                                   f"fd={machine.listener(folder / 'socket')}",
                       "-gdb", "chardev:gdb"]
            output = guest.run(ops, machine=machine, options=options, drive=debug)
    if output.end is End.LOST:
        raise UserError(output.error)
    return status
