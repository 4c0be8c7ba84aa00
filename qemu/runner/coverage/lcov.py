# SPDX-License-Identifier: GPL-2.0
"""Tracefiles for lcov and genhtml."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..build.flow import Line
from ..errors import UserError
from .code import Branch
from .lines import Reached


def _functions(lines: Sequence[Line], ran: Reached, owners: Mapping[Line, str]) -> Iterator[str]:
    """A function begins at its first statement, and has run if any of them has."""
    own: dict[str, list[Line]] = {}
    for line in filter(owners.get, lines):
        own.setdefault(owners[line], []).append(line)
    hits = {name: not ran.lines.isdisjoint(its) for name, its in own.items()}
    yield from (f"FN:{its[0][1]},{name}" for name, its in own.items())
    yield from (f"FNDA:{hit:d},{name}" for name, hit in hits.items())
    yield from (f"FNF:{len(hits)}", f"FNH:{sum(hits.values())}")


def _branches(branches: Sequence[Branch], every: Reached, ran: Reached) -> Iterator[str]:
    """lcov 2 takes a line's branches only if one of them is taken just when the line has run."""
    taken = {branch[:2] for branch in branches if branch in ran.branches}
    for branch in branches:
        if (line := branch[:2]) in every.lines and (line in taken) == (line in ran.lines):
            count = f"{branch in ran.branches:d}" if line in taken else "-"
            yield f"BRDA:{branch[1]},0,{branch[2]},{count}"


def render(every: Reached, ran: Reached, owners: Mapping[Line, str]) -> str:
    """`every` has all that has code, and `owners` the function of each line."""
    files: dict[str, tuple[list[Line], list[Branch]]] = {}
    for line in sorted(every.lines):
        files.setdefault(line[0], ([], []))[0].append(line)
    for branch in sorted(branch for branch in every.branches if branch[0] in files):
        files[branch[0]][1].append(branch)
    text = []
    for file, (lines, branches) in files.items():
        text += ["TN:", f"SF:{file}", *_functions(lines, ran, owners),
                 *_branches(branches, every, ran),
                 *(f"DA:{line[1]},{line in ran.lines:d}" for line in lines),
                 f"LF:{len(lines)}", f"LH:{len(ran.lines.intersection(lines))}", "end_of_record"]
    return "".join(line + "\n" for line in text)


def read(path: Path) -> tuple[Reached, Reached]:
    """All that has code, and what of it ran."""
    every, ran, file = Reached(), Reached(), ""
    texts = path.read_text(errors="replace").splitlines() if path.exists() else []
    for number, text in enumerate(texts, 1):
        if text.startswith("SF:"):
            file = text[3:]
        elif data := re.fullmatch(r"DA:(\d{1,18}),(\d{1,18})", text):
            for into in (every, ran)[:1 + bool(int(data[2]))]:
                into.lines.add((file, int(data[1])))
        elif data := re.fullmatch(r"BRDA:(\d{1,18}),0,(\d{1,18}),([-01])", text):
            for into in (every, ran)[:1 + (data[3] == "1")]:
                into.branches.add((file, int(data[1]), int(data[2])))
        elif text.startswith(("DA:", "BRDA:")):
            raise UserError(f"{path}:{number}: damaged line record")
    return every, ran
