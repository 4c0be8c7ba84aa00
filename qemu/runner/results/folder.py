# SPDX-License-Identifier: GPL-2.0
"""The folder that a sweep writes, and reading one or several of them back.

    sweep.json            the Settings, with the format version
    cases.jsonl           a Record for each finished case, appended as it finishes
    left-out.json         {workload: {kind: cases}} that were planned but have not run
    findings/NAME/        a replayable case, with a Finding in group.json
    coverage/WORKLOAD/    the lines and branches that ran
    work/                 what a resumed sweep needs; no reader looks here

A sweep may be killed at any moment. So files are replaced whole, a finding counts only once it has
its group.json, and a last line of cases.jsonl only once it has its newline.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..output.finding import GROUP as GROUP
from ..spec import migration, schema, stored
from ..verdict.failure import BLAMES as BLAMES
from ..verdict.result import EXIT_STATUS

MAX_SHARDS = 999999
SETTINGS = "sweep.json"
CASES = "cases.jsonl"
LEFT_OUT = "left-out.json"
FINDINGS = "findings"
WORK = "work"

# Workload, blame and signature: cases that share these have one cause.
Cause = tuple[str, str, str]


@dataclass(frozen=True)
class Settings:
    """What decides which cases a sweep has and how each ends. Shards differ only in `shard`."""

    workloads: list[str]
    kernel: str
    patches: list[str]
    diagnostics: bool
    cpus: int
    seed: int
    depth: int
    every: bool
    only: list[str]
    shard: int
    shards: int
    build: str = ""     # a digest of the guests' contents
    # For each workload: a digest of its kernel and modules, and what those cannot check.
    builds: dict[str, str] = field(default_factory=dict)
    unchecked: dict[str, list[str]] = field(default_factory=dict)
    strict: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.shard <= self.shards <= MAX_SHARDS:
            raise ValueError(f"there is no shard {self.shard}/{self.shards}")


@dataclass(frozen=True)
class Record:
    """One finished case. `kind`, `phase` and `site` are those of its last rule.

    A workload's run without faults has depth 0, no rules and an empty kind, phase and site.
    `check`, `signature` and `blame` are those of its first failure, and empty unless the verdict
    is "fail"; `others` has the blame and signature of each further one that does not follow from
    another. `note` says why the case could not be carried out, which may also follow a failure.
    """

    id: str
    workload: str
    depth: int
    rules: list[str]
    seed: int
    kind: str
    phase: str
    site: str
    verdict: str
    guest_seconds: float = 0.0
    recovery_seconds: float | None = None
    host_seconds: float = 0.0
    check: str = ""
    signature: str = ""
    blame: str = ""
    note: str = ""
    cpus: int = 1
    kmemleak: bool = False
    abandon: bool = False
    census: bool = False
    others: list[list[str]] = field(default_factory=list)
    fired: bool = True      # all its rules did
    variant: str = ""       # of the workload
    batched: bool = False

    def __post_init__(self) -> None:
        if self.verdict not in EXIT_STATUS or any(
                cause[1] not in BLAMES for cause in self.causes):
            raise ValueError("its verdict or a blame is unknown")

    @property
    def cause(self) -> Cause:
        return self.workload, self.blame, self.signature

    @property
    def causes(self) -> list[Cause]:
        pairs = [[self.blame, self.signature], *self.others] if self.verdict == "fail" else []
        return [(self.workload, blame, signature) for blame, signature in pairs]


@dataclass(frozen=True)
class Finding:
    """A cause of failures, with the smallest case that shows it.

    `also` has the signatures of that case's other failures. `aliases` are those of them that are
    further reports of the same memory error; a case that has one of these first counts here too.
    `confirmed` says that a second run had the same digest. `timing` says that the failure went
    away under other seeds, or needs a fault that only delays, so that a guest on real time may not
    show it. `path` and `cases`, the number of cases with this cause, are filled in by the reader.
    """

    workload: str
    blame: str
    signature: str
    check: str
    detail: str
    also: list[str]
    rules: list[str]
    seed: int
    command: str
    confirmed: bool
    timing: bool
    found_after_cases: int
    found_after_seconds: float
    path: Path = Path()
    cases: int = 0
    grade: str = schema.HARDWARE
    aliases: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.grade not in schema.GRADES:
            raise ValueError(f'there is no grade "{self.grade}"')
        if self.blame not in BLAMES:
            raise ValueError(f'there is no blame "{self.blame}"')

    @property
    def cause(self) -> Cause:
        return self.workload, self.blame, self.signature

    @property
    def causes(self) -> list[Cause]:
        return [(self.workload, self.blame, text) for text in (self.signature, *self.aliases)]

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"path": str(self.path)}


def write_finding(found: Finding) -> None:
    fields = found.to_json()
    del fields["path"], fields["cases"]
    stored.write(found.path / GROUP, fields)


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS
    if not path.is_file():
        raise UserError(f"{folder} is not a sweep's folder: it has no {SETTINGS}")
    return stored.build(Settings, migration.settings(stored.read(path), path), path)


def check_one_build(folders: Sequence[Path]) -> None:
    """The same case has the same id in any build, and one result would hide the other."""
    first: dict[str, tuple[Path, str]] = {}
    for folder in folders:
        settings = read_settings(folder)
        for workload in settings.workloads:
            other_folder, build = first.setdefault(workload,
                                                   (folder, settings.builds.get(workload, "")))
            if build != settings.builds.get(workload, ""):
                raise UserError(f"{other_folder} and {folder} swept different builds of {workload} "
                                "(kernel, patches or workload); make a report of each")


def missing_shards(folders: Sequence[Path]) -> list[str]:
    """The shards, as I/N, that the sweeps in `folders` have and that are not among them."""
    sweeps: dict[str, set[int]] = {}
    totals: dict[str, int] = {}
    for settings in map(read_settings, folders):
        key = repr(dataclasses.replace(settings, shard=1, build="", builds={}))
        sweeps.setdefault(key, set()).add(settings.shard)
        totals[key] = settings.shards
    return [f"{shard}/{totals[key]}" for key, present in sweeps.items()
            for shard in range(1, totals[key] + 1) if shard not in present]


def _folder_records(folder: Path) -> Iterator[Record]:
    read_settings(folder)
    path = folder / CASES
    if not path.exists():
        return
    with path.open("rb") as lines:
        for number, line in enumerate(iter(lambda: lines.readline(stored.MAX_BYTES + 1), b""), 1):
            if not line.endswith(b"\n") and len(line) <= stored.MAX_BYTES:
                return
            where = f"{path}:{number}: the record"
            yield stored.build(Record, stored.parse(line, where), where)


def records(folders: Iterable[Path]) -> Iterator[Record]:
    """Stream the cases of all folders. One that several shards ran comes once."""
    seen: set[str] = set()
    for folder in folders:
        for record in _folder_records(folder):
            if record.id not in seen:
                seen.add(record.id)
                yield record


def saved_findings(folder: Path) -> Iterator[Finding]:
    """The findings of one folder, without their counts of cases."""
    for path in sorted(folder.glob(f"{FINDINGS}/*/{GROUP}")):
        fields = migration.group(stored.read(path), path.parent)
        yield stored.build(Finding, {**fields, "path": path.parent}, path)


def findings(folders: Sequence[Path]) -> list[Finding]:
    """One finding for each bug, by blame. Of several, a real, confirmed and small one is kept."""
    best: dict[Cause, Finding] = {}
    for finding in sorted((finding for folder in folders for finding in saved_findings(folder)),
                          key=lambda f: (schema.GRADES.index(f.grade), not f.confirmed,
                                         len(f.rules), f.timing, f.rules)):
        if finding.cause not in best:
            best = dict.fromkeys(finding.causes, finding) | best
    counts = Counter(cause for record in records(folders)
                     for cause in {best[one].cause for one in record.causes if one in best})
    return sorted((dataclasses.replace(found, cases=counts[cause])
                   for cause, found in best.items() if cause == found.cause),
                  key=lambda f: (BLAMES.index(f.blame), f.workload, f.signature))


def left_out(folders: Iterable[Path]) -> dict[str, Counter[str]]:
    """For each workload, the planned cases of each fault kind that have not run."""
    total: dict[str, Counter[str]] = {}
    for folder in folders:
        if (path := folder / LEFT_OUT).exists():
            cases = stored.build(dict[str, dict[str, int]], stored.read(path).get("cases"), path)
            for workload, kinds in cases.items():
                total.setdefault(workload, Counter()).update(kinds)
    return total
