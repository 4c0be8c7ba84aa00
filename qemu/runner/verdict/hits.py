# SPDX-License-Identifier: GPL-2.0
"""Whether, when and where a case's rules fired."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..spec import schema
from ..spec.rules import Rule
from . import console, timeline
from .console import Line
from .stack import Frame
from .trace import Event


@dataclass(frozen=True)
class Fault:
    rule: str
    matched: int
    injected: int
    grade: str


@dataclass(frozen=True)
class Hit:
    """A rule's first."""

    rule: Rule
    time: float
    place: str


def _injections(rule: Rule, events: Sequence[Event]) -> list[Event]:
    return [event for event in events
            if event.name == "rxe_fi_inject" and event.fields.get("rule") == rule.directory]


def count(rule: Rule, lines: list[Line], events: Sequence[Event]) -> Fault:
    """A guest that crashed could not read its counters; its trace and log give a lower bound."""
    counts = [rest.split()[1:] for _, _, rest in console.facts(lines, "counters")
              if rest.split()[0] == rule.directory]
    hits = _injections(rule, events)
    injected = max(sum(int(count[1]) for count in counts), len(hits),
                   bool(timeline.first_hit(lines, re.escape(rule.directory))))
    matched = sum(int(count[0]) for count in counts) if counts else max(
        [int(injected), *(int(hit.fields["match"]) for hit in hits)])
    return Fault(str(rule), matched, int(injected), rule.grade.grade)


def _callers(stack: str) -> str:
    """The ULP's innermost function and, as that may be a library's, the one that called in."""
    frames = [Frame(*name.split("@")[:2]) for name in stack.split(",")]
    entries: dict[str, str] = {}
    for frame in frames:
        if frame.in_ulp:
            entries.setdefault(frame.module, frame.function)
    return " for ".join(list(entries.values())[:2])


def _place(rule: Rule, device: str, events: Sequence[Event]) -> str:
    """The same however the rule picked it out, and at any of its occurrences."""
    # Stalls at many lines open the same race. The log gives the module in place of a device.
    if rule.stall_ms:
        return f"{rule.kind} in {device}"
    kind = schema.load().kinds[rule.kind]
    fields = {**{key: rule.value(key) for key in kind.names}, **rule.settings,
              **next((hit.fields for hit in _injections(rule, events)), {})}
    callers = _callers(fields.get("stack", "")) or fields.get("caller")
    # Which packet set a fault off says little.
    keys = [*kind.names, "verb", "state", "message"]
    if not callers and "packet" not in kind.events:
        keys.append("opcode")
    what = [fields[key] for key in dict.fromkeys(keys) if fields.get(key, "-") != "-"]
    where = f"in {callers}" if callers else f"on {device.rstrip('0123456789')}"
    return " ".join([rule.kind, *what, where])


def first(rules: Sequence[Rule], lines: list[Line], events: Sequence[Event]) -> list[Hit]:
    """In the order in which they came."""
    hits = [Hit(rule, line.time, _place(rule, line.text.rpartition(" ")[2], events))
            for rule in rules if (line := timeline.first_hit(lines, re.escape(rule.directory)))]
    return sorted(hits, key=lambda hit: hit.time)
