# SPDX-License-Identifier: GPL-2.0
"""A ULP's code as coverage sees it: lines and branches, and which of them handle errors."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..build import flow
from ..build.flow import Function, Line

# The line of a condition, and a number for each way on from that line.
Branch = tuple[str, int, int]

ERROR_HANDLING = re.compile(r"""
    \bgoto\ \w*(err|fail|out|free|put|destroy|unmap|close|reject|dealloc)
    | (\breturn|=)\ \(?-E[A-Z0-9]+\b | \b(PTR_ERR|ERR_PTR|ERR_CAST)\( | \breturn\ (err|ret|rc);
    | \w*_(err|error|warn|wrn)(_\w+)?\(""", re.VERBOSE)


@dataclass
class Reached:
    lines: set[Line] = field(default_factory=set)
    branches: set[Branch] = field(default_factory=set)

    def add(self, other: "Reached") -> bool:
        """Returns whether that changed anything."""
        before = len(self.lines), len(self.branches)
        self.lines |= other.lines
        self.branches |= other.branches
        return before != (len(self.lines), len(self.branches))


class Code:
    def __init__(self, modules: Mapping[str, Path]) -> None:
        self._modules = {name: flow.of_module(binary) for name, binary in modules.items()}
        self._sizes = {name: flow.counters_size(binary) for name, binary in modules.items()}
        self.functions = [function for found in self._modules.values() for function in found]
        self.texts = {file: (flow.build_of(modules[name]) / file).read_text(errors="replace")
                      .split("\n") for name, found in self._modules.items()
                      for file in {file for function in found for file, _ in _lines(function)}}
        self.branches: dict[Function, dict[int, Branch]] = {}
        numbers: Counter[Line] = Counter()
        for function in self.functions:
            ways = Counter(arc.source for arc in function.arcs if arc.is_real)
            self.branches[function] = {}
            for index, arc in enumerate(function.arcs):
                if arc.is_real and ways[arc.source] > 1 and (line := function.ends.get(arc.source)):
                    self.branches[function][index] = (*line, numbers[line])
                    numbers[line] += 1
        self.all = Reached({line for function in self.functions for line in _lines(function)},
                           {item for found in self.branches.values() for item in found.values()})
        self._ran = functools.lru_cache(maxsize=4 * len(self.functions))(self._solve)

    def text(self, line: Line) -> str:
        return "".join(self.texts[line[0]][line[1] - 1:line[1]]).strip()

    def _solve(self, function: Function, counters: bytes) -> Reached:
        taken = function.taken(counters)
        return Reached({line for index in taken
                        for line in function.lines.get(function.arcs[index].target, ())},
                       {self.branches[function][index] for index in taken
                        if index in self.branches[function]})

    def counted(self, observed: Mapping[str, bytes]) -> Iterator[tuple[Function, bytes]]:
        """A module sends its counters once for each time that it was loaded."""
        for module, functions in self._modules.items():
            data = observed.get(f"counters {module}", b"")
            size = self._sizes[module]
            for start in range(0, len(data) - size + 1, size):
                sent = data[start:start + size]
                for function in functions:
                    if any(counters := sent[function.counters]):
                        yield function, counters

    def measure(self, observed: Mapping[str, bytes]) -> Reached:
        reached = Reached()
        for function, counters in self.counted(observed):
            reached.add(self._ran(function, counters))
        return reached

    def owners(self) -> dict[Line, str]:
        """The function of each line or, if that is always inlined, one that it is inlined in."""
        owners: dict[Line, str] = {}
        for function in self.functions:
            for line in _lines(function):
                if line not in owners or function.first <= line <= function.last:
                    owners[line] = function.name
        return owners

    def _error_arcs(self, function: Function, normal: Reached) -> Iterator[tuple[int, Line]]:
        """Branches that no run without faults takes, with the error handling they lead to."""
        ways_in = Counter(arc.target for arc in function.arcs)
        for index, branch in self.branches[function].items():
            if branch in normal.branches:
                continue
            target = function.arcs[index].target
            # A bare goto or return has no code, and the branch leads straight to where that does.
            after = branch[0], branch[1] + 1
            body = (function.lines.get(target, ()) if ways_in[target] == 1
                    else [after] * (after not in self.all.lines))
            if line := next((line for line in body if line not in normal.lines
                             and ERROR_HANDLING.search(self.text(line))), None):
                yield index, line

    def error_branches(self, normal: Reached) -> dict[Line, tuple[str, list[Branch]]]:
        """By its first line of error handling: the function, and the branches that lead there."""
        found: dict[Line, tuple[str, list[Branch]]] = {}
        for function in self.functions:
            for index, line in self._error_arcs(function, normal):
                found.setdefault(line, (function.name, []))[1].append(
                    self.branches[function][index])
        return found

    def behind_errors(self, normal: Reached) -> set[Line]:
        """The lines to which only error branches lead, or only calls on such lines."""
        open_lines: set[Line] = set()
        for function in self.functions:
            closed = dict(self._error_arcs(function, normal))
            onward: dict[int, list[int]] = {}
            for index, arc in enumerate(function.arcs):
                if index not in closed:
                    onward.setdefault(arc.source, []).append(arc.target)
            waiting = [flow.ENTRY]
            while waiting:
                block = waiting.pop()
                open_lines.update(function.lines.get(block, ()))
                waiting += onward.pop(block, ())
        behind = self.all.lines - open_lines
        mentions: dict[str, set[Line]] = {}
        for line in self.all.lines:
            for word in re.findall(r"\w+", self.text(line)):
                mentions.setdefault(word, set()).add(line)
        size = None
        while size != len(behind):
            size = len(behind)
            for function in self.functions:
                calls = mentions.get(function.name, set()) - {function.first}
                if calls and calls <= behind:
                    behind.update(line for line in _lines(function)
                                  if function.first <= line <= function.last)
        return behind - normal.lines


def _lines(function: Function) -> Iterator[Line]:
    return (line for lines in function.lines.values() for line in lines)
