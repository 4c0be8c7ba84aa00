# SPDX-License-Identifier: GPL-2.0
"""Users' patches: which files they change, and what those hold afterwards. git reads them."""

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

MAX_BYTES = 16 << 20

# By the name in the kernel's tree; None for a file that is deleted.
Changes = dict[str, bytes | None]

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
    """One of the user's files. It may hold a whole series, or only a cover letter."""

    path: Path
    text: str
    description: str
    diffs: tuple[Diff, ...]
    files: tuple[str, ...]


def lasting(path: Path) -> Path:
    """A file that can be read again, by any process. What comes from a pipe goes in the cache."""
    if path.resolve().is_file():
        return path.resolve() if path.absolute().parts[1] in ("dev", "proc") else path.absolute()
    data = textfile.bytes_of(path, MAX_BYTES)

    def make(folder: Path) -> None:
        (folder / "piped.patch").write_bytes(data)

    return cache.entry("piped", [data], f"reading {path}", make) / "piped.patch"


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
    files = [item.split("\t", 2)[2] for item in listing.split("\0") if item]
    if not all(map(_is_from_top, files)):
        raise ValueError("its files are not named from the top of a kernel tree")
    return files


def read(path: Path) -> Patch:
    data = textfile.bytes_of(path, MAX_BYTES)
    if b"\0" in data:
        raise UserError(f"{path} has zero bytes, as UTF-16 and compressed files do; "
                        "save the patch as plain UTF-8")
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").removesuffix("\n")
    if not text.strip():
        raise UserError(f"cannot use {path} as a patch: it is empty")
    text += "\n"
    try:
        series = list(mails.split(text, _NO_REPOSITORY))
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
    return Patch(path, text, "".join(mail.message + mail.diff for mail in series), tuple(diffs),
                 tuple(dict.fromkeys(files)))


def is_within(file: str, folders: Iterable[str]) -> bool:
    return any(PurePosixPath(file).is_relative_to(folder) for folder in folders)


def applied(kernel: Kernel, patches: Sequence[Patch]) -> Changes:
    """All of them, in order and without fuzz, to a copy of the files that they name."""
    names = sorted({name for patch in patches for name in patch.files})
    if not names:
        return {}

    def make(folder: Path) -> None:
        for name in names:
            if (kernel.source() / name).is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(kernel.source() / name, folder / name)
        for patch in patches:
            try:
                for diff in patch.diffs:
                    _git_apply(diff, cwd=folder)
            except UserError as error:
                raise UserError(f"{patch.path} does not apply to {kernel.name}: "
                                f"{_said(error)}") from None

    folder = cache.entry("patched", [kernel.source_key(*names),
                                     *(repr(patch.diffs) for patch in patches)],
                         "applying the patches", make)
    return {name: (folder / name).read_bytes() if (folder / name).is_file() else None
            for name in names}
