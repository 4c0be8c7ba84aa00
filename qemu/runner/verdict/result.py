# SPDX-License-Identifier: GPL-2.0
"""The verdict on a case, from nothing but the guest's output."""

import dataclasses
import hashlib
import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..protocol.transcript import End, Transcript
from ..spec.case import KMEMLEAK, Case
from ..spec.rules import Rule
from . import agent_reports, console, kernel_reports, timeline, trace
from .console import Line
from .failure import Failure as Failure
from .timeline import Moment as Moment

EXIT_STATUS = {"pass": 0, "fail": 1, "error": 2, "not-injected": 3}


@dataclass(frozen=True)
class Fault:
    rule: str
    matched: int
    injected: int


@dataclass
class Result:
    verdict: str
    faults: list[Fault]
    failures: list[Failure]
    known: list[Failure]
    notes: list[str]
    guest_seconds: float
    digest: str
    timeline: list[Moment]
    recovery_seconds: float | None
    phases: list[tuple[str, float, float]]
    events: list[trace.Event]
    files: Mapping[str, bytes]
    lines: list[Line]
    error: str = ""
    log: Path = Path()      # once it has been written

    def to_json(self) -> dict[str, Any]:
        def listed(items: list[Failure]) -> list[dict[str, Any]]:
            return [{key: value for key, value in vars(item).items() if key != "crash"}
                    for item in items]

        return {"verdict": self.verdict, "faults": [vars(fault) for fault in self.faults],
                "failures": listed(self.failures), "known": listed(self.known),
                "notes": self.notes, "error": self.error or None,
                "guest_seconds": self.guest_seconds, "recovery_seconds": self.recovery_seconds,
                "timeline": [vars(moment) for moment in self.timeline], "digest": self.digest,
                "log": str(self.log)}


def failures(output: Transcript, case: Case, lines: list[Line] | None = None) -> list[Failure]:
    """Each signature once, in the order in which they came."""
    lines = console.parse(output.log) if lines is None else lines
    end = lines[-1].time if lines else 0
    scenario = case.scenario
    listing = output.files.get(KMEMLEAK, b"").decode(errors="replace")
    found = [*kernel_reports.failures(lines),
             *agent_reports.failures(lines, lambda at: scenario.line(at).text if scenario else at),
             *kernel_reports.kmemleak(listing, end)]
    if output.end is End.SPUN and not any("CPU spins" in item.signature for item in found):
        found.append(Failure("kernel", "CPU spins", time=end, crash=True))
    if output.end is End.RESET and not any(item.crash for item in found):
        found.append(Failure("kernel", "the guest reset itself", time=end, crash=True))
    # rxe warns when it is left to free what a ULP has leaked.
    leaked = min((line.time for line, _, _ in console.facts(lines, "leak")), default=end + 1)
    unique: dict[str, Failure] = {}
    for failure in sorted(found, key=lambda failure: failure.time):
        if failure.time > leaked:
            failure = dataclasses.replace(failure, blame="ulp")
        unique.setdefault(failure.signature, failure)
    return list(unique.values())


def _fault(rule: Rule, lines: list[Line], events: list[trace.Event]) -> Fault:
    """A guest that crashed could not read its counters; its trace and log give a lower bound."""
    counts = [rest.split()[1:] for _, _, rest in console.facts(lines, "counters")
              if rest.split()[0] == rule.directory]
    hits = [event for event in events
            if event.name == "rxe_fi_inject" and event.fields["rule"] == rule.directory]
    injected = max(sum(int(count[1]) for count in counts), len(hits),
                   bool(timeline.first_hit(lines, re.escape(rule.directory))))
    if counts:
        return Fault(str(rule), sum(int(count[0]) for count in counts), int(injected))
    return Fault(str(rule), max([int(injected), *(int(hit.fields["match"]) for hit in hits)]),
                 int(injected))


def _blamed(failure: Failure, case: Case, lines: list[Line],
            baseline: Callable[[], Set[str]]) -> Failure:
    hits = [(rule, hit) for rule in case.rules
            if (hit := timeline.first_hit(lines, re.escape(rule.directory)))]
    fired = [rule for rule, hit in hits if hit.time <= failure.time]
    if failure.check == "expectation":
        return failure
    if not hits or failure.signature in baseline():
        return dataclasses.replace(failure, blame="baseline")
    if failure.blame == "ulp" and not failure.crash and any(r.breaks_promises for r in fired):
        return dataclasses.replace(failure, blame="fault")
    return failure


def _error(output: Transcript, lines: list[Line]) -> str:
    """Why the case was not carried out, if it was not."""
    if errors := console.facts(lines, "error"):
        said = [rest for _, _, rest in console.facts(lines[:lines.index(errors[0][0])], "|")]
        return errors[0][2] + (f"; its last words: {said[-1]}" if said else "")
    if output.end is End.LOST:
        return output.error
    if output.end is End.PAUSED and not console.facts(lines, "done"):
        return "the guest stopped before its case was done"
    return ""


def _notes(output: Transcript, lines: list[Line]) -> list[str]:
    notes = []
    if off := kernel_reports.lockdep_switched_off(lines):
        notes.append(f"the report at {off.time:.3f} s switched lockdep off, "
                     "so locking was not checked after it")
    if lost := trace.lost(output.files.get("trace", b"")):
        notes.append(f"{lost} trace events were lost")
    if output.end is End.SPUN:
        notes.append("the guest ran on without progress and was stopped with an NMI; "
                     "the digest covers its output until then")
    return notes


def digest(output: Transcript) -> str:
    return hashlib.sha256(output.log[:output.exact] + output.records).hexdigest()[:32]


def judge(output: Transcript, case: Case, accepted: Set[str] = frozenset(),
          baseline: Callable[[], Set[str]] = frozenset) -> Result:
    """`baseline` gives the signatures with which the case fails without its faults."""
    lines = console.parse(output.log)
    files = output.files
    events = trace.parse(files.get("trace", b""), lines)
    faults = [_fault(rule, lines, events) for rule in case.rules]
    found = [_blamed(failure, case, lines, baseline) for failure in failures(output, case, lines)]
    new = [failure for failure in found if failure.signature not in accepted]
    error = _error(output, lines)
    if new:
        verdict = "fail"
    elif error:
        verdict = "error"
    else:
        verdict = "pass" if all(fault.injected for fault in faults) else "not-injected"
    moments = timeline.build(lines, events, new)
    return Result(verdict, faults, new, [failure for failure in found if failure not in new],
                  _notes(output, lines), lines[-1].time if lines else 0, digest(output),
                  moments, timeline.recovery_seconds(moments),
                  timeline.phases(lines), events,
                  files, lines, error)
