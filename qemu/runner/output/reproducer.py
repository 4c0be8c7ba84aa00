# SPDX-License-Identifier: GPL-2.0
"""A case as one plain shell script, for a machine that has the module and no runner."""

import base64
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from .. import paths
from ..build import checker
from ..protocol.script import Op
from ..run.rig import Rig
from ..spec import case as cases
from ..spec.case import Case
from ..vm import network

_END = "END_OF_PACKED_FILE"


def _command(*words: str) -> str:
    return shlex.join(words)


def _line(op: Op) -> str:
    if op[0] == "mkdir":
        return _command(*op)
    if op[0] == "write":
        return f"echo {shlex.quote(op[2])} >{shlex.quote(op[1])}"
    if op[0] == "allow":
        return f"recovery=$((recovery + {-(-2 * int(op[1]) // 1000)}))"
    if op[0] in ("arm", "disarm", "fire"):
        return _command(*op)
    return f"do_{op[3]}" if op[0] == "step" and len(op) == 4 else ""


def _packed(name: str, data: bytes) -> str:
    """Text stays readable."""
    is_text = re.fullmatch(rb"[\t\n -~]*\n", data) and _END.encode() not in data
    decoder, text = ("cat", data) if is_text else ("base64 -d", base64.encodebytes(data))
    return f"{_command('unpack', name)} {decoder} <<'{_END}'\n{text.decode()}{_END}\n"


def _packed_files(rig: Rig) -> Iterator[str]:
    load = rig.workload
    sources = {path for program in load.programs for path in program.sources}
    headers = {header for path in sources for header in path.parent.glob("*.h")}
    for path in (load.folder / "steps.sh", *load.files):
        yield _packed(f"steps/{path.name}", path.read_bytes())
    for path in sorted(sources | headers):
        yield _packed(f"src/{path.parent.name}/{path.name}", path.read_bytes())


def _builds(rig: Rig) -> Iterator[str]:
    for program in rig.workload.programs:
        tops = sorted({f"-Isrc/{path.parent.name}" for path in program.sources})
        yield _command("build", program.name, *tops,
                       *(f"src/{path.parent.name}/{path.name}" for path in program.sources),
                       *program.libraries)


def write(folder: Path, rig: Rig, case: Case) -> None:
    load = rig.workload
    ends = network.ends(load.paths)
    variables = {**network.environment(load.paths), **load.env, "SEED": str(case.seed)}
    body = [
        *_packed_files(rig), "# The case",
        *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
        f"recovery={load.recovery} idle={case.idle or load.idle}",
        f"devices={shlex.quote(' '.join(end.device for end in ends))}",
        f"ulps={shlex.quote(' '.join(reversed(rig.ulps)))}",
        "load_ulp() {",
        *(f"\t{_command('modprobe', module.name, *module.parameters.split())} || return"
          for module in load.ulps), "\treturn 0", "}", "", "set -e",
        *_builds(rig),
        *(_command("modprobe", module.name, *module.parameters.split()) for module in rig.resident
          if module.name != checker.MODULE or any(rule.is_in_ulp for rule in case.rules)),
        "echo 1 >/proc/sys/kernel/print-fatal-signals",
        "prepare", *map(_line, rig.driver_settings()),
        *(f"echo {value} >/proc/sys/{name}" for name, value in network.SYSCTLS.items()),
        f"[ -e /sys/class/net/{ends[0].netdev} ] || ip -batch - <<END",
        *network.commands(rig.kernel, load.paths), "END", "",
        *map(_line, rig.resolve(case, (op for rule in case.rules
                                       for op in cases.make_rule(rule, case.seed)))),
        "set +e", *map(_line, case.steps(rig.target.diagnostics)), "finish"]
    library = (paths.ROOT / "qemu/guest/reproduce.sh").read_text()
    script = folder / "reproduce.sh"
    script.write_text(f"{library}\n" + "\n".join(filter(None, body)) + "\n")
    script.chmod(0o755)
