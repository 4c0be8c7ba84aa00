# SPDX-License-Identifier: GPL-2.0
"""One workload under a sweep: running a job, judging it, and what to run because of it."""

import dataclasses
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator

from ..errors import UserError
from ..run.rig import Rig, Target
from ..spec import rules, stored, workload as workloads
from ..spec.case import Case
from ..spec.workload import Workload
from ..verdict.failure import Failure
from ..verdict.result import Result
from . import coverage, deeper, plan, store
from .census import Census
from .code import Code
from .job import Job
from .visits import Visits

_EVENT = "rxe_fi_event"
_INJECTION = "rxe_fi_inject"
# Writing the coverage costs a good part of a case.
_SAVE_SECONDS = 15
# The steps during which a rule of each phase is armed.
_STEPS = {phase: (phase,) for phase in plan.PHASES} | {"teardown": ("teardown", "unload")}


@dataclass(frozen=True)
class Trial:
    """A job that has run."""

    job: Job
    case: Case
    result: Result
    host_seconds: float

    @property
    def failures(self) -> dict[store.Cause, Failure]:
        """Those that are the faults' doing come first."""
        return {(self.job.workload, failure.blame, failure.signature): failure for failure in
                sorted(self.result.failures, key=lambda failure: failure.blame == "baseline")}

    @property
    def record(self) -> store.Record:
        job, result = self.job, self.result
        recovery = result.recovery_seconds
        first, *others = self.failures.values() or [Failure("", "", "")]
        return store.Record(
            job.id, job.workload, len(job.faults), job.rules, job.seed, job.kind, job.phase,
            job.site, result.verdict, round(result.guest_seconds, 3),
            recovery and round(recovery, 3), round(self.host_seconds, 2), first.check,
            first.signature, first.blame, result.error, job.cpus, job.kmemleak, job.abandon,
            self.case.census, [[failure.blame, failure.signature] for failure in others],
            all(fault.injected for fault in result.faults), job.variant)


def _census(result: Result, visits: Visits, spans: Iterable[tuple[float, float]]) -> Census:
    spans = list(spans)
    events = [event for event in result.events if event.name == _EVENT]
    connected = next((event.time for event in events if event.fields.get("state") == "rtr"
                      and event.fields["qpn"] != "1"), float("inf"))
    return Census((event.fields for event in events
                   if any(begin <= event.time <= end for begin, end in spans)),
                  visits.within(spans), connected)


def _steps(result: Result, names: Iterable[str]) -> Iterator[tuple[float, float]]:
    return ((begin, end) for name, begin, end in result.phases if name in names)


def _census_of_recovery(trial: Trial, visits: Visits) -> Census:
    """What the ULP did between the last rule's first hit and the end of the recovery."""
    last = trial.case.rules[-1].directory
    hit = min((event.time for event in trial.result.events
               if event.name == _INJECTION and event.fields["rule"] == last), default=None)
    if hit is None:
        return Census([])
    end = max((begin for begin, _ in _steps(trial.result, ["verify"])), default=hit)
    return _census(trial.result, visits, [(hit, end)])


