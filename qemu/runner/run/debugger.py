# SPDX-License-Identifier: GPL-2.0
"""Replaying a case under gdb, up to its failure or its first injection."""

import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import host, progress, x86
from ..build import module_build
from ..build.module_build import Instrumentation
from ..build.module_library import slim
from ..errors import UserError
from ..protocol.transcript import End, Transcript
from ..spec import case as cases
from ..spec.case import Case
from ..verdict import stack
from ..verdict.result import Result
from ..vm.machine import Machine
from .rig import Rig

STOPS = FAILURE, FAULT = "failure", "fault"

# The kernel calls one of these just after the first line of a report, where the failure happened.
_REPORTERS = ("show_regs", "dump_stack", "dump_stack_lvl", "sched_show_task")
_PRINTER = "vprintk_emit"
_ENOUGH_OF_A_LINE = 60
# gdb would list every section of every module.
_BE_QUIET = ("set logging file /dev/null", "set logging redirect on", "set logging enabled on")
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


def _core(rig: Rig) -> dict[str, Path]:
    """Debian's has no debug data. The same source and compiler give the same code."""
    stock = [name for name in stack.RDMA_CORE
             if name in rig.kernel.modules and rig.library.paths[name] == rig.kernel.modules[name]]
    if rig.kernel.vmlinux or not stock:
        return {}
    return module_build.modules_in(module_build.from_source(
        rig.kernel, [], [module_build.CORE], stack.RDMA_CORE, {}, Instrumentation(),
        Instrumentation(), {}))


def _to_failure(result: Result, signature: str, folder: Path) -> list[str]:
    """It goes from one report to the next, until the log has the failure's first line."""
    failure = min((*result.failures, *result.known), key=lambda one: one.signature != signature)
    first = next(line for line in result.lines if line.time >= failure.time)
    text = re.split(r" \S+\.[chS]:\d+$", first.text)[0][:_ENOUGH_OF_A_LINE]
    (folder / "line").write_text(f"{text}\n")
    stops = _REPORTERS if "Call Trace:" in failure.detail else (_PRINTER,)
    is_elsewhere = " && ".join(f"$pc != &{name}" for name in stops)
    return [*(f"hbreak *{name}" for name in stops), "set suppress-cli-notifications on",
            "while 1", "continue", f"shell grep -qaF -f {folder}/line {folder}/log",
            f"if $_shell_exitcode == 0 || {is_elsewhere}", "loop_break", "end", "end", "delete",
            "set suppress-cli-notifications off",
            "if $pc == &show_regs", *x86.GDB_TO_SAVED_REGISTERS, "end",
            "echo rxe-fi: stopped at the failure\\n", "backtrace 8"]


def _commands(rig: Rig, case: Case, folder: Path) -> list[str]:
    files = _layout(rig, case)
    sections: dict[str, dict[str, str]] = {}
    for name, address in files.items():
        if (found := _SECTIONS.fullmatch(name)) and _WANTED.fullmatch(found[2]):
            sections.setdefault(found[1], {})[found[2]] = address.decode().strip()
    vmlinux = rig.kernel.vmlinux or _vmlinux_from(files["/proc/kallsyms"], folder)
    sources = [*rig.built, rig.kernel.source()]
    commands = ["set confirm off", "set pagination off", f'file "{vmlinux}"', *_BE_QUIET]
    for name, path in {**rig.modules_with_symbols(sections), **_core(rig)}.items():
        if name in sections:
            path = path if path.suffix == ".ko" else slim(path)
            places = " ".join(f"-s {key} {value}" for key, value in sections[name].items()
                              if not key.startswith(".init"))
            commands.append(f'add-symbol-file "{path}" {places}')
    return [*commands, *(f'directory "{path}"' for path in sources), "set logging enabled off",
            f"target remote {folder / 'socket'}"]


def run(rig: Rig, case: Case, more: Sequence[str], stop: str | None, signature: str) -> int:
    """
    With `more` commands gdb runs those where it stops, and ends. Of several failures, the one with
    the `signature` is meant.
    """
    host.need("gdb")
    case = rig.complete(case)
    result = None if stop == FAULT else rig.run(case)
    if result and not (result.failures or result.known):
        if stop == FAILURE:
            raise UserError("nothing fails in this run, so there is no failure to stop at")
        result = None
    if not (result or case.rules):
        raise UserError("this run has no rule, so there is no injection to stop at")
    guest, ops = rig.script(case)
    status = 2
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as name:
        folder = Path(name)
        way = (_to_failure(result, signature, folder) if result
               else ["hbreak rxe_fi_inject", "continue"])
        (folder / "commands").write_text("\n".join([*_commands(rig, case, folder), *way, ""]))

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
            (folder / "log").symlink_to(machine.log_path())
            options = ["-chardev", f"socket,id=gdb,server=on,wait=off,"
                                   f"fd={machine.listener(folder / 'socket')}",
                       "-gdb", "chardev:gdb"]
            output = guest.run(ops, machine=machine, options=options, drive=debug)
    if output.end is End.LOST:
        raise UserError(output.error)
    return status
