# SPDX-License-Identifier: GPL-2.0
"""From the checker's log of the places that a ULP reached to where it allocates and can stall."""

import bisect
import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..build import places as compiled
from ..build.places import Place, Places

# As in checker/census.c: time, address, module and flags.
_ENTRY = struct.Struct("<QIHH")
_ALLOCATION, _CALLER, _CALL, _RESUMED, _SHARED, _AFTER_CALL = (1 << bit for bit in range(6))

# How likely a stall is to show a race, the likeliest first: where a task takes up its work, where
# it enters a function or deals with the kernel, where it touches what another task does, and else.
RESUMES, SYNCHRONISES, SHARES, PLAIN = range(4)


class Visit(NamedTuple):
    time: float
    at: str                         # as a rule names it
    what: str                       # with the function and, for an allocation, its callers
    sort: int = RESUMES
    frames: tuple[compiled.Frame, ...] = ()


class Visits:
    def __init__(self, observed: Mapping[str, bytes] = {}, places: Places | None = None) -> None:
        self.allocations: list[Visit] = []
        self.stops: list[Visit] = []
        if places:
            self._read(observed, places)

    def within(self, spans: Iterable[tuple[float, float]]) -> "Visits":
        part = Visits()
        for begin, end in spans:
            part.allocations += [visit for visit in self.allocations if begin <= visit.time <= end]
            part.stops += [visit for visit in self.stops if begin <= visit.time <= end]
        return part

    def _read(self, observed: Mapping[str, bytes], places: Places) -> None:
        starts = {(name.partition(" ")[2], symbol): (int(index), int(address, 16))
                  for name, text in observed.items() if name.startswith("symbols ")
                  for index, address, symbol in map(str.split, text.decode().splitlines())}
        at_address: dict[tuple[int, int], Place] = {}
        for place in places.all:
            if start := starts.get((place.module, place.symbol)):
                at_address[start[0], start[1] + place.offset] = place
        entries = list(_ENTRY.iter_unpack(observed.get("census visits", b"")))
        self.allocations = list(_allocations(entries, at_address, starts, places))
        self.stops = list(_stops(entries, at_address, places))


_Entries = list[tuple[int, ...]]


def _allocations(entries: _Entries, at_address: Mapping[tuple[int, int], Place],
                 starts: Mapping[tuple[str, str], tuple[int, int]], places: Places
                 ) -> Iterator[Visit]:
    functions = sorted((*start, symbol) for (_, symbol), start in starts.items())
    for index, (time, address, module, flags) in enumerate(entries):
        if flags & _ALLOCATION and (place := at_address.get((module, address))):
            names = [frame.function for frame in place.frames]
            while (index := index + 1) < len(entries) and entries[index][3] & _CALLER:
                caller = bisect.bisect(functions, (entries[index][2], entries[index][1])) - 1
                names.append(functions[caller][2].partition(".")[0])
            if at := places.aim(place.frames[0], allocations=True):
                yield Visit(time / 1e9, at, f"{at} {'<'.join(names)}")


def _stops(entries: _Entries, at_address: Mapping[tuple[int, int], Place], places: Places
           ) -> Iterator[Visit]:
    """A rule counts only the first place of a line, but the others say what the line does."""
    marks: dict[tuple[int, int], int] = {}
    for _, address, module, flags in entries:
        if not flags & (_ALLOCATION | _CALLER):
            marks[module, address] = marks.get((module, address), 0) | flags
    reached = {key: at_address[key] for key in marks if key in at_address}
    of_line: dict[compiled.Frame, int] = {}
    first: dict[str, int] = {}
    for key, place in reached.items():
        frame = place.frames[0]
        of_line[frame] = of_line.get(frame, 0) | marks[key]
        first[frame.function] = min(frame.line, first.get(frame.function, frame.line))

    def sort(frame: compiled.Frame) -> int:
        enters = frame.line == first[frame.function] and frame.file.endswith(".c")
        if enters or of_line[frame] & (_CALL | _AFTER_CALL):
            return SYNCHRONISES
        return SHARES if of_line[frame] & _SHARED else PLAIN

    counted = {key: (at, f"{at} {place.frames[0].function}", sort(place.frames[0]), place.frames)
               for key, place in reached.items()
               if place.leads and (at := places.aim(place.frames[0], allocations=False))}
    # What a task has read from shared memory may be out of date at the next line.
    resumed = follows_shared = False
    for time, address, module, flags in entries:
        if not flags & (_ALLOCATION | _CALLER | _SHARED):
            resumed |= bool(flags & _RESUMED)
            if found := counted.get((module, address)):
                at, what, own, frames = found
                own = RESUMES if resumed else min(own, SHARES if follows_shared else PLAIN)
                yield Visit(time / 1e9, at, what, own, frames)
                resumed = follows_shared = False
            follows_shared |= bool(marks[module, address] & _SHARED)


def numbered(visits: Iterable[Visit]) -> Iterator[tuple[int, Visit]]:
    """Each with the number that it has among the matches of a rule for its place."""
    counts: Counter[str] = Counter()
    for visit in visits:
        counts[visit.at] += 1
        yield counts[visit.at], visit
