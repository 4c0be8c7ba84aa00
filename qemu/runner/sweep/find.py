# SPDX-License-Identifier: GPL-2.0
"""The search for the simplest case in which a guest prints a given line."""

import dataclasses
import re
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from ..errors import UserError
from ..spec import rules
from ..spec.schema import GRADES
from . import investigate, plan, store
from .backlog import Backlog
from .engine import Limits
from .job import Job
from .subject import Subject
from .trial import Trial
from .wanted_line import WantedLine

MAX_NAMED = 12
# How much earlier than in a sweep a case comes if the line names its fault, or its place.
_NAMED_FAULT, _NAMED_PLACE = 200.0, 100.0


def _is_valid(job: Job) -> bool:
    try:
        return rules.parse_all(job.rules) is not None
    except UserError:
        return False


def _plainer(job: Job, cpus: int) -> Iterator[Job]:
    """Unlike a finding's, these rules need not strike at the same place."""
    yield from investigate.simpler(job, cpus)
    for index, fault in enumerate(job.faults):
        for other in (*(fault.without(key) for key, _ in reversed(fault.settings)),
                      dataclasses.replace(fault, phase="")):
            plain = dataclasses.replace(
                job, faults=(*job.faults[:index], other, *job.faults[index + 1:]))
            if _is_valid(plain) and GRADES.index(plain.grade) <= GRADES.index(job.grade):
                yield plain


class Search:
    def __init__(self, subject: Subject, scope: plan.Scope, line: WantedLine, scratch: Path
                 ) -> None:
        self._subject, self._scope, self._line, self._scratch = subject, scope, line, scratch
        self.cases = self.left = 0

    def _run(self, job: Job, warm: bool = True) -> Trial:
        return self._subject.run(job, self._scratch / job.id, warm)

    def _attempt(self, job: Job, warm: bool = True) -> Trial | None:
        trial = self._run(job, warm)
        return trial if self._line.among(trial.result.lines) else None

    def _named_jobs(self) -> Iterator[Job]:
        base = dataclasses.replace(self._subject.baseline_job, census=False)
        kinds = {variant.kind for variant in self._scope.variants()}
        named = [job for fault in self._line.faults() if fault.kind in kinds
                 and _is_valid(job := dataclasses.replace(base, faults=(fault,)))]
        for turn, job in enumerate(named[:MAX_NAMED]):
            fault, = job.faults
            for device in self._subject.rig_for(job).workload.devices[:2]:
                for phase in filter(self._scope.has_phase, ("run", "setup")):
                    aimed = dataclasses.replace(fault, phase=phase,
                                                settings=(("device", device), *fault.settings))
                    yield dataclasses.replace(job, faults=(aimed,), floor=turn - _NAMED_FAULT)

    def _ranked(self, jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            functions = {word for word in re.findall(r"\w+", job.site) if "_" in word}
            is_named = not functions.isdisjoint(self._line.words)
            yield dataclasses.replace(job, floor=job.floor - _NAMED_PLACE * is_named)

    def _step(self, job: Job) -> tuple[Trial | None, Iterable[Job]]:
        """A case counts only if it shows the line in a new QEMU too, as it will for the user."""
        trial = self._run(job)
        if self._line.among(trial.result.lines) and (shown := self._attempt(job, warm=False)):
            return shown, ()
        return None, self._ranked(self._subject.learn_from(trial))

    def _first(self, pool: ThreadPoolExecutor, backlog: Backlog, limits: Limits) -> Trial | None:
        shown, jobs = pool.submit(self._step, self._subject.baseline_job).result()
        backlog.add([*self._named_jobs(), *jobs])
        deadline = time.monotonic() + (limits.seconds or float("inf"))
        running: dict[Future[tuple[Trial | None, Iterable[Job]]], Job] = {}
        while not shown:
            while (len(running) < limits.jobs and self.cases != limits.cases
                   and time.monotonic() < deadline and (job := backlog.take())):
                running[pool.submit(self._step, job)] = job
                self.cases += 1
            if not running:
                break
            done = wait(running, return_when=FIRST_COMPLETED).done.pop()
            shown, jobs = done.result()
            backlog.finish(running.pop(done))
            backlog.add(jobs)
        self.left = sum(kinds.total() for kinds in backlog.left().values())
        return shown

    def _simplest(self, first: Trial) -> Trial:
        job, _ = investigate.shrink(first.job, first, self._subject.target.cpus, self._attempt,
                                    _plainer)
        return job != first.job and self._attempt(job, warm=False) or first

    def run(self, limits: Limits) -> Trial | None:
        (self._scratch / store.WORK).mkdir()
        self._subject.open(self._scratch)
        backlog = Backlog(self._scratch / "backlog.db", ())
        try:
            with ThreadPoolExecutor(limits.jobs) as pool:
                first = self._first(pool, backlog, limits)
                return first and pool.submit(self._simplest, first).result()
        finally:
            backlog.close()
