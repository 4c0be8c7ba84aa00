# SPDX-License-Identifier: GPL-2.0
"""A case's result, for people."""

import re
import textwrap
from collections.abc import Iterator

from .. import x86
from ..protocol.transcript import FRAME
from ..spec import known_bugs
from ..verdict import console, timeline, trace
from ..verdict.failure import Failure, without_numbers
from ..verdict.result import Result

_MAX_SAID = 24
_MAX_DETAIL = 40
_CHATTER = re.compile(r"rxe_fi: |ulp_check: |rdma_rxe: |infiniband \w+: (set|added) |NET: ")
_REGISTERS = re.compile(rf"\s*({x86.REGISTERS}|Code|Hardware name|Modules linked in|"
                        r"Tainted):? |\s*\? |\s*</?(TASK|IRQ|NMI)>|\s*$")


def _said(result: Result) -> list[str]:
    """What the kernel and the workload said, from the first fault on. Repeats are left out."""
    start = next((moment.time for moment in result.timeline if moment.what == "fault"), None)
    end = timeline.quiet_from(result.lines)
    in_reports = {text for failure in (*result.failures, *result.known)
                  for text in failure.detail.split("\n") if failure.crash}
    shown: dict[str, str] = {}
    for line in result.lines:
        word, rest = line.fact
        if result.phases and line.time < result.phases[0][1]:
            continue
        if word != "|" and (word or start is None or not start <= line.time < end
                            or line.text in in_reports or _is_noise(line)):
            continue
        text = rest if word else line.text
        shown.setdefault(text if word else without_numbers(text), f"{line.time:10.3f}  {text}")
    lines = list(shown.values())
    if len(lines) > _MAX_SAID:
        lines[_MAX_SAID - 8:-8] = [f"{'':10}  ... {len(lines) - _MAX_SAID} more in the log"]
    return lines


def _is_noise(line: console.Line) -> bool:
    return bool(_CHATTER.match(line.text) or _REGISTERS.match(line.text)
                or FRAME.search(line.text) or trace.DUMPED.search(line.text)
                or line.text.startswith(("---", "===")))


def _title(failure: Failure) -> str:
    return f"{failure.signature} (check: {failure.check}, blame: {failure.blame})"


def trimmed(detail: str, most: int | None = _MAX_DETAIL) -> list[str]:
    """A report without its registers and its doubtful frames."""
    lines = [text for text in detail.split("\n")
             if text.startswith(x86.INSTRUCTION) or not _REGISTERS.match(text)]
    if most and len(lines) > most:
        lines[most:] = ["... the log has the rest"]
    return lines


def _failure(failure: Failure, workload: str) -> Iterator[str]:
    yield f"failure: {_title(failure)}"
    yield f"grade: {failure.grade}"
    yield from known_bugs.pointers(failure.signature, workload)
    lines = trimmed(failure.detail, _MAX_DETAIL if failure.crash else None)
    yield textwrap.indent("\n".join(lines), "    ")


def lines(result: Result) -> Iterator[str]:
    if result.timeline:
        yield "timeline, in guest seconds:"
        for moment in result.timeline:
            yield f"{moment.time:10.3f}  {moment.what:<10} {moment.text}"
    if said := _said(result):
        yield "the ULP and the workload said:"
        yield from said
    if figures := result.measures:
        noticed = figures.seconds_to_notice
        yield (f"measures: failed operations {figures.failed_operations}, connections "
               f"{figures.connections}, without traffic {figures.seconds_without_traffic:.3f} s"
               + ("" if noticed is None else f", noticed after {noticed:.3f} s"))
    for failure in result.failures:
        yield from _failure(failure, result.workload)
    for failure in result.known:
        yield f"known: {_title(failure)}"
    for note in result.notes:
        yield f"note: {note}"
    if result.unchecked:
        yield textwrap.fill(f"unchecked: {'; '.join(result.unchecked)}", 100,
                            subsequent_indent="    ")
    if result.error:
        yield f"error: {result.error}"
    if met := console.facts(result.lines, "met"):
        yield f"expectations: {len(met)} met"
    for fault in result.faults:
        yield f"fault: {fault.rule}: matched {fault.matched}, injected {fault.injected}"
    yield f"log: {result.log}"
    yield f"digest: {result.digest}"
    yield f"verdict: {result.verdict}"
