# SPDX-License-Identifier: GPL-2.0
"""The two sides of one workload: where the change is on each, and a case's twin on the other."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..build import module_build
from ..build.kernel import is_code
from ..build.patches import is_within
from ..build.places import Places, fit
from ..sweep.job import Fault, Job
from .change import NEW, OLD, Change, Edit, Hunk
from .probes import union
from .side import Seen, Side
from .statements import LABEL, Statement

# A word that more statements have says nothing of which of them a change is about.
RARE = 8
_NEAR = 12
_SLOWED_SPOTS = 3
_PAUSES_US = ("100", "20000")


@dataclass(frozen=True)
class Spot:
    """A hunk, with the statements on each side that run when it does."""

    file: str
    hunk: Hunk
    goals: tuple[list[Statement], list[Statement]] = dataclasses.field(compare=False)


def next_to(function: Statement, at: int, depth: int) -> Statement:
    """The statement that runs when code would that is put before line `at`, at this depth."""
    inside = list(function.walk())
    earlier = [item for item in inside if item.first < at][-1]
    later = next((item for item in inside if item.first >= at), None)
    while earlier.parent and earlier.depth > depth:
        earlier = earlier.parent
    if not later or later.depth != depth or later.tokens[0] == "else":
        return earlier
    return earlier if later.kind == LABEL and earlier.runs_on else later


def _goals(side: Side, file: str, numbers: range, words: Sequence[str], depth: int
           ) -> list[Statement]:
    """Its own statements, else those that use what it defines, else one that is next to it."""
    probes = side.probes
    if own := [item for number in numbers if (item := probes.at((file, number)))]:
        return list(dict.fromkeys(own))
    holders = [function for function in getattr(probes.sources.get(file), "functions", ())
               if function.first < numbers.start <= list(function.walk())[-1].last + 1]
    if not holders:
        return [item for word in words if len(probes.mentions.get(word, ())) <= RARE
                for item in probes.mentions.get(word, ())]
    return [next_to(holders[0], numbers.start, depth)]


def _has(places: Places, at: str, allocations: bool) -> bool:
    try:
        return fit(places.find(at, allocations))
    except ValueError:
        return False


def _lines_across(change: Change, side: int, file: str, number: int) -> Sequence[int]:
    edit = change.edits.get(file)
    return edit.across(side, number) if edit else [number]


def place_across(change: Change, side: int, places: Places, at: str, is_stall: bool) -> str:
    """An `at` of `side` among the `places` of the other, if it is there."""
    end, _, number = at.rpartition(":")
    if not number.isdigit():
        return at * _has(places, at, not is_stall)
    file = next((file for file in change.edits if f"/{file}".endswith(f"/{end}")), "")
    # A task can as well be held at one of the lines that follow.
    lines = (other for step in range(_NEAR if is_stall else 1)
             for other in _lines_across(change, side, file, int(number) + step))
    return next((other for line in lines
                 if _has(places, other := f"{end}:{line}", not is_stall)), "")


class Pair:
    def __init__(self, change: Change, sides: Sequence[Side]) -> None:
        self._change, self.sides = change, sides
        self.old, self.new = sides
        self._twins: dict[tuple[str, str], Sequence[Seen]] = {}
        self.seeds = {self.old.bench.seed}      # cases with others only check on a failure

    def reads(self, file: str) -> bool:
        """Whether the file has a part in a module of either side."""
        if not is_code(file):
            return is_within(file, self.new.load.sources)
        return any(module_build.has_read(build, file)
                   for side in self.sides for build in side.rig.built)

    def _spots(self, edit: Edit) -> Iterator[Spot]:
        for hunk in edit.hunks:
            words = [edit.sources[side].words[number] for side in (OLD, NEW)
                     for number in hunk[side] if number in edit.sources[side].words]
            if words:
                depths = [item.depth for side in (OLD, NEW) for number in hunk[side]
                          if (item := edit.sources[side].at(number))]
                defined = [word for line in words if not depths for word in line[-1:]]
                old, new = (_goals(side, edit.file, numbers, defined, min(depths, default=1))
                            for side, numbers in zip(self.sides, hunk))
                yield Spot(edit.file, hunk, (old, new))

    @functools.cached_property
    def spots(self) -> list[Spot]:
        return [spot for edit in self._change.edits.values() for spot in self._spots(edit)]

    def _function(self, side: int, name: str) -> str:
        """Its name on the other side."""
        here, there = self.sides[side].probes, self.sides[1 - side].probes
        if name in there.functions or name not in here.functions:
            return name
        function = here.functions[name]
        return next((found.function for item in function.walk()
                     for number in _lines_across(self._change, side, item.file, item.last)
                     if (found := there.at((item.file, number)))), name)

    def twin(self, side: int, job: Job) -> Job:
        """The same case for the other side. It lacks any fault that has no place there."""
        faults = []
        for fault in job.faults:
            settings = dict(fault.settings)
            for key in settings.keys() & {"caller", "at"}:
                settings[key] = self._function(side, settings[key])
            if "at" in settings:
                settings["at"] = place_across(self._change, side, self.sides[1 - side].rig.places,
                                              settings["at"], fault.kind == "stall")
            if settings.get("at") != "":
                faults.append(dataclasses.replace(fault, settings=tuple(settings.items())))
        return dataclasses.replace(job, faults=tuple(faults))

    def run(self, side: int, jobs: Iterable[Job]) -> list[Sequence[Seen]]:
        """Each on `side` and its twin on the other. What they saw is given by side."""
        jobs = list(jobs)
        waits = [one.start(job if number == side else self.twin(side, job) for job in jobs)
                 for number, one in enumerate(self.sides)]
        twins: list[Sequence[Seen]] = list(zip(*(wait() for wait in waits)))
        self._twins.update(((old.job.id, new.job.id), (old, new)) for old, new in twins)
        return twins

    @property
    def twins(self) -> list[Sequence[Seen]]:
        """All that have run on both sides, the plainest first."""
        return sorted(self._twins.values(), key=lambda twins: self.new.plainness(twins[NEW]))

    def arcs(self, side: int, spots: Iterable[Spot]) -> int:
        probes = self.sides[side].probes
        return union(probes.of(goal) for spot in spots for goal in spot.goals[side])

    def slowed(self, side: int, job: Job) -> Iterator[Job]:
        """The case with a pause where the other side has lines of its own, which take time."""
        probes, places = self.sides[side].probes, self.sides[side].rig.places
        goals = [spot.goals[side][0] for spot in self.spots
                 if spot.hunk[1 - side] and spot.goals[side]]
        for goal in goals[:_SLOWED_SPOTS]:
            start = probes.functions[goal.function].first
            for number in range(goal.last, start - 1, -1):
                if _has(places, at := f"{goal.file}:{number}", allocations=False):
                    for delay in _PAUSES_US:
                        pause = Fault("stall", (("at", at), ("delay_us", delay), ("times", "-1")))
                        yield dataclasses.replace(job, faults=(*job.faults, pause))
                    break
