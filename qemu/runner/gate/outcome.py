# SPDX-License-Identifier: GPL-2.0
"""What a gate has found: the failures that differ, and what ran each changed line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..output import finding
from ..spec import rules
from ..spec.case import Case
from ..sweep import store
from ..sweep.job import Job
from .change import NEW, Change
from .compare import Difference
from .lines import Line, workload_of
from .pair import Pair

FOLDERS = ("fixed", "new")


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


def _doubt(pair: Pair, job: Job, signature: str, why: str) -> Doubt:
    case = Case(rules.parse_all(job.rules), seed=job.seed, abandon=job.abandon)
    return Doubt(workload_of(pair, job), signature, why,
                 finding.command(pair.new.subject.rig_for(job), case))


def _errors(pair: Pair) -> Iterator[Doubt]:
    """The cases that could not be run on the new code, unless the old code breaks them too."""
    for before, after in pair.twins:
        if after.record.note and (after.is_lost or not before.record.note):
            yield _doubt(pair, after.job, "", after.record.note)


def _partly_checked(pair: Pair) -> list[Doubt]:
    return [_doubt(pair, after.job, "the checker ran out of room",
                   "it did so only on the new code, and may have missed a failure")
            for before, after in pair.twins if before.is_whole and not after.is_whole][:1]


def of(change: Change, pairs: Sequence[Pair], lines: list[Line], new: list[store.Finding],
       fixed: list[store.Finding], doubted: Sequence[tuple[Pair, Difference]]) -> Outcome:
    undecided = [_doubt(pair, found.job, found.failure.signature, found.doubt)
                 for pair, found in doubted]
    return Outcome(
        change, new, fixed, undecided + [one for pair in pairs for one in _partly_checked(pair)],
        [error for pair in pairs for error in _errors(pair)], lines,
        [twins[NEW].record for pair in pairs for twins in pair.twins],
        {pair.new.load.name: pair.new.rig.blind_spots(kmemleak=False) for pair in pairs})
