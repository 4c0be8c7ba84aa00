# SPDX-License-Identifier: GPL-2.0
"""How far a fault is from some statements that are to run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..build import flow
from .code import members
from .parser import FUNCTION, HEAD, LABEL, Statement
from .statements import Statements

# The fault fails a call that a goal's function makes, or one whose result bars the way to a goal.
AIMED = 0
# It strikes further down in such a function's calls, or is the device's and has no stack.
BELOW = 1
# Each call or mention between the fault's stack and such a function adds one, up to this.
FAR = 5


class Barrier(NamedTuple):
    """A condition that has run but never gone a goal's way, and the arcs that lead up to it."""

    condition: Statement
    arcs: int


def barriers(statements: Statements, goal: Statement, covered: int) -> Iterator[Barrier]:
    """The nearest first, and on through the callers of a function that has never run."""
    code = statements.code
    waiting, seen = [statements.arcs_of(goal)], 0
    while waiting:
        arcs = waiting.pop(0) & ~seen & ~covered
        seen |= arcs
        for function, arc in map(code.arcs.__getitem__, members(arcs)):
            earlier = code.into[function, arc.source]
            if arc.source == flow.ENTRY:
                waiting.append(statements.arcs_of_callers(function.name.partition(".")[0]))
            elif not earlier & covered:
                waiting.append(earlier)
            elif condition := statements.at(statements.end_of((function, arc.source))):
                yield Barrier(condition, earlier)


def tested(condition: Statement) -> Iterator[Statement]:
    """The condition, and the statements back to the call whose result it most likely tests."""
    statement: Statement | None = condition
    while statement and statement.kind not in (FUNCTION, LABEL):
        yield statement
        if statement.calls and statement is not condition:
            return
        statement = statement.before or statement.parent


class Distance:
    def __init__(self, statements: Statements, goals: Sequence[Statement],
                 conditions: Iterable[Statement]) -> None:
        """The `conditions` are those of the goals' barriers."""
        self._statements = statements
        tests = [one for condition in conditions for one in tested(condition)]
        self._tested_calls = {name for one in tests for name in statements.callees(one)}
        # What a call returns depends on the conditions in it.
        inner = [one for name in sorted(self._tested_calls)
                 for one in statements.functions[name].walk() if one.kind == HEAD]
        self._words = " ".join(word for one in (*goals, *tests, *inner)
                               for word in one.words).lower()
        functions = {one.function for one in (*goals, *tests)}
        self._hops = {host: 0 for name in functions for host in statements.hosts(name)}
        for hops in range(1, FAR - BELOW):
            functions = {other for name in functions for other in statements.neighbours(name)}
            self._hops = {host: hops for name in functions
                          for host in statements.hosts(name)} | self._hops

    def of(self, stack: Sequence[str]) -> int:
        """`stack` has the functions in which the fault strikes, the innermost first."""
        own = [name for name in stack if name in self._statements.functions]
        if not stack:
            return BELOW
        hops = [self._hops.get(name, FAR - BELOW) for name in own] or [FAR - BELOW]
        if hops[0] == 0 or not self._tested_calls.isdisjoint(own):
            return AIMED
        return BELOW + min(hops)

    def names(self, word: str) -> bool:
        """Whether the code spells out this event or limit, as a part of a constant's name."""
        return "_" in word and word in self._words
