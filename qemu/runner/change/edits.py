# SPDX-License-Identifier: GPL-2.0
"""A change: its files before and after, from patches or from commits, and its lines."""

import difflib
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..build import patches
from ..build.flow import Line
from ..build.kernel import Kernel, is_code
from ..coverage.parser import Source, Statement
from ..errors import UserError

OLD, NEW = 0, 1
CONTEXT = 3
EMPTY = "the change is empty: the old code and the new are the same"

# A file's text on one side, or None if it is not there.
Reader = Callable[[str], str | None]


class NothingToCheck(UserError):
    """A change is empty, or no workload covers it."""


class Hunk(NamedTuple):
    """The numbers of the lines that go, and of those that come in their place."""

    old: range
    new: range


@dataclass(frozen=True)
class Edit:
    file: str
    texts: tuple[str, str]

    @functools.cached_property
    def lines(self) -> list[list[str]]:
        return [_lines(text) for text in self.texts]

    @functools.cached_property
    def sources(self) -> list[Source]:
        return [Source(self.file, text if is_code(self.file) else "") for text in self.texts]

    @functools.cached_property
    def _matcher(self) -> "difflib.SequenceMatcher[str]":
        return difflib.SequenceMatcher(None, self.lines[OLD], self.lines[NEW], autojunk=False)

    @functools.cached_property
    def hunks(self) -> list[Hunk]:
        return [Hunk(range(a + 1, b + 1), range(c + 1, d + 1))
                for tag, a, b, c, d in self._matcher.get_opcodes() if tag != "equal"]

    @functools.cached_property
    def redefined(self) -> set[str]:
        """The macros, members, constants and variables whose definitions have changed."""
        def names(side: int, hunk: Hunk) -> set[str]:
            source = self.sources[side]
            return {name for number in hunk[side] if number in source.macro_lines
                    or not source.is_in_function(number) for name in source.defined(number)}

        return {name for hunk in self.hunks for name in names(OLD, hunk) | names(NEW, hunk)}

    def across(self, side: int, number: int) -> Sequence[int]:
        """The lines on the other side that may stand for this one, the likeliest first."""
        shift = 0
        for hunk in self.hunks:
            here, there = hunk[side], hunk[1 - side]
            if number in here:
                level = there.start + here.index(number)
                return sorted(there, key=lambda other: abs(other - level))
            if number >= here.stop:
                shift = there.stop - here.stop
        return [number + shift]

    def excerpts(self) -> Iterator[list[tuple[str, int, str]]]:
        """Each line with its sign and its number, which is the old one if it goes."""
        for group in self._matcher.get_grouped_opcodes(CONTEXT):
            rows = []
            for tag, a, b, c, d in group:
                rows += [("-", n + 1, self.lines[OLD][n]) for n in range(a, b) if tag != "equal"]
                rows += [(" " if tag == "equal" else "+", n + 1, self.lines[NEW][n])
                         for n in range(c, d)]
            yield rows


def _lines(text: str) -> list[str]:
    """A form feed ends no line for the compiler."""
    return text.removesuffix("\n").split("\n") if text else []


def in_folder(top: Path, name: str) -> str | None:
    path = top / name
    return path.read_bytes().decode(errors="replace") if path.is_file() else None


