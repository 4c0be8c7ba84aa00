# SPDX-License-Identifier: GPL-2.0
"""What a gate has found: the failures that differ, and what ran each changed line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..build.kernel import is_code
from ..output import finding
from ..spec import rules
from ..spec.case import Case
from ..sweep import store
from ..sweep.job import Job
from .change import NEW, OLD, Change, Edit, Hunk
from .compare import Difference
from .pair import Pair

FOLDERS = ("fixed", "new")


@dataclass(frozen=True)
class Line:
    """One that is `removed` has its old number. `why` says why it did not run."""

    file: str
    line: int
    removed: bool
    ran: bool = False
    rules: list[str] = field(default_factory=list)
    workload: str = ""
    why: str = ""


@dataclass(frozen=True)
class Doubt:
    """A case that says nothing about the change. Without a `signature` it could not be run."""

    workload: str
    signature: str
    why: str
    command: str


@dataclass(frozen=True)
class Outcome:
    change: Change
    new: list[store.Finding]
    fixed: list[store.Finding]
    undecided: list[Doubt]
    errors: list[Doubt]
    lines: list[Line]
    records: list[store.Record]     # of the new code, for the cases that ran on both
    unchecked: dict[str, list[str]]


def _name(pair: Pair, job: Job) -> str:
    return "+".join(filter(None, [job.workload, job.variant or pair.new.load.variant]))


def _line(pairs: Sequence[Pair], file: str, number: int, side: int) -> Line:
    why = ("no workload builds it" if not any(pair.reads(file) for pair in pairs)
           else "it has no counters")
    for pair in pairs:
        probes = pair.sides[side].probes
        if statement := probes.at((file, number)):
            arcs = probes.of(statement)
            why = "no case reached it" if arcs else "the compiler left no code for it"
            for job in (twins[NEW].job for twins in pair.twins if twins[side].arcs & arcs):
                return Line(file, number, side == OLD, True, job.rules, _name(pair, job))
    return Line(file, number, side == OLD, why=why)


def _changed(edit: Edit, hunk: Hunk, is_built: bool) -> tuple[int, list[int]]:
    """The lines that have to run: the new ones or, if there are none, those that went."""
    staying = {function.function for function in edit.sources[NEW].functions}
    for side in NEW, OLD:
        source = edit.sources[side]
        if numbers := [number for number in hunk[side] if number in source.words and (
                not is_built or (item := source.at(number)) and item.function in staying)]:
            return side, numbers
    return NEW, []


def lines(change: Change, pairs: Sequence[Pair]) -> Iterator[Line]:
    for file, edit in change.edits.items():
        for hunk in edit.hunks if is_code(file) else ():
            side, numbers = _changed(edit, hunk, any(pair.reads(file) for pair in pairs))
            yield from (_line(pairs, file, number, side) for number in numbers)


def _doubt(pair: Pair, job: Job, signature: str, why: str) -> Doubt:
    case = Case(rules.parse_all(job.rules), seed=job.seed, abandon=job.abandon)
    return Doubt(_name(pair, job), signature, why,
                 finding.command(pair.new.subject.rig_for(job), case))


def of(change: Change, pairs: Sequence[Pair], new: list[store.Finding], fixed: list[store.Finding],
       doubted: Sequence[tuple[Pair, Difference]]) -> Outcome:
    return Outcome(
        change, new, fixed,
        [_doubt(pair, found.job, found.failure.signature, found.doubt) for pair, found in doubted],
        [_doubt(pair, after.job, "", after.record.note) for pair in pairs
         for before, after in pair.twins
         if after.record.verdict == "error" and not before.record.note],
        list(lines(change, pairs)), [twins[NEW].record for pair in pairs for twins in pair.twins],
        {pair.new.load.name: pair.new.rig.blind_spots(kmemleak=False) for pair in pairs})
