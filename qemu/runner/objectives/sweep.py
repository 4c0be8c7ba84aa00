# SPDX-License-Identifier: GPL-2.0
"""The search for every failure."""

import dataclasses
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..coverage import summary as coverage
from ..coverage.lines import Lines
from ..errors import UserError
from ..results import folder
from ..results.folder import Cause, Finding, Settings
from ..results.journal import Journal
from ..search import loop
from ..search.candidate import Candidate
from ..search.executor import Executor
from ..search.investigate import Investigation
from ..search.loop import Limits, Workers
from ..search.outcome import Outcome
from ..search.plan import Scope, long_idle
from ..search.planner import Planner
from ..search.queue import Queue
from ..spec import stored
from ..spec.schema import GRADES

# Counting the queue and writing the coverage take too long to follow every case.
_COUNT_SECONDS = 2
_SAVE_SECONDS = 30


class _Examined(NamedTuple):
    outcome: Outcome
    next: list[Candidate]
    findings: list[Finding]


class _Coverage:
    """Of one workload. It takes up what an earlier sweep in the same folder has run."""

    def __init__(self, executor: Executor, path: Path) -> None:
        self._statements, self._path = executor.statements, path
        self._summary = coverage.load([path])
        self._lines: Lines | None = None
        self._arcs: dict[int, int] = {}     # by the number of faults that it took
        self._is_saved = True

    def add(self, outcome: Outcome, normal: Callable[[], int]) -> None:
        """`normal` gives the arcs of the run without faults."""
        case, new = outcome.candidate, outcome.arcs
        for faults, arcs in self._arcs.items():
            if faults <= len(case.faults):
                new &= ~arcs
        if not new:
            return
        if not self._lines:
            self._statements.normal = normal()
            self._lines = Lines(self._statements)
        self._arcs[len(case.faults)] = self._arcs.get(len(case.faults), 0) | new
        reached = self._lines.reached(new)
        if not case.faults:
            self._summary.add_baseline(reached, self._lines)
        self._summary.add(reached, coverage.Witness(case.rules, case.variant))
        self._is_saved = False

    def save(self) -> None:
        if not self._is_saved:
            self._summary.save(self._path)
        self._is_saved = True


class Sweep:
    is_answered = False

    def __init__(self, out: Path, settings: Settings, executors: Mapping[str, Executor],
                 on_cases: Callable[[int, int], None], on_finding: Callable[[Finding], None]
                 ) -> None:
        """`on_cases` is told how many more have finished, and how many are left."""
        self._out, self._settings, self._executors = out, settings, executors
        self._on_cases, self._on_finding = on_cases, on_finding
        scope = Scope(settings.depth, settings.every, frozenset(settings.only))
        self._planners = {name: Planner(executor, scope) for name, executor in executors.items()}
        self._lock = threading.Lock()
        self._grades: dict[Cause, str] = {}     # the best that each cause has come with
        self._done = self._left = 0
        self._started = self._saved = time.monotonic()
        self._counted = 0.0

    def run(self, workers: Workers, limits: Limits) -> None:
        work = self._out / folder.WORK
        self._journal = Journal(self._out, self._settings)
        try:
            work.mkdir(exist_ok=True)
            self._coverage = {name: _Coverage(executor, self._out / coverage.FOLDER / name)
                              for name, executor in self._executors.items()}
            for found in folder.saved_findings(self._out):
                self._note(found)
            self._done = sum(record.depth > 0 for record in folder.records([self._out]))
            self._queue = Queue(work / "queue.db",
                                (record.id for record in folder.records([self._out])))
            try:
                self._queue.add(case for planner in self._planners.values()
                                for case in (planner.start, long_idle(planner.start)))
                self._started = time.monotonic()
                loop.search(self, self._queue, workers, limits)
                self._count_left()
            finally:
                self._queue.close()
                self._save_coverage()
            if not self._left:
                shutil.rmtree(work)
        except sqlite3.DatabaseError as error:
            raise UserError(f"cannot use {work / 'queue.db'}: {error}") from None
        finally:
            self._journal.close()

    def _count_left(self) -> None:
        left = self._queue.left()
        stored.write(self._out / folder.LEFT_OUT, {"cases": left})
        self._left, self._counted = sum(kinds.total() for kinds in left.values()), time.monotonic()

    def _save_coverage(self) -> None:
        for one in self._coverage.values():
            one.save()
        self._saved = time.monotonic()

    def batch_size(self, first: Candidate) -> int:
        return self._executors[first.workload].batch_size(first)

    def _claim(self, cause: Cause, grade: str) -> bool:
        """A cause counts as new again when it comes with a more real fault."""
        with self._lock:
            if is_new := (cause not in self._grades
                          or GRADES.index(grade) < GRADES.index(self._grades[cause])):
                self._grades[cause] = grade
        return is_new

    def _note(self, found: Finding) -> None:
        for cause in found.causes:
            self._claim(cause, found.grade)

    def _investigate(self, outcome: Outcome) -> Iterator[Finding]:
        case = outcome.candidate
        investigation = Investigation(
            self._executors[case.workload], self._out,
            (self._done + bool(case.faults), round(time.monotonic() - self._started, 1)))
        for failure in outcome.bugs:
            cause = outcome.cause(failure)
            if self._claim(cause, failure.grade) and (found := investigation.of(outcome, cause)):
                self._note(found)
                yield found

    def _follow_up(self, outcome: Outcome) -> _Examined:
        case, findings = outcome.candidate, list(self._investigate(outcome))
        # The census slowed the guest, and what it saw of a race may only come with one.
        if not (outcome.fired or case.census or case.kmemleak):
            slow = self._executors[case.workload].run_alone(case._replace(census=True))
            # A storm of reconnects can be more than a census has room for.
            if slow.fired and slow.verdict != "error":
                findings += self._investigate(slow)
                outcome = dataclasses.replace(slow, candidate=case,
                                              failures=outcome.failures + slow.failures)
        # A variant whose step fails without a fault would have every fault blamed for that.
        is_broken = case.variant and not case.faults and any(
            failure.check == "recovery" for failure in outcome.failures)
        later = [] if is_broken else self._planners[case.workload].after(outcome)
        # What follows from a case with faults belongs to the shard that ran it.
        if not case.faults and self._settings.shards > 1:
            later = [one for one in later
                     if one.is_of_shard(self._settings.shard, self._settings.shards)]
        return _Examined(outcome.bare, later, findings)

    def examine(self, batch: list[Candidate]) -> list[_Examined]:
        first = batch[0]
        if not first.faults:
            return [self._follow_up(self._planners[first.workload].census(first))]
        return list(map(self._follow_up, self._executors[first.workload].run(batch)))

    def learn(self, examined: list[_Examined]) -> None:
        for outcome, later, findings in examined:
            name = outcome.candidate.workload
            self._coverage[name].add(outcome, lambda: self._planners[name].plain.arcs)
            self._queue.add(later)
            for found in findings:
                self._on_finding(found)
        # The records come last: until they are written, a resumed sweep does all this again.
        self._journal.append(*(one.outcome.record for one in examined))
        cases = sum(bool(one.outcome.candidate.faults) for one in examined)
        self._done += cases
        self._left = max(0, self._left - len(examined))
        if time.monotonic() - self._counted > _COUNT_SECONDS or not cases:
            self._count_left()
        if time.monotonic() - self._saved > _SAVE_SECONDS or not cases:
            self._save_coverage()
        self._on_cases(cases, self._left)
