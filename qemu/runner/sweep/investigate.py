# SPDX-License-Identifier: GPL-2.0
"""From the first case with a new cause to a finding: shrunk, confirmed and saved."""

import dataclasses
import functools
import re
import shutil
from pathlib import Path
from typing import Callable, Iterator, TypeVar

from ..output import finding
from ..spec import schema
from . import store
from .job import Job, stable_hash
from .subject import Subject, Trial

T = TypeVar("T")

OTHER_SEEDS = 2
_NAME_LENGTH = 60


def simpler(job: Job, cpus: int) -> Iterator[Job]:
    """Each way to take one thing away from a case, the largest first."""
    faults = job.faults
    if job.census:
        yield dataclasses.replace(job, census=False)
    if len(faults) > 2:
        middle = len(faults) // 2
        for half in faults[:middle], faults[middle:]:
            yield dataclasses.replace(job, faults=half)
    if len(faults) > 1:
        for index in range(len(faults)):
            yield dataclasses.replace(job, faults=faults[:index] + faults[index + 1:])
    if job.kmemleak:
        yield dataclasses.replace(job, kmemleak=False)
    if job.abandon:
        yield dataclasses.replace(job, abandon=False)
    if job.cpus != cpus:
        yield dataclasses.replace(job, cpus=cpus)
    for index, fault in enumerate(faults):
        if dict(fault.settings).get("times", "1") != "1":
            once = dataclasses.replace(
                fault, settings=fault.without("times").settings + (("times", "1"),))
            yield dataclasses.replace(job, faults=faults[:index] + (once,) + faults[index + 1:])


def shrink(job: Job, outcome: T, cpus: int, attempt: Callable[[Job], T | None]) -> tuple[Job, T]:
    """`attempt` runs a case, and returns its outcome if it fails in the same way."""
    tried = {job.id}
    while True:
        for candidate in simpler(job, cpus):
            if candidate.id not in tried:
                tried.add(candidate.id)
                if (smaller := attempt(candidate)) is not None:
                    job, outcome = candidate, smaller
                    break
        else:
            return job, outcome


def folder_name(cause: store.Cause) -> str:
    words = re.sub(r"[^a-z0-9_]+", "-", f"{cause[0]} {cause[2]}".lower())
    return f"{words[:_NAME_LENGTH].strip('-')}-{stable_hash(cause)[:6]}"


def _only_delays(job: Job) -> bool:
    """Whether a fault works by moving an event a short way in time."""
    return any(not schema.load().kinds[fault.kind].removes_device
               and int(dict(fault.settings).get("delay_us", 10**6)) < 10**6 for fault in job.faults)


def _other_schedules(job: Job) -> Iterator[Job]:
    """A seed moves a case against the timers, but tasks that wake each other keep their order."""
    for step in range(1, OTHER_SEEDS + 1):
        yield dataclasses.replace(job, seed=job.seed + step)
    yield dataclasses.replace(job, cpus=2 if job.cpus == 1 else 1)


class Investigation:
    """Of one case. Its failures need much the same runs, so those are made only once."""

    def __init__(self, subject: Subject, scratch: Path, out: Path) -> None:
        self._subject, self._scratch, self._out = subject, scratch, out
        self._trials: dict[tuple[str, bool], Trial] = {}

    def _attempt(self, cause: store.Cause, job: Job, again: bool = False) -> Trial | None:
        key = job.id, again
        if key not in self._trials:
            self._trials[key] = self._subject.run(job, self._scratch / f"try{len(self._trials)}")
        return self._trials[key] if cause in self._trials[key].failures else None

    def of(self, first: Trial, cause: store.Cause, found_after: tuple[int, float]) -> store.Finding:
        attempt = functools.partial(self._attempt, cause)
        job, trial = shrink(first.job, first, self._subject.target.cpus, attempt)
        again = attempt(job, again=True)
        confirmed = again is not None and again.result.digest == trial.result.digest
        timing = not confirmed or job.census or _only_delays(job) or not all(
            map(attempt, _other_schedules(job)))

        folder = self._out / store.FINDINGS / folder_name(cause)
        shutil.rmtree(folder, ignore_errors=True)
        rig = self._subject.rig(job.cpus)
        finding.save(folder, rig, trial.case, trial.result)
        failure = trial.failures[cause]
        found = store.Finding(
            *cause, failure.check, failure.detail,
            [other.signature for other in trial.result.failures if other is not failure],
            job.rules, job.seed, finding.command(rig, trial.case), confirmed, timing, *found_after,
            path=folder, former=sorted({*failure.former} - {failure.signature}))
        fields = found.to_json()
        del fields["path"], fields["cases"]
        store.write_json(folder / store.GROUP, fields)
        return found
