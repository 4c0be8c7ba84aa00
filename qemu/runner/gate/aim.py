# SPDX-License-Identifier: GPL-2.0
"""From a statement that has not run to the faults that may lead there."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..sweep.job import Job
from .probes import Frontier, Probes
from .side import Seen, Side
from .statements import FUNCTION, LABEL, Statement
from .survey import Shot, Stop, Survey

# For one branch; and how many of the branches before a statement are tried.
TRIES = 10
FRONTIERS = 4
AT_ONCE = 2
_LEAD = 2
_EACH_CALL = 24
# Words of the verbs, and the kinds that bring about what they name.
_HINTS = {"ib_wc_": "wc_error", "reject": "refuse_connect", "removal": "device_reset",
          "unreachable": "drop_cm", "addr_change": "addr_change", "remove_one": "device_reset"}

Tried = Counter[tuple[str, int, int]]


def interleaved(*lists: Iterable[Job]) -> Iterator[Job]:
    rows = itertools.zip_longest(*lists)
    return iter({job.id: job for row in rows for job in row if job}.values())


def _varied(shots: Iterable[Shot]) -> list[Job]:
    """In the same order, but a second of any group only after the first of each."""
    groups: dict[str, list[Job]] = {}
    for shot in shots:
        groups.setdefault(shot.job.group, []).append(shot.job)
    return list(interleaved(*groups.values()))


def _lead(condition: Statement) -> list[Statement]:
    """The condition, and what it most likely tests the result of."""
    lead = [condition]
    while len(lead) <= _LEAD and not lead[-1].calls[:len(lead) - 1]:
        earlier = lead[-1].before or lead[-1].parent
        if not earlier or earlier.kind in (FUNCTION, LABEL):
            break
        lead.append(earlier)
    return lead


def _names(shot: Shot) -> list[str]:
    """The verb, if it is one, and the functions of the core and the ULP from the innermost on."""
    return [*shot.below, *re.findall(r"\w+", shot.job.site)]


def calls_under(probes: Probes, survey: Survey, function: str,
                lead: Sequence[Statement], others: bool) -> list[Job]:
    """The calls that can fail below the `lead` statements, and then the function's `others`."""
    hosts = probes.hosts(function)
    called = {name for statement in lead for name in statement.calls}
    below = set(called)
    for _ in range(2):
        below |= {name for callee in below & probes.functions.keys()
                  for statement in probes.functions[callee].walk() for name in statement.calls}
    places = {f"{file.rpartition('/')[2]}:{number}" for item in lead for file, number in item.lines}

    def distance(shot: Shot) -> int | None:
        names, settings = _names(shot), dict(shot.job.faults[-1].settings)
        own = [name for name in names if name in probes.functions]
        verb = settings.get("verb", "dma_map" * (shot.job.kind == "fail_dma"))
        verb = verb.removeprefix("create_")     # ib_alloc_cq() and ib_cq_pool_get() make one too
        if settings.get("at", "").rpartition("/")[2] in places:
            return 0
        is_direct = verb and not hosts.isdisjoint(own[:1])
        if is_direct and any(verb in name for name in called):
            return 0
        if hosts.isdisjoint(own):
            return None if called.isdisjoint(own) else 2
        if called.intersection(own):
            return 1
        return 2 if below.intersection(own) or verb and any(verb in name for name in below) else 3

    ranked = [(rank, shot) for shot in survey.shots
              if shot.is_call and (rank := distance(shot)) is not None]
    return [job for rank in range(3 + others) for job in _varied(sorted(
        (shot for other, shot in ranked if other == rank and (rank < 2 or shot.turn < 2)),
        key=lambda shot: (shot.job.weight > 1.5, shot.turn)))]


def each_call(probes: Probes, survey: Survey, function: str) -> list[Job]:
    """A failure for each statement that can have one. The last have the most to undo."""
    return list(interleaved(
        job for item in reversed(list(probes.functions[function].walk())[1:]) if item.calls
        for job in calls_under(probes, survey, function, [item], others=False)[:1]))[:_EACH_CALL]


def stops_before(probes: Probes, survey: Survey, statement: Statement) -> list[Stop]:
    """At the statement's own line, or else at the nearest one above it in its function."""
    start = probes.functions[statement.function].first
    return next((survey.stops[statement.file, number]
                 for number in range(statement.last, start - 1, -1)
                 if (statement.file, number) in survey.stops), [])


