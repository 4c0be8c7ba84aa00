# SPDX-License-Identifier: GPL-2.0
"""The few moments of a case that tell its story, in guest time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import console
from .console import Line
from .failure import Failure
from .trace import Event

_MAX_PER_KIND = 8


@dataclass(frozen=True)
class Moment:
    time: float
    lane: str       # client, server, or empty for the whole case
    what: str       # connected, fault, error, rejected, recovered, torn down or failure
    text: str


def _lane(device: str) -> str:
    return next((side for side in ("client", "server") if device.startswith(side)), "")


def _error(event: Event) -> str:
    fields = event.fields
    if event.name == "rxe_fi_wc_error":
        request = "a request" if fields["opcode"] == "-" else fields["opcode"]
        return f"{request} completes with {fields['status'].upper()}"
    if event.name == "rxe_fi_async_event":
        return f"event {fields['event'].upper()}"
    if event.name == "rxe_fi_cm" and fields["message"] == "rej":
        return "connection rejected"
    return ""


def _from_trace(events: Sequence[Event], until: float) -> Iterator[Moment]:
    """A connection counts once until the next fault, and an error once until it is mended."""
    seen: set[tuple[str, str]] = set()
    faulty = False
    for event in events:
        device = event.fields.get("dev", "")
        if event.name == "rxe_fi_inject":
            faulty = True
            what, text = "fault", event.fields["rule"].partition("/")[2]
            key = (what, event.fields["rule"])
        elif event.name == "rxe_fi_cm" and event.fields["message"] == "rtu":
            what, text, key = "connected", "connection established", ("connected", device)
            seen -= {old for old in seen if old[0] == "error" and old[1][-1:] == device[-1:]}
        elif faulty and event.time < until and (text := _error(event)):
            what, key = "error", ("error", device)
            seen -= {old for old in seen if old[0] == "connected" and old[1][-1:] == device[-1:]}
        else:
            continue
        if key not in seen:
            seen.add(key)
            yield Moment(event.time, _lane(device), what, f"{text} on {device}")


def phases(lines: list[Line]) -> list[tuple[str, float, float]]:
    """Each step with its beginning and end. One that never ended lasts to the end of the log."""
    spans: list[tuple[str, float, float]] = []
    for line, word, rest in console.facts(lines, "begin", "end"):
        if word == "begin":
            spans.append((rest, line.time, lines[-1].time))
            continue
        for index in reversed(range(len(spans))):
            if spans[index][0] == rest.rpartition(" ")[0]:
                spans[index] = (*spans[index][:2], line.time)
                break
    return spans


def first_hit(lines: list[Line], directory: str = r"\S+") -> Line | None:
    pattern = re.compile(rf"rxe_fi: ({directory}): injecting on (\S+)")
    return next((line for line in lines if pattern.match(line.text)), None)


def quiet_from(lines: list[Line]) -> float:
    """Every teardown flushes and logs; that is news only if the fault came as late."""
    start = float("inf")
    for name, begin, _ in phases(lines):
        if name == "teardown":
            start = min(start, begin)
        elif name == "setup":
            start = float("inf")
    hit = first_hit(lines)
    return start if hit and hit.time < start else float("inf")


def build(lines: list[Line], events: Sequence[Event], failures: Sequence[Failure]) -> list[Moment]:
    hit = first_hit(lines)
    moments: list[Moment] = []
    for moment in _from_trace(events, quiet_from(lines)):
        if sum(other.what == moment.what for other in moments) < _MAX_PER_KIND:
            moments.append(moment)
    if hit and not any(moment.what == "fault" for moment in moments):
        rule, _, device = hit.text.removeprefix("rxe_fi: ").partition(": injecting on ")
        moments.append(Moment(hit.time, _lane(device), "fault",
                              f"{rule.partition('/')[2]} on {device}"))
    moments += [Moment(line.time, "", "recovered", "traffic flows")
                for line, _, _ in console.facts(lines, "recovered") if hit and hit.time < line.time]
    moments += [Moment(line.time, "", "torn down", "ULP unloaded and devices deleted")
                for line, _, rest in console.facts(lines, "end") if rest == "remove-devices 0"]
    moments += [Moment(failure.time, "", "failure", failure.signature) for failure in failures]
    return sorted(moments, key=lambda moment: moment.time)


def recovery_seconds(moments: Sequence[Moment]) -> float | None:
    """From the first fault to the last reconnect: 0 if none was needed, None without recovery."""
    faults = [moment.time for moment in moments if moment.what == "fault"]
    if not faults or not any(moment.what == "recovered" for moment in moments):
        return None
    connects = [moment.time for moment in moments if moment.what == "connected"]
    return round(max([faults[0], *connects]) - faults[0], 6)
