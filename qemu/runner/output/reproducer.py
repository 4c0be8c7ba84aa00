# SPDX-License-Identifier: GPL-2.0
"""A case as a plain shell script, for a machine that has the module and no runner."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from .. import paths
from ..build import checker
from ..protocol.script import Op
from ..run.rig import Rig
from ..spec import case as cases
from ..spec.case import Case
from ..vm import network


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


def _keep_sources(folder: Path, rig: Rig) -> Iterator[str]:
    """Copies the workload's files beside the script, and yields the commands that build them."""
    load = rig.workload
    sources = {path for program in load.programs for path in program.sources}
    headers = {header for path in sources for header in path.parent.glob("*.h")}
    (folder / "steps").mkdir(exist_ok=True)
    for path in (load.folder / "steps.sh", *load.files):
        shutil.copyfile(path, folder / "steps" / path.name)
    for path in sources | headers:
        (folder / "src" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / "src" / path.parent.name / path.name)
    for program in load.programs:
        tops = sorted({f"-Isrc/{path.parent.name}" for path in program.sources})
        yield _command("build", program.name, *tops,
                       *(f"src/{path.parent.name}/{path.name}" for path in program.sources),
                       *program.libraries)


def write(folder: Path, rig: Rig, case: Case) -> None:
    load = rig.workload
    ends = network.ends(load.paths)
    variables = {**network.environment(load.paths), **load.env, "SEED": str(case.seed)}
    body = [
        *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
        f"recovery={load.recovery} idle={load.idle}",
        f"devices={shlex.quote(' '.join(end.device for end in ends))}",
        f"ulps={shlex.quote(' '.join(reversed(rig.ulps)))}",
        "load_ulp() {",
        *(f"\t{_command('modprobe', module.name, *module.parameters.split())} || return"
          for module in load.ulps), "\treturn 0", "}", "", "set -e",
        *_keep_sources(folder, rig),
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
