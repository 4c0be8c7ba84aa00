# SPDX-License-Identifier: GPL-2.0
"""The modules that a guest can load, and the order in which to load them."""

import functools
import gzip
import lzma
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from .. import host
from ..errors import UserError
from . import cache
from .kernel import Kernel


def _unpacked(path: Path, folder: Path) -> Path:
    plain = folder / "module.ko"
    if path.suffix == ".zst":
        host.run("zstd", "-d", path, "-o", plain)
    elif path.suffix == ".xz":
        plain.write_bytes(lzma.decompress(path.read_bytes()))
    elif path.suffix == ".gz":
        plain.write_bytes(gzip.decompress(path.read_bytes()))
    else:
        plain.write_bytes(path.read_bytes())
    return plain


@functools.cache
def slim(path: Path) -> Path:
    """Without debug data, BTF and signature, which an emulated CPU is slow to copy and check."""
    def make(folder: Path) -> None:
        host.run("objcopy", "--strip-debug", "-R", ".BTF", "-R", ".note.gnu.build-id",
                 _unpacked(path, folder))

    try:
        return cache.entry("module", [path], f"preparing {path.name}", make) / "module.ko"
    except FileNotFoundError:
        raise UserError(f'{path} is missing; run "make modules" in that tree') from None


@functools.cache
def depends(path: Path) -> list[str]:
    found = re.search(rb"(?:^|\0)depends=([\w,-]*)\0", slim(path).read_bytes())
    return [name.replace("-", "_") for name in (found[1].decode() if found else "").split(",")
            if name]


class Library:
    """A kernel's modules, with those that we built in place of its own."""

    def __init__(self, kernel: Kernel, *built: Mapping[str, Path]) -> None:
        self.kernel = kernel
        self.paths = dict(kernel.modules)
        for modules in built:
            self.paths.update(modules)

    def has(self, name: str) -> bool:
        return name in self.paths or name in self.kernel.builtin

    def closure(self, names: Iterable[str]) -> list[str]:
        """`names` and all that they need, each after what it needs, less what is built in."""
        order: list[str] = []
        for name in names:
            if not self.has(name):
                raise UserError(f"{self.kernel.name} has no module {name}")
            if name in self.paths and name not in order:
                order += [other for other in self.closure(depends(self.paths[name]))
                          if other not in order]
                order.append(name)
        return order

    def files(self, names: Iterable[str]) -> dict[str, Path]:
        return {guest_path(name): slim(self.paths[name]) for name in self.closure(names)}


def guest_path(name: str) -> str:
    return f"/modules/{name}.ko"
