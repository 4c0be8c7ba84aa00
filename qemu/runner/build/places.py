# SPDX-License-Identifier: GPL-2.0
"""The places at which a ULP's code calls the checker, and so at which a rule's `at` can act."""

import bisect
import difflib
import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .. import host
from ..spec import schema
from . import cache, checker, elf, flow, memo, symbols
from .module_build import source_name

_HOOKS = ("__asan_load", "__asan_store", f"{checker.MODULE}_")
# From the address in a call instruction to the instruction after it.
_ADDRESS_SIZE = 4
# Among so many places, a function has its first line.
_START = 3
# So many at the start of a cold part may lack a line.
_FIRST_HOOKS = 3
# Code that the compiler has moved out of a function, which is not entered there.
_PART = re.compile(r"\.(cold|part)\b")


class Frame(NamedTuple):
    function: str
    file: str
    line: int


@dataclass(frozen=True)
class Place:
    module: str
    symbol: str
    offset: int
    allocates: bool
    synchronises: bool              # it calls the kernel to lock, wait, wake, queue or publish
    frames: tuple[Frame, ...]       # in the ULP's own files, the innermost first
    leads: bool                     # the place before it is on another line

    def __str__(self) -> str:
        return f"{self.module}:{self.symbol}+{self.offset:#x}"


def _frames(binary: Path, section: str, addresses: Iterable[int]) -> Iterator[tuple[Frame, ...]]:
    text = host.run("addr2line", "-aif", "-e", binary, "-j", section,
                    stdin="".join(f"{address:#x}\n" for address in addresses))
    build = flow.build_of(binary)

    @functools.cache
    def own(path: str) -> str:
        """The kernel's headers are not in the build. A relative name starts from their folder."""
        parts = Path(os.path.normpath(path)).parts
        names = (source_name(os.path.join(*parts[start:])) for start in range(1, len(parts)))
        return next((name for name in names if (build / name).is_file()), "")

    for block in re.split(r"^0x.*\n", text, flags=re.MULTILINE)[1:]:
        yield tuple(Frame(function, own(path), int(line)) for function, path, line
                    in re.findall(r"^(\S+)\n(.*):([1-9]\d*)", block, re.MULTILINE) if own(path))


def _frames_of_hooks(binary: Path, section: str, hooks: Sequence[int], cold: Iterable[int]
                     ) -> list[tuple[Frame, ...]]:
    """
    A cold part may start without a line, and then seems to have the last one of its neighbour. A
    hook there takes the line of the instruction after it, if that has one.
    """
    doubtful = {hook: start - 1 for start in sorted(cold) if start
                for hook in hooks[bisect.bisect_left(hooks, start):][:_FIRST_HOOKS]}
    asked = [*hooks, *doubtful.values(), *(hook + _ADDRESS_SIZE for hook in doubtful)]
    found = dict(zip(asked, _frames(binary, section, asked)))

    def is_borrowed(frames: tuple[Frame, ...], hook: int) -> bool:
        return hook in doubtful and any(mine != last and mine[1:] == last[1:]
                                        for mine, last in zip(frames[:1], found[doubtful[hook]]))

    return [next((found[at] for at in (hook, hook + _ADDRESS_SIZE)
                  if not is_borrowed(found[at], hook)), ()) for hook in hooks]


def _read(module: str, binary: Path) -> list[Place]:
    places: list[Place] = []
    allocators, synchronisers = checker.allocators(), checker.synchronisers()
    functions = symbols.functions(binary)
    for section in dict.fromkeys(copy[0] for copies in functions.values() for copy in copies):
        starts = sorted(((address, name) for name, copies in functions.items()
                         for where, address, _ in copies if where == section), reverse=True)
        hooks = sorted((one.offset, one.symbol.removeprefix(_HOOKS[-1]).removesuffix("_noprof"))
                       for one in elf.read(binary).relocations(section)
                       if one.symbol.startswith(_HOOKS))
        if not hooks:
            continue
        found = _frames_of_hooks(binary, section, list(dict(hooks)),
                                 (start for start, name in starts if ".cold" in name))
        before = None
        for (address, name), frames in zip(hooks, found):
            while starts and starts[-1][0] <= address:
                start, symbol = starts.pop()
            if frames:
                places.append(Place(module, symbol, address + _ADDRESS_SIZE - start,
                                    name in allocators, name in synchronisers, frames,
                                    before != (symbol, frames)))
                before = symbol, frames
    return places


@memo.while_used
def _of_module(module: str, binary: Path) -> list[Place]:
    return cache.value("places", [module, binary, Path(__file__), *sorted(checker.synchronisers())],
                       f"reading {binary.name}", lambda: _read(module, binary))