class Subject:
    def __init__(self, target: Target, workload: Workload, seed: int, scope: plan.Scope) -> None:
        self.target, self._workload, self._scope = target, workload, scope
        self._lock = threading.Lock()
        self._rigs: dict[tuple[int, str], Rig] = {}
        self.baseline_job = Job(workload.name, (), seed, target.cpus, census=True)
        self.key = self.rig(target.cpus).key
        self._code = Code(self.rig(target.cpus).checked_modules)
        self._unsaved, self._next_save = False, 0.0

    def open(self, out: Path) -> None:
        """Take up what an earlier sitting in `out` has learnt."""
        self._memory = out / store.WORK / f"{self._workload.name}.json"
        self._coverage_folder = out / store.COVERAGE / self._workload.name
        self._coverage = coverage.load([self._coverage_folder])
        self._familiar = deeper.Familiar(frozenset(), frozenset())
        if self._memory.exists():
            self._recall()

    def _recall(self) -> None:
        memory = store.read_json(self._memory)
        lists: Any = [memory.get("places"), memory.get("traffic"), memory.get("starting", []),
                      memory.get("groups", []), memory.get("lines", [])]
        if not stored.fits(lists, list[list[str]]):
            raise UserError(f"{self._memory} is damaged")
        self._familiar = deeper.Familiar(*(frozenset(places) for places in lists))

    def rig(self, cpus: int, variant: str = "") -> Rig:
        with self._lock:
            if (cpus, variant) not in self._rigs:
                load = workloads.read(self._workload.folder, variant) if variant else self._workload
                self._rigs[cpus, variant] = Rig(dataclasses.replace(self.target, cpus=cpus), load)
            return self._rigs[cpus, variant]

    def rig_for(self, job: Job) -> Rig:
        return self.rig(job.cpus, job.variant)

    def run(self, job: Job, folder: Path, warm: bool = False) -> Trial:
        case = Case(rules.parse_all(job.rules), seed=job.seed, census=job.census,
                    kmemleak=job.kmemleak, abandon=job.abandon)
        rig = self.rig_for(job)
        started = time.monotonic()
        result = rig.run(case, folder, warm)
        # An error may be the host's, such as a QEMU that was short of memory.
        if result.verdict == "error":
            result = rig.run(case, folder)
        if result.verdict == "error" and not job.faults:
            raise UserError(f"{rig.workload.argument} does not run even without faults: "
                            f"{result.error} (see {result.log})")
        return Trial(job, case, result, time.monotonic() - started)

    def _measure(self, trial: Trial) -> frozenset[str]:
        """Add the trial's lines, and give them."""
        if not self._code.all.lines:
            return frozenset()
        job, reached = trial.job, self._code.measure(trial.result.observed)
        with self._lock:
            if not job.faults:
                self._coverage.add_baseline(reached, self._code)
            case = coverage.Witness(job.rules, job.variant)
            self._unsaved |= self._coverage.add(reached, case) or not job.faults
        if time.monotonic() >= self._next_save:
            self.save()
        return frozenset(f"{file}:{number}" for file, number in reached.lines)

    def save(self) -> None:
        with self._lock:
            if self._unsaved:
                self._coverage.save(self._coverage_folder)
            self._unsaved, self._next_save = False, time.monotonic() + _SAVE_SECONDS

    def _visits(self, trial: Trial) -> Visits:
        return Visits(trial.result.observed, self.rig_for(trial.job).places)

    def _first_jobs(self, trial: Trial, lines: frozenset[str]) -> Iterable[Job]:
        base, result, scope = trial.job, trial.result, self._scope
        visits = self._visits(trial)
        censuses = {phase: _census(result, visits, _steps(result, steps))
                    for phase, steps in _STEPS.items()}
        jobs = list(plan.first_faults(base, censuses, self.rig_for(base).workload.devices, scope))
        if base.variant:
            return plan.of_variant(jobs, self._familiar.groups)
        everything = _census(result, visits, [(0, float("inf"))])
        load, later = ([census for phase, census in censuses.items() if (phase == "load") == wanted]
                       for wanted in (True, False))
        store.write_json(self._memory, {
            "starting": sorted(deeper.places(load, scope) - deeper.places(later, scope)),
            "places": sorted(deeper.places([everything], scope)),
            "traffic": sorted(deeper.places([censuses["run"], censuses["idle"]], scope)),
            "groups": sorted({job.group for job in jobs}), "lines": sorted(lines)})
        self._recall()
        if not self._workload.variant:
            jobs += plan.variant_baselines(base, self._workload.variants)
        if self.rig_for(base).has_kmemleak:
            jobs += plan.leak_batches(base, censuses, scope)
        return jobs

    def learn_from(self, trial: Trial) -> Iterable[Job]:
        """Note the trial's coverage, and give the jobs that follow from it."""
        job = trial.job
        lines = self._measure(trial)
        failed = any(failure.blame != "baseline" for failure in trial.result.failures)
        if not job.faults:
            return self._first_jobs(trial, lines)
        if job.kmemleak and failed:
            return plan.halves(job)
        if job.census:
            after = _census_of_recovery(trial, self._visits(trial))
            return deeper.further_faults(job, after, self._familiar,
                                         len(lines - self._familiar.lines), self._scope)
        if job.scout and not failed and trial.result.faults[-1].injected:
            return [deeper.survey(job), *deeper.races(job, self._scope)]
        return []
