# SPDX-License-Identifier: GPL-2.0
"""From the first case with a new cause to a finding: shrunk, made real, confirmed and saved."""

import functools
import itertools
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from .. import progress
from ..results import folder
from ..results.folder import Cause, Finding
from ..spec import schema
from ..verdict.failure import SPINS
from .candidate import AIMING, Candidate, Fault, stable_hash
from .executor import Executor
from .outcome import Outcome
from .plan import Scope

OTHER_SEEDS = 2
MAX_STAND_INS = 8
_NAME_LENGTH = 60

_saving = threading.Lock()


def simpler(case: Candidate, cpus: int) -> Iterator[Candidate]:
    """Each way to take one thing away from a case, the largest first."""
    faults = case.faults
    if case.census:
        yield case._replace(census=False)
    if len(faults) > 1:
        for index in range(len(faults)):
            yield case._replace(faults=faults[:index] + faults[index + 1:])
    if case.kmemleak:
        yield case._replace(kmemleak=False)
    if case.abandon:
        yield case._replace(abandon=False)
    if case.cpus != cpus:
        yield case._replace(cpus=cpus)
    for index, fault in enumerate(faults):
        if dict(fault.settings).get("times", "1") != "1":
            yield case.with_fault(index, fault.with_setting("times", "1"))


def shrink(outcome: Outcome, attempt: Callable[[Candidate], Outcome | None],
           ways: Callable[[Candidate], Iterator[Candidate]]) -> Outcome:
    """`attempt` runs a case, and returns its outcome if that still shows what is wanted."""
    tried = {outcome.candidate.id}
    while True:
        for candidate in ways(outcome.candidate):
            if candidate.id not in tried:
                tried.add(candidate.id)
                if smaller := attempt(candidate):
                    outcome = smaller
                    break
        else:
            return outcome


def _stand_ins(fault: Fault) -> Iterator[Fault]:
    """What hardware does at the same event or, if the events differ, on the same device."""
    kinds = schema.load().kinds
    if kinds[fault.kind].is_in_ulp:
        return
    aim = {key: value for key, value in fault.settings if key in AIMING}
    events = {"verb"} if "verb" in aim else set(kinds[fault.kind].events) - {"verb"}
    for way in sorted(Scope().ways(), key=lambda way: events.isdisjoint(way.events)):
        if not events.isdisjoint(way.events):
            kept = {key: value for key, value in aim.items()
                    if key == "device" or key in kinds[way.kind].attributes}
        elif "packet" in way.events:
            kept = {key: value for key, value in aim.items() if key in ("device", "nth")}
        else:
            continue
        other = fault._replace(kind=way.kind, settings=tuple((kept | dict(way.settings)).items()))
        if other.grade == schema.HARDWARE and way.weight <= schema.DISRUPTIVE:
            yield other


def more_real(case: Candidate) -> Iterator[Candidate]:
    """The case with faults of hardware in place of its others."""
    choices = [[fault] if fault.grade == schema.HARDWARE else _stand_ins(fault)
               for fault in case.faults]
    for faults in itertools.islice(itertools.product(*choices), MAX_STAND_INS):
        yield case._replace(faults=faults)


def folder_name(cause: Cause) -> str:
    words = re.sub(r"[^a-z0-9_]+", "-", f"{cause[0]} {cause[2]}".lower())
    return f"{words[:_NAME_LENGTH].strip('-')}-{stable_hash(cause)[:6]}"


def _needs_exact_timing(case: Candidate) -> bool:
    """Whether it has a census, or a fault that works by moving an event a short way in time."""
    return case.census or any(
        not schema.load().kinds[fault.kind].removes_device
        and int(dict(fault.settings).get("delay_us", 10**6)) < 10**6 for fault in case.faults)


def _other_schedules(case: Candidate) -> list[Candidate]:
    """A seed moves a case against the timers, but tasks that wake each other keep their order."""
    *others, last = case.reseeded(OTHER_SEEDS)
    return [*others, last._replace(cpus=2 if case.cpus == 1 else 1)]


class Investigation:
    """The failures of one case need much the same runs, so those are made only once."""

    def __init__(self, executor: Executor, out: Path, found_after: tuple[int, float]) -> None:
        """`found_after` has the cases and the seconds that the search took to get here."""
        self._executor, self._out, self._found_after = executor, out, found_after
        self._run = functools.cache(executor.run_alone)

    def _attempt(self, cause: Cause, case: Candidate) -> Outcome | None:
        outcome = self._run(case, False)
        return outcome if outcome.failure_of(cause) else None

    def of(self, first: Outcome, cause: Cause) -> Finding | None:
        """None if a finding of this cause that is no less real has been saved meanwhile."""
        attempt = functools.partial(self._attempt, cause)
        with progress.rerun(f'looking for the simplest case of "{cause[2]}"'):
            outcome = shrink(first, attempt,
                             lambda case: simpler(case, self._executor.baseline.cpus))
        failure = outcome.failure_of(cause)
        # A signature that names no function names its fault, and so no other fault can have it.
        if failure and failure.grade != schema.HARDWARE and failure.is_placed:
            with progress.rerun(f'trying faults of hardware for "{cause[2]}"'):
                outcome = next(filter(None, map(attempt, more_real(outcome.candidate))), outcome)
        # A storm costs as much as twenty cases, and each fault that leads to one is a finding.
        is_storm = failure and failure.name.sort == SPINS and not failure.is_placed
        with progress.rerun(f'trying other schedules for "{cause[2]}"'):
            is_steady = not _needs_exact_timing(outcome.candidate) and all(
                map(attempt, [] if is_storm else _other_schedules(outcome.candidate)))
        return self.conclude(outcome, cause, is_steady)

    def conclude(self, outcome: Outcome, cause: Cause, is_steady: bool) -> Finding | None:
        """
        Confirms the case in a new QEMU, and saves it. `is_steady` says that other schedules fail
        too. The answer is None also if the outcome is from the store, and does not come again.
        """
        case = outcome.candidate
        with progress.rerun(f'confirming "{cause[2]}" in a new QEMU'):
            again = self._run(case, True)
        confirmed = bool(again.failure_of(cause)) and again.digest == outcome.digest
        if confirmed:
            outcome = again
        elif not outcome.evidence:
            outcome = self._run(case, False)
        if not (outcome.evidence and (failure := outcome.failure_of(cause))):
            return None
        others = [other for other in outcome.failures if other is not failure]
        with _saving:
            if any(found.cause == cause and schema.least_real([found.grade, failure.grade])
                   == failure.grade for found in folder.saved_findings(self._out)):
                return None
            path = self._out / folder.FINDINGS / folder_name(cause)
            shutil.rmtree(path, ignore_errors=True)
            details = outcome.evidence.save(path)
            found = Finding(
                *cause, failure.check, details[failure.signature],
                [other.signature for other in others], case.rules, case.seed,
                self._executor.command(case), confirmed,
                not (confirmed and is_steady) or _needs_exact_timing(case), *self._found_after,
                path=path, grade=failure.grade,
                aliases=[other.signature for other in others
                         if other.corrupts and other.follows_from(failure)])
            folder.write_finding(found)
            return found
