# SPDX-License-Identifier: GPL-2.0
"""The modules that a guest can load, and the order in which to load them."""

import functools
import gzip
import lzma
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .. import host
from ..errors import UserError
from . import cache, kmod
from .archive import Files, Link
from .kernel import Kernel, module_name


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


class Library:
    """A kernel's modules, with those that we built in place of its own."""

    def __init__(self, kernel: Kernel, *built: Mapping[str, Path]) -> None:
        self.kernel = kernel
        self._built = {name: path for modules in built for name, path in modules.items()}
        self.paths = {**kernel.modules, **self._built}

    def has(self, name: str) -> bool:
        return name in self.paths or name in self.kernel.builtin

    @functools.cached_property
    def _kernels_index(self) -> Path:
        kernel = self.kernel
        if not kernel.is_users:
            return kmod.index(kernel.modules, (), [kernel.id, str(kernel.top)])
        present = {name: path for name, path in kernel.modules.items() if path.exists()}
        return kmod.index(present, (), [f"{path} {path.stat().st_mtime_ns}"
                                        for path in present.values()])

    def _index(self, names: Sequence[str]) -> Path:
        """Of only those that `names` may need, since one of a whole kernel takes many seconds."""
        for name in names:
            if not self.has(name):
                raise UserError(f"{self.kernel.name} has no module {name}")
        wanted = {*names, *(module_name(name) for path in self._built.values()
                            for name in kmod.field(path, "depends").split(","))}
        stock = sorted(wanted.intersection(self.kernel.modules))
        modules = {name: slim(self.paths[name]) for name in (*stock, *self._built)}
        modules.update((name, slim(self.paths[name]))
                       for name in kmod.order(self._kernels_index, *stock))
        return kmod.index(modules, self.kernel.builtin,
                          [self.kernel.id, *sorted(map(str, modules.items()))])

    def closure(self, names: Iterable[str]) -> list[str]:
        """`names` and all that they need, each after what it needs, less what is built in."""
        names = list(names)
        return kmod.order(self._index(names), *(name for name in names if name in self.paths))

    def files(self, names: Iterable[str]) -> Files:
        return {guest_path(name): slim(self.paths[name]) for name in self.closure(names)}

    @property
    def release(self) -> str:
        return kmod.field(slim(self.paths["rdma_rxe"]), "vermagic").split()[0]

    def installed(self, **aliases: str) -> Path:
        """All of them, as in /lib/modules. An alias takes the place of the module of its name."""
        modules = {name: path for name, path in self.kernel.modules.items() if path.exists()}
        modules.update((name, slim(path)) for name, path in self._built.items())
        modules.update((alias, modules[name]) for alias, name in aliases.items())
        return kmod.index(modules, self.kernel.builtin,
                          [str(self._kernels_index), *sorted(map(str, modules.items()))], True)

    def files_for_modprobe(self, names: Iterable[str]) -> Files:
        """The modules with their index, where a guest's modprobe looks."""
        folder = os.path.dirname(guest_path(""))
        return {f"/lib/modules/{self.release}": Link(folder),
                **{f"{folder}/{path.name}": path for path in self._index(list(names)).iterdir()}}


def guest_path(name: str) -> str:
    return f"/modules/{name}.ko"
