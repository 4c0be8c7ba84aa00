# SPDX-License-Identifier: GPL-2.0
"""The verdict on a case, from its transcript and, if it fails, that of its baseline."""

import dataclasses
import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence, Set

from ..protocol.transcript import End, Transcript
from ..spec import schema
from ..spec.case import KMEMLEAK, Case
from . import agent_reports, console, hits, kernel_reports, measures, signals, timeline, trace
from .console import Line
from .failure import ON, RECONNECTS, SPINS, Failure, Signature
from .hits import Hit
from .result import Result

OUT_OF_ROOM = "some of the ULP's memory or coverage, for which the checker had no room"

# A peer can always send wrong data, or never answer.
_UP_TO_THE_PEER = ("data", "recovery", "teardown")
# Connection requests in a second. No ULP that backs off comes near it.
_STORM_OF_REQUESTS = 50
_BROKEN = re.compile(r"the workload's \w+ step is broken \(status 70\)")


def _ending(transcript: Transcript, found: Sequence[Failure], time: float) -> Iterator[Failure]:
    """What ended the guest, if none of its reports did."""
    if transcript.end is End.SPUN:
        if not any(item.name.sort == SPINS for item in found):
            yield Failure("kernel", Signature(SPINS), time=time, crash=True, is_placed=False)
    elif transcript.end is End.RESET and not any(item.is_fatal for item in found):
        yield Failure("kernel", Signature("the guest reset itself"), time=time, crash=True,
                      is_placed=False)


def _merge_leaks(found: list[Failure]) -> list[Failure]:
    """The agent counts the objects on a device, and the checker knows who made them."""
    placed = {failure.name.sort for failure in found if failure.is_placed}
    return [failure for failure in found
            if not (failure.name.joint == ON and failure.name.sort in placed)]


def failures(transcript: Transcript, case: Case, lines: list[Line] | None = None) -> list[Failure]:
    """Each signature once, in the order in which they came, and with no regard to the faults."""
    lines = console.parse(transcript.log) if lines is None else lines
    end = lines[-1].time if lines else 0
    scenario = case.scenario
    listing = transcript.files.get(KMEMLEAK, b"").decode(errors="replace")
    has_leaked = bool(console.facts(lines, "leak"))
    found = [*kernel_reports.failures(lines, has_leaked), *signals.failures(lines),
             *agent_reports.failures(lines, lambda at: scenario.line(at).text if scenario else at),
             *kernel_reports.kmemleak(listing, end)]
    found += _ending(transcript, found, end)
    unloaded = max((ended for name, _, ended in timeline.phases(lines) if name == "unload"),
                   default=end)
    unique: dict[str, Failure] = {}
    for failure in sorted(_merge_leaks(found), key=lambda failure: failure.time):
        unique.setdefault(failure.signature,
                          dataclasses.replace(failure, is_after_unload=failure.time > unloaded))
    return list(unique.values())


def _named_by_cause(failure: Failure, events: Sequence[trace.Event]) -> Failure:
    """Any fault that ends a connection sets off the same storm, if the ULP does not back off."""
    if failure.name != Signature(SPINS):
        return failure
    requests = Counter(event.fields["ulp"] for event in events if event.name == "rxe_fi_cm"
                       and event.fields["message"] == "req" and 0 <= failure.time - event.time <= 1)
    for ulp, count in requests.most_common(1):
        if count >= _STORM_OF_REQUESTS:
            return dataclasses.replace(
                failure, name=Signature(SPINS, ulp, RECONNECTS), is_placed=True,
                detail=f"It asked for {count} connections in the last second. {failure.detail}")
    return failure


def _lost_a_qp(lines: list[Line], events: Sequence[trace.Event]) -> bool:
    """Every QP fails at the last teardown."""
    end = max((begin for name, begin, _ in timeline.phases(lines) if name == "teardown"), default=0)
    return any(event.name == "rxe_fi_qp_error" and event.time < end for event in events)


def _noticed(case: Case, fired: Sequence[Hit], lines: list[Line], events: Sequence[trace.Event]
             ) -> Iterator[Failure]:
    """Programs may use unreliable QPs, and a scenario says itself which steps may fail."""
    if case.scenario or case.is_batch or len(fired) != 1 or not fired[0].rule.goes_unnoticed or any(
            event.name == "rxe_fi_inject" and event.fields["ulp"] == "user" for event in events):
        return
    for line, step, _ in itertools.islice(measures.failed_steps(lines), 1):
        yield Failure("recovery", Signature("the application sees an error"), time=line.time,
                      detail=f"The {step} step failed, although the transport has to hide this "
                      "fault.", is_placed=False)