class Change:
    def __init__(self, kernel: Kernel, names: Sequence[str], readers: Sequence[Reader],
                 around: Sequence[str] = (), given: Sequence[Sequence[Path]] = (),
                 own: Path | None = None) -> None:
        """
        The files are the kernel's, or those in the `own` folder of a workload. `around` are those
        that are alike on both sides, but not as they are there. `given` are the user's own patches
        for each side.
        """
        self.kernel, self._readers, self._given, self.own = kernel, readers, given, own
        texts = {name: (readers[OLD](name) or "", readers[NEW](name) or "") for name in names}
        self.edits = {name: Edit(name, pair) for name, pair in texts.items()
                      if pair[OLD] != pair[NEW]}
        if not self.edits:
            raise NothingToCheck(EMPTY)
        # All in which either side may differ from the kernel's source.
        self.files = [*self.edits, *around]

    @property
    def top(self) -> Path:
        return self.own or self.kernel.source()

    def read(self, side: int, file: str) -> str | None:
        return self._readers[side](file)

    @functools.cached_property
    def _functions(self) -> list[dict[str, Statement]]:
        """For each side, those of the edited files."""
        return [{function.function: function for edit in self.edits.values()
                 for function in edit.sources[side].functions} for side in (OLD, NEW)]

    @functools.cached_property
    def one_sided(self) -> set[str]:
        """The names of the functions that come or go."""
        return self._functions[OLD].keys() ^ self._functions[NEW].keys()

    def stays(self, old_function: str) -> bool:
        return self.name_across(OLD, old_function) in self._functions[NEW]

    def only_renames(self, edit: Edit, hunk: Hunk) -> bool:
        old, new = ("".join(self.with_old_names(edit.lines[side][number - 1])
                            for number in hunk[side]).split() for side in (OLD, NEW))
        return "".join(old) == "".join(new)

    @functools.cached_property
    def renames(self) -> dict[str, str]:
        """The old name of each function that has a new one: it has the same text, or place."""
        (old, new), one_sided = self._functions, self.one_sided

        def text(function: Statement) -> list[str]:
            return ["" if token in one_sided else token
                    for statement in function.walk() for token in statement.tokens]

        def has_same_text(before: Statement, after: Statement) -> bool:
            return text(before) == text(after)

        def has_same_place(before: Statement, after: Statement) -> bool:
            return before.file == after.file and bool(before.body) and any(
                self.edits[before.file].across(OLD, one.first) == [other.first]
                and one.tokens == other.tokens for one in before.body for other in after.body)

        found: dict[str, str] = {}
        for fits in has_same_text, has_same_place:
            for before, after in itertools.product(*(
                    [function for name, function in functions.items() if name in one_sided]
                    for functions in (old, new))):
                if after.function not in found and before.function not in found.values() and (
                        fits(before, after)):
                    found[after.function] = before.function
        return found

    def with_old_names(self, text: str) -> str:
        if not self.renames:
            return text
        return re.sub(r"\w+", lambda word: self.renames.get(word[0], word[0]), text)

    def name_across(self, side: int, function: str) -> str:
        names = self.renames if side == NEW else {old: new for new, old in self.renames.items()}
        return names.get(function, function)

    def across(self, side: int, file: str, number: int) -> list[Line]:
        """As Edit.across(), but it follows a function that has moved, even to another file."""
        if not (edit := self.edits.get(file)):
            return [(file, number)]
        statement = edit.sources[side].at(number)
        there = statement and self._functions[1 - side].get(
            self.name_across(side, statement.function))
        if not (statement and there and any(number in hunk[side] for hunk in edit.hunks)):
            return [(file, other) for other in edit.across(side, number)]
        here = self._functions[side][statement.function]
        texts = ["\n".join(self.edits[function.file].lines[its][function.first - 1:function.end])
                 for function, its in ((here, side), (there, 1 - side))]
        return [(there.file, there.first + other - 1) for other in
                Edit(file, (texts[0], texts[1])).across(OLD, number - here.first + 1)]

    def patches_for(self, side: int, wanted: Callable[[str], bool], sources: Sequence[str],
                    path: Path) -> tuple[Path, ...]:
        """
        What makes that side of the `wanted` files from the kernel's; it may be put in `path`.
        Beyond a workload's `sources`, a file is built, and has counters, only if it is patched. So
        one that is the kernel's own on this side gets an empty line at its end.
        """
        names = self.files
        given = self._given[side] if (has_all := self._given and all(map(wanted, names))) else ()
        lines: list[str] = []
        for name in filter(wanted, names):
            before, after = in_folder(self.top, name), self._readers[side](name)
            if after and after == before and is_code(name) and not patches.is_within(name, sources):
                after += "\n"
            elif has_all:
                continue
            lines += difflib.unified_diff(
                _lines(before or ""), _lines(after or ""),
                "/dev/null" if before is None else f"a/{name}",
                "/dev/null" if after is None else f"b/{name}", lineterm="")
        if not lines:
            return tuple(given)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        return (*given, path.absolute())


def of_patches(kernel: Kernel, both: Sequence[Path], new: Sequence[Path],
               folders: Sequence[Path] = ()) -> Change:
    """`folders` are those of the workloads' own modules."""
    earlier, later = ([patches.read(path, folders) for path in some] for some in (both, new))
    own, *others = {patch.folder for patch in later if patch.files} or [None]
    if others:
        raise UserError("the patches are for several trees; give those of all but one with --on")
    old_files, new_files = (patches.applied(kernel, side, own)
                            for side in (earlier, [*earlier, *later]))

    def read(files: patches.Changes, name: str) -> str | None:
        if name not in files:
            return in_folder(own or kernel.source(), name)
        return None if (data := files[name]) is None else data.decode(errors="replace")

    names = [name for name in new_files if read(old_files, name) != read(new_files, name)]
    return Change(kernel, names, [functools.partial(read, side) for side in (old_files, new_files)],
                  [name for name in old_files if name not in names], [both, [*both, *new]], own)
