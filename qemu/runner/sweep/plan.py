# SPDX-License-Identifier: GPL-2.0
"""The cases with one fault, from the census of a run without any."""

import dataclasses
import itertools
from dataclasses import dataclass
from typing import Container, Iterable, Iterator, Mapping, Sequence

from ..spec import schema
from ..spec.schema import BEYOND, DISRUPTIVE, Variant
from .census import Census, Site
from .job import Fault, Job, Pairs
from .visits import PLAIN

# In the order in which a site that occurs in several of them is tried.
PHASES = ("run", "setup", "load", "teardown", "idle")
# A scan by kmemleak costs as much as many cases, so the faults of this many share one.
LEAK_BATCH = 16
LEAK_FLOOR = 3.0
SLOW_FLOOR = 1.2
# At the end of the first round.
TEARDOWN_FLOOR = 0.3
# A stall is a step later for each sort of place, and one more in the flow of data. How much later,
# and how many of the visits to its place are tried, at each step.
STALL_STEP = 1.0
END_GAIN = 0.9
VISITS_TRIED = (3, 2, 1, 1)
CUED_VISITS_TRIED = (3, 2, 1, 0)
# A workload's variants need guests of their own, which wait until the first round is over.
VARIANT_FLOOR = 2.0


@dataclass(frozen=True)
class Scope:
    """What the user has asked a sweep to cover."""

    depth: int = 2
    every: bool = False
    only: frozenset[str] = frozenset()

    def has(self, word: str, among: Sequence[str]) -> bool:
        """`only` limits the kinds if it names one, and likewise the phases."""
        return word in self.only or self.only.isdisjoint(among)

    def has_phase(self, phase: str) -> bool:
        return self.has(phase, PHASES)

    def variants(self) -> list[Variant]:
        """The lightest first and, of those, the plainest that leave the device as it is."""
        kinds = schema.load().kinds
        return sorted((variant for kind in kinds.values() if self.has(kind.name, list(kinds))
                       for variant in kind.variants if not variant.cue
                       or self.depth > 1 and self.has(variant.cue, list(kinds))),
                      key=lambda variant: (variant.weight, kinds[variant.kind].removes_device,
                                           len(variant.settings)))


def sites_for(variant: Variant, census: Census) -> list[Site]:
    """Those at which the schema lets the kind be aimed, and at which a device could do that."""
    kind = schema.load().kinds[variant.kind]

    def allowed(key: str, value: str) -> bool:
        attribute = kind.attributes.get(key)
        return attribute is not None and (not attribute.values or value in attribute.values)

    return [site for event in variant.events for site in census.sites(event, variant.by)
            if all(allowed(*pair) for pair in site.filters)
            and fault_at(variant, site, 1, "").grade != BEYOND]


def fault_at(variant: Variant, site: Site, match: int, phase: str, times: int = 0) -> Fault:
    settings = {**({"device": site.device} if site.device else {}), **dict(site.filters),
                **dict(variant.settings)}
    if match > 1:
        settings["nth"] = str(match)
    if times:
        settings["times"] = str(times)
    return Fault(variant.kind, tuple(settings.items()), phase)


def job_for(base: Job, variant: Variant, site: Site, fault: Fault) -> Job:
    """`base` with one more fault, and any that this sets off."""
    verb = dict(site.filters).get("verb", "")
    cued = [Fault(variant.cue, (("fire", "1"),), follows="previous")] * bool(variant.cue)
    return dataclasses.replace(
        base, faults=(*base.faults, fault, *cued), site=f"{site.device} {site.what}".strip(),
        group=f"{len(base.faults)} {variant.label} {site.place}",
        family=f"{variant.kind} {verb}{variant.cue}", weight=variant.weight, floor=0.0,
        census=False, scout=False)


