# SPDX-License-Identifier: GPL-2.0
"""The search for the simplest case in which a guest prints a given line."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..coverage.distance import Distance, barriers
from ..errors import UserError
from ..search import investigate, loop
from ..search.candidate import Candidate
from ..search.executor import Executor
from ..search.loop import Limits, Workers
from ..search.outcome import Outcome
from ..search.plan import Scope
from ..search.planner import Planner
from ..search.queue import Aim, Queue
from ..spec import rules
from ..spec.schema import GRADES
from .wanted_line import WantedLine

# How much earlier a case comes for each of its settings that the line spells out.
_NAMED = 3.0
_TURN = 0.1


class Found(NamedTuple):
    candidate: Candidate
    line: str       # as our guest printed it


def _is_valid(case: Candidate) -> bool:
    try:
        rules.parse_all(case.rules)
    except UserError:
        return False
    return True


class Find:
    def __init__(self, executor: Executor, scope: Scope, wanted: WantedLine) -> None:
        self._executor, self._wanted = executor, wanted
        self._planner = Planner(executor, scope)
        self._first: Outcome | None = None
        self._distance: Distance | None = None
        self._queue = Queue(turn=_TURN, distance=self._distance_of)
        self.cases = 0

    @property
    def left(self) -> int:
        return sum(kinds.total() for kinds in self._queue.left().values())

    @property
    def is_answered(self) -> bool:
        return bool(self._first)

    def batch_size(self, first: Candidate) -> int:
        """A batch has one log, which would not say whose line it is."""
        return 1

    def _distance_of(self, aim: Aim) -> float:
        return self._distance.of(aim.functions) if self._distance else 0

    def _aim(self, plain: Outcome) -> None:
        """At the statements that can print the line, if it is one of the ULP's."""
        statements = self._executor.statements
        statements.normal = plain.arcs
        if goals := self._wanted.printers(one for function in statements.functions.values()
                                          for one in function.walk()):
            self._distance = Distance(statements, goals, (
                one.condition for goal in goals for one in barriers(statements, goal, plain.arcs)))

    def _line(self, outcome: Outcome) -> str:
        return self._wanted.among(outcome.evidence.lines) if outcome.evidence else ""

    def _attempt(self, case: Candidate, in_new_qemu: bool = False) -> Outcome | None:
        outcome = self._executor.run_alone(case, in_new_qemu)
        return outcome if self._line(outcome) else None

    def _as_the_line_says(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        """The first case at each place again, with the status, errno or reason of the line."""
        groups = set()
        for one in candidates:
            if one.faults and one.group not in groups:
                groups.add(one.group)
                for fault, named in self._wanted.spellings(one.faults[-1]):
                    other = one.with_fault(len(one.faults) - 1, fault)._replace(
                        floor=one.floor - _NAMED * named, weight=0.0, scout=False)
                    if _is_valid(other):
                        yield other

    def examine(self, batch: list[Candidate]) -> tuple[Outcome, Outcome | None]:
        """A case counts only if it shows the line in a new QEMU too, as it will for the user."""
        outcome = self._executor.run_alone(batch[0])
        return outcome, self._attempt(batch[0], in_new_qemu=True) if self._line(outcome) else None

    def learn(self, examined: tuple[Outcome, Outcome | None]) -> None:
        outcome, shown = examined
        self.cases += bool(outcome.candidate.faults)
        self._first = self._first or shown
        if not self._first:
            if outcome.candidate == self._planner.start:
                self._aim(outcome)
            later = self._planner.after(outcome)
            self._queue.add([*self._as_the_line_says(later), *later])

    def _plainer(self, case: Candidate) -> Iterator[Candidate]:
        """Unlike a finding's, these rules need not strike at the same place."""
        yield from investigate.simpler(case, self._executor.baseline.cpus)
        for index, fault in enumerate(case.faults):
            for other in (*(fault.without(key) for key, _ in reversed(fault.settings)),
                          fault._replace(phase="")):
                plain = case.with_fault(index, other)
                if _is_valid(plain) and GRADES.index(plain.grade) <= GRADES.index(case.grade):
                    yield plain

    def _simplest(self, first: Outcome) -> Found:
        outcome = investigate.shrink(first, self._attempt, self._plainer)
        if outcome is not first:
            outcome = self._attempt(outcome.candidate, in_new_qemu=True) or first
        return Found(outcome.candidate, self._line(outcome))

    def run(self, workers: Workers, limits: Limits) -> Found | None:
        self._queue.add([self._planner.start])
        loop.search(self, self._queue, workers, limits)
        return workers.submit(self._simplest, self._first).result() if self._first else None
