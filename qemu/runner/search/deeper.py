# SPDX-License-Identifier: GPL-2.0
"""The candidates with one more fault, from the census of the recovery from the last.

What is chosen depends only on the scout's own run and on the run without faults. So the shard
that runs a scout can run all that follows from it, and shards together have the cases of one sweep.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ..spec import schema
from ..spec.schema import DISRUPTIVE, Way
from .candidate import Candidate, Fault, stable_hash
from .census import Census, Site
from .plan import Scope, sites_for, with_fault
from .visits import REDUNDANT

# These are added to the ranks. A census costs as much as several cases.
FLOOR = 1.0
CENSUS_FLOOR = 2.0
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


def _disruptive_sites(census: Census, scope: Scope) -> Iterator[tuple[str, Way, Site]]:
    for way in scope.ways():
        if way.weight <= DISRUPTIVE or "place" in way.events and not way.cue:
            for site in sites_for(way, census):
                yield f"{way.label} {site.place}", way, site


def _places(censuses: Iterable[Census], scope: Scope) -> set[str]:
    return {place for census in censuses for place, _, _ in _disruptive_sites(census, scope)}


@dataclass(frozen=True)
class Familiar:
    """The places of a run without faults: all of them, its traffic's, and those only of `load`."""

    anywhere: set[str]
    traffic: set[str]
    starting: set[str]

    @staticmethod
    def of(censuses: Mapping[str, Census], scope: Scope) -> "Familiar":
        load = _places([censuses["load"]], scope)
        later = _places((census for phase, census in censuses.items() if phase != "load"), scope)
        return Familiar(load | later, _places([censuses["run"], censuses["idle"]], scope),
                        load - later)

    def is_of_start(self, place: str) -> bool:
        """For a device that comes later, the same code runs without the module's init around it."""
        return any(f"{other}<".startswith(f"{place}<") for other in self.starting)

    def sort_of(self, place: str) -> int:
        if place in self.traffic:
            return TRAFFIC
        return CONNECTING if place in self.anywhere else UNSEEN


def _novelty(new_arcs: int) -> float:
    """From 0 towards 1, by how much code a case ran that a run without faults does not."""
    return new_arcs / (new_arcs + 100)


def census_of(scout: Candidate, new_arcs: int) -> Candidate:
    return scout._replace(census=True, scout=False, group=f"census {scout.group}", family="census",
                          floor=CENSUS_FLOOR * len(scout.faults) - _novelty(new_arcs))


def at_every_site(scout: Candidate, after: Census, scope: Scope) -> Iterator[Candidate]:
    """For an objective that can tell which of them matter."""
    return (with_fault(scout, way, site, min(site.matches))
            for _, way, site in _disruptive_sites(after, scope) if site.risk < REDUNDANT)


def further_faults(scout: Candidate, after: Census, familiar: Familiar, new_arcs: int,
                   scope: Scope) -> Iterator[Candidate]:
    """
    The pairs of faults are too many, and every recovery passes much the same sites. So each scout
    gets its own sample of them, and the scouts together cover the sites.
    """
    pools: dict[tuple[str, int], list[tuple[Way, Site]]] = {}
    seed = scout.id
    for place, way, site in sorted(_disruptive_sites(after, scope),
                                   key=lambda item: stable_hash(seed, item[0], item[2].device)):
        # No ULP tries again on a device on which it failed to start, so it could not recover.
        if not familiar.is_of_start(place) and (site.risk < REDUNDANT or scope.every):
            event = next(filter(ULP_QUOTAS.__contains__, way.events), "")
            pools.setdefault((event, familiar.sort_of(place)), []).append((way, site))

    for (event, sort), pool in sorted(pools.items()):
        quota = ULP_QUOTAS[event][sort] if event else QUOTA[sort]
        # A scout that ran more new code gets more cases, and gets them sooner.
        if not event and sort != TRAFFIC:
            quota += new_arcs.bit_length() // 4
        for way, site in pool[:None if scope.every else quota]:
            draw, matches = int(stable_hash(seed, way.label, site.what), 16), list(site.matches)
            is_first = sort == TRAFFIC or event == "place" or draw % 2
            # How often a busy site comes varies from one recovery to the next.
            late = len(matches) - 1 if len(matches) <= FEW else len(matches) // 4
            one = with_fault(scout, way, site, matches[0 if is_first else late],
                             times=REPEATS if way.can_last and draw // 2 % 4 == 0 else 0)
            yield one._replace(
                floor=(FLOOR + sort / 2) * len(scout.faults) - _novelty(new_arcs),
                scout=len(one.faults) < scope.depth and not event and (way, site) == pool[0])


def on_two_cpus(scout: Candidate, scope: Scope) -> Iterator[Candidate]:
    """The scout again, with another seed and something slowed down."""
    if scout.phase != "run":
        return
    draw = int(scout.id, 16)
    slowers = sorted((Fault(way.kind, way.settings) for kind in schema.load().kinds.values()
                      for way in kind.slows), key=lambda fault: len(fault.settings))
    for number, slower in enumerate(slowers):
        if scope.every or draw % len(slowers) == number:
            # The slower comes first, so that the case counts as one of the scout's kind.
            yield scout._replace(
                faults=(slower, *scout.faults), seed=scout.seed + 1 + draw % 1000,
                cpus=max(scout.cpus, 2), scout=False, group=f"race {scout.group}", family="race",
                floor=RACE_FLOOR)
