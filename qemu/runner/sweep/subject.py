# SPDX-License-Identifier: GPL-2.0
"""One workload under a sweep: running a job, judging it, and what to run because of it."""

import dataclasses
import threading
import time
from pathlib import Path
from typing import Any, Iterable

from ..errors import UserError
from ..run.modules import Target
from ..run.rig import Rig
from ..spec import rules, stored, workload as workloads
from ..spec.case import Case
from ..spec.workload import Workload
from . import coverage, deeper, plan, store
from .code import Code
from .job import Job
from .trial import Trial

# Writing the coverage costs a good part of a case.
_SAVE_SECONDS = 15


class Subject:
    def __init__(self, target: Target, workload: Workload, seed: int, scope: plan.Scope,
                 excuses_stock_bugs: bool = True) -> None:
        self.target, self._workload, self._scope = target, workload, scope
        self._excuses_stock_bugs = excuses_stock_bugs
        self._lock = threading.Lock()
        self._rigs: dict[tuple[int, str], Rig] = {}
        self.baseline_job = Job(workload.name, (), seed, target.cpus, census=True)
        self.key = self.rig(target.cpus).key
        self.code = Code(self.rig(target.cpus).counted_modules)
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
                self._rigs[cpus, variant] = Rig(dataclasses.replace(self.target, cpus=cpus), load,
                                                excuses_stock_bugs=self._excuses_stock_bugs)
            return self._rigs[cpus, variant]

    def rig_for(self, job: Job) -> Rig:
        return self.rig(job.cpus, job.variant)

    def run(self, job: Job, folder: Path, warm: bool = False) -> Trial:
        case = Case(rules.parse_all(job.rules), seed=job.seed, census=job.census,
                    kmemleak=job.kmemleak, abandon=job.abandon)
        rig = self.rig_for(job)
        started = time.monotonic()
        result = rig.run(case, folder, warm)
        if result.is_lost:
            result = rig.run(case, folder)
        if result.verdict == "error" and not job.faults:
            raise UserError(f"{rig.workload.argument} does not run even without faults: "
                            f"{result.error} (see {result.log})")
        return Trial(job, rig, case, result, time.monotonic() - started)

    def _measure(self, trial: Trial) -> frozenset[str]:
        """Add the trial's lines, and give them."""
        if not self.code.all.lines:
            return frozenset()
        job, reached = trial.job, self.code.measure(trial.result.observed)
        with self._lock:
            if not job.faults:
                self._coverage.add_baseline(reached, self.code)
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

    def _first_jobs(self, trial: Trial, lines: frozenset[str]) -> Iterable[Job]:
        base, censuses, scope = trial.job, trial.census_by_phase(), self._scope
        jobs = list(plan.first_faults(base, censuses, trial.rig.workload.devices, scope))
        if base.variant:
            return plan.of_variant(jobs, self._familiar.groups)
        everything = trial.census([(0, float("inf"))])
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
        if trial.rig.has_kmemleak:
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
            return deeper.further_faults(job, trial.census_of_recovery(), self._familiar,
                                         len(lines - self._familiar.lines), self._scope)
        if job.scout and not failed and trial.result.faults[-1].injected:
            return [deeper.survey(job), *deeper.races(job, self._scope)]
        return []
