# SPDX-License-Identifier: GPL-2.0
"""The executor that runs cases in sealed guests."""

import bisect
import dataclasses
import functools
import threading
import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..build import cache
from ..coverage import code, statements
from ..coverage.statements import Statements
from ..errors import UserError
from ..output import finding
from ..run.modules import Target
from ..run.rig import Rig, write_files
from ..spec import rules, workload as workloads
from ..spec.case import Case
from ..spec.workload import Workload
from ..verdict import console, judge, measures, timeline, wire
from ..verdict.console import Line
from ..verdict.failure import Failure
from ..verdict.result import Result
from ..verdict.trace import Event
from . import plan, visits
from .candidate import Candidate
from .census import Census
from .executor import Executor, Rounds
from .outcome import RECOVERY, Outcome
from .store import Store

# What the host does for a case, in the guest's seconds of work.
_HOST_WORK = 0.1
# The steps during which a rule of each phase is armed.
_STEPS = {phase: (phase,) for phase in plan.PHASES} | {"teardown": ("teardown", "unload")}

_Spans = list[tuple[float, float]]


@dataclass(frozen=True)
class _Evidence:
    rig: Rig
    case: Case
    result: Result

    @property
    def lines(self) -> list[Line]:
        return self.result.lines

    def save(self, folder: Path) -> Mapping[str, str]:
        finding.save(folder, self.rig, self.case, self.result)
        return {failure.signature: failure.detail for failure in self.result.failures}


def _case(candidate: Candidate, is_batch: bool = False) -> Case:
    return Case(rules.parse_all(candidate.rules), seed=candidate.seed, census=candidate.census,
                pcap=candidate.pcap, kmemleak=candidate.kmemleak, abandon=candidate.abandon,
                idle=candidate.idle, is_batch=is_batch)


def _hits(result: Result, rule: rules.Rule) -> list[Event]:
    return [event for event in result.events
            if event.name == "rxe_fi_inject" and event.fields["rule"] == rule.directory]


def _censuses(rig: Rig, case: Case, result: Result) -> dict[str, Census]:
    def spans(steps: Container[str]) -> _Spans:
        return [(begin, end) for name, begin, end in result.phases if name in steps]

    def census(spans: _Spans) -> Census:
        def is_within(time: float) -> bool:
            return any(begin <= time <= end for begin, end in spans)

        own = [event for event in events if is_within(event.time)]
        return Census([event.fields for event in own], [event.time for event in own],
                      [visit for visit in visited if is_within(visit.time)], connected)

    events = [event for event in result.events if event.name == "rxe_fi_event"]
    connected = next((event.time for event in events if event.fields.get("state") == "rtr"
                      and event.fields["qpn"] != "1"), float("inf"))
    visited = visits.read(result.observed, rig.places,
                          [event.time for event in events if event.fields["type"] == "verb"],
                          max(spans(["teardown"]), default=[float("inf")])[0])
    if not case.rules:
        return {phase: census(spans(steps)) for phase, steps in _STEPS.items()}
    # From the last rule's first hit to the end of the recovery.
    return {RECOVERY: census([(hit.time, max(spans(["verify"]), default=[hit.time])[0])
                              for hit in _hits(result, case.rules[-1])[:1]])}


def _struck_as_planned(candidate: Candidate, hits: Sequence[Event]) -> bool:
    """A setup that is tried again may leave out a part, and a rule then counts to another call."""
    stack = hits[0].fields.get("stack", "-") if hits else "-"
    names = {frame.partition("@")[0].partition(".")[0] for frame in stack.split(",")}
    return stack == "-" or names.issuperset(candidate.functions[-1:])


