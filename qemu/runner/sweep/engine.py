# SPDX-License-Identifier: GPL-2.0
"""Running a sweep. Threads run the cases; only the main thread records them."""

import dataclasses
import queue
import shutil
import sqlite3
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Mapping, Protocol

from ..errors import UserError
from ..spec.schema import GRADES
from ..vm.kept import rewind
from . import store
from .backlog import Backlog
from .investigate import Investigation
from .job import Job
from .journal import Journal
from .subject import Subject
from .trial import Trial

_COUNT_SECONDS = 0.5


@dataclass(frozen=True)
class Limits:
    """For one sitting. No case starts after `seconds`, or after `cases` have started."""

    jobs: int
    seconds: float | None = None
    cases: int | None = None


class Watcher(Protocol):
    def case(self, record: store.Record, done: int, left: int) -> None:
        ...

    def finding(self, finding: store.Finding) -> None:
        ...


@dataclass(frozen=True)
class _Outcome:
    job: Job
    record: store.Record
    next_jobs: Iterable[Job]
    findings: list[store.Finding]


class Sweep:
    def __init__(self, out: Path, settings: store.Settings, subjects: Mapping[str, Subject],
                 watcher: Watcher) -> None:
        self._out, self._settings, self._subjects, self._watcher = out, settings, subjects, watcher
        self._work = out / store.WORK
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._workers: list[threading.Thread] = []
        self._outcomes: queue.SimpleQueue[_Outcome | BaseException] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._grades: dict[store.Cause, str] = {}   # the best that each cause has come with
        self._done = 0
        self._started = time.monotonic()

    def run(self, limits: Limits) -> None:
        journal = Journal(self._out, self._settings)
        try:
            shutil.rmtree(self._work / "cases", ignore_errors=True)
            self._work.mkdir(exist_ok=True)
            for subject in self._subjects.values():
                subject.open(self._out)
            self._grades = {found.cause: found.grade for found in store.saved_findings(self._out)}
            self._done = sum(record.depth > 0 for record in store.records([self._out]))
            backlog = Backlog(self._work / "backlog.db",
                              (record.id for record in store.records([self._out])))
            try:
                backlog.add(subject.baseline_job for subject in self._subjects.values())
                self._loop(journal, backlog, limits)
                self._dismiss_workers()
                left = self._note_left_out(backlog)
            finally:
                backlog.close()
                for subject in self._subjects.values():
                    subject.save()
            shutil.rmtree(self._work / "cases" if left else self._work, ignore_errors=True)
        except sqlite3.DatabaseError as error:
            raise UserError(f"cannot use {self._work / 'backlog.db'}: {error}") from None
        finally:
            journal.close()

    def _note_left_out(self, backlog: Backlog) -> int:
        left = backlog.left()
        store.write_json(self._out / store.LEFT_OUT, {"cases": left})
        return sum(kinds.total() for kinds in left.values())

    def _loop(self, journal: Journal, backlog: Backlog, limits: Limits) -> None:
        self._started = time.monotonic()
        running = begun = left = 0
        counted = 0.0
        while True:
            while running < limits.jobs and begun != limits.cases and (
                    limits.seconds is None or time.monotonic() - self._started < limits.seconds):
                job = backlog.take()
                if not job:
                    break
                self._jobs.put(job)
                running += 1
                if running > len(self._workers):
                    # Daemon threads, so that an interrupted sweep need not wait for its cases.
                    self._workers.append(threading.Thread(target=self._worker, daemon=True))
                    self._workers[-1].start()
                begun += bool(job.faults)
            if not running:
                return
            outcome = self._outcomes.get()
            running -= 1
            if isinstance(outcome, BaseException):
                raise outcome

            # The record comes last: until it is written, a resumed sweep does all this again.
            if outcome.next_jobs:
                backlog.add(outcome.next_jobs)
            journal.append(outcome.record)
            backlog.finish(outcome.job)

            self._done += bool(outcome.job.faults)
            for found in outcome.findings:
                self._watcher.finding(found)
            left = max(0, left - 1)
            # Counting reads the whole backlog, which is too much for every case of many cores.
            if time.monotonic() - counted > _COUNT_SECONDS:
                left, counted = self._note_left_out(backlog), time.monotonic()
            self._watcher.case(outcome.record, self._done, left)

    def _worker(self) -> None:
        while job := self._jobs.get():
            self._work_on(job)
        rewind.discard()

    def _dismiss_workers(self) -> None:
        for _ in self._workers:
            self._jobs.put(None)
        while self._workers:
            self._workers.pop().join()

    def _claim(self, cause: store.Cause, grade: str) -> bool:
        """A cause counts as new again when it comes with a more real fault."""
        with self._lock:
            if new := (cause not in self._grades
                       or GRADES.index(grade) < GRADES.index(self._grades[cause])):
                self._grades[cause] = grade
        return new

    def _investigate(self, subject: Subject, trials: list[Trial], scratch: Path
                     ) -> Iterator[store.Finding]:
        investigation = Investigation(subject, scratch, self._out)
        for trial in trials:
            for cause, failure in trial.failures.items():
                after = (self._done + bool(trial.job.faults),
                         round(time.monotonic() - self._started, 1))
                if self._claim(cause, failure.grade) and (
                        found := investigation.of(trial, cause, after)):
                    self._claim(cause, found.grade)
                    yield found

    def _is_ours(self, job: Job) -> bool:
        """Every shard needs the runs without faults."""
        return not job.faults or int(job.id, 16) % self._settings.shards == self._settings.shard - 1

    def _work_on(self, job: Job) -> None:
        scratch = self._work / "cases" / job.id
        try:
            subject = self._subjects[job.workload]
            trials = [subject.run(job, scratch / "kept", warm=True)]
            # A census slows the guest, and what it saw of a race may only come with one.
            if not (trials[-1].record.fired or job.census or job.kmemleak):
                slow = subject.run(dataclasses.replace(job, census=True), scratch / "slow", True)
                # A storm of reconnects can be more than a census has room for.
                trials += [slow] * (slow.record.fired and slow.record.verdict != "error")
            failures = {cause: failure for trial in trials
                        for cause, failure in trial.failures.items()}
            whole = dataclasses.replace(trials[-1], job=job, result=dataclasses.replace(
                trials[-1].result, failures=list(failures.values())))
            next_jobs = subject.learn_from(whole)
            # What follows from a case with faults belongs to the shard that ran it.
            if not job.faults:
                next_jobs = filter(self._is_ours, next_jobs)
            found = list(self._investigate(subject, trials, scratch))
            shutil.rmtree(scratch, ignore_errors=True)
            self._outcomes.put(_Outcome(job, whole.record, next_jobs, found))
        except BaseException as error:
            self._outcomes.put(error)
