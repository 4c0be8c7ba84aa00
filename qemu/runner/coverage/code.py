# SPDX-License-Identifier: GPL-2.0
"""The flow graph of a build's modules. A set of its arcs is an integer with a bit for each."""

import array
import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..build import flow, memo
from ..build.flow import Function, Line

Block = tuple[Function, int]
# The line of a condition, and a number for each way on from that line.
Branch = tuple[str, int, int]
Modules = tuple[tuple[str, Path], ...]


def union(sets: Iterable[int]) -> int:
    return functools.reduce(operator.or_, sets, 0)


def members(arcs: int) -> Iterator[int]:
    while arcs:
        yield (lowest := arcs & -arcs).bit_length() - 1
        arcs ^= lowest


def _less(later: bytes, earlier: bytes) -> bytes:
    return array.array("q", map(operator.sub, array.array("q", later),
                                array.array("q", earlier))).tobytes()


class Code:
    def __init__(self, modules: Modules) -> None:
        self._binaries = dict(modules)
        self._modules = {name: flow.of_module(binary) for name, binary in modules}
        self._sizes = {name: flow.counters_size(binary) for name, binary in modules}
        self.functions = [function for found in self._modules.values() for function in found]
        self.arcs = [(function, arc) for function in self.functions for arc in function.arcs]
        # The bit of each function's first arc, which enters it.
        self.first: dict[Function, int] = {}
        for bit, (function, _) in enumerate(self.arcs):
            self.first.setdefault(function, bit)
        self._taken = functools.lru_cache(maxsize=4 * len(self.functions))(self._solve)

    @functools.cached_property
    def texts(self) -> dict[str, str]:
        return {file: (flow.build_of(self._binaries[name]) / file).read_text(errors="replace")
                for name, found in self._modules.items() for file in sorted(
                    {file for one in found for lines in one.lines.values() for file, _ in lines})}

    @functools.cached_property
    def into(self) -> dict[Block, int]:
        """The arcs that lead to each block."""
        found: dict[Block, int] = defaultdict(int)
        for bit, (function, arc) in enumerate(self.arcs):
            if arc.is_real or arc.source == flow.ENTRY:
                found[function, arc.target] |= 1 << bit
        return found

    @functools.cached_property
    def blocks(self) -> dict[Line, list[Block]]:
        found: dict[Line, list[Block]] = {}
        for function in self.functions:
            for number, lines in function.lines.items():
                for line in lines:
                    found.setdefault(line, []).append((function, number))
        return found

    @functools.cached_property
    def forks(self) -> dict[Block, list[int]]:
        """The bits of the arcs from each block that has more than one way on."""
        onward: dict[Block, list[int]] = {}
        for bit, (function, arc) in enumerate(self.arcs):
            if arc.is_real:
                onward.setdefault((function, arc.source), []).append(bit)
        return {block: bits for block, bits in onward.items() if len(bits) > 1}

    @functools.cached_property
    def branches(self) -> dict[int, Branch]:
        """By their bits, those whose condition is in the build's own files."""
        found, numbers = {}, Counter[Line]()
        for (function, block), bits in self.forks.items():
            for bit in bits if (line := function.ends.get(block)) else ():
                assert line
                found[bit] = (*line, numbers[line])
                numbers[line] += 1
        return found

    def _solve(self, function: Function, counters: bytes) -> int:
        return sum(1 << index for index in function.taken(counters)) << self.first[function]

    def _sent(self, observed: Mapping[str, bytes], module: str) -> list[bytes]:
        """A module sends its counters whenever it is unloaded, and at the end of each round."""
        data, size = observed.get(f"counters {module}", b""), self._sizes[module]
        return [data[start:start + size] for start in range(0, len(data) - size + 1, size)]

    def _since(self, module: str, earlier: bytes, later: bytes) -> int:
        arcs = 0
        for function in self._modules[module]:
            before, after = earlier[function.counters], later[function.counters]
            if before != after:
                arcs |= self._taken(function, _less(after, before) if any(before) else after)
        return arcs

    def arcs_of(self, observed: Mapping[str, bytes]) -> int:
        return union(self._since(module, bytes(len(sent)), sent)
                     for module in self._modules for sent in self._sent(observed, module))

    def arcs_by_round(self, observed: Mapping[str, bytes], ends: int) -> list[int]:
        """For a batch: up to the end of each round, and after the last."""
        found = [0] * (ends + 1)
        for module in self._modules:
            sent = self._sent(observed, module)
            for number, counters in enumerate(sent):
                earlier = sent[number - 1] if 0 < number <= ends else bytes(len(counters))
                found[min(number, ends)] |= self._since(module, earlier, counters)
        return found


of = memo.while_used(Code)
