# SPDX-License-Identifier: GPL-2.0
"""The cases with one more fault, from the census of what followed the last.

What is chosen depends only on the scout's own run and on the run without faults. So the shard
that runs a scout can run all that follows from it, and shards together have the cases of one sweep.
"""

import dataclasses
from dataclasses import dataclass
from typing import Iterable, Iterator

from ..spec import schema
from ..spec.schema import DISRUPTIVE, Variant
from .census import Census, Site
from .job import Fault, Job, stable_hash
from .plan import Scope, fault_at, job_for, sites_for
from .visits import PLAIN

# After the first round of single faults.
FLOOR = 1.0
RACE_FLOOR = 3.0
# A lasting fault would fail every attempt to recover in the same way; a few show as much.
REPEATS = 3
FEW = 4

# How new a site is: no run without faults has it, one has it but not while traffic flows, or
# it is part of the traffic. And how many sites of each sort one scout gets.
UNSEEN, CONNECTING, TRAFFIC = range(3)
QUOTA = (3, 2, 1)
# The same for the kinds that act in the ULP, by their event.
ULP_QUOTAS = {"alloc": (4, 1, 0), "place": (4, 1, 0)}


@dataclass(frozen=True)
class Familiar:
    """The places of a run without faults: all of them, its traffic's, and those only of `load`.

    Also the groups of the jobs that were planned from it, and the lines that it ran.
    """

    anywhere: frozenset[str]
    traffic: frozenset[str]
    starting: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    lines: frozenset[str] = frozenset()

    def is_of_start(self, place: str) -> bool:
        """For a device that comes later, the same code runs without the module's init around it."""
        return any(f"{other}<".startswith(f"{place}<") for other in self.starting)

    def sort_of(self, place: str) -> int:
        return TRAFFIC if place in self.traffic else CONNECTING if place in self.anywhere \
            else UNSEEN


def _disruptive_sites(census: Census, scope: Scope) -> Iterator[tuple[str, Variant, Site]]:
    for variant in scope.variants():
        if variant.weight <= DISRUPTIVE or "place" in variant.events and not variant.cue:
            for site in sites_for(variant, census):
                yield f"{variant.label} {site.place}", variant, site


def places(censuses: Iterable[Census], scope: Scope) -> frozenset[str]:
    return frozenset(place for census in censuses
                     for place, _, _ in _disruptive_sites(census, scope))


def survey(scout: Job) -> Job:
    return dataclasses.replace(scout, census=True, scout=False, group=f"census {scout.group}",
                               family="census", floor=FLOOR * len(scout.faults))


def further_faults(scout: Job, after: Census, familiar: Familiar, new_lines: int,
                   scope: Scope) -> Iterator[Job]:
    """`new_lines` is how much ULP code the scout ran that a run without faults does not.

    The pairs of faults are too many, and every recovery passes much the same sites. So each scout
    gets its own sample of them, and the scouts together cover the sites.
    """
    pools: dict[tuple[str, int], list[tuple[Variant, Site]]] = {}
    for place, variant, site in sorted(_disruptive_sites(after, scope),
                                       key=lambda s: stable_hash(scout.id, s[0], s[2].device)):
        # No ULP tries again on a device on which it failed to start, so it could not recover.
        if not familiar.is_of_start(place) and (site.sort < PLAIN or scope.every):
            event = next(filter(ULP_QUOTAS.__contains__, variant.events), "")
            pools.setdefault((event, familiar.sort_of(place)), []).append((variant, site))

    # A scout that ran more new code gets more cases, and gets them sooner.
    bonus = new_lines.bit_length() // 4
    for (event, sort), candidates in sorted(pools.items()):
        quota = ULP_QUOTAS[event][sort] if event else QUOTA[sort] + bonus * (sort != TRAFFIC)
        for variant, site in candidates[:None if scope.every else quota]:
            draw = int(stable_hash(scout.id, variant.label, site.what), 16)
            first = sort == TRAFFIC or event == "place" or draw % 2
            times = REPEATS if variant.can_last and draw // 2 % 4 == 0 else 0
            # How often a busy site comes varies from one recovery to the next.
            late = len(site.matches) - 1 if len(site.matches) <= FEW else len(site.matches) // 4
            fault = fault_at(variant, site, site.matches[0 if first else late], "", times)
            job = job_for(scout, variant, site, dataclasses.replace(fault, follows="previous"))
            yield dataclasses.replace(
                job, floor=(FLOOR + sort / 2) * len(scout.faults) - new_lines / (new_lines + 100),
                scout=len(job.faults) < scope.depth and not event
                and (variant, site) == candidates[0])


def races(scout: Job, scope: Scope) -> Iterator[Job]:
    """The scout again on at least two CPUs, with another seed and something slowed down."""
    if scout.phase != "run":
        return
    draw = int(scout.id, 16)
    slowers = sorted((Fault(way.kind, way.settings) for kind in schema.load().kinds.values()
                      for way in kind.slows), key=lambda fault: len(fault.settings))
    for number, slower in enumerate(slowers):
        if scope.every or draw % len(slowers) == number:
            # The slower comes first, so that the case counts as one of the scout's kind.
            yield dataclasses.replace(
                scout, faults=(slower,) + scout.faults, seed=scout.seed + 1 + draw % 1000,
                cpus=max(scout.cpus, 2), scout=False, group=f"race {scout.group}", family="race",
                floor=RACE_FLOOR)
