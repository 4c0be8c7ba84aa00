# SPDX-License-Identifier: GPL-2.0
"""Cases in real time: in one guest, or in two that are joined by links of their own."""

import re
import socket
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..build import archive, programs
from ..build.archive import Files
from ..errors import UserError
from ..protocol import transcript
from ..protocol.script import Op
from ..protocol.transcript import End, Transcript
from ..spec.case import Case
from ..spec.workload import Module
from ..verdict import console
from ..verdict.result import Result
from ..vm import accel, network, qmp, watchdog
from ..vm.machine import Machine
from .rig import Rig, load_ops

SILENCE_SECONDS = 180

_CONTROL_ADDRESSES = {"client": "10.1.0.1", "server": "10.1.0.2"}
# A live guest's clock goes on while a busy host keeps it from running.
_PATIENCE = ("watchdog_thresh=60", "rcupdate.rcu_cpu_stall_timeout=120")
_SYNC = "rxe-fi: clocks compared"


def start(machine: Machine, rig: Rig, modules: Sequence[str], ops: Iterable[Op],
          options: Sequence[str] = (), files: Files | None = None, words: Sequence[str] = (),
          terminal: bool = False) -> None:
    """Boots a guest that has the rig's files and has loaded `modules`, and then does `ops`."""
    payload = {**rig.files, **rig.library.files(modules), **(files or {})}
    script = [("must", "unpack"),
              *load_ops(rig.library, [*rig.loaded_first, *map(Module, modules)]), *ops]
    try:
        machine.start(rig.kernel.image, machine.memory_file(archive.pack(programs.base())),
                      rig.target.cpus, [*rig.boot_words, *_PATIENCE, *words],
                      [*accel.options(rig.kernel), *options], script,
                      archive.pack(payload), terminal)
    except qmp.Gone as error:
        raise UserError(machine.why_gone(error)) from None


def _one_guest(rig: Rig, case: Case) -> Transcript:
    with Machine() as machine:
        start(machine, rig, (), [*rig.preparation(), *rig.resolve(case, case.preamble()),
                                 *case.steps(rig.target.diagnostics),
                                 *case.ending(rig.unloaded_last)],
              words=["kmemleak=on"] if case.kmemleak else [])
        return watchdog.wait(machine, SILENCE_SECONDS)


def _start_side(machine: Machine, rig: Rig, side: str, links: Sequence[socket.socket],
                ops: Iterable[Op]) -> None:
    """The last link is the agents' own."""
    options = []
    for number, link in enumerate(links):
        mac = f"02:00:00:01:{number:02x}:{network.SIDES.index(side):02x}"
        options += ["-netdev", f"socket,id=link{number},fd={machine.keep(link.detach())}",
                    "-device", f"virtio-net-pci,netdev=link{number},mac={mac},romfile="]
    control = f"eth{len(links) - 1}"
    start(machine, rig, ("virtio_pci", "virtio_net"), [
        *rig.preparation([side]),
        ("must", "exec", "60", "ip", "address", "add", f"{_CONTROL_ADDRESSES[side]}/30", "dev",
         control), ("must", "exec", "60", "ip", "link", "set", control, "up"), *ops], options)


def _merged(client: Transcript, server: Transcript) -> Transcript:
    """One log and one trace, on the client's clock."""
    logs = [console.parse(output.log) for output in (client, server)]
    marks = [next((line.time for line in lines if line.text == _SYNC), 0) for lines in logs]
    shift = marks[0] - marks[1] if all(marks) else 0
    lines = [*logs[0], *(console.Line(line.time + shift, line.text) for line in logs[1])]
    log = "".join(f"{line}\n" for line in sorted(lines, key=lambda line: line.time)).encode()
    trace = re.sub(rb" (\d+\.\d+): ", lambda found: b" %.6f: " % (float(found[1]) + shift),
                   server.files.get("trace", b""))
    first = server if server.end is not End.LOST or client.end is End.LOST else client
    return Transcript(first.end, log, client.records + transcript.record("trace", trace),
                      first.error)


def _check_two(case: Case) -> None:
    if case.kmemleak:
        raise UserError("--kmemleak needs a single guest")
    for rule in case.rules:
        if rule.after and (rule.device == "*" or rule.device[:-1] != rule.after.device[:-1]):
            raise UserError(f'rule "{rule}": with two guests, a rule and the one that it waits for '
                            "must name devices of the same side")


def _two_guests(rig: Rig, case: Case) -> Transcript:
    _check_two(case)
    links = [socket.socketpair() for _ in range(rig.workload.paths + 1)]
    preamble = rig.resolve(case, case.preamble())
    compare_clocks = ("must", "exec", "600", "sh", "-c",
                      'on_server sh -c "$0" && eval "$0"', f"echo '{_SYNC}' >/dev/kmsg")
    with ThreadPoolExecutor() as pool, Machine() as client, Machine() as server:
        _start_side(server, rig, "server", [link[1] for link in links],
                    [*preamble, ("serve", _CONTROL_ADDRESSES["server"])])
        _start_side(client, rig, "client", [link[0] for link in links],
                    [*preamble, ("peer", _CONTROL_ADDRESSES["server"]), compare_clocks,
                     *case.steps(rig.target.diagnostics), *case.ending(rig.unloaded_last)])
        # Whichever ends first ends the case.
        serving = pool.submit(watchdog.wait, server, SILENCE_SECONDS)
        serving.add_done_callback(lambda _: client.process.kill())
        output = watchdog.wait(client, SILENCE_SECONDS)
        server.process.kill()
        return _merged(output, serving.result())


def run(rig: Rig, case: Case, folder: Path, guests: int) -> Result:
    case = rig.complete(case)
    return rig.judge(case, (_one_guest if guests == 1 else _two_guests)(rig, case), folder)
