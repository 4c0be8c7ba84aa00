# SPDX-License-Identifier: GPL-2.0
"""The commits that make up a change, from mails or from git, and the change of any run of them."""

import abc
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import host
from ..build import kernel as kernels, patches
from ..build.kernel import Kernel
from ..errors import UserError
from . import edits
from .edits import Change, NothingToCheck


@dataclass(frozen=True)
class Commit:
    """Its `number` counts from 1. A plain diff has no `id`, and its file's name for a subject."""

    number: int
    subject: str
    id: str = ""

    def __str__(self) -> str:
        return f'{self.id[:12]} ("{self.subject}")' if self.id else f'"{self.subject}"'


class Series(abc.ABC):
    commits: list[Commit]
    description: str

    @abc.abstractmethod
    def change(self, kernel: Kernel, start: int, end: int) -> Change:
        """From the code after `start` commits to that after `end`."""

    @abc.abstractmethod
    def mail(self, commit: Commit) -> str:
        ...

    @abc.abstractmethod
    def message(self, commit: Commit) -> str:
        ...


class Mails(Series):
    def __init__(self, both: Sequence[Path], paths: Sequence[Path], folders: Sequence[Path]
                 ) -> None:
        """The patches `both` come before the series. `folders` have the workloads' own modules."""
        self._both, self._paths, self._folders = both, paths, folders
        for path in both:
            patches.read(path, folders)
        read = [patches.read(path, folders) for path in paths]
        self._mails = [(patch, mail) for patch in read for mail in patch.mails
                       if not mail.is_cover_letter]
        self.description = "".join(patch.description for patch in read)
        self.commits = [
            Commit(number, re.sub(r"^(\[[^]]*\]\s*)+", "", mail.subject) or patch.path.name,
                   "".join(re.findall(r"\AFrom (?!0+ )([0-9a-f]{40,64}) ", mail.text)))
            for number, (patch, mail) in enumerate(self._mails, 1)]

    def change(self, kernel: Kernel, start: int, end: int) -> Change:
        if end - start == len(self.commits):
            return edits.of_patches(kernel, self._both, self._paths, self._folders)
        files = [patch.path if len(patch.mails) == 1 else patches.stored(mail.text.encode())
                 for patch, mail in self._mails[:end]]
        return edits.of_patches(kernel, [*self._both, *files[:start]], files[start:], self._folders)

    def mail(self, commit: Commit) -> str:
        return self._mails[commit.number - 1][1].text

    def message(self, commit: Commit) -> str:
        mail = self._mails[commit.number - 1][1]
        return mail.message + mail.diff


def _git(tree: Path, *words: str) -> str:
    return host.run("git", "-C", tree, *words)


def _ends(tree: Path, commits: str) -> list[str]:
    """
    The old commit and, unless the files in the tree are meant, the new one. The old one of a range
    is where its ends have parted, so that the change is the commits that "git log" lists.
    """
    old, dots, new = [*re.split(r"(\.\.\.?)", commits, maxsplit=1), "", ""][:3]
    try:
        ends = [_git(tree, "rev-parse", "--verify", "--end-of-options",
                     f"{name or 'HEAD'}^{{commit}}").strip() for name in (old, new)]
    except UserError as error:
        hint = "; a patch goes after --patch" if Path(commits).exists() else ""
        raise UserError(f"{commits} names no commits in {tree}{hint}: "
                        f"{str(error).rpartition(chr(10))[2].strip()}") from None
    if not dots:
        return ends[:1]
    try:
        return [_git(tree, "merge-base", *ends).strip(), ends[1]]
    except UserError:
        raise UserError(f"the ends of {commits} have no commit in common in {tree}; "
                        "a shallow clone needs more history") from None


def _differing(tree: Path, *between: str) -> list[str]:
    """With only one commit, the other side is the files as they are."""
    return _git(tree, "diff", "--name-only", "--no-renames", "--relative", "-z",
                *filter(None, between), "--").split("\0")[:-1]


_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-relative", "--no-color", "--binary",
               "--src-prefix=a/", "--dst-prefix=b/")


class Commits(Series):
    """A merge counts as one commit, and so does what is not committed."""

    def __init__(self, tree: Path, commits: str, folders: Sequence[Path]) -> None:
        """`folders` have the workloads' own modules."""
        self._tree = tree
        old, *new = _ends(tree, commits)
        between = f"{old}..{new[0] if new else 'HEAD'}"
        self.description = _git(tree, "log", "--format=%B", between)
        listed = [line.partition(" ") for line in _git(
            tree, "log", "--reverse", "--first-parent", "--format=%H %s", between).splitlines()]
        top = Path(_git(tree, "rev-parse", "--show-toplevel").strip())
        if not new and (not listed or _differing(top, "HEAD")):
            listed.append(("", "", "what is not committed"))
        self.commits = [Commit(number, subject, id)
                        for number, (id, _, subject) in enumerate(listed, 1)]
        self._ids = [old, *(commit.id for commit in self.commits)]
        changed = [folder for folder in folders
                   if folder.is_relative_to(top) and _differing(folder, old, self._ids[-1])]
        if len(changed) > 1:
            raise UserError(f"the commits change both {changed[0]} and {changed[1]}; name one "
                            "folder that has them both as the workload's kbuild")
        self._own = next(iter(changed), None)

    def _in_place(self, kernel: Kernel, top: Path, old: str, new: str) -> Change:
        def read(commit: str, name: str) -> str | None:
            if not commit:
                return edits.in_folder(top, name)
            if not _git(top, "ls-tree", commit, name):
                return None
            return _git(top, "cat-file", "blob", f"{commit}:./{name}")

        names = _differing(top, old, new)
        return Change(kernel, names, [functools.partial(read, commit) for commit in (old, new)],
                      sorted({*_differing(top, old)} - {*names}), own=self._own)

    def _diff(self, old: str, new: str) -> str:
        return _git(self._tree, "diff", *_PLAIN_DIFF, *filter(None, (old, new)))

    def change(self, kernel: Kernel, start: int, end: int) -> Change:
        """A tree is built as it is, and each side's modules against it."""
        first, old, new = self._ids[0], self._ids[start], self._ids[end]
        if self._own or kernel.is_users and self._tree == kernels.source_of(Path(kernel.name)):
            return self._in_place(kernel, self._own or self._tree, old, new)
        both, own = ([patches.stored(text.encode())] if text else []
                     for text in (self._diff(first, old), self._diff(old, new)))
        if not own:
            raise NothingToCheck(edits.EMPTY)
        return edits.of_patches(kernel, both, own)

    def mail(self, commit: Commit) -> str:
        head = _git(self._tree, "show", "-s", "--format=email", commit.id) if commit.id else ""
        return f"{head}\n---\n{self._diff(self._ids[commit.number - 1], commit.id)}"

    def message(self, commit: Commit) -> str:
        return _git(self._tree, "show", "-s", "--format=%B", commit.id) if commit.id else ""
