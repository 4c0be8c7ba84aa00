# SPDX-License-Identifier: GPL-2.0
"""Users' patches: which files they change, and what those hold afterwards. git reads them."""

import dataclasses
import glob
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .. import host
from ..errors import UserError
from ..spec import textfile
from . import cache, mails
from .kernel import Kernel, is_code
from .mails import Mail

MAX_BYTES = 16 << 20

# By the name in the kernel's tree; None for a file that is deleted.
Changes = dict[str, bytes | None]

# As "git format-patch", "b4 am" and mail programs name their files
_SUFFIXES = (".patch", ".diff", ".mbx", ".mbox", ".eml", ".cover")
_TOP_FOLDERS = frozenset("""
    Documentation LICENSES arch block certs crypto drivers fs include init io_uring ipc kernel lib
    mm net rust samples scripts security sound tools usr virt""".split())
_FIRST_NAMES = re.compile(r'^diff --git "?(\S+) "?(\S+)|^--- "?(\S+).*\n\+\+\+ "?(\S+)',
                          re.MULTILINE)
# Within a repository git would pass over the files outside the current folder.
_NO_REPOSITORY = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull,
                  "GIT_CONFIG_NOSYSTEM": "1"}


class Diff(NamedTuple):
    """That of one mail, with how many folders to take off its names."""

    text: str
    strip: int


@dataclass(frozen=True)
class Patch:
    """
    One of the user's files. It may hold a whole series, or only a cover letter. If it is for a
    workload's own `folder`, its `files` are named from there, and its diffs have `prefix` before.
    """

    path: Path
    text: str
    mails: tuple[Mail, ...]
    diffs: tuple[Diff, ...]
    files: tuple[str, ...]
    folder: Path | None = None
    prefix: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return "".join(mail.message + mail.diff for mail in self.mails)


def stored(data: bytes) -> Path:
    def make(folder: Path) -> None:
        (folder / "piped.patch").write_bytes(data)

    return cache.entry("piped", [data], "keeping a patch", make) / "piped.patch"


def lasting(path: Path) -> Path:
    """A file that can be read again, by any process. What comes from a pipe goes in the cache."""
    if path.resolve().is_file():
        return path.resolve() if path.absolute().parts[1] in ("dev", "proc") else path.absolute()
    return stored(textfile.bytes_of(path, MAX_BYTES))


def named(paths: Iterable[Path]) -> tuple[Path, ...]:
    """The files that the user means. A folder stands for its patches, by the order of names."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := [one for one in sorted(path.glob("[!.]*")) if one.suffix in _SUFFIXES]:
            found += inside
        else:
            raise UserError(f"{path} has no file whose name ends in {', '.join(_SUFFIXES)}")
    return tuple(map(lasting, found))


def _git_apply(diff: Diff, *options: str, cwd: Path | None = None) -> str:
    return host.run("git", "apply", f"-p{diff.strip}", "--whitespace=nowarn", "--unidiff-zero",
                    *options, cwd=cwd, env=_NO_REPOSITORY, stdin=diff.text)


def _said(error: UserError) -> str:
    return "; ".join(line.strip().removeprefix("error: ") for line in str(error).split("\n")[1:])


def _is_from_top(name: str) -> bool:
    top, *below = PurePosixPath(name).parts
    return top in _TOP_FOLDERS and ".." not in below if below else not is_code(top)


def _diff(text: str) -> Diff:
    """Its names have no a/ and b/ if both of the first file's are from the top as they are."""
    first = _FIRST_NAMES.search(text)
    names = [name for name in (first.groups() if first else ()) if name and name != "/dev/null"]
    return Diff(text, 0 if names and all(map(_is_from_top, names)) else 1)


def _files(diff: Diff) -> list[str]:
    """A ValueError says why the diff cannot be used."""
    if not re.search(r"^(diff --git|\+\+\+) ", diff.text, re.MULTILINE):
        raise ValueError("it has no diff")
    try:
        # Backwards, it lists the old name of a file that is renamed.
        listing = "".join(_git_apply(diff, "--numstat", "-z", *way) for way in ((), ("-R",)))
    except UserError as error:
        raise ValueError(_said(error).partition(" (allow with")[0]) from None
    return [item.split("\t", 2)[2] for item in listing.split("\0") if item]


