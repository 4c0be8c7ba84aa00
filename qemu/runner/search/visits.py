# SPDX-License-Identifier: GPL-2.0
"""From the checker's log of what a ULP's tasks did to where they allocate and are worth stalling.

A window is what a task does between two calls that synchronise with other tasks. Stalls within one
window mostly have the same outcome, so one visit stands for each.
"""

import bisect
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..build.places import Place, Places

# As in checker/census.c.
_ENTRY = struct.Struct("<QIIHHHH")
_ALLOCATION, _CALLER, _RESUMED, _ATOMIC, _WRITE, _HANDLER = (1 << bit for bit in range(6))
_WORD = 8

# How likely a stall is to show a race, the likeliest first. The window touches what a teardown or
# an event handler writes; or what any other task uses; or neither. The last is for the visits that
# stand for no window.
CONTESTED, SHARED, PRIVATE, REDUNDANT = range(4)


class Visit(NamedTuple):
    time: float
    at: str                         # as a rule names it
    functions: tuple[str, ...]      # the innermost first; an allocation's has its callers too
    allocates: bool = False
    risk: int = REDUNDANT


class Entry(NamedTuple):
    time: int
    ip: int
    address: int
    freed: int
    task: int
    module: int
    flags: int


class _Sharing:
    """Which tasks have read, written and freed each word of memory."""

    def __init__(self, entries: Sequence[Entry], teardown: float) -> None:
        self._users: dict[int, set[int]] = {}
        self._writers: dict[int, set[int]] = {}
        self._contesters: dict[int, set[int]] = {}
        for entry in entries:
            if entry.address and not entry.freed:
                word = entry.address // _WORD
                self._users.setdefault(word, set()).add(entry.task)
                if entry.flags & _WRITE:
                    self._writers.setdefault(word, set()).add(entry.task)
                    if entry.flags & _HANDLER or entry.time / 1e9 >= teardown:
                        self._contesters.setdefault(word, set()).add(entry.task)
        # A teardown frees nearly everything, so that alone makes no word contested.
        words = sorted(self._users)
        for entry in entries:
            if entry.freed:
                first, last = (bisect.bisect_left(words, address // _WORD)
                               for address in (entry.address, entry.address + entry.freed))
                for word in words[first:last]:
                    self._writers.setdefault(word, set()).add(entry.task)

    def risk(self, entry: Entry) -> int:
        if not entry.address or entry.freed:
            return PRIVATE
        word, own = entry.address // _WORD, {entry.task}
        if self._contesters.get(word, own) != own:
            return CONTESTED
        others = self._users if entry.flags & _WRITE else self._writers
        return SHARED if others.get(word, own) != own else PRIVATE


@dataclass
class _Window:
    before: "_Window | None"        # of the same task
    verbs: int                      # that had been called when it began
    risk: int = PRIVATE
    stop: int | None = None         # the visit before its first shared access, or else its last
    has_shared: bool = False
    is_over: bool = False


def stops(entries: Sequence[Entry], visit_at: Mapping[tuple[int, int], Visit],
          synchronising: set[tuple[int, int]], verbs: Sequence[float], teardown: float
          ) -> list[Visit]:
    """`verbs` has the times at which any were called, and `teardown` the time that began."""
    sharing, found = _Sharing(entries, teardown), []
    windows: list[_Window] = []
    current: dict[int, _Window] = {}
    for entry in entries:
        if entry.flags & (_ALLOCATION | _CALLER):
            continue
        window, place = current.get(entry.task), (entry.module, entry.ip)
        if not entry.flags & _ATOMIC:
            called = bisect.bisect(verbs, entry.time / 1e9)
            if not window or window.is_over or entry.flags & _RESUMED or called != window.verbs:
                window = _Window(None if entry.flags & _RESUMED else window, called)
                windows.append(window)
                current[entry.task] = window
            if visit := visit_at.get(place):
                found.append(visit._replace(time=entry.time / 1e9))
                if window.stop is None or not window.has_shared:
                    window.stop = len(found) - 1
            window.is_over = place in synchronising
        if window and (risk := sharing.risk(entry)) < PRIVATE:
            window.has_shared = True
            # Another task can overtake an access under a lock only before the lock is taken.
            for one in filter(None, (window, window.before)):
                one.risk = min(one.risk, risk)
    for window in windows:
        if window.stop is not None:
            found[window.stop] = found[window.stop]._replace(risk=window.risk)
    return found


def _allocations(entries: Sequence[Entry], at_address: Mapping[tuple[int, int], Place],
                 symbols: Sequence[tuple[int, int, str]], places: Places) -> Iterator[Visit]:
    for index, entry in enumerate(entries):
        if entry.flags & _ALLOCATION and (place := at_address.get((entry.module, entry.ip))):
            names = [frame.function for frame in place.frames]
            while (index := index + 1) < len(entries) and entries[index].flags & _CALLER:
                caller = bisect.bisect(symbols, (entries[index].module, entries[index].ip)) - 1
                names.append(symbols[caller][2].partition(".")[0])
            if at := places.aim(place.frames[0], allocations=True):
                yield Visit(entry.time / 1e9, at, tuple(names), allocates=True)


def read(observed: Mapping[str, bytes], places: Places, verbs: Sequence[float], teardown: float
         ) -> list[Visit]:
    starts = {(name.partition(" ")[2], symbol): (int(index), int(address, 16))
              for name, text in observed.items() if name.startswith("symbols ")
              for index, address, symbol in map(str.split, text.decode().splitlines())}
    at_address = {(start[0], start[1] + place.offset): place for place in places.all
                  if (start := starts.get((place.module, place.symbol)))}
    entries = list(map(Entry._make, _ENTRY.iter_unpack(observed.get("census visits", b""))))
    reached = {key: at_address[key] for key in {(entry.module, entry.ip) for entry in entries}
               if key in at_address}
    # A rule counts only the first place of a line.
    visit_at = {key: Visit(0, at, tuple(frame.function for frame in place.frames))
                for key, place in reached.items()
                if place.leads and (at := places.aim(place.frames[0], allocations=False))}
    symbols = sorted((*start, symbol) for (_, symbol), start in starts.items())
    return [*_allocations(entries, at_address, symbols, places),
            *stops(entries, visit_at, {key for key, place in reached.items() if place.synchronises},
                   verbs, teardown)]
