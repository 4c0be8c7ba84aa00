# SPDX-License-Identifier: GPL-2.0
"""From the first case with a new cause to a finding: shrunk, made real, confirmed and saved."""

import dataclasses
import functools
import itertools
import re
import shutil
import threading
from pathlib import Path
from typing import Callable, Iterator, TypeVar

from ..output import finding
from ..spec import schema
from . import store
from .job import Fault, Job, stable_hash
from .plan import Scope
from .subject import Subject
from .trial import Trial

T = TypeVar("T")

OTHER_SEEDS = 2
MAX_STAND_INS = 8
_NAME_LENGTH = 60
# What says where a fault strikes, and not what it does.
_AIM = ("device", "verb", "state", "caller", "opcode", "message", "nth")

_saving = threading.Lock()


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


def shrink(job: Job, outcome: T, cpus: int, attempt: Callable[[Job], T | None],
           ways: Callable[[Job, int], Iterator[Job]] = simpler) -> tuple[Job, T]:
    """`attempt` runs a case, and returns its outcome if it fails in the same way."""
    tried = {job.id}
    while True:
        for candidate in ways(job, cpus):
            if candidate.id not in tried:
                tried.add(candidate.id)
                if (smaller := attempt(candidate)) is not None:
                    job, outcome = candidate, smaller
                    break
        else:
            return job, outcome


def _stand_ins(fault: Fault) -> Iterator[Fault]:
    """What hardware does at the same event or, if the events differ, on the same device."""
    kinds = schema.load().kinds
    if kinds[fault.kind].is_in_ulp:
        return
    aim = {key: value for key, value in fault.settings if key in _AIM}
    events = {"verb"} if "verb" in aim else set(kinds[fault.kind].events) - {"verb"}
    for variant in sorted(Scope().variants(), key=lambda way: events.isdisjoint(way.events)):
        if not events.isdisjoint(variant.events):
            kept = {key: value for key, value in aim.items()
                    if key == "device" or key in kinds[variant.kind].attributes}
        elif "packet" in variant.events:
            kept = {key: value for key, value in aim.items() if key in ("device", "nth")}
        else:
            continue
        other = dataclasses.replace(fault, kind=variant.kind,
                                    settings=tuple({**kept, **dict(variant.settings)}.items()))
        if other.grade == schema.HARDWARE and variant.weight <= schema.DISRUPTIVE:
            yield other


def more_real(job: Job) -> Iterator[Job]:
    """The case with faults of hardware in place of its others."""
    choices = [[fault] if fault.grade == schema.HARDWARE else _stand_ins(fault)
               for fault in job.faults]
    for faults in itertools.islice(itertools.product(*choices), MAX_STAND_INS):
        yield dataclasses.replace(job, faults=faults)


def folder_name(cause: store.Cause) -> str:
    words = re.sub(r"[^a-z0-9_]+", "-", f"{cause[0]} {cause[2]}".lower())
    return f"{words[:_NAME_LENGTH].strip('-')}-{stable_hash(cause)[:6]}"


def _only_delays(job: Job) -> bool:
    """Whether a fault works by moving an event a short way in time."""
    return any(not schema.load().kinds[fault.kind].removes_device
               and int(dict(fault.settings).get("delay_us", 10**6)) < 10**6 for fault in job.faults)


def reseeded(job: Job, count: int = OTHER_SEEDS) -> list[Job]:
    return [dataclasses.replace(job, seed=job.seed + step) for step in range(1, count + 1)]


def _other_schedules(job: Job) -> list[Job]:
    """A seed moves a case against the timers, but tasks that wake each other keep their order."""
    return [*reseeded(job), dataclasses.replace(job, cpus=2 if job.cpus == 1 else 1)]


class Investigation:
    """Of one case. Its failures need much the same runs, so those are made only once."""

    def __init__(self, subject: Subject, scratch: Path, out: Path) -> None:
        self._subject, self._scratch, self._out = subject, scratch, out
        self._trials: dict[tuple[str, bool], Trial] = {}

    def _attempt(self, cause: store.Cause, job: Job, again: bool = False) -> Trial | None:
        """Only to confirm, `again`, is a new QEMU started."""
        key = job.id, again
        if key not in self._trials:
            self._trials[key] = self._subject.run(job, self._scratch / f"try{len(self._trials)}",
                                                  warm=not again)
        return self._trials[key] if cause in self._trials[key].failures else None

    def of(self, first: Trial, cause: store.Cause,
           found_after: tuple[int, float]) -> store.Finding | None:
        """None if the sweep has meanwhile saved a finding of this cause that is no less real."""
        attempt = functools.partial(self._attempt, cause)
        job, trial = shrink(first.job, first, self._subject.target.cpus, attempt)
        failure = trial.failures[cause]
        # A signature that names no place names its fault, and so no other can have it.
        if failure.grade != schema.HARDWARE and failure.is_placed:
            if real := next(filter(None, map(attempt, more_real(job))), None):
                job, trial = real.job, real
        is_steady = not (job.census or _only_delays(job)) and all(
            map(attempt, _other_schedules(job)))
        return self.conclude(trial, cause, is_steady, found_after)

    def conclude(self, trial: Trial, cause: store.Cause, is_steady: bool,
                 found_after: tuple[int, float]) -> store.Finding | None:
        """Confirms and saves the case as it is. `is_steady` says that other schedules fail too."""
        job = trial.job
        again = self._attempt(cause, job, again=True)
        confirmed = again is not None and again.result.digest == trial.result.digest
        timing = not (confirmed and is_steady) or job.census or _only_delays(job)
        with _saving:
            grade = schema.GRADES.index(trial.failures[cause].grade)
            if any(found.cause == cause and schema.GRADES.index(found.grade) <= grade
                   for found in store.saved_findings(self._out)):
                return None
            return self._save(trial, cause, confirmed, timing, found_after)

    def _save(self, trial: Trial, cause: store.Cause, confirmed: bool, timing: bool,
              found_after: tuple[int, float]) -> store.Finding:
        folder = self._out / store.FINDINGS / folder_name(cause)
        shutil.rmtree(folder, ignore_errors=True)
        rig = trial.rig
        finding.save(folder, rig, trial.case, trial.result)
        failure = trial.failures[cause]
        found = store.Finding(
            *cause, failure.check, failure.detail,
            [other.signature for other in trial.result.failures if other is not failure],
            trial.job.rules, trial.job.seed, finding.command(rig, trial.case), confirmed, timing,
            *found_after, path=folder, grade=failure.grade)
        fields = found.to_json()
        del fields["path"], fields["cases"]
        store.write_json(folder / store.GROUP, fields)
        return found
