# SPDX-License-Identifier: GPL-2.0
"""The bugs in qemu/known-bugs. Documentation/runner.rst says what an entry has."""

import functools
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .. import paths
from . import rules, schema, stored, workload
from .rules import Rule

FIXES = paths.ROOT / "qemu/patches/fixes"
# The worst first. A report that is no bug has "none".
EFFECTS = ("wrong data", "crash", "hang", "error", "leak", "warning", "none")
# The likeliest first
TRIGGERS = (NO_FAULT, LOST_CONNECTION, REMOVAL, TIMING, DEATH, NO_MAPPING, NO_MEMORY, UNSEEN) = (
    "no fault", "lost connection", "device removal", "slow task", "dead adapter",
    "failed DMA mapping", "failed allocation", "not seen on hardware")


@dataclass(frozen=True)
class Quote:
    """The faulty code of a bug."""

    file: str
    code: str


def _trigger(rule: Rule) -> str:
    kind = schema.load().kinds[rule.kind]
    if rule.is_in_ulp:
        return TIMING if rule.stall_ms else NO_MEMORY
    if rule.grade.grade != schema.HARDWARE:
        return UNSEEN
    return {"device_dead": DEATH, "fail_dma": NO_MAPPING}.get(
        kind.name, REMOVAL if kind.removes_device else LOST_CONNECTION)


@dataclass(frozen=True)
class Bug:
    file: Path
    title: str
    command: str            # what follows "rxe-fi run"
    signatures: list[str]   # the first is that of the command
    effect: str
    grade: str
    kernels: list[str]
    cause: str
    fixes: list[str] = field(default_factory=list)  # its own, then those that the command needs
    also_in: list[str] = field(default_factory=list)    # workloads of other ULPs
    gate_note: str = ""     # why the gate does not pass its fix, for the cover letter
    is_race: bool = False
    excused: list[str] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.command)

    @property
    def rules(self) -> tuple[Rule, ...]:
        words = self.arguments
        return rules.parse_all(text for option, text in zip(words, words[1:]) if option == "-f")

    @property
    def names_a_line(self) -> bool:
        return any(rule.settings.get("at", "").rpartition(":")[2].isdigit() for rule in self.rules)

    @property
    def trigger(self) -> str:
        """The least likely of what it takes."""
        return max(map(_trigger, self.rules), key=TRIGGERS.index, default=NO_FAULT)

    def pointer(self) -> list[str]:
        return [f'explained: "{self.title}" in {self.file}',
                *(f"fix: {FIXES / name}" for name in self.fixes[:1])]


@dataclass(frozen=True)
class Ulp:
    ulp: str
    bugs: list[Bug]
    notes: str = ""


@functools.cache
def ulps() -> list[Ulp]:
    found = []
    for path in sorted(paths.ROOT.glob("qemu/known-bugs/*.yaml")):
        data = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        data["bugs"] = [{**bug, "file": path} for bug in data["bugs"]]
        found.append(stored.build(Ulp, data, path))
    return found


def load() -> list[Bug]:
    return [bug for ulp in ulps() for bug in ulp.bugs]


def fixes_in_order() -> dict[str, Bug]:
    """A fix comes after those that its command needs, as far as they do not need each other."""
    bugs = {bug.fixes[0]: bug for bug in load() if bug.fixes}
    found: dict[str, Bug] = {}

    def add(name: str, waiting: Sequence[str]) -> None:
        if name not in found and name not in waiting:
            for other in bugs[name].fixes[1:]:
                add(other, [*waiting, name])
            found[name] = bugs[name]

    for name in bugs:
        add(name, [])
    return found


@functools.cache
def _sources(name: str) -> list[str] | None:
    return next((list(one.sources) for one in workload.shipped()
                 if one.name == name.partition("+")[0]), None)


def of(name: str) -> list[Bug]:
    """Those of a workload's ULP; all of them for a workload that is not ours."""
    return [bug for bug in load()
            if _sources(name) in (None, *map(_sources, (bug.arguments[0], *bug.also_in)))]


def fixes_for(name: str, kernel: str) -> list[str]:
    """All the fixes of a workload's ULP that apply to one of our kernels, in order."""
    bugs = of(name)
    return [fix for fix, bug in fixes_in_order().items()
            if bug in bugs and kernel.endswith(fix.rpartition("/")[0])]


def explaining(signatures: Iterable[str], name: str) -> list[Bug]:
    """In the workload of that name. A signature that names no function fits other ULPs too."""
    wanted = set(signatures)
    # That a step fails, and no more, tells something only of a variant that a bug stops.
    specific = {text for text in wanted if not re.fullmatch(r"\S+ fails", text)}
    return [bug for bug in of(name) if (
        wanted if "+" in name and bug.arguments[0] == name else specific) & set(bug.signatures)]


def pointers(signature: str, name: str) -> list[str]:
    return [line for bug in explaining([signature], name) for line in bug.pointer()]
