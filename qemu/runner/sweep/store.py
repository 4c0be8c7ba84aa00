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
import json
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence

from ..errors import UserError
from ..output.finding import GROUP as GROUP
from ..spec import migration, schema, stored
from ..verdict.failure import BLAMES as BLAMES
from ..verdict.result import EXIT_STATUS

FORMAT = 1
MAX_SHARDS = 999999
SETTINGS = "sweep.json"
CASES = "cases.jsonl"
LEFT_OUT = "left-out.json"
FINDINGS = "findings"
COVERAGE = "coverage"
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
    is "fail"; `others` has the blame and signature of each further one. `note` says why the case
    could not be carried out, which may also follow a failure.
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

    def __post_init__(self) -> None:
        if self.verdict not in EXIT_STATUS or any(
                cause[1] not in BLAMES for cause in self.causes):
            raise ValueError("its verdict or a blame is unknown")

    @property
    def cause(self) -> Cause:
        return self.workload, self.blame, self.signature

    @property
    def causes(self) -> list[Cause]:
        pairs = [[self.blame, self.signature], *self.others] * (self.verdict == "fail")
        return [(self.workload, blame, signature) for blame, signature in pairs]


@dataclass(frozen=True)
class Finding:
    """A cause of failures, with the smallest case that shows it.

    `also` has the signatures of that case's other failures, each of which is a finding too.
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

    def __post_init__(self) -> None:
        if self.grade not in schema.GRADES:
            raise ValueError(f'there is no grade "{self.grade}"')
        if self.blame not in BLAMES:
            raise ValueError(f'there is no blame "{self.blame}"')

    @property
    def cause(self) -> Cause:
        return self.workload, self.blame, self.signature

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"path": str(self.path)}


def replace_text(path: Path, text: str) -> None:
    """Write a file so that a reader sees either all of the old text or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".new")
    draft.write_text(text)
    os.replace(draft, path)


def write_json(path: Path, content: dict[str, Any]) -> None:
    replace_text(path, json.dumps({"format": FORMAT} | content, indent=1) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    content = stored.read(path)
    version = content.pop("format", None)
    if version != FORMAT:
        raise UserError(f"{path} has format {version}, and this rxe-fi reads format {FORMAT}")
    return content


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS
    if not path.is_file():
        raise UserError(f"{folder} is not a sweep's folder: it has no {SETTINGS}")
    return stored.build(Settings, migration.settings(read_json(path)), path)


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
        fields = migration.group(read_json(path), path.parent)
        yield stored.build(Finding, {**fields, "path": path.parent}, path)


def findings(folders: Sequence[Path]) -> list[Finding]:
    """One finding for each cause, by blame. Of several, a real, confirmed and small one is kept."""
    counts = Counter(cause for record in records(folders) for cause in record.causes)
    best: dict[Cause, Finding] = {}
    for finding in sorted((finding for folder in folders for finding in saved_findings(folder)),
                          key=lambda f: (schema.GRADES.index(f.grade), not f.confirmed,
                                         len(f.rules), f.timing, f.rules)):
        best.setdefault(finding.cause, dataclasses.replace(finding, cases=counts[finding.cause]))
    return sorted(best.values(), key=lambda f: (BLAMES.index(f.blame), f.workload, f.signature))


def left_out(folders: Iterable[Path]) -> dict[str, Counter[str]]:
    """For each workload, the planned cases of each fault kind that have not run."""
    total: dict[str, Counter[str]] = {}
    for folder in folders:
        if (folder / LEFT_OUT).exists():
            cases: Any = read_json(folder / LEFT_OUT).get("cases")
            if not stored.fits(cases, dict[str, dict[str, int]]):
                raise UserError(f"{folder / LEFT_OUT} is damaged: it has no counts of cases")
            for workload, kinds in cases.items():
                total.setdefault(workload, Counter()).update(kinds)
    return total