def _attempts(variant: Variant, site: Site, every: bool) -> list[tuple[int, int]]:
    """Pairs of a match number and `times` (0 for the variant's own), the most different first."""
    matches = site.matches
    first, middle, last = matches[0], matches[len(matches) // 2], matches[-1]
    if variant.thorough:
        chosen = [first, middle, last, *matches[1:2]]
    else:
        chosen = [middle]
    chosen = list(dict.fromkeys(chosen + list(matches if every else ())))
    attempts = [(match, 0) for match in chosen]
    if variant.can_last:
        attempts.insert(3, (chosen[0], -1))
        attempts += [(match, -1) for match in chosen[1:]]
    return attempts


def _quiet_sites(variant: Variant, devices: Sequence[str], sites: Sequence[Site]) -> list[Site]:
    """An idle device may see no packet to set a fault off, but some kinds can be fired."""
    if "fire" not in schema.load().kinds[variant.kind].attributes or "packet" not in variant.events:
        return []
    fire: Pairs = (("fire", "1"),)
    return [Site(device, "", fire, (1,)) for device in devices
            if all(site.device != device for site in sites)]


def _variant_jobs(base: Job, variant: Variant, censuses: Mapping[str, Census],
                  devices: Sequence[str], scope: Scope) -> Iterator[Job]:
    places: dict[str, list[list[Job]]] = {}
    for phase in filter(scope.has_phase, PHASES):
        sites = sites_for(variant, censuses[phase])
        quiet = _quiet_sites(variant, devices, sites) if phase == "idle" else []
        for site in sites + quiet:
            attempts = [(1, 0)] if site in quiet else _attempts(variant, site, scope.every)
            places.setdefault(site.place, []).append([
                job_for(base, variant, site, fault_at(variant, site, match, phase, times))
                for match, times in attempts])

    for by_site in places.values():
        # What a failed allocation leaves behind depends on how far the ULP has come.
        if "alloc" in variant.events:
            by_site = [[dataclasses.replace(job, group=f"{job.group} {job.phase}") for job in jobs]
                       for jobs in by_site]
        # Another phase or path differs more than another occurrence does.
        jobs = [job for row in itertools.zip_longest(*by_site) for job in row if job]
        if not (variant.thorough or scope.every):
            jobs = jobs[:2 if variant.weight <= DISRUPTIVE else 1]
        if variant.weight <= DISRUPTIVE and not schema.load().kinds[variant.kind].is_in_ulp:
            if jobs[0].phase == "run":
                jobs.insert(2, dataclasses.replace(jobs[0], abandon=True))
            if jobs[0].phase != "teardown":
                jobs[0] = dataclasses.replace(jobs[0], scout=scope.depth > 1)
        yield from jobs


def _ends_of_functions(sites: Sequence[Site]) -> set[Site]:
    """Most stalls in a function do what one at its start or its end does, so those come first."""
    return {site for order in (sites, sites[::-1])
            for site in {site.what.split()[-1]: site for site in order}.values()}


def _stalls(base: Job, variant: Variant, censuses: Mapping[str, Census], scope: Scope
            ) -> Iterator[Job]:
    """While a ULP loads, nothing races with it; when it goes, its QPs may have gone already."""
    needs_qp = variant.cue and not schema.load().kinds[variant.cue].removes_device
    traffic = {site.place for site in censuses["run"].sites("place", ())}
    jobs = []
    for phase in filter(scope.has_phase, PHASES):
        if phase == "load" and not scope.every or phase == "teardown" and needs_qp:
            continue
        sites = [site for site in sites_for(variant, censuses[phase])
                 if site.sort < PLAIN or scope.every]
        ends = _ends_of_functions(sites)
        for site in sites:
            step = min(site.sort + (site.place in traffic), PLAIN)
            matches = site.connected if needs_qp else site.matches
            tried = (CUED_VISITS_TRIED if variant.cue else VISITS_TRIED)[step]
            floor = STALL_STEP * (step - END_GAIN * site.sort * (site in ends))
            for turn, match in enumerate(matches[:None if scope.every else tried]):
                job = job_for(base, variant, site, fault_at(variant, site, match, phase))
                jobs.append((turn, dataclasses.replace(job, floor=floor)))
    return (job for _, job in sorted(jobs, key=lambda item: (item[0], item[1].floor)))


def _slow_setups(base: Job, variant: Variant, census: Census, scope: Scope) -> Iterator[Job]:
    """A setup that fails late, and slowly, has started timers and work that a quick one has not."""
    kinds = schema.load().kinds
    for way in (way for kind in kinds.values() if scope.has(kind.name, list(kinds))
                for way in kind.slows_setup):
        slowed = dataclasses.replace(base, faults=(Fault(way.kind, way.settings, "setup"),))
        early = {(site.device, site.what): len(site.matches)
                 for site in sites_for(variant, census.before(way.events, way.settings))}
        for site in sites_for(variant, census):
            if len(site.matches) == early.get((site.device, site.what)):
                continue
            job = job_for(slowed, variant, site, fault_at(variant, site, site.matches[-1], "setup"))
            yield dataclasses.replace(job, family="slow setup", floor=SLOW_FLOOR)


def _teardowns_early(variant: Variant, jobs: Iterable[Job]) -> Iterator[Job]:
    """A teardown that overtakes a recovery has bugs of its own, wherever the fault was.

    So one such case for each device does not wait for the other phases of its place.
    """
    seen = set()
    for job in jobs:
        sort = (dict(job.faults[0].settings).get("device"), job.abandon)
        if (job.abandon or job.phase == "teardown") and sort not in seen:
            seen.add(sort)
            job = dataclasses.replace(job, group=f"teardown {variant.label} {sort}",
                                      floor=TEARDOWN_FLOOR)
        yield job


def first_faults(base: Job, censuses: Mapping[str, Census], devices: Sequence[str],
                 scope: Scope) -> Iterator[Job]:
    for variant in scope.variants():
        if "place" in variant.events:
            yield from _stalls(base, variant, censuses, scope)
        else:
            jobs = _variant_jobs(base, variant, censuses, devices, scope)
            yield from _teardowns_early(variant, jobs)
        if variant.weight <= 1 and scope.depth > 1 and scope.has_phase("setup"):
            yield from _slow_setups(base, variant, censuses["setup"], scope)


def variant_baselines(base: Job, variants: Iterable[str]) -> Iterator[Job]:
    return (dataclasses.replace(base, variant=name, group=name, floor=VARIANT_FLOOR)
            for name in variants)


def of_variant(jobs: Iterable[Job], planned: Container[str]) -> Iterator[Job]:
    """Those in groups that the workload itself does not have, and each way to upset traffic."""
    for job in jobs:
        if job.group not in planned or job.scout and job.phase == "run":
            yield dataclasses.replace(job, floor=job.floor + VARIANT_FLOOR,
                                      group=f"{job.variant} {job.group}", scout=False)


def leak_batch(base: Job, faults: Sequence[Fault]) -> Job:
    return dataclasses.replace(
        base, faults=tuple(faults), kmemleak=True, site=f"kmemleak after {len(faults)} faults",
        group="kmemleak", family="kmemleak", floor=LEAK_FLOOR, weight=1.0, census=False)


def leak_batches(base: Job, censuses: Mapping[str, Census], scope: Scope) -> Iterator[Job]:
    """Cases that take many error paths, one for each attempt to recover, and then run kmemleak.

    Every case is checked for what the ULP's own code allocated. Only kmemleak also sees what
    another module allocated for it.
    """
    seen = set()
    for phase in filter(scope.has_phase, ("load", "setup", "run")):
        faults = []
        for variant in scope.variants():
            if variant.weight > 1 or schema.load().kinds[variant.kind].removes_device:
                continue
            for site in sites_for(variant, censuses[phase]):
                if (variant, site.place) not in seen:
                    seen.add((variant, site.place))
                    fault = fault_at(variant, site, site.matches[0], phase)
                    # A ULP is loaded again only once, so the faults of that phase act together.
                    faults.append(fault if phase == "load"
                                  else dataclasses.replace(fault, follows="first"))
        for start in range(0, len(faults), LEAK_BATCH):
            yield leak_batch(base, faults[start:start + LEAK_BATCH])


def halves(batch: Job) -> list[Job]:
    """For a batch that failed: one failure may hide another, or end the case before the scan."""
    middle = len(batch.faults) // 2
    return [leak_batch(batch, part) for part in (batch.faults[:middle], batch.faults[middle:])
            if middle]
