# SPDX-License-Identifier: GPL-2.0
"""The two sides of one workload: where the change is on each, and a case's twin on the other."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence

from ..build.kernel import is_code, is_source
from ..build.patches import is_within
from ..build.places import Places, fit
from ..sweep.job import Fault, Job
from .change import NEW, OLD, Change
from .probes import union
from .side import Seen, Side
from .spots import Spot, Spots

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
        self._twins: dict[tuple[str, str], Sequence[Seen]] = {}

    def reads(self, file: str) -> bool:
        """Whether the file has a part in a module of either side."""
        if is_code(file):
            return any(side.rig.reads(file) for side in self.sides)
        return is_within(file, self.new.load.sources) and any(
            is_source(side.rig.ulp_build / file) for side in self.sides)

    @functools.cached_property
    def spots(self) -> Spots:
        return Spots(self.change, self.sides)

    def _function(self, side: int, name: str) -> str:
        """Its name on the other side, or that of the function which has its code there."""
        here, there = self.sides[side].probes, self.sides[1 - side].probes
        if (other := self.change.name_across(side, name)) in there.functions or (
                name not in here.functions):
            return other
        return next((found.function for item in here.functions[name].walk()
                     for line in self.change.across(side, item.file, item.last)
                     if (found := there.at(line))), name)

    def twin(self, side: int, job: Job) -> Job:
        """The same case for the other side. It lacks any fault that has no place there."""
        faults = []
        for fault in job.faults:
            settings = dict(fault.settings)
            for key in settings.keys() & {"caller", "at"}:
                settings[key] = self._function(side, settings[key])
            if "at" in settings:
                settings["at"] = place_across(self.change, side, self.sides[1 - side].rig.places,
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

    def error_paths(self, side: int, seen: Seen) -> list[int]:
        """For each part of the change to which only the case's faults led, its arcs across."""
        unusual = seen.arcs & ~self.sides[side].probes.normal
        return [there for spot in self.spots.changed if self.arcs(side, [spot]) & unusual
                and (there := self.arcs(1 - side, [spot]))]

    def slowed(self, job: Job) -> Iterator[Job]:
        """A case of the old code with a pause where the new has lines of its own."""
        probes, places = self.old.probes, self.old.rig.places
        goals = [spot.goals[OLD][0] for spot in self.spots.changed
                 if spot.hunk[NEW] and spot.goals[OLD]]
        for goal in goals[:_SLOWED_SPOTS]:
            start = probes.functions[goal.function].first
            for number in range(goal.last, start - 1, -1):
                if _has(places, at := f"{goal.file}:{number}", allocations=False):
                    for delay in _PAUSES_US:
                        pause = Fault("stall", (("at", at), ("delay_us", delay), ("times", "-1")))
                        yield dataclasses.replace(job, faults=(*job.faults, pause))
                    break
