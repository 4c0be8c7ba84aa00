# SPDX-License-Identifier: GPL-2.0
"""A change: its files before and after, from patches or from commits, and its lines."""

import difflib
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .. import host
from ..build import patches
from ..build.kernel import Kernel, is_code
from ..errors import UserError
from .statements import Source

OLD, NEW = 0, 1
CONTEXT = 3
EMPTY = "the change is empty: the old code and the new are the same"

# A file's text on one side, or None if it is not there.
Reader = Callable[[str], str | None]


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
        return [Source(self.file, text * is_code(self.file)) for text in self.texts]

    @functools.cached_property
    def _matcher(self) -> "difflib.SequenceMatcher[str]":
        return difflib.SequenceMatcher(None, self.lines[OLD], self.lines[NEW])

    @functools.cached_property
    def hunks(self) -> list[Hunk]:
        return [Hunk(range(a + 1, b + 1), range(c + 1, d + 1))
                for tag, a, b, c, d in self._matcher.get_opcodes() if tag != "equal"]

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


def _in_tree(kernel: Kernel, name: str) -> str | None:
    path = kernel.source() / name
    return path.read_bytes().decode(errors="replace") if path.is_file() else None


class Change:
    def __init__(self, kernel: Kernel, names: Sequence[str], readers: Sequence[Reader],
                 around: Sequence[str] = (), given: Sequence[Sequence[Path]] = ()) -> None:
        """
        `around` are the files that are alike on both sides, but not as the kernel has them. `given`
        are the user's own patches for each side.
        """
        self.kernel, self._readers, self._around, self._given = kernel, readers, around, given
        texts = {name: (readers[OLD](name) or "", readers[NEW](name) or "") for name in names}
        self.edits = {name: Edit(name, pair) for name, pair in texts.items()
                      if pair[OLD] != pair[NEW]}
        if not self.edits:
            raise UserError(EMPTY)

    def patches_for(self, side: int, wanted: Callable[[str], bool], sources: Sequence[str],
                    path: Path) -> tuple[Path, ...]:
        """
        What makes that side of the `wanted` files from the kernel's; it may be put in `path`.
        Beyond a workload's `sources`, a file has counters only if it is patched. So one that is
        the kernel's own on this side gets an empty line at its end.
        """
        names = [*self.edits, *self._around]
        given = self._given[side] if (has_all := self._given and all(map(wanted, names))) else ()
        lines: list[str] = []
        for name in filter(wanted, names):
            before, after = _in_tree(self.kernel, name), self._readers[side](name)
            if after and after == before and name.endswith(".c") and not patches.is_within(
                    name, sources):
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


def of_patches(kernel: Kernel, both: Sequence[Path], new: Sequence[Path]) -> Change:
    given = [both, [*both, *new]]
    old_files, new_files = (patches.applied(kernel, [*map(patches.read, side)]) for side in given)

    def read(files: patches.Changes, name: str) -> str | None:
        if name not in files:
            return _in_tree(kernel, name)
        return None if (data := files[name]) is None else data.decode(errors="replace")

    names = [name for name in new_files if read(old_files, name) != read(new_files, name)]
    return Change(kernel, names, [functools.partial(read, side) for side in (old_files, new_files)],
                  [name for name in old_files if name not in names], given)


def _git(tree: Path, *words: str) -> str:
    return host.run("git", "-C", tree, *words)


def _ends(tree: Path, commits: str) -> list[str]:
    """The old commit and, unless the files in the tree are meant, the new one."""
    old, dots, new = [*re.split(r"(\.\.\.?)", commits, maxsplit=1), "", ""][:3]
    try:
        ends = [_git(tree, "rev-parse", "--verify", "--end-of-options",
                     f"{name or 'HEAD'}^{{commit}}").strip() for name in (old, new)]
        if dots == "...":
            ends[OLD] = _git(tree, "merge-base", *ends).strip()
    except UserError as error:
        hint = "; a patch goes after --patch" * Path(commits).is_file()
        raise UserError(f"{commits} names no commits in {tree}{hint}: "
                        f"{str(error).rpartition(chr(10))[2].strip()}") from None
    return ends if dots else ends[:1]


def messages(tree: Path, commits: str) -> str:
    return _git(tree, "log", "--format=%B", "..".join([*_ends(tree, commits), "HEAD"][:2]))


def as_patch(tree: Path, commits: str) -> str:
    return _git(tree, "diff", "--no-ext-diff", "--no-color", "--src-prefix=a/", "--dst-prefix=b/",
                *_ends(tree, commits))


def of_commits(kernel: Kernel, commits: str) -> Change:
    """In the kernel's own tree. That is built as it is, and each side's modules against it."""
    tree = kernel.source()
    ends = _ends(tree, commits)

    def differing(*between: str) -> list[str]:
        return _git(tree, "diff", "--name-only", "--no-renames", "--relative", "-z",
                    *between, "--").split("\0")[:-1]

    def read(commit: str, name: str) -> str | None:
        return _git(tree, "show", f"{commit}:./{name}") if _git(tree, "ls-tree", commit, name) \
            else None

    readers = [*(functools.partial(read, commit) for commit in ends),
               functools.partial(_in_tree, kernel)]
    names = differing(*ends)
    return Change(kernel, names, readers[:2], sorted({*differing(ends[OLD])} - {*names}))