def _meanwhile(probes: Probes, survey: Survey, lead: Sequence[Statement]) -> list[Job]:
    """The calls of any task while the `lead` runs, for it may wait for a work item or the peer."""
    starts = stops_before(probes, survey, lead[-1])
    later = [stop.time for item in probes.functions[lead[0].function].walk()
             if item.first >= lead[0].first for line in item.lines
             for stop in survey.stops.get(line, ())]
    spans = [(start.time, min((time for time in later if time > start.time), default=0))
             for start in starts]
    return _varied(shot for shot in sorted(survey.shots, key=lambda shot: shot.time)
                   if shot.is_call and any(begin < shot.time < end for begin, end in spans))


def hinted(survey: Survey, statements: Iterable[Statement]) -> list[Job]:
    """Faults that the statements name, such as an event or one of the device's limits."""
    text = " ".join(word for item in statements for word in (*item.words, item.function)).lower()
    kinds = {kind for word, kind in _HINTS.items() if word in text}
    named = [job for job in survey.upsets if any(
        key in ("attribute", "event", "status") and value in text
        for key, value in job.faults[-1].settings)]
    return list(interleaved(named, (job for job in survey.upsets if job.kind in kinds)))


def _candidates(probes: Probes, survey: Survey, condition: Statement, goal: Statement
                ) -> Iterator[Job]:
    lead = _lead(condition)
    calls = calls_under(probes, survey, condition.function, lead, others=False)
    stops = stops_before(probes, survey, condition)
    # Code that runs in an interrupt has no stops, but its calls say when it ran.
    times = [stop.time for stop in stops] or [
        shot.time for first in calls_under(probes, survey, condition.function, lead, True)[:1]
        for shot in survey.shots if shot.job is first]

    def nearest(is_call: bool) -> list[Job]:
        return _varied(sorted((shot for shot in survey.shots if shot.is_call == is_call and times),
                              key=lambda shot: min(abs(shot.time - time) for time in times))[:40])

    cued = [job for stop in stops[:2] for job in list(survey.stalls(stop))[1:]]
    yield from calls[:AT_ONCE]
    yield from interleaved(calls[AT_ONCE:], _meanwhile(probes, survey, lead),
                           hinted(survey, [*lead, goal, *filter(None, [goal.before])]),
                           nearest(True), nearest(False), cued)


class Search:
    """On one side, in one variant of its workload."""

    def __init__(self, side: Side, variant: str, tried: Tried) -> None:
        """A branch that has had its tries in one variant gets no more in the next."""
        self.side, self.base, self._tried = side, side.base(variant), tried
        self._queues: dict[Frontier, Iterator[Job]] = {}

    @property
    def survey(self) -> Survey:
        return self.side.survey(self.base)

    def missed(self, goals: Iterable[Statement]) -> list[Statement]:
        covered = self.side.covered
        return [goal for goal in goals
                if self.side.probes.of(goal) and not self.side.probes.of(goal) & covered]

    def _next(self, frontier: Frontier, goal: Statement, tries: int) -> list[Job]:
        branch = frontier.condition.file, frontier.condition.first, frontier.arcs
        if self._tried[branch] >= tries:
            return []
        if frontier not in self._queues:
            nearest = [seen.job for seen in self.side.reaching(frontier.arcs)
                       if len(seen.job.faults) < 2]
            if not nearest or nearest[0].faults and tries < TRIES:
                return []
            self._queues[frontier] = _candidates(self.side.probes, self.side.survey(nearest[0]),
                                                 frontier.condition, goal)
        self._tried[branch] += AT_ONCE
        return list(itertools.islice((job for job in self._queues[frontier]
                                      if job.id not in self.side.seen), AT_ONCE))

    def fail_each_call(self, goals: Iterable[Statement]) -> list[Seen]:
        """In the functions of these goals."""
        return self.side.run(job for function in dict.fromkeys(goal.function for goal in goals)
                             for job in each_call(self.side.probes, self.survey, function))

    def reach(self, goals: Sequence[Statement], tries: int = TRIES) -> list[Job]:
        """Runs cases until each goal has run or its branches have had their tries."""
        ran: list[Job] = []
        while True:
            covered = self.side.covered
            frontiers = {frontier: goal for goal in self.missed(goals)
                         for frontier in list(dict.fromkeys(
                             self.side.probes.frontiers(goal, covered)))[:FRONTIERS]}
            jobs = [job for frontier, goal in frontiers.items()
                    for job in self._next(frontier, goal, tries)]
            if not jobs:
                return ran
            self.side.run(jobs)
            ran += jobs
