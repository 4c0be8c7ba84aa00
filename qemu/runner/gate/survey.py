# SPDX-License-Identifier: GPL-2.0
"""What a census says of a case, in the form that aiming needs: which fault can strike when."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..build.flow import Line
from ..build.places import Places
from ..spec import schema
from ..sweep import plan
from ..sweep.census import CALLS, Census, Site
from ..sweep.job import Job
from ..sweep.trial import Trial

_FIRST_MATCHES = 4
_VISITS = 2
_STALL = "stall"


class Shot(NamedTuple):
    job: Job
    time: float
    is_call: bool       # that the ULP makes, and that fails
    turn: int           # among the shots at one site
    below: tuple[str, ...] = ()     # as in its site


class Stop(NamedTuple):
    time: float
    at: str
    phase: str
    match: int


@dataclass(frozen=True)
class Survey:
    base: Job
    shots: list[Shot]
    stops: dict[Line, list[Stop]]
    # Of a case without faults: what the device can do by itself, the most different first.
    upsets: list[Job]

    def stalls(self, stop: Stop) -> Iterator[Job]:
        """The plain one, and then those that set off a fault."""
        for variant in schema.load().kinds[_STALL].variants:
            site = Site("", stop.at, (("at", stop.at),), (stop.match,))
            yield _job(self.base, variant, site, stop.match, stop.phase)


def fails_a_call(kind: str) -> bool:
    ways = schema.load().kinds[kind].variants if kind else ()
    return bool(ways) and all({*CALLS, "alloc"}.issuperset(way.events) for way in ways)


def _job(base: Job, variant: schema.Variant, site: Site, match: int, phase: str) -> Job:
    fault = plan.fault_at(variant, site, match, phase)
    return plan.job_for(base, variant, site,
                        dataclasses.replace(fault, follows="previous") if base.faults else fault)


def _shots(base: Job, phase: str, census: Census) -> Iterator[Shot]:
    for variant in plan.Scope().variants():
        if variant.weight <= schema.DISRUPTIVE and variant.kind != _STALL:
            for site in plan.sites_for(variant, census):
                matches = list(zip(site.matches, site.times))
                chosen = dict.fromkeys([matches[0], matches[-1], *matches[:_FIRST_MATCHES]])
                for turn, (match, time) in enumerate(chosen):
                    yield Shot(_job(base, variant, site, match, phase), time,
                               fails_a_call(variant.kind), turn, site.below)


def _upsets(base: Job, censuses: Mapping[str, Census], devices: list[str]) -> list[Job]:
    kinds = frozenset(kind for kind in schema.load().kinds
                      if kind != _STALL and not fails_a_call(kind))
    turns: Counter[object] = Counter()

    def turn(key: object) -> int:
        turns[key] += 1
        return turns[key]

    jobs = sorted(plan.first_faults(base, censuses, devices, plan.Scope(1, only=kinds)),
                  key=lambda job: turn(job.group))
    return sorted(jobs, key=lambda job: job.weight * turn((job.kind, job.weight)))


def stops_by_line(censuses: Mapping[str, Census], places: Places) -> dict[Line, list[Stop]]:
    """
    A line that calls an inline function is aimed at itself. A stall within that function would
    count the other callers too, and these may differ between the old code and the new.
    """
    stops: dict[Line, list[Stop]] = {}
    for phase, census in censuses.items():
        visits: Counter[object] = Counter()
        for visit in census.visits.stops:
            for depth, frame in enumerate(visit.frames, 1):
                visits[way := visit.frames[:depth]] += 1
                if visits[way] <= _VISITS and (at := places.aim(frame, allocations=False)):
                    stops.setdefault((frame.file, frame.line), []).append(
                        Stop(visit.time, at, phase, visits[way]))
    return stops


def of(trial: Trial) -> Survey:
    base = dataclasses.replace(trial.job, census=False)
    censuses = {"": trial.census_of_recovery()} if base.faults else trial.census_by_phase()
    return Survey(base, [shot for phase, census in censuses.items()
                         for shot in _shots(base, phase, census)],
                  stops_by_line(censuses, trial.rig.places),
                  [] if base.faults else _upsets(base, censuses, trial.rig.workload.devices))
