# SPDX-License-Identifier: GPL-2.0
"""The lines that have to run for a change to pass, each with the case that ran it or the reason."""

import itertools
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..build import patch_reach
from ..build.kernel import is_code
from ..coverage.code import union
from ..coverage.parser import Statement
from ..search.candidate import Candidate
from . import reasons
from .configuration import is_kconfig
from .edits import NEW, OLD, Change, Edit, Hunk
from .pair import Pair
from .reasons import OPTION, WORKLOAD, Reason


@dataclass(frozen=True)
class Line:
    """One that is `removed` has its old number. The last three say why it did not run."""

    file: str
    line: int
    removed: bool
    ran: bool = False
    rules: list[str] = field(default_factory=list)
    workload: str = ""
    why: str = ""
    takes: str = ""
    condition: str = ""

    @property
    def signature(self) -> str:
        return f"not run: {self.file}:{self.line}"


def workload_of(pair: Pair, case: Candidate) -> str:
    return "+".join(filter(None, [case.workload, case.variant or pair.new.rig.workload.variant]))


def _listed(names: Iterable[str]) -> str:
    return textwrap.shorten(", ".join(sorted(set(names))), 100, placeholder=" and more")


def _not_run(file: str, number: int, side: int, reason: Reason) -> Line:
    return Line(file, number, side == OLD, why=str(reason), takes=reason.takes,
                condition=reason.condition)


def _ran(found: Sequence[tuple[Pair, Statement]], side: int, file: str, number: int,
         cause: str = "") -> Line:
    """The line with the plainest case that ran its statement in any of these builds."""
    for pair, statement in found:
        arcs = pair.sides[side].statements.arcs_of(statement)
        for case in (twins[NEW].candidate for twins in pair.twins if twins[side].arcs & arcs):
            return Line(file, number, side == OLD, True, case.rules, workload_of(pair, case))
    statements = found[0][0].sides[side].statements
    reason = reasons.unreached(statements, found[0][1], union(
        twins[side].arcs for pair, _ in found if pair.sides[side].statements is statements
        for twins in pair.twins))
    return _not_run(file, number, side,
                    reason._replace(text=f"{cause}, and {reason.text}") if cause else reason)


def _in_function(pairs: Sequence[Pair], file: str, number: int, side: int) -> Iterator[Line]:
    """Nothing has to run where the line has been built, and the code has stayed the same."""
    found = [(pair, statement) for pair in pairs
             if (statement := pair.sides[side].statements.at((file, number)))]
    if not found:
        yield _not_run(file, number, side, Reason("it has no counters"))
    elif not any(pair.sides[side].statements.arcs_of(statement) for pair, statement in found):
        yield _not_run(file, number, side,
                       reasons.left_out(found[0][0].sides[side].statements, found[0][1]))
    elif any(pair.spots.differs(side, statement) for pair, statement in found):
        yield _ran(found, side, file, number)


def _why_unchecked(pairs: Sequence[Pair], edit: Edit, side: int, number: int) -> Reason | None:
    """For a line outside any function. Its users among the built code have to run instead."""
    source, names = edit.sources[side], edit.sources[side].defined(number)
    if (arm := source.arm(number)) and not any(
            pair.sides[side].statements.has_code(edit.file, arm) or pair.spots.using(names)
            for pair in pairs):
        return Reason("it is under an #if, and no code that is built differs because of it", OPTION)
    names = {name for pair in pairs for name in pair.spots.with_macros(names & edit.redefined)}
    folder, top = os.path.dirname(edit.file), pairs[0].change.top
    others = (path for path in sorted((top / folder).glob("*.c")) if names
              and edit.file.endswith(".h")
              and not any(pair.reads(os.path.join(folder, path.name)) for pair in pairs))
    users = [path.name for path in others
             if not names.isdisjoint(re.findall(r"\w+", path.read_text(errors="replace")))]
    return Reason(f"no workload builds its users in {_listed(users)}", WORKLOAD) if users else None


def _side_of(edit: Edit, hunk: Hunk) -> tuple[int, list[int]]:
    """The new lines or, if there are none, those that went. Comments in code do not count."""
    for side in NEW, OLD:
        if numbers := [number for number in hunk[side]
                       if number in edit.sources[side].words or not is_code(edit.file)]:
            return side, numbers
    return NEW, []


def _of_code(change: Change, pairs: Sequence[Pair], edit: Edit) -> Iterator[Line]:
    for hunk in edit.hunks:
        for side in NEW, OLD:
            # A function that has gone altogether need not run.
            numbers = [number for number in hunk[side] if (item := edit.sources[side].at(number))
                       and not item.is_declaration
                       and (side == NEW or change.stays(item.function))]
            for number in numbers:
                yield from _in_function(pairs, edit.file, number, side)
            if numbers:
                break
        side, numbers = _side_of(edit, hunk)
        for number in numbers if not change.only_renames(edit, hunk) else ():
            if not edit.sources[side].is_in_function(number) and (
                    why := _why_unchecked(pairs, edit, side, number)):
                yield _not_run(edit.file, number, side, why)


def _unrun(edit: Edit, why: Reason) -> Iterator[Line]:
    for side, numbers in (_side_of(edit, hunk) for hunk in edit.hunks):
        yield from (_not_run(edit.file, number, side, why) for number in numbers)


def _of_edits(change: Change, pairs: Sequence[Pair], options: Sequence[str]) -> Iterator[Line]:
    for file, edit in change.edits.items():
        if is_kconfig(file):
            if options:
                yield from _unrun(edit, Reason(
                    f"the kernel is not built anew for {_listed(options)}", OPTION))
        elif not (building := [pair for pair in pairs if pair.reads(file)]):
            if not patch_reach.is_prose(file):
                yield from _unrun(edit, reasons.unbuilt(change, file))
        elif is_code(file):
            yield from _of_code(change, building, edit)


def _altered(change: Change, pairs: Sequence[Pair]) -> Iterator[Line]:
    """The code that differs although its own text does not."""
    found: dict[tuple[str, int, str], list[tuple[Pair, Statement]]] = {}
    for pair in pairs:
        for spot in pair.spots.all:
            if spot.cause:
                found.setdefault((spot.file, spot.hunk[NEW].start, spot.cause), []).append(
                    (pair, spot.goals[NEW][0]))
    for (file, number, cause), statements in found.items():
        yield _ran(statements, NEW, file, number, cause)
    if names := [name for pair in pairs for name in pair.spots.uncounted]:
        why = Reason(f"the change alters functions that have no counters: {_listed(names)}")
        first = (line for edit in change.edits.values() for line in _unrun(edit, why)
                 if any(pair.reads(edit.file) for pair in pairs))
        yield from itertools.islice(first, 1)


def of(change: Change, pairs: Sequence[Pair], options: Sequence[str] = ()) -> list[Line]:
    """`options` are those to which the change's Kconfig files give another value."""
    return [*_of_edits(change, pairs, options), *_altered(change, pairs)]