def _blamed(failure: Failure, fired: Sequence[Hit], baseline: Callable[[], Set[str]],
            lost_a_qp: bool) -> Failure:
    """One that names no function of the ULP is named after the last fault before it."""
    if failure.check != "expectation" and (not fired or failure.signature in baseline()):
        return dataclasses.replace(failure, blame="baseline")
    before = [hit for hit in fired if hit.time <= failure.time]
    failure = dataclasses.replace(
        failure, grade=schema.least_real(hit.rule.grade.grade for hit in before))
    if failure.check == "expectation":
        return failure
    # One place maps for all I/O, and to forget that in a recovery is a bug of its own.
    if lost_a_qp and failure.is_placed and failure.name.sort == "DMA mapping leaked":
        failure = dataclasses.replace(
            failure, name=dataclasses.replace(failure.name, after_qp_error=True))
    if before and not failure.is_placed:
        failure = dataclasses.replace(
            failure, name=dataclasses.replace(failure.name, fault=before[-1].place))
    if failure.blame == "ulp" and not failure.crash and any(
            hit.rule.breaks_promises for hit in before
            if not hit.rule.is_from_peer or failure.check in _UP_TO_THE_PEER):
        return dataclasses.replace(failure, blame="fault")
    return failure


def _error(transcript: Transcript, lines: list[Line]) -> str:
    """Why the case was not carried out, if it was not."""
    if errors := console.facts(lines, "error"):
        earlier = lines[:lines.index(errors[0][0])]
        if refused := re.fullmatch(r"the module refused to enable (\S+)", errors[0][2]):
            start = f"rxe_fi: {refused[1]}: "
            return ": ".join([refused[0], *[line.text.removeprefix(start) for line in earlier
                                            if line.text.startswith(start)][-1:]])
        said = [rest for _, _, rest in console.facts(earlier, "|")]
        return errors[0][2] + (f"; its last words: {said[-1]}" if said else "")
    if transcript.end is End.LOST:
        return transcript.error
    if transcript.end in (End.PAUSED, End.HUNG) and not console.facts(lines, "done"):
        return "the guest stopped before its case was done"
    return ""


def _notes(transcript: Transcript, lines: list[Line]) -> Iterator[str]:
    if off := kernel_reports.lockdep_switched_off(lines):
        yield (f"the report at {off.time:.3f} s switched lockdep off, "
               "so locking was not checked after it")
    if lost := trace.lost(transcript.files.get("trace", b"")):
        yield f"{lost} trace events were lost"
    if transcript.end is End.SPUN:
        yield ("the guest ran on without progress and was stopped with an NMI; "
               "the digest covers its output until then")
    if any(rest == "storm" for _, _, rest in console.facts(lines, "overdue")):
        yield "the faults were ended early, since the ULP had long been retrying under them"
    if busy := console.facts(lines, "busy"):
        yield (f"{busy[0][2]} kept a CPU busy; a program that polls through a fault gets a "
               "hundredth of the time")
    if flood := console.facts(lines, "flood"):
        yield f"the steps printed too much, and the log lacks some from {flood[0][0].time:.3f} s on"


def _unchecked(lines: list[Line]) -> Iterator[str]:
    steps = timeline.phases(lines)
    if steps and not any(rest == "unload-driver 0" for _, _, rest in console.facts(lines, "end")):
        yield f"all that comes after {steps[-1][0]}, where the case ended"
    if any(line.text == "ulp_check: out of room" for line in lines):
        yield OUT_OF_ROOM


def digest(transcript: Transcript) -> str:
    return hashlib.sha256(transcript.log[:transcript.exact] + transcript.records).hexdigest()[:32]


def judge(transcript: Transcript, case: Case, accepted: Container[str] = frozenset(),
          baseline: Callable[[], Set[str]] = frozenset, lines: list[Line] | None = None) -> Result:
    """
    `baseline` gives the signatures with which the case fails without its faults. `lines` is the
    transcript's log with files and lines added, which tell of inlined functions.
    """
    lines = console.parse(transcript.log) if lines is None else lines
    files = transcript.files
    events = trace.parse(files.get("trace", b""), lines)
    faults = [hits.count(rule, lines, events) for rule in case.rules]
    fired = hits.first(case.rules, lines, events)
    found = [_blamed(_named_by_cause(failure, events), fired, baseline, _lost_a_qp(lines, events))
             for failure in (failures(transcript, case, lines)
                             + list(_noticed(case, fired, lines, events)))]
    error, notes = _error(transcript, lines), list(_notes(transcript, lines))
    has_bad_peer = any(hit.rule.is_from_peer for hit in fired)
    if has_bad_peer:
        notes += [f"no failure, since the peer broke the protocol: {failure.signature}"
                  for failure in found if failure.blame == "fault"]
        found = [failure for failure in found if failure.blame != "fault"]
    new = [failure for failure in found if failure.signature not in accepted]
    # A workload need not foresee that configuring its ULP can fail, but has then tested nothing.
    if gave_up := _BROKEN.match(error) and (
            has_bad_peer or any(hit.rule.is_of_allocations for hit in fired)):
        cause = "the peer's message" if has_bad_peer else "the allocation failed"
        error, notes = "", [*notes, f"after {cause}, {error}"]
    is_tested = not gave_up and all(fault.injected for fault in faults)
    moments = timeline.build(lines, events, new)
    return Result(
        is_tested, faults, new, [failure for failure in found if failure not in new],
        notes, list(_unchecked(lines)),
        lines[-1].time if lines else 0, digest(transcript), moments,
        timeline.recovery_seconds(moments), timeline.phases(lines), events, files, lines, error,
        work=transcript.work, measures=measures.of(lines, events))
