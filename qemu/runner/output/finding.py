# SPDX-License-Identifier: GPL-2.0
"""The folder that a run leaves: all that is needed to read it, and to run it again."""

import dataclasses
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..build import kernel_build, module_build, symbols
from ..errors import UserError
from ..run.modules import Target
from ..run.rig import Rig, write_files
from ..spec import kconfig, migration, rules, scenario, stored, workload
from ..spec.case import Case
from ..spec.schema import HARDWARE
from ..verdict.result import Result
from ..vm import machine
from . import reproducer

GROUP = "group.json"
_SWITCHES = ("seed", "census", "pcap", "kmemleak", "abandon", "idle")
# What a maintainer would ask of a kernel's configuration.
_DEBUG_OPTIONS = ("PREEMPT", "PREEMPT_DYNAMIC", "KASAN", "UBSAN", "PROVE_LOCKING", "DEBUG_LIST",
                  "DEBUG_ATOMIC_SLEEP", "DEBUG_OBJECTS", "DEBUG_KMEMLEAK")


def command(rig: Rig, case: Case) -> str:
    """The one line that runs the case."""
    target = rig.target
    words = ["rxe-fi", "run", *([str(case.scenario.path)] if case.scenario else
                                rig.workload.made_by or [rig.workload.argument])]
    for option, value, default in (("--kernel", target.kernel, Target.kernel),
                                   ("--cpus", target.cpus, 1), ("--seed", case.seed, 0),
                                   ("--idle", case.idle, 0)):
        if value != default:
            words += [option, str(value)]
    for option, on in (("--diagnostics", target.diagnostics), ("--abandon", case.abandon),
                       ("--kmemleak", case.kmemleak), ("--census", case.census),
                       ("--no-checker", not target.checker), ("--no-strict", not target.strict)):
        if on:
            words.append(option)
    words += [word for patch in target.patches for word in ("--patch", str(patch))]
    words += [word for config in target.configs for word in ("--config", str(config))]
    words += [word for rule in case.rules if not case.scenario for word in ("-f", str(rule))]
    return shlex.join(words)


def _symbolise(rig: Rig, result: Result) -> None:
    def annotate(text: str) -> str:
        return symbols.annotate(text, rig.kernel.vmlinux, rig.modules_with_symbols)

    details = [failure.detail for failure in result.failures]
    log, *details = annotate("\n\0\n".join([result.log.read_text(errors="replace").replace(
        "\0", ""), *details])).split("\n\0\n")
    result.log.write_text(log)
    result.failures = [dataclasses.replace(failure, detail=detail)
                       for failure, detail in zip(result.failures, details)]


def _keep(source: Path, copy: Path) -> None:
    if source.resolve() != copy.resolve():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)


def _keep_all(sources: Sequence[Path], folder: Path, pattern: str) -> list[str]:
    names = [pattern.format(number) for number in range(1, len(sources) + 1)]
    for source, name in zip(sources, names):
        _keep(source, folder / name)
    return names


def _keep_workload(folder: Path, load: workload.Workload) -> str:
    """A user's workload is copied, unless it reaches outside its folder or has a build command."""
    if load.is_shipped:
        return load.name
    shared = workload.find(workload.names()[0]).folder.parent
    used = [path for each in (load, *(workload.read(load.folder, name) for name in load.variants))
            for path in (*each.files, *each.kbuilds,
                         *(source for item in each.programs for source in item.sources))]
    if load.commands or not all(path.is_relative_to(load.folder) or path.is_relative_to(shared)
                                for path in used):
        return str(load.folder)
    wanted = {load.folder / "manifest", load.folder / "steps.sh", *used}
    for path in workload.files_below(load.folder):
        if (path in wanted or path.suffix == ".h"
                or any(path.is_relative_to(top) and path.suffix not in (".o", ".ko")
                       for top in load.kbuilds)) and not path.is_relative_to(folder.resolve()):
            _keep(path, folder / "workload" / load.name / path.relative_to(load.folder))
    return f"./workload/{load.name}"


def _environment(rig: Rig) -> dict[str, str]:
    return {"kernel": f"{rig.kernel.image.name} {rig.kernel.id}", "QEMU": machine.version(),
            "rxe-fi": __version__, "guest": rig.key}


def _debugging(rig: Rig) -> list[str]:
    return [f"CONFIG_{name}" for name in _DEBUG_OPTIONS if rig.kernel.has(name)]


