# SPDX-License-Identifier: GPL-2.0
"""What a gate has found: the failures that differ, and what ran each changed line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...change.edits import NEW, Change
from ...change.lines import Line, workload_of
from ...change.pair import Pair
from ...change.series import Commit
from ...results.folder import Finding
from ...search.candidate import Candidate
from ...search.investigate import folder_name
from .behaviour import Shift
from .compare import Difference

# For what only the old code has, and only the new.
FOLDERS = ("fixed", "new")
CONTRAST_FOLDERS = ("better", "worse")


@dataclass(frozen=True)
class Doubt:
    """A case that says nothing about the change. Without a `signature` it could not be run."""

    workload: str
    signature: str
    why: str
    command: str


@dataclass(frozen=True)
class Contrast:
    """A difference in behaviour. If a case shows it, `path` has its folders "old" and "new"."""

    workload: str
    signature: str
    old: float | str
    new: float | str
    command: str = ""
    path: str = ""


@dataclass(frozen=True)
class Extent:
    """How many planned cases the gate got through, of those near the change and of all."""

    near_done: int
    near: int
    done: int
    all: int


@dataclass(frozen=True)
class Answer:
    change: Change
    new: list[Finding]
    fixed: list[Finding]
    undecided: list[Doubt]
    errors: list[Doubt]
    lines: list[Line]
    cases: int      # that ran on both sides
    unchecked: dict[str, list[str]]
    plan: Extent
    worse: Sequence[Contrast] = ()
    better: Sequence[Contrast] = ()
    # By the side that has a finding or is worse, and the signature.
    commits: Mapping[tuple[int, str], Commit] = field(default_factory=dict)


def _doubt(pair: Pair, case: Candidate, signature: str, why: str) -> Doubt:
    return Doubt(workload_of(pair, case), signature, why, pair.new.executor.command(case))


def contrast(pair: Pair, shift: Shift, out: Path) -> Contrast:
    """Saves its case, as it runs on each side, below `out`."""
    if not (case := shift.case):
        return Contrast(pair.new.base().workload, shift.signature, shift.old, shift.new)
    path = out / folder_name((case.workload, "", shift.signature))
    for side, twin, name in (pair.old, pair.twin(NEW, case), "old"), (pair.new, case, "new"):
        if evidence := side.executor.run_alone(twin).evidence:
            evidence.save(path / name)
    return Contrast(workload_of(pair, case), shift.signature, shift.old, shift.new,
                    pair.new.executor.command(case), str(path))


def _errors(pair: Pair) -> Iterator[Doubt]:
    """The cases that could not be run on the new code, unless the old code breaks them too."""
    for before, after in pair.twins:
        if after.error and (after.is_lost or not before.error):
            yield _doubt(pair, after.candidate, "", after.error)


def _partly_checked(pair: Pair) -> list[Doubt]:
    return [_doubt(pair, after.candidate, "the checker ran out of room",
                   "it did so only on the new code, and may have missed a failure")
            for before, after in pair.twins if before.is_whole and not after.is_whole][:1]


def of(pairs: Sequence[Pair], lines: list[Line], new: list[Finding], fixed: list[Finding],
       doubted: Sequence[tuple[Pair, Difference]], extent: Extent) -> Answer:
    undecided = [_doubt(pair, found.candidate, found.failure.signature, found.doubt)
                 for pair, found in doubted]
    undecided += [one for pair in pairs for one in _partly_checked(pair)]
    return Answer(
        pairs[0].change, new, fixed, undecided, [one for pair in pairs for one in _errors(pair)],
        lines, sum(len(pair.twins) for pair in pairs),
        {pair.new.base().workload: pair.new.rig.blind_spots(kmemleak=False) for pair in pairs},
        extent)
