# SPDX-License-Identifier: GPL-2.0
"""What a case cost the workload, in figures that any workload has."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import console, timeline
from .console import Line
from .trace import Event

_ERRORS = re.compile(r"\b(\d{1,9}) errors\b")
# A probe only asks whether the ULP has recovered.
_OPERATIONS = ("load", "setup", "run", "verify")


class Measures(NamedTuple):
    """Each is from the first fault or, without one, from the setup, up to the teardown."""

    failed_operations: int
    connections: int
    seconds_without_traffic: float
    seconds_to_notice: float | None     # None if the ULP did nothing that shows


def failed_steps(lines: list[Line]) -> Iterator[tuple[Line, str, int]]:
    """The end of each step that returned an error, its name, and the errors that it has counted."""
    errors = 0
    for line, word, rest in console.facts(lines, "begin", "|", "end"):
        if word == "begin":
            errors = 0
        elif word == "|":
            errors += sum(map(int, _ERRORS.findall(rest)))
        elif not rest.endswith(" 0"):
            yield line, rest.rpartition(" ")[0], max(errors, 1)


def of(lines: list[Line], events: Sequence[Event], is_round: bool = False) -> Measures | None:
    """
    None if the workload never recovered, or its first fault came only afterwards. A batch's round
    ends with its setup if that fails, and then counts up to there.
    """
    steps, hit = timeline.phases(lines), timeline.first_hit(lines)
    start = hit.time if hit else min((end for name, _, end in steps if name == "setup"), default=0)
    flows = max((line.time for line, _, _ in console.facts(lines, "recovered")),
                default=steps[-1][2] if is_round and steps else 0)
    if flows <= start:
        return None
    end = min((begin for name, begin, _ in steps if name == "teardown" and begin > flows),
              default=lines[-1].time)
    failed = [item for item in failed_steps(lines) if start <= item[0].time <= end]
    messages = [(event.time, event.fields["message"]) for event in events
                if event.name == "rxe_fi_cm" and start <= event.time <= end]
    reactions = [*(time for time, message in messages if message in ("dreq", "req")),
                 *(line.time for line, _, _ in failed)]
    idle = sum(max(min(stop, flows) - max(begin, start), 0)
               for name, begin, stop in steps if name == "idle")
    return Measures(
        sum(errors for _, name, errors in failed if name in _OPERATIONS),
        sum(message == "rtu" for _, message in messages),
        round(flows - start - idle, 3) if hit else 0.0,
        round(min(reactions) - start, 3) if hit and reactions else None)