class GuestExecutor(Executor):
    def __init__(self, target: Target, workload: Workload, seed: int,
                 excuses_stock_bugs: bool = True) -> None:
        self._target, self._workload = target, workload
        self._excuses_stock_bugs = excuses_stock_bugs
        self._lock = threading.Lock()
        self._rigs: dict[tuple[int, str], Rig] = {}
        baseline = Candidate(workload.name, (), seed, target.cpus)
        self.rig = self._rig_for(baseline)
        self._modules = tuple(self.rig.counted_modules.items())
        variants = [name for name in workload.variants if name not in self.rig.impossible_variants]
        super().__init__(baseline, [] if workload.variant else variants,
                         Store.of_build(self.rig.key))

    @functools.cached_property
    def statements(self) -> Statements:
        return statements.of(self._modules, tuple(self.rig.checked_modules.items()))

    @property
    def has_kmemleak(self) -> bool:
        return self.rig.has_kmemleak

    def _rig_for(self, candidate: Candidate) -> Rig:
        cpus, variant = candidate.cpus, candidate.variant
        with self._lock:
            if (cpus, variant) not in self._rigs:
                load = workloads.read(self._workload.folder, variant) if variant else self._workload
                self._rigs[cpus, variant] = Rig(dataclasses.replace(self._target, cpus=cpus), load,
                                                excuses_stock_bugs=self._excuses_stock_bugs)
            return self._rigs[cpus, variant]

    def devices(self, variant: str) -> Sequence[str]:
        return self._rig_for(self.baseline._replace(variant=variant)).workload.devices

    def command(self, candidate: Candidate) -> str:
        return finding.command(self._rig_for(candidate), _case(candidate))

    def _key(self, candidate: Candidate) -> str:
        return f"{candidate.id} {self._rig_for(candidate).key}"

    def _is_excused(self, failure: Failure) -> bool:
        return failure.signature in self.rig.known

    def _run(self, candidate: Candidate, case: Case, in_new_qemu: bool) -> tuple[Outcome, Result]:
        rig, started = self._rig_for(candidate), time.monotonic()
        result = rig.run(case, warm=not in_new_qemu)
        if result.is_lost:
            result = rig.run(case)
        return Outcome(
            candidate, tuple(sorted((*result.failures, *result.known), key=lambda one: one.time)),
            code.of(self._modules).arcs_of(result.observed), result.error,
            fired=all(fault.injected for fault in result.faults), is_tested=result.is_tested,
            is_whole=judge.OUT_OF_ROOM not in result.unchecked, is_lost=result.is_lost,
            is_batched=case.is_batch, digest=result.digest, guest_seconds=result.guest_seconds,
            recovery_seconds=result.recovery_seconds, host_seconds=time.monotonic() - started,
            measures=result.measures, wire=wire.of(result.events) if case.pcap else {},
            work=result.work + _HOST_WORK), result

    def _run_case(self, candidate: Candidate, in_new_qemu: bool) -> Outcome:
        rig, case = self._rig_for(candidate), _case(candidate)
        outcome, result = self._run(candidate, case, in_new_qemu)
        if result.verdict == "error" and not candidate.faults:
            with cache.locked(f"run-{rig.workload.name}-{result.digest[:8]}",
                              "using the cache") as folder:
                write_files(case, result, folder)
            raise UserError(f"{rig.workload.argument} does not run even without faults: "
                            f"{result.error} (see {result.log})")
        return dataclasses.replace(outcome, evidence=_Evidence(rig, case, result),
                                   censuses=_censuses(rig, case, result) if case.census else {})

    def _run_rounds(self, batch: Sequence[Candidate]) -> Rounds:
        together = batch[0]._replace(faults=tuple(one.faults[0] for one in batch))
        case = _case(together, is_batch=True)
        whole, result = self._run(together, case, in_new_qemu=False)
        ends = [line.time for line, _, _ in console.facts(result.lines, "round")]
        if result.failures or result.error or len(ends) <= len(batch):
            first = min((one.time for one in result.failures), default=result.guest_seconds)
            at = bisect.bisect(ends, first) - 1
            stopped = dataclasses.replace(whole, error=whole.error or "the batch did not end")
            return Rounds([stopped], at if 0 <= at < len(batch) else None)

        before, *rounds, after = code.of(self._modules).arcs_by_round(result.observed, len(ends))
        outcomes = []
        for one, rule, fault, arcs, begin, end in zip(batch, case.rules, result.faults, rounds,
                                                      ends, ends[1:]):
            lines = [line for line in result.lines if begin < line.time <= end]
            events = [event for event in result.events if begin < event.time <= end]
            moments = timeline.build(lines, events, [])
            # Only the case by itself can fail for that.
            is_noticed = rule.goes_unnoticed and any(measures.failed_steps(lines))
            outcomes.append(dataclasses.replace(
                whole, candidate=one, arcs=before | arcs | after, fired=bool(fault.injected),
                is_tested=bool(fault.injected) and not is_noticed
                and _struck_as_planned(one, _hits(result, rule)),
                measures=measures.of(lines, events, is_round=True),
                guest_seconds=end - begin, recovery_seconds=timeline.recovery_seconds(moments),
                host_seconds=whole.host_seconds / len(batch), work=whole.work / len(batch)))
        return Rounds(outcomes, None)
