# SPDX-License-Identifier: GPL-2.0
"""Users' patches: which files they change, and what those hold afterwards. git reads them."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .. import host
from ..errors import UserError
from ..spec import textfile
from . import cache
from .kernel import Kernel

MAX_BYTES = 16 << 20

# By the name in the kernel's tree; None for a file that is deleted.
Changes = dict[str, bytes | None]

_TOP_OF_TREE = frozenset("""
    Documentation Kbuild Kconfig MAINTAINERS Makefile arch block certs crypto drivers fs include
    init io_uring ipc kernel lib mm net rust samples scripts security sound tools usr virt
    """.split())
# Within a repository git would pass over the files outside the current folder.
_NO_REPOSITORY = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull,
                  "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Patch:
    path: Path
    text: str
    strip: int
    files: tuple[str, ...]


def lasting(path: Path) -> Path:
    """A file that can be read again, by any process. What comes from a pipe goes in the cache."""
    if path.resolve().is_file():
        return path.resolve() if path.absolute().parts[1] in ("dev", "proc") else path.absolute()
    data = textfile.bytes_of(path, MAX_BYTES)

    def make(folder: Path) -> None:
        (folder / "piped.patch").write_bytes(data)

    return cache.entry("piped", [data], f"reading {path}", make) / "piped.patch"


def _git_apply(text: str, strip: int, *options: str, cwd: Path | None = None) -> str:
    return host.run("git", "apply", f"-p{strip}", "--whitespace=nowarn", "--unidiff-zero",
                    *options, cwd=cwd, env=_NO_REPOSITORY, stdin=text)


def _said(error: UserError) -> str:
    return "; ".join(line.strip().removeprefix("error: ") for line in str(error).split("\n")[1:])


def read(path: Path) -> Patch:
    data = textfile.bytes_of(path, MAX_BYTES)
    if b"\0" in data:
        raise UserError(f"{path} has zero bytes, as UTF-16 and compressed files do; "
                        "save the patch as plain UTF-8")
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").removesuffix("\n")
    why = "its files are not named from the top of a kernel tree"
    for strip in 1, 0:
        try:
            # Backwards, it lists the old name of a file that is renamed.
            listing = "".join(_git_apply(text + "\n", strip, "--numstat", "-z", *way)
                              for way in ((), ("-R",)))
        except UserError as error:
            why = _said(error) if strip else why
            continue
        files = tuple(dict.fromkeys(item.split("\t", 2)[2] for item in listing.split("\0") if item))
        names = [PurePosixPath(file).parts for file in files]
        if all(parts[0] in _TOP_OF_TREE and ".." not in parts for parts in names):
            return Patch(path, text + "\n", strip, files)
    raise UserError(f"cannot use {path} as a patch: {why}")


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
                _git_apply(patch.text, patch.strip, cwd=folder)
            except UserError as error:
                raise UserError(f"{patch.path} does not apply to {kernel.name}: "
                                f"{_said(error)}") from None

    folder = cache.entry("patched", [kernel.source_key(*names), *(patch.text for patch in patches)],
                         "applying the patches", make)
    return {name: (folder / name).read_bytes() if (folder / name).is_file() else None
            for name in names}
