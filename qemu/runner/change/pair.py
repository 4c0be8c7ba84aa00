# SPDX-License-Identifier: GPL-2.0
"""The two sides of one workload: where the change is on each, and a case's twin on the other."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from ..build.kernel import is_code, is_source
from ..build.patch_reach import is_prose
from ..build.patches import is_within
from ..build.places import Places, fit
from ..coverage.code import union
from ..search.candidate import Candidate, Fault
from ..search.outcome import Outcome
from .edits import NEW, OLD, Change
from .side import Side
from .spots import Spot, Spots

# A case's outcomes on the old code and on the new.
Twins = tuple[Outcome, Outcome]

_NEAR = 12
_SLOWED_SPOTS = 3
_PAUSES_US = ("100", "20000")


def _has(places: Places, at: str, allocations: bool) -> bool:
    try:
        return fit(places.find(at, allocations))
    except ValueError:
        return False


def place_across(change: Change, side: int, places: Places, at: str, is_stall: bool) -> str:
    """An `at` of `side` among the `places` of the other, if it is there."""
    end, _, number = at.rpartition(":")
    if not number.isdigit():
        return at if _has(places, at, not is_stall) else ""
    file = next((file for file in change.edits if f"/{file}".endswith(f"/{end}")), end)
    # A task can as well be held at one of the lines that follow.
    others = (f"{end if other_file == file else other_file}:{line}"
              for step in range(_NEAR if is_stall else 1)
              for other_file, line in change.across(side, file, int(number) + step))
    return next((other for other in others if _has(places, other, not is_stall)), "")


class Pair:
    def __init__(self, change: Change, sides: Sequence[Side]) -> None:
        self.change, self.sides = change, sides
        self.old, self.new = sides
        self._twins: dict[tuple[str, str], Twins] = {}

    def reads(self, file: str) -> bool:
        """Whether the file has a part in a module of either side."""
        if is_code(file):
            return any(side.rig.reads(file) for side in self.sides)
        if self.change.own:
            return any((build / file).exists() for side in self.sides for build in side.rig.built
                       if build != side.rig.driver and not is_prose(file))
        return is_within(file, self.new.rig.workload.sources) and any(
            is_source(side.rig.ulp_build / file) for side in self.sides)

    @functools.cached_property
    def spots(self) -> Spots:
        return Spots(self.change, self.sides)

    def _function(self, side: int, name: str) -> str:
        """Its name on the other side, or that of the function which has its code there."""
        here, there = self.sides[side].statements, self.sides[1 - side].statements
        if (other := self.change.name_across(side, name)) in there.functions or (
                name not in here.functions):
            return other
        return next((found.function for item in here.functions[name].walk()
                     for line in self.change.across(side, item.file, item.last)
                     if (found := there.at(line))), name)

    def twin(self, side: int, case: Candidate) -> Candidate:
        """The same case for the other side. It lacks any fault that has no place there."""
        faults = []
        for fault in case.faults:
            settings = dict(fault.settings)
            for key in settings.keys() & {"caller", "at"}:
                settings[key] = self._function(side, settings[key])
            if "at" in settings:
                settings["at"] = place_across(self.change, side, self.sides[1 - side].rig.places,
                                              settings["at"], fault.is_stall)
            if settings.get("at") != "":
                faults.append(fault._replace(settings=tuple(settings.items())))
        return case._replace(faults=tuple(faults), side=1 - side, functions=tuple(
            self._function(side, name) for name in case.functions))

    def in_old_terms(self, case: Candidate) -> Candidate:
        """So that a case is known once, unless only the new code has its place."""
        if case.side == NEW and self.twin(OLD, old := self.twin(NEW, case)).id == case.id:
            return old
        return case

    def complete(self, side: int, outcomes: Sequence[Outcome]) -> list[Twins]:
        """
        Runs the twins of cases that have run on `side`; this is for a worker. A batch has other
        timing, so a case that has failed alone is compared with one that has run alone.
        """
        others = self.sides[1 - side].outcomes([self.twin(side, one.candidate) for one in outcomes])
        found = zip(outcomes, others) if side == OLD else zip(others, outcomes)
        return [(self.old.alone(old.candidate), self.new.alone(new.candidate))
                if (old.is_batched and new.verdict in ("fail", "error")
                    or new.is_batched and old.failures) else (old, new) for old, new in found]

    def note(self, twins: Twins) -> None:
        for side, outcome in zip(self.sides, twins):
            side.note(outcome)
        ids = twins[OLD].candidate.id, twins[NEW].candidate.id
        self._twins[ids] = self.old.seen[ids[OLD]], self.new.seen[ids[NEW]]

    def run(self, side: int, cases: Iterable[Candidate]) -> list[Twins]:
        """Each alone on `side`, and its twin on the other."""
        cases = list(cases)
        waits = [one.start(case if number == side else self.twin(side, case) for case in cases)
                 for number, one in enumerate(self.sides)]
        found = list(zip(waits[OLD](), waits[NEW]()))
        for twins in found:
            self.note(twins)
        return found

    @property
    def twins(self) -> list[Twins]:
        """All that have run on both sides, the simplest first."""
        def order(twins: Twins) -> tuple[object, ...]:
            new = twins[NEW]
            return (new.candidate.seed != self.new.base().seed, new.candidate.complexity,
                    not new.fired, new.is_batched)

        return sorted(self._twins.values(), key=order)

    def arcs(self, side: int, spots: Iterable[Spot]) -> int:
        statements = self.sides[side].statements
        return union(statements.arcs_of(goal) for spot in spots for goal in spot.goals[side])

    def error_paths(self, side: int, outcome: Outcome) -> list[int]:
        """For each part of the change to which only the case's faults led, its arcs across."""
        unusual = outcome.arcs & ~self.sides[side].statements.normal
        return [there for spot in self.spots.changed if self.arcs(side, [spot]) & unusual
                and (there := self.arcs(1 - side, [spot]))]

    def slowed(self, case: Candidate) -> Iterator[Candidate]:
        """A case of the old code with a pause where the new has calls of its own."""
        statements, places = self.old.statements, self.old.rig.places
        goals = [spot.goals[OLD][0] for spot in self.spots.changed
                 if self.spots.adds_calls and spot.hunk[NEW] and spot.goals[OLD]]
        for goal in goals[:_SLOWED_SPOTS]:
            start = statements.functions[goal.function].first
            for number in range(goal.last, start - 1, -1):
                if _has(places, at := f"{goal.file}:{number}", allocations=False):
                    for delay in _PAUSES_US:
                        pause = Fault("stall", (("at", at), ("delay_us", delay), ("times", "-1")))
                        yield case._replace(faults=(*case.faults, pause))
                    break
