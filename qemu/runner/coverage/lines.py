# SPDX-License-Identifier: GPL-2.0
"""A build's code as a sweep reports it: lines and branches, and which of them handle errors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..build import flow
from ..build.flow import Function, Line
from .code import Branch, members
from .parser import FUNCTION, LABEL, Statement
from .statements import Statements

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


def _does_something(statement: Statement) -> bool:
    return not (statement.kind in (FUNCTION, LABEL) or statement.is_declaration
                or statement.tokens in (("else",), ("do",), (";",)))


class Lines:
    """A statement counts as its first line."""

    def __init__(self, statements: Statements) -> None:
        self._statements, self._code = statements, statements.code
        self._at = {(one.file, one.first): one for source in statements.sources.values()
                    for function in source.functions for one in function.walk()
                    if _does_something(one) and statements.arcs_of(one)}
        self._texts = {file: text.split("\n") for file, text in self._code.texts.items()}
        self.all = Reached(set(self._at), set(self._code.branches.values()))

    def text(self, line: Line) -> str:
        return self._texts[line[0]][line[1] - 1].strip()

    def reached(self, arcs: int) -> Reached:
        arcs_of, branches = self._statements.arcs_of, self._code.branches
        return Reached({line for line, statement in self._at.items() if arcs_of(statement) & arcs},
                       {branches[bit] for bit in members(arcs) if bit in branches})

    def owners(self) -> dict[Line, str]:
        return {line: statement.function for line, statement in self._at.items()}

    def _error_arcs(self, normal: Reached) -> Iterator[tuple[int, Line]]:
        """Branches that no run without faults takes, with the error handling they lead to."""
        first: dict[int, Line] = {}
        for line, statement in self._at.items():
            if line not in normal.lines and ERROR_HANDLING.search(self.text(line)):
                for bit in members(self._statements.arcs_of(statement)):
                    first.setdefault(bit, line)
        return ((bit, line) for bit, line in first.items()
                if bit in self._code.branches and self._code.branches[bit] not in normal.branches)

    def error_branches(self, normal: Reached) -> dict[Line, tuple[str, list[Branch]]]:
        """By its first line of error handling: the function, and the branches that lead there."""
        found: dict[Line, tuple[str, list[Branch]]] = {}
        for bit, line in self._error_arcs(normal):
            found.setdefault(line, (self._at[line].function, []))[1].append(
                self._code.branches[bit])
        return found

    def _open_arcs(self, function: Function, closed: set[int]) -> int:
        """Those to which a way leads from the function's start that takes no closed arc."""
        onward: dict[int, list[tuple[int, int]]] = {}
        for bit, arc in enumerate(function.arcs, self._code.first[function]):
            if bit not in closed:
                onward.setdefault(arc.source, []).append((bit, arc.target))
        arcs, waiting = 0, [flow.ENTRY]
        while waiting:
            for bit, target in onward.pop(waiting.pop(), ()):
                arcs |= 1 << bit
                waiting.append(target)
        return arcs

    def behind_errors(self, normal: Reached) -> set[Line]:
        """The lines to which only error branches lead, or only calls on such lines."""
        closed = {bit for bit, _ in self._error_arcs(normal)}
        open_arcs = sum(self._open_arcs(function, closed) for function in self._code.functions)
        behind = self.all.lines - self.reached(open_arcs).lines
        size = None
        while size != len(behind):
            size = len(behind)
            for name, function in self._statements.functions.items():
                calls = {(one.file, one.first) for one in self._statements.mentions.get(name, ())}
                if calls and calls <= behind:
                    behind |= {(one.file, one.first) for one in function.walk()} & self.all.lines
        return behind - normal.lines
