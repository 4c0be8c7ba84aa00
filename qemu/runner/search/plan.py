# SPDX-License-Identifier: GPL-2.0
"""The candidates with one fault, from the census of a run without any."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..spec import schema
from ..spec.schema import BEYOND, DISRUPTIVE, Way
from .candidate import Candidate, Fault, Pairs
from .census import VISITS, Census, Site
from .visits import REDUNDANT

# In the order in which a site that occurs in several of them is tried.
PHASES = ("run", "setup", "load", "teardown", "idle")

# The first round, which fails each site once, has ranks from 1 to about 2. These are added to the
# ranks of other sorts of case.
TEARDOWN_FLOOR = 0.3
STALL_FLOOR = -0.6      # and one more for each step of less risk, and for the flow of data
SLOW_FLOOR = 1.2
VARIANT_FLOOR = 2.0
# A variant reaches more new code without a fault than the workload does with most faults.
VARIANT_CENSUS_FLOOR = 1.3
LEAK_FLOOR = 3.0
# Longer than the ULPs' timers for idle connections, of which NFS's has five minutes.
LONG_IDLE_SECONDS = 360


@dataclass(frozen=True)
class Scope:
    """What the user has asked a search to cover."""

    depth: int = 2
    every: bool = False
    only: frozenset[str] = frozenset()

    def has(self, word: str, among: Iterable[str]) -> bool:
        """`only` limits the kinds if it names one, and likewise the phases."""
        return word in self.only or self.only.isdisjoint(among)

    def has_phase(self, phase: str) -> bool:
        return self.has(phase, PHASES)

    def ways(self) -> list[Way]:
        """The lightest first and, of those, the plainest that leave the device as it is."""
        kinds = schema.load().kinds
        return sorted((way for kind in kinds.values() if self.has(kind.name, kinds)
                       for way in kind.ways
                       if not way.cue or self.depth > 1 and self.has(way.cue, kinds)),
                      key=lambda way: (way.weight, kinds[way.kind].removes_device,
                                       len(way.settings)))


def sites_for(way: Way, census: Census) -> list[Site]:
    """Those at which the schema lets the kind be aimed, and at which a device could do that."""
    kind = schema.load().kinds[way.kind]

    def allowed(key: str, value: str) -> bool:
        attribute = kind.attributes.get(key)
        return attribute is not None and (not attribute.values or value in attribute.values)

    return [site for event in way.events for site in census.sites(event, way.by)
            if kind.is_in_ulp or all(allowed(*pair) for pair in site.filters)
            and _fault(way, site).grade != BEYOND]


def _fault(way: Way, site: Site) -> Fault:
    device = [("device", site.device)] if site.device else []
    return Fault(way.kind, tuple(dict([*device, *site.filters, *way.settings]).items()))


def with_fault(base: Candidate, way: Way, site: Site, match: int, phase: str = "", times: int = 0
               ) -> Candidate:
    """`base` with one more fault. Without a `phase`, that strikes in the recovery from `base`."""
    fault = _fault(way, site)._replace(phase=phase, follows="" if phase else "previous")
    if match > 1:
        fault = fault.with_setting("nth", str(match))
    if times:
        fault = fault.with_setting("times", str(times))
    faults = [*base.faults, fault]
    if way.cue:
        faults.append(Fault(way.cue, (("fire", "1"),), follows="previous"))
    return base._replace(
        faults=tuple(faults), site=f"{site.device} {site.what}".strip(), functions=site.functions,
        time=site.matches[match], group=f"{len(base.faults)} {way.label} {site.place}",
        family=f"{way.kind} {dict(site.filters).get('verb', '')}{way.cue}", weight=way.weight,
        floor=0.0, census=False, scout=False)


def _attempts(way: Way, site: Site, every: bool) -> list[tuple[int, int]]:
    """Pairs of a match number and `times` (0 for the way's own), the most different first."""
    matches = list(site.matches)
    first, middle, last = matches[0], matches[len(matches) // 2], matches[-1]
    chosen = [first, middle, last, *matches[1:2]] if way.thorough else [middle]
    chosen = list(dict.fromkeys(chosen + (matches if every else [])))
    attempts = [(match, 0) for match in chosen]
    if way.can_last:
        attempts.insert(3, (chosen[0], -1))
        attempts += [(match, -1) for match in chosen[1:]]
    return attempts


def _quiet_sites(way: Way, devices: Sequence[str], sites: Sequence[Site]) -> list[Site]:
    """An idle device may see no packet to set a fault off, but some kinds can be fired."""
    if "fire" not in schema.load().kinds[way.kind].attributes or "packet" not in way.events:
        return []
    fire: Pairs = (("fire", "1"),)
    return [Site(device, "", fire, {1: 0.0}) for device in devices
            if all(site.device != device for site in sites)]


def _faults(base: Candidate, way: Way, censuses: Mapping[str, Census], devices: Sequence[str],
            scope: Scope) -> Iterator[Candidate]:
    places: dict[str, list[list[Candidate]]] = {}
    for phase in filter(scope.has_phase, PHASES):
        sites = sites_for(way, censuses[phase])
        quiet = _quiet_sites(way, devices, sites) if phase == "idle" else []
        for site in sites + quiet:
            attempts = [(1, 0)] if site in quiet else _attempts(way, site, scope.every)
            places.setdefault(site.place, []).append([
                with_fault(base, way, site, match, phase, times) for match, times in attempts])

    for by_site in places.values():
        # Another phase or path differs more than another occurrence does.
        found = [row[turn] for turn in range(max(map(len, by_site))) for row in by_site
                 if turn < len(row)]
        # What a failed allocation leaves behind depends on how far the ULP has come.
        if "alloc" in way.events:
            found = [one._replace(group=f"{one.group} {one.phase}") for one in found]
        if not (way.thorough or scope.every):
            found = found[:2 if way.weight <= DISRUPTIVE else 1]
        if way.weight <= DISRUPTIVE and not schema.load().kinds[way.kind].is_in_ulp:
            if found[0].phase == "run":
                found.insert(2, found[0]._replace(abandon=True))
            if found[0].phase != "teardown":
                found[0] = found[0]._replace(scout=scope.depth > 1)
        yield from found


def _stalls(base: Candidate, way: Way, censuses: Mapping[str, Census], scope: Scope
            ) -> Iterator[Candidate]:
    """While a ULP loads, nothing races with it; when it goes, its QPs may have gone already."""
    needs_qp = way.cue and not schema.load().kinds[way.cue].removes_device
    traffic = {site.place for site in censuses["run"].sites("place", ())}
    found = []
    for phase in filter(scope.has_phase, PHASES):
        if phase == "load" and not scope.every or phase == "teardown" and needs_qp:
            continue
        for site in sites_for(way, censuses[phase]):
            if site.risk == REDUNDANT and not scope.every:
                continue
            step = site.risk + (site.place in traffic)
            matches = list(site.connected if needs_qp else site.matches)
            for turn, match in enumerate(matches if scope.every
                                         else matches[:max(VISITS - step, 1)]):
                one = with_fault(base, way, site, match, phase)
                found.append((turn, one._replace(floor=STALL_FLOOR + step)))
    return (one for _, one in sorted(found, key=lambda item: (item[0], item[1].floor)))


def _slow_setups(base: Candidate, way: Way, census: Census, scope: Scope) -> Iterator[Candidate]:
    """A setup that fails late, and slowly, has started timers and work that a quick one has not."""
    kinds = schema.load().kinds
    for slower in (slower for kind in kinds.values() if scope.has(kind.name, kinds)
                   for slower in kind.slows_setup):
        slowed = base._replace(faults=(Fault(slower.kind, slower.settings, "setup"),))
        early = {(site.device, site.what): len(site.matches)
                 for site in sites_for(way, census.before(slower.events, slower.settings))}
        for site in sites_for(way, census):
            if len(site.matches) != early.get((site.device, site.what)):
                yield with_fault(slowed, way, site, max(site.matches), "setup")._replace(
                    family="slow setup", floor=SLOW_FLOOR)


def _teardowns_early(way: Way, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """A teardown that overtakes a recovery has bugs of its own, wherever the fault was.

    So one such case for each device does not wait for the other phases of its place.
    """
    seen = set()
    for one in candidates:
        sort = (dict(one.faults[0].settings).get("device"), one.abandon)
        if (one.abandon or one.phase == "teardown") and sort not in seen:
            seen.add(sort)
            one = one._replace(group=f"teardown {way.label} {sort}", floor=TEARDOWN_FLOOR)
        yield one


def first_faults(base: Candidate, censuses: Mapping[str, Census], devices: Sequence[str],
                 scope: Scope) -> Iterator[Candidate]:
    for way in scope.ways():
        if "place" in way.events:
            yield from _stalls(base, way, censuses, scope)
        else:
            yield from _teardowns_early(way, _faults(base, way, censuses, devices, scope))
        if way.weight <= 1 and scope.depth > 1 and scope.has_phase("setup"):
            yield from _slow_setups(base, way, censuses["setup"], scope)


def variant_census(base: Candidate, variant: str) -> Candidate:
    return base._replace(variant=variant, census=True, group=f"variant {variant}",
                         floor=VARIANT_CENSUS_FLOOR)


def long_idle(base: Candidate) -> Candidate:
    return base._replace(census=False, idle=LONG_IDLE_SECONDS, group="idle",
                         floor=VARIANT_CENSUS_FLOOR)


def unnoticed(base: Candidate) -> Candidate:
    """With the lightest of the faults that the application must not notice: one lost packet."""
    faults = (Fault(way.kind, way.settings, "run") for way in Scope().ways()
              if "packet" in way.events)
    return base._replace(faults=(next(one for one in faults if one.goes_unnoticed),),
                         group="unnoticed")


def of_variant(candidates: Iterable[Candidate], planned: Container[str]) -> Iterator[Candidate]:
    """Those in groups that the workload itself does not have, and each way to disturb traffic."""
    for one in candidates:
        if one.group not in planned or one.scout and one.phase == "run":
            yield one._replace(floor=one.floor + VARIANT_FLOOR, scout=False,
                               group=f"{one.variant} {one.group}")


def with_kmemleak(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """The first failure of each site again, with a scan.

    Every case is checked for what the ULP's own code allocated. Only kmemleak also sees what
    another module allocated for it.
    """
    first: dict[str, Candidate] = {}
    for one in candidates:
        if one.weight <= 1 and not one.floor and one.phase in ("load", "setup", "run") and not (
                schema.load().kinds[one.kind].removes_device or one.faults[0].goes_unnoticed):
            first.setdefault(one.group, one)
    return (one._replace(kmemleak=True, scout=False, group=f"kmemleak {one.group}",
                         family="kmemleak", floor=LEAK_FLOOR) for one in first.values())