def save(folder: Path, rig: Rig, case: Case, result: Result, guests: int = 0) -> None:
    """Also puts file and line into `result`'s failures. `guests` is for a live run."""
    case = rig.complete(case)
    write_files(case, result, folder)
    if result.failures:
        _symbolise(rig, result)
    kept = {"patches": _keep_all(rig.target.patches, folder, "patches/{}.patch"),
            "configs": _keep_all(rig.target.configs, folder, "configs/{}.config")}
    if case.scenario:
        _keep(case.scenario.path, folder / "scenario")
    else:
        reproducer.write(folder, rig, case)
    record = {
        "workload": _keep_workload(folder, rig.workload),
        "scenario": bool(case.scenario), "rules": [str(rule) for rule in case.rules],
        **{name: getattr(case, name) for name in _SWITCHES}, **vars(rig.target),
        "variant": rig.workload.variant, **kept,
        "live_guests": guests, "driver_variables": module_build.driver_variables(),
        "command": command(rig, case), "environment": _environment(rig),
        "release": rig.library.release, "debugging": _debugging(rig),
        "result": result.to_json()}
    stored.write(folder / "case.json", record)


@dataclass(frozen=True)
class SavedFailure:
    check: str
    signature: str
    blame: str
    detail: str
    time: float
    grade: str = HARDWARE


@dataclass(frozen=True)
class Finding:
    target: Target
    workload: workload.Workload
    case: Case
    live_guests: int
    environment: dict[str, str]
    result: dict[str, Any]
    folder: Path
    command: str
    release: str
    debugging: list[str]

    @property
    def failures(self) -> list[SavedFailure]:
        """Known ones too. A sweep's finding is of one of them, which comes first."""
        lists = stored.build(list[list[SavedFailure]],
                             [self.result.get("failures"), self.result.get("known")],
                             self.folder / "case.json")
        found = [*lists[0], *lists[1]]
        group = self.folder / GROUP
        own = stored.read(group).get("signature") if group.exists() else None
        return sorted(found, key=lambda failure: failure.signature != own)

    def differences(self, rig: Rig) -> list[str]:
        now = _environment(rig)
        changed = [f"{name} differs: it was {was}, and is {now[name]}"
                   for name, was in self.environment.items()
                   if name != "guest" and now.get(name, was) != was]
        if not changed and now["guest"] != self.environment.get("guest"):
            return ["the module, the workload or one of the host's programs in the guest differs"]
        return changed


@dataclass(frozen=True)
class _Record:
    """case.json."""

    workload: str
    scenario: bool
    rules: list[str]
    seed: int
    census: bool
    pcap: bool
    kmemleak: bool
    abandon: bool
    kernel: str
    patches: list[str]
    diagnostics: bool
    cpus: int
    live_guests: int
    environment: dict[str, str]
    result: dict[str, Any]
    command: str
    configs: list[str]
    variant: str
    checker: bool
    strict: bool
    release: str
    debugging: list[str]
    idle: int

    def __post_init__(self) -> None:
        if not (0 < self.cpus <= workload.MAX_CPUS and 0 <= self.live_guests <= 2
                and min(self.seed, self.idle) >= 0 and isinstance(self.result.get("digest"), str)):
            raise ValueError("its cpus, live_guests, seed, idle or digest cannot be")


def load(folder: Path) -> Finding:
    path = folder / "case.json"
    if not path.exists():
        raise UserError(f"{folder} is not the folder of a run or a finding: it has no case.json")
    record = stored.build(_Record, migration.case(stored.read(path)), path)
    load = workload.find(folder / record.workload if record.workload.startswith("./")
                         else record.workload, record.variant)
    switches = {key: getattr(record, key) for key in _SWITCHES}
    if record.scenario:
        case = Case(scenario=scenario.load(folder / "scenario", load), **switches)
    else:
        case = Case(rules.parse_all(record.rules), **switches)
    patches, configs = (tuple((folder / name).absolute() for name in names)
                        for names in (record.patches, record.configs))
    # Earlier releases gave every unbuilt tree the debug options. The first did not record them.
    tree = Path(record.kernel)
    if (tree.is_absolute() and not (tree / ".config").exists()
            and ("CONFIG_KASAN" in record.debugging or not record.release)
            and "CONFIG_KASAN" not in kconfig.read(configs)):
        configs = (kernel_build.DEBUG, *configs)
    target = Target(record.kernel, patches, record.diagnostics, record.cpus, configs,
                    record.checker, record.strict)
    return Finding(target, load, case, record.live_guests, record.environment, record.result,
                   folder, record.command, record.release, record.debugging)
