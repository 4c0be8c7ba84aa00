# SPDX-License-Identifier: GPL-2.0
"""A job that has run, and what its census saw in each stretch of the run."""

import functools
from collections.abc import Container, Iterable
from dataclasses import dataclass

from ..run.rig import Rig
from ..spec.case import Case
from ..verdict.failure import Failure
from ..verdict.result import Result
from . import plan, store
from .census import Census
from .job import Job
from .visits import Visits

_EVENT = "rxe_fi_event"
_INJECTION = "rxe_fi_inject"
# The steps during which a rule of each phase is armed.
_STEPS = {phase: (phase,) for phase in plan.PHASES} | {"teardown": ("teardown", "unload")}


@dataclass(frozen=True)
class Trial:
    job: Job
    rig: Rig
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

    @functools.cached_property
    def _visits(self) -> Visits:
        return Visits(self.result.observed, self.rig.places)

    def _spans(self, steps: Container[str]) -> list[tuple[float, float]]:
        return [(begin, end) for name, begin, end in self.result.phases if name in steps]

    def census(self, spans: Iterable[tuple[float, float]]) -> Census:
        spans = list(spans)
        events = [event for event in self.result.events if event.name == _EVENT]
        connected = next((event.time for event in events if event.fields.get("state") == "rtr"
                          and event.fields["qpn"] != "1"), float("inf"))
        events = [event for event in events
                  if any(begin <= event.time <= end for begin, end in spans)]
        return Census((event.fields for event in events), self._visits.within(spans), connected,
                      (event.time for event in events))

    def census_by_phase(self) -> dict[str, Census]:
        return {phase: self.census(self._spans(steps)) for phase, steps in _STEPS.items()}

    def census_of_recovery(self) -> Census:
        """What the ULP did between the last rule's first hit and the end of the recovery."""
        last = self.case.rules[-1].directory
        hit = min((event.time for event in self.result.events
                   if event.name == _INJECTION and event.fields["rule"] == last), default=None)
        if hit is None:
            return Census([])
        end = max((begin for begin, _ in self._spans(["verify"])), default=hit)
        return self.census([(hit, end)])