def fit(places: Iterable[Place]) -> bool:
    """Whether one rule can have them all."""
    room = schema.load().kinds["stall"].attributes["at"].max_length
    return len(",".join(map(str, places))) <= room


class Places:
    """Those of all the checked modules in a guest."""

    def __init__(self, modules: Mapping[str, Path]) -> None:
        self.all = [place for name, binary in modules.items() for place in _of_module(name, binary)]
        self._files = sorted({frame.file for place in self.all for frame in place.frames})
        self._aims: dict[tuple[Frame, bool], str] = {}
        self._by_line: dict[tuple[str, int], list[Place]] = {}
        for place in self.all:
            for line in {(frame.file, frame.line) for frame in place.frames}:
                self._by_line.setdefault(line, []).append(place)

    @functools.cached_property
    def hosts(self) -> dict[str, set[str]]:
        """For each function, the symbols that have its code. A stack shows only those."""
        found: dict[str, set[str]] = {}
        for symbol, frames in {(place.symbol, place.frames) for place in self.all}:
            for frame in frames:
                found.setdefault(frame.function, set()).add(symbol.partition(".")[0])
        return found

    def _named(self, end: str) -> list[str]:
        return [file for file in self._files if f"/{file}".endswith(f"/{end}")]

    @functools.cached_property
    def _short_names(self) -> dict[str, str]:
        def shortest(file: str) -> str:
            ends = ("/".join(file.split("/")[-count:]) for count in range(1, file.count("/") + 2))
            return next((end for end in ends if self._named(end) == [file]), file)
        return {file: shortest(file) for file in self._files}

    def aim(self, frame: Frame, allocations: bool) -> str:
        """The line as `at` takes it, or nothing if it has more places than a rule has room for."""
        if (frame, allocations) not in self._aims:
            at = f"{self._short_names[frame.file]}:{frame.line}"
            self._aims[frame, allocations] = at if fit(self.find(at, allocations)) else ""
        return self._aims[frame, allocations]

    def _at_line(self, end: str, line: int, allocations: bool) -> list[Place]:
        files = [end] if end in self._files else self._named(end)
        if len(files) != 1:
            raise ValueError(f"{end} may be {' or '.join(files)}" if files else
                             f"the ULP has no code from a file {end}")

        def on(number: int) -> list[Place]:
            found = self._by_line[files[0], number]
            return [place for place in found if place.allocates] if allocations else _first(
                found, files[0], number)

        if (files[0], line) in self._by_line and (found := on(line)):
            return found
        near = min((number for file, number in self._by_line if file == files[0] and on(number)),
                   key=lambda number: abs(number - line), default=None)
        what = "allocation" if allocations else "place at which to stop"
        raise ValueError(f"{end}:{line} has no {what}" + (f"; line {near} has" if near else ""))

    def _in_function(self, function: str, allocations: bool) -> list[Place]:
        """For a stall, where each copy of it begins."""
        copies: dict[object, list[tuple[int, Place]]] = {}
        for place in self.all:
            for depth, frame in enumerate(place.frames):
                if frame.function == function:
                    copy = place.module, place.symbol, place.frames[depth + 1:]
                    copies.setdefault(copy, []).append((frame.line, place))
        if not copies:
            known = {frame.function for place in self.all for frame in place.frames}
            near = difflib.get_close_matches(function, known, n=1)
            raise ValueError(f"the ULP has no function {function}"
                             + (f"; did you mean {near[0]}?" if near else ""))
        if not allocations:
            # Further on, code that it shares with another function may have that one's lines.
            firsts = [min(copy[:_START], key=lambda item: item[0])[1] for copy in copies.values()]
            return [place for place in firsts if not _PART.search(place.symbol)
                    or not place.symbol.startswith(f"{function}.")] or firsts
        found = [place for copy in copies.values() for _, place in copy if place.allocates]
        if not found:
            raise ValueError(f"{function} allocates nothing itself; for what it calls, use caller=")
        return found

    def find(self, at: str, allocations: bool) -> list[Place]:
        """A ValueError says why there is none."""
        if line := re.fullmatch(r"(.+):(\d{1,9})", at):
            return self._at_line(line[1], int(line[2]), allocations)
        if "+" not in at:
            return self._in_function(at, allocations)
        found = [place for place in self.all if at in (str(place), str(place).partition(":")[2])
                 and (place.allocates or not allocations)]
        if not found:
            raise ValueError(f"the ULP has no such place as {at}")
        return found


def _first(places: list[Place], file: str, line: int) -> list[Place]:
    """Of a line's places, one for each time that the code comes to it, and for each copy of it."""
    def is_own(place: Place) -> bool:
        return place.frames[0][1:] == (file, line)

    if own := [place for place in places if is_own(place) and place.leads]:
        return own
    # The line only calls what is inlined there.
    return list({(place.module, place.symbol): place for place in reversed(places)}.values())
