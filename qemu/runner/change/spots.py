# SPDX-License-Identifier: GPL-2.0
"""The statements that have to run because of a change: its own, and those that it alters."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..build import symbols
from ..build.kernel import is_makefile
from ..build.module_library import slim
from ..coverage.parser import LABEL, Statement
from ..run.rig import Rig
from ..spec.case import DRIVER
from . import effect
from .edits import NEW, OLD, Change, Edit, Hunk
from .side import Side

# A word that more statements have says nothing of which of them a change is about.
RARE = 8


@dataclass(frozen=True)
class Spot:
    """A hunk, with the statements on each side that run when it does."""

    file: str
    hunk: Hunk
    goals: tuple[list[Statement], list[Statement]] = field(compare=False)
    # For code whose own text is unchanged: how the change bears on it.
    cause: str = field(default="", compare=False)


def next_to(function: Statement, at: int, depth: int) -> Statement:
    """The statement that runs when code would that is put before line `at`, at this depth."""
    inside = list(function.walk())
    earlier = [item for item in inside if item.first < at][-1]
    later = next((item for item in inside if item.first >= at), None)
    while earlier.parent and earlier.depth > depth:
        earlier = earlier.parent
    if not later or later.depth != depth or later.tokens[0] == "else":
        return earlier
    return earlier if later.kind == LABEL and earlier.runs_on else later


def _goals(side: Side, file: str, numbers: range, depth: int) -> list[Statement]:
    """The hunk's own statements or, within a function, one that is next to it."""
    statements = side.statements
    if own := [item for number in numbers if (item := statements.at((file, number)))
               and not item.is_declaration]:
        return list(dict.fromkeys(own))
    return [next_to(function, numbers.start, depth)
            for function in getattr(statements.sources.get(file), "functions", ())
            if function.first < numbers.start <= function.end + 1][:1]


def _drivers_own(rig: Rig) -> set[str]:
    """The functions that rxe_fi adds to rxe are no part of any change."""
    fork, stock = ({name.partition(".")[0] for name in symbols.functions(slim(path))}
                   for path in (rig.library.paths[DRIVER], rig.kernel.modules["rdma_rxe"]))
    return fork - stock


