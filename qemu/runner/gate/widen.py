# SPDX-License-Identifier: GPL-2.0
"""More cases for a change that has run without failing: a mistake may show only at another time."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from ..sweep.job import Job
from . import aim
from .aim import Search
from .compare import key
from .probes import union
from .side import Seen
from .spots import RARE
from .statements import Statement
from .survey import fails_a_call

# How many cases of each sort; for each changed function, where that applies.
_REACHING = 3
_ALIKE = 8
_CALLS = 16
_HINTED = 6
_UPSETS = 10
_AKIN = 16
_STOPS = 3


def _varied(cases: Iterable[Seen], arcs: int) -> list[Job]:
    """Those that go another way through these arcs, or fail in another way, than any before."""
    had: set[object] = set()
    chosen = []
    for seen in cases:
        if not (marks := {seen.arcs & arcs, *map(key, seen.failures)}) <= had:
            had |= marks
            chosen.append(seen.job)
    return chosen


def novel(cases: Iterable[Seen], arcs: int, known: Sequence[Seen]) -> list[Job]:
    """Those that take one of these arcs, or have a failure, that none of the `known` does."""
    covered = union(seen.arcs for seen in known)
    keys = {key(failure) for seen in known for failure in seen.failures}
    chosen = []
    for seen in cases:
        if seen.arcs & arcs & ~covered or not keys.issuperset(map(key, seen.failures)):
            covered |= seen.arcs
            keys.update(map(key, seen.failures))
            chosen.append(seen.job)
    return chosen


def upsetting(cases: Sequence[Seen], arcs: int) -> list[Job]:
    return [*_varied(cases, arcs)[:_UPSETS], *(seen.job for seen in cases[:_UPSETS])]


def _functions(goals: Iterable[Statement]) -> list[str]:
    return list(dict.fromkeys(goal.function for goal in goals))


def around(search: Search, goals: Iterable[Statement]) -> int:
    return union(map(search.side.probes.within, _functions(goals)))


def reaching(search: Search, arcs: int) -> list[Seen]:
    return [seen for seen in search.side.reaching(arcs)
            if seen.job.seed == search.base.seed]


def direct(search: Search, goals: Sequence[Statement]) -> list[Job]:
    """For each goal, the plainest cases that run it."""
    return [job for goal in goals for job in _varied(
        reaching(search, search.side.probes.of(goal)), around(search, [goal]))[:_REACHING]]


def _alike(search: Search, jobs: Sequence[Job], upsets: Sequence[Seen]) -> Iterator[Job]:
    """The same faults at other times: later, for good, in a recovery, and before a teardown."""
    faulty = [job for job in jobs if len(job.faults) == 1][:_REACHING]
    again = [[shot.job for shot in search.survey.shots if shot.job.group == job.group
              and shot.job.id != job.id][:_REACHING] for job in faulty]
    calls = {job.group.partition(" ")[2] for job in faulty if fails_a_call(job.kind)
             and job.phase == "setup"}
    recovering = [shot.job for seen in upsets if seen.job.phase == "run" and calls
                  for shot in search.side.survey(seen.job).shots
                  if shot.job.group.partition(" ")[2] in calls and not shot.turn]
    return aim.interleaved(
        *again, recovering,
        [dataclasses.replace(job, abandon=True) for job in faulty if job.phase == "run"],
        [dataclasses.replace(job, faults=(dataclasses.replace(
            job.faults[0], settings=(*job.faults[0].without("times").settings, ("times", "3"))),))
         for job in faulty if job.kind in ("fail_verb", "fail_dma", "wc_error")])


def _partners(search: Search, goal: Statement) -> list[Statement]:
    """The functions that are named along with what the goal acts on, such as a work's."""
    probes = search.side.probes
    others = (other for word in goal.words if word not in goal.calls
              and len(probes.mentions.get(word, ())) <= RARE
              for other in probes.mentions.get(word, ()))
    return [probes.functions[word] for other in others for word in other.words
            if word in probes.functions and word not in other.calls]


def _stalls(search: Search, goals: Sequence[Statement]) -> Iterator[Job]:
    """Holding a task at the change, or at the start of what the change is about."""
    probes = search.side.probes
    places = [*dict.fromkeys(other for goal in goals for other in _partners(search, goal)), *goals]
    for place in places[:_STOPS]:
        for seen in reaching(search, probes.of(place))[:1]:
            survey = search.side.survey(seen.job)
            lists = (aim.stops_before(probes, survey, item) for item in place.walk())
            stops = next((found for found in lists if found), None) or []
            for stop in dict.fromkeys(stops[:1] + stops[-1:]):
                yield from survey.stalls(stop)
                if stop.phase in ("", "run"):
                    yield dataclasses.replace(next(survey.stalls(stop)), abandon=True)


def rounds(search: Search, goals: Sequence[Statement], upsets: Sequence[Seen]
           ) -> Iterator[list[Job]]:
    """The likeliest to show a mistake first. `upsets` are cases that have run on this side."""
    probes, survey = search.side.probes, search.survey
    arcs = union(map(probes.of, goals))
    first = direct(search, goals)
    through = [seen for seen in upsets if seen.arcs & arcs or not arcs]
    flushes = [seen for seen in upsets if seen.job.kind == "flush"][:1]
    yield list(_alike(search, first, flushes))[:_ALIKE * len(_functions(goals))]
    # What an error path has to undo depends on which call failed.
    if unwinding := [goal for goal in goals if not probes.of(goal) & probes.normal]:
        yield [seen.job for seen in search.fail_each_call(unwinding) if seen.arcs & arcs]
    # An error path matters to what the function does before it and after it.
    if arcs & probes.normal:
        yield [job for function in _functions(goals) for job in aim.calls_under(
            probes, survey, function, [goal for goal in goals if goal.function == function],
            others=True)[:_CALLS]]
        yield search.reach([item for function in _functions(goals)
                            for item in probes.functions[function].walk()], tries=2)
    yield [*upsetting(through, around(search, goals)), *aim.hinted(survey, goals)[:_HINTED]]
    kinds = {job.kind for job in first}
    akin = search.side.run([job for job in survey.upsets if job.kind in kinds][:_AKIN])
    yield upsetting([seen for seen in akin if seen.arcs & arcs], around(search, goals))
    yield list(_stalls(search, goals))
