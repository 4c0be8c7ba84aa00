# SPDX-License-Identifier: GPL-2.0
"""The flow graphs of a module's functions, and which of their arcs a run's counters stand for.

The compiler counts only the arcs off a spanning tree, and the rest follow because what enters a
block leaves it. gcov works that out too, but at more than a sweep can spend on every case.
"""

import array
import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .. import host
from . import cache, elf, memo
from .module_build import located, source_name

# A file, named as in the kernel's tree or the workload's folder, and a line number.
Line = tuple[str, int]

ENTRY, _EXIT = 0, 1
_ON_TREE, _FAKE = 1, 2
_COUNTERS = "__gcov0."
_FUNCTION = re.compile(r"FUNCTION ident=.*`(\S+)' (\S+):(\d+):\d+-(\d+):\d+")
_ARCS = re.compile(r"block (\d+):((?: \d+:[0-9a-f]{4}\S*)+)")
_LINES = re.compile(r"block (\d+):`(.*)':([\d, ]+)")


class Arc(NamedTuple):
    source: int
    target: int
    flags: int

    @property
    def is_real(self) -> bool:
        """The others stand for a call that does not return."""
        return not self.flags & _FAKE


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    first: Line
    last: Line
    counters: slice                         # of what the checker sends for the module
    arcs: tuple[Arc, ...]
    lines: Mapping[int, tuple[Line, ...]]   # by block; only those in the ULP's own files
    ends: Mapping[int, Line]                # the last line of a block, if it is one of those

    @functools.cached_property
    def _steps(self) -> list[tuple[int, list[int], list[int]]]:
        """Each arc of the tree, from the leaves inwards, and the arcs to add and to take away."""
        touching: dict[int, list[tuple[int, int]]] = {}
        for index, arc in enumerate(self.arcs):
            for block, sign in (arc.source, -1), (arc.target, 1):
                touching.setdefault(ENTRY if block == _EXIT else block, []).append((index, sign))
        unknown = {index for index, arc in enumerate(self.arcs) if arc.flags & _ON_TREE}
        steps, waiting = [], list(touching)
        while waiting:
            ends = touching[waiting.pop()]
            if len(open_ends := [end for end in ends if end[0] in unknown]) == 1:
                index, sign = open_ends[0]
                unknown.remove(index)
                steps.append((index, [other for other, side in ends if side != sign],
                              [other for other, side in ends if side == sign and other != index]))
                waiting += [ENTRY if block == _EXIT else block for block in self.arcs[index][:2]]
        return steps

    def taken(self, counters: bytes) -> list[int]:
        """The numbers of the arcs that ran. None do if a crash has left the counts at odds."""
        counted = iter(array.array("q", counters))
        counts = [0 if arc.flags & _ON_TREE else next(counted) for arc in self.arcs]
        for index, plus, minus in self._steps:
            counts[index] = sum(map(counts.__getitem__, plus)) - sum(map(counts.__getitem__, minus))
        if any(count < 0 for count, arc in zip(counts, self.arcs) if arc.is_real):
            return []
        return [index for index, count in enumerate(counts) if count > 0]


@memo.while_used
def _counters(binary: Path) -> dict[str, list[dict[str, slice]]]:
    """For each source's name, the objects made from such a file, with their functions' counters."""
    symbols = elf.read(binary).symbols
    base = min((one.value for one in symbols if one.name.startswith(_COUNTERS)), default=0)
    objects: dict[str, list[dict[str, slice]]] = {}
    for symbol in symbols:
        if symbol.type == elf.FILE:
            current: dict[str, slice] = {}
            objects.setdefault(symbol.name, []).append(current)
        elif symbol.name.startswith(_COUNTERS):
            start = symbol.value - base
            current[symbol.name.removeprefix(_COUNTERS)] = slice(start, start + symbol.size)
    return objects


def counters_size(binary: Path) -> int:
    """Of what the checker sends, which also has the counters of functions from other headers."""
    return max((span.stop for objects in _counters(binary).values() for functions in objects
                for span in functions.values()), default=1)


def _functions(notes: Path, build: Path, objects: Iterable[Mapping[str, slice]]
               ) -> Iterator[Function]:
    @functools.cache
    def own(path: str) -> str:
        # The compiler may have known the cache by another name.
        work = Path((build / "built-in").read_text()).name
        name = source_name(os.path.normpath(path).rpartition(f"/{work}/")[2])
        if os.path.isabs(name):
            return ""
        file = located(build, name, (folder for folder in reversed(notes.parents)
                                     if folder.is_relative_to(build)))
        return os.path.relpath(file, build) if file.is_file() else ""

    _, *parts = _FUNCTION.split(host.run("gcov-dump", "--long", notes))
    records = list(zip(*[iter(parts)] * 5))
    names = {record[0] for record in records}
    # Another folder may have a file of the same name.
    counters: Mapping[str, slice] = next(
        (found for found in objects if found and found.keys() <= names), {})
    for name, file, first, last, body in records:
        lines: dict[int, tuple[Line, ...]] = {}
        ends: dict[int, Line] = {}
        for block, path, listed in _LINES.findall(body):
            ends.pop(int(block), None)
            if own(path):
                more = tuple((own(path), int(number)) for number in listed.split(","))
                lines[int(block)] = lines.get(int(block), ()) + more
                ends[int(block)] = more[-1]
        arcs = tuple(Arc(int(block), int(target), int(flags, 16))
                     for block, listed in _ARCS.findall(body)
                     for target, flags in re.findall(r" (\d+):(\w{4})", listed))
        if name in counters and own(file):
            yield Function(name, (own(file), int(first)), (own(file), int(last)), counters[name],
                           arcs, lines, ends)


def build_of(binary: Path) -> Path:
    """The folder that has a module's sources."""
    return next(folder for folder in binary.parents if (folder / "built-in").exists())


@memo.while_used
def of_module(binary: Path) -> list[Function]:
    def read() -> list[Function]:
        objects = _counters(binary)
        return [function for notes in sorted(binary.parent.rglob("*.gcno"))
                if (made := objects.get(f"{notes.stem}.c"))
                for function in _functions(notes, build_of(binary), made)]

    return cache.value("flow", [binary, Path(__file__)], f"reading {binary.name}", read)