class Spots:
    """Those of one workload's two builds."""

    def __init__(self, change: Change, sides: Sequence[Side]) -> None:
        self._change, self._sides = change, sides
        self._effect = effect.of(self._modules(), change.with_old_names, self._is_same_line)
        hunks = [spot for edit in change.edits.values() for spot in self._of_hunks(edit)]
        own = [spot for spot in hunks if any(self.differs(side, goal) for side in (OLD, NEW)
                                             for goal in spot.goals[side])]
        calls = [Counter(name for spot in own if spot.hunk[side] for goal in spot.goals[side]
                         for name in goal.calls) for side in (OLD, NEW)]
        # It then has sites that the old code lacks, and may take longer.
        self.adds_calls = bool(calls[NEW] - calls[OLD])
        users = self._users({goal for spot in own for goal in spot.goals[NEW]})
        # The gate tries many faults at each of these.
        self.changed = [*own, *(spot for spots in users if len(spots) <= RARE for spot in spots)]
        # These only have to run.
        self.affected = [spot for spots in users if len(spots) > RARE for spot in spots]
        self.uncounted: list[str] = []
        # Where edits in functions account for all, the rest is the compiler's doing.
        if len(own) < len(hunks) or any(map(is_makefile, change.edits)) or any(
                edit.redefined for edit in change.edits.values()):
            self._add_functions()

    @property
    def all(self) -> list[Spot]:
        return [*self.changed, *self.affected]

    @property
    def is_same_code(self) -> bool:
        return not self._effect.touched

    @functools.cached_property
    def functions(self) -> set[str]:
        """Those whose code differs, by their old names."""
        return self._effect.touched | {self._change.with_old_names(goal.function)
                                       for spot in self.changed for goal in spot.goals[NEW]}

    def _modules(self) -> Iterator[tuple[Path, Path]]:
        """Those that the guest loads, and that are not the same file on both sides."""
        old, new = (side.rig.library.paths for side in self._sides)
        rig = self._sides[NEW].rig
        for name in rig.library.closure([*(module.name for module in rig.resident), *rig.ulps]):
            if name in old and old[name] != new[name]:
                yield slim(old[name]), slim(new[name])

    def _is_same_line(self, function: str, old: int, new: int) -> bool:
        statements = self._sides[OLD].statements
        return any((statement := statements.at((file, old)))
                   and statement.function in statements.functions
                   and self._change.across(OLD, file, old)[:1] == [(file, new)]
                   and (function in statements.hosts(statement.function)
                        or function in self._callers(statement.function))
                   for file in self._change.edits)

    def _callers(self, function: str) -> set[str]:
        """A function may be inlined in any of these."""
        found: set[str] = set()
        waiting = [function]
        while waiting:
            mentions = self._sides[OLD].statements.mentions.get(waiting.pop(), ())
            callers = {item.function for item in mentions} - found
            found |= callers
            waiting += callers
        return found

    def _hosts(self, side: int, statement: Statement) -> set[str]:
        return set(map(self._change.with_old_names,
                       self._sides[side].statements.hosts(statement.function)))

    def differs(self, side: int, statement: Statement) -> bool:
        """Whether the code that the statement's function has become differs between the builds."""
        return not self._effect.touched.isdisjoint(self._hosts(side, statement))

    def _of_hunks(self, edit: Edit) -> Iterator[Spot]:
        for hunk in edit.hunks:
            numbers = [(edit.sources[side], number) for side in (OLD, NEW) for number in hunk[side]]
            if any(number in source.words for source, number in numbers):
                items = [item for source, number in numbers if (item := source.at(number))]
                depth = min((item.depth for item in items), default=1)
                # A declaration does not run. If it alters the code, its function has to.
                only_declares = items and all(item.is_declaration for item in items)
                old, new = ([] if only_declares else _goals(side, edit.file, lines, depth)
                            for side, lines in zip(self._sides, hunk))
                yield Spot(edit.file, hunk, (old, new))

    def _spot(self, statement: Statement, cause: str) -> Spot:
        statements = self._sides[OLD].statements
        if statement.parent:
            lines = self._change.across(NEW, statement.file, statement.first)
            twin = next(filter(None, map(statements.at, lines)), None)
        else:
            twin = statements.functions.get(self._change.with_old_names(statement.function))
        return Spot(statement.file, Hunk(range(0), range(statement.first, statement.first + 1)),
                    ([twin] if twin else [], [statement]), cause)

    @functools.cached_property
    def _macros(self) -> list[tuple[str, set[str]]]:
        sources = [*self._sides[NEW].statements.sources.values(), *self._sides[NEW].headers,
                   *(edit.sources[NEW] for edit in self._change.edits.values())]
        return [macro for source in sources for macro in source.macros.items()]

    def with_macros(self, names: Iterable[str]) -> set[str]:
        """The names, and the macros that expand to them."""
        found = set(names)
        while more := {name for name, words in self._macros if not found.isdisjoint(words)} - found:
            found |= more
        return found

    def using(self, names: Iterable[str]) -> list[Statement]:
        """The statements of the new code that use these names, where the code differs."""
        statements = self._sides[NEW].statements
        return [statement for statement in dict.fromkeys(
            statement for name in sorted(self.with_macros(names))
            for statement in statements.mentions.get(name, ()))
            if self.differs(NEW, statement) and not statement.is_declaration
            and statements.arcs_of(statement)]

    def _users(self, taken: set[Statement]) -> list[list[Spot]]:
        """For each macro, member or constant whose definition has changed."""
        found = []
        for name in sorted({name for edit in self._change.edits.values()
                            for name in edit.redefined}):
            users = [item for item in self.using([name]) if item not in taken]
            taken.update(users)
            found.append([self._spot(item, f"it uses {name}") for item in users])
        return found

    def _add_functions(self) -> None:
        """Each function whose code differs, unless one of its statements has to run anyway."""
        statements, rig = self._sides[NEW].statements, self._sides[NEW].rig
        explained = {name for spot in self.all for side in (OLD, NEW) for goal in spot.goals[side]
                     for name in self._hosts(side, goal)}
        for name, within in sorted(self._effect.altered.items()):
            if function := statements.functions.get(self._change.name_across(OLD, name)):
                if explained.isdisjoint(within):
                    self.affected.append(self._spot(
                        function, f"the change alters the code of {function.function}()"))
            elif explained.isdisjoint(within) and name not in _drivers_own(rig):
                self.uncounted.append(name)