def _within(folder: Path, files: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """The end of the folder's path with which these names begin, and the rest of those that do."""
    for prefix in (folder.parts[start:] for start in range(1, len(folder.parts) + 1)):
        if names := [str(PurePosixPath(file).relative_to(PurePosixPath(*prefix)))
                     for file in files if is_within(file, ["/".join(prefix)])]:
            break
    return prefix, names


def _placed(patch: Patch, folders: Sequence[Path]) -> Patch:
    """It is for the folder that has one of its files, or else for the kernel if its names fit."""
    is_kernels = all(map(_is_from_top, patch.files))
    if not any(".." in PurePosixPath(file).parts for file in patch.files):
        for folder in folders:
            prefix, names = _within(folder, patch.files)
            if any((folder / name).is_file() for name in names) or (
                    not is_kernels and len(folders) == 1):
                return dataclasses.replace(patch, files=tuple(names), folder=folder, prefix=prefix)
    if not is_kernels:
        raise UserError(f"cannot use {patch.path} as a patch: its files are not named from the top "
                        "of a kernel tree, nor are they in a workload's kbuild folder")
    return patch


def mails_of(text: str) -> list[Mail]:
    return list(mails.split(text, _NO_REPOSITORY))


def read(path: Path, folders: Sequence[Path] = ()) -> Patch:
    """`folders` are those of the workloads' own modules."""
    data = textfile.bytes_of(path, MAX_BYTES)
    if b"\0" in data:
        raise UserError(f"{path} has zero bytes, as UTF-16 and compressed files do; "
                        "save the patch as plain UTF-8")
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").removesuffix("\n")
    if not text.strip():
        raise UserError(f"cannot use {path} as a patch: it is empty")
    text += "\n"
    try:
        series = mails_of(text)
    except UserError as error:
        raise UserError(f"cannot use {path} as a patch: {_said(error)}") from None
    diffs, files = [], []
    for mail in series:
        if not mail.is_cover_letter:
            diffs.append(_diff(mail.diff.removesuffix("\n") + "\n"))
            try:
                files += _files(diffs[-1])
            except ValueError as error:
                which = f'the mail "{mail.subject}" in ' if len(series) > 1 else ""
                raise UserError(f"cannot use {which}{path} as a patch: {error}") from None
    return _placed(Patch(path, text, tuple(series), tuple(diffs), tuple(dict.fromkeys(files))),
                   folders)


def is_within(file: str, folders: Iterable[str]) -> bool:
    return any(PurePosixPath(file).is_relative_to(folder) for folder in folders)


def applied(kernel: Kernel, patches: Sequence[Patch], own: Path | None = None) -> Changes:
    """
    Those that are for the kernel, or for a workload's `own` folder: in order and without fuzz, to a
    copy of the files that they name.
    """
    patches = [patch for patch in patches if patch.folder == own]
    names = sorted({name for patch in patches for name in patch.files})
    if not names:
        return {}
    inner = PurePosixPath(*max((patch.prefix for patch in patches), key=len))

    def make(folder: Path) -> None:
        top, copy = own or kernel.source(), folder / inner
        copy.mkdir(parents=True, exist_ok=True)
        for name in names:
            if (top / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(top / name, copy / name)
        for patch in patches:
            only = os.path.join(glob.escape("/".join(patch.prefix)), "*")
            try:
                for diff in patch.diffs:
                    _git_apply(diff, f"--include={only}",
                               cwd=[copy, *copy.parents][len(patch.prefix)])
            except UserError as error:
                raise UserError(f"{patch.path} does not apply to {own or kernel.name}: "
                                f"{_said(error)}") from None

    state = (cache.key([*names, *filter(Path.is_file, (own / name for name in names))]) if own
             else kernel.source_key(*names))
    copy = cache.entry("patched", [state, str(inner), *(repr(patch.diffs) for patch in patches)],
                       "applying the patches", make) / inner
    return {name: (copy / name).read_bytes() if (copy / name).is_file() else None for name in names}
