# SPDX-License-Identifier: GPL-2.0
"""The module's tracepoints, as the guest printed them."""

import functools
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from .console import Line

STARTED = "rxe-fi: tracing"

_PIPED = re.compile(rb" (\d+\.\d+): rxe_fi_(\w+): (.*)")
# What ftrace_dump_on_oops puts on the console.
DUMPED = re.compile(r" (\d+)us[ +!#*@$]: rxe_fi_(\w+): (.*)")


@dataclass(frozen=True, slots=True)
class Event:
    time: float
    name: str       # the tracepoint's, such as rxe_fi_inject
    fields: Mapping[str, str]

    def __str__(self) -> str:
        pairs = " ".join(f"{key}={value}" for key, value in self.fields.items())
        return f"{self.time:12.6f}: {self.name}: {pairs}"


# The census of a storm of reconnects has half a million events, and most say the same.
@functools.lru_cache(maxsize=1024)
def _fields(text: str) -> Mapping[str, str]:
    pairs = (pair.partition("=") for pair in text.split())
    return {sys.intern(key): sys.intern(value) for key, _, value in pairs}


def _event(time: float, name: str, text: str) -> Event:
    return Event(time, sys.intern("rxe_fi_" + name), _fields(text))


def parse(piped: bytes, lines: list[Line]) -> list[Event]:
    events = [_event(float(found[1]), found[2].decode(), found[3].decode(errors="replace"))
              for found in _PIPED.finditer(piped)]
    start = next((line.time for line in lines if line.text == STARTED), 0)
    events += [_event(start + int(found[1]) / 1e6, found[2], found[3])
               for line in lines if (found := DUMPED.search(line.text))]
    return sorted(events, key=lambda event: event.time)


def lost(piped: bytes) -> int:
    return sum(map(int, re.findall(rb"\[LOST (\d+) EVENTS\]", piped)))
