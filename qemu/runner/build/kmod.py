# SPDX-License-Identifier: GPL-2.0
"""kmod's answers about modules that are not installed."""

import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from .. import host
from . import cache
from .kernel import module_name

# kmod wants a kernel release to name its folder, and does not compare it with anything.
_RELEASE = "0.0"


@functools.cache
def field(module: Path, name: str) -> str:
    return host.run("modinfo", "-F", name, module).strip()


def index(modules: Mapping[str, Path], builtin: Iterable[str], key: Iterable[cache.Part],
          as_installed: bool = False) -> Path:
    """A folder with a link to each module, and the files that depmod makes of them."""
    def make(root: Path) -> None:
        folder = root / "lib/modules" / _RELEASE
        links = folder / "kernel" if as_installed else folder
        links.mkdir(parents=True)
        for name, path in modules.items():
            (links / f"{name}.ko{path.name.partition('.ko')[2]}").symlink_to(path)
        (folder / "modules.builtin").write_text("".join(f"{name}.ko\n" for name in sorted(builtin)))
        host.run("depmod", "-C", os.devnull, "-b", root, _RELEASE)
        # A sealed guest loads only what it needs. Some of what a module suggests cannot load there.
        for name in () if as_installed else ("modules.softdep", "modules.weakdep"):
            (folder / name).unlink(missing_ok=True)

    parts = [*key, "installed"] if as_installed else key
    return cache.entry("index", parts, "indexing the modules", make) / "lib/modules" / _RELEASE


@functools.cache
def order(folder: Path, *names: str) -> list[str]:
    """The modules that modprobe would load from an index for `names`."""
    said = host.run("modprobe", "-C", os.devnull, "-d", folder.parents[2], "-S", _RELEASE,
                    "--show-depends", "-a", *names) if names else ""
    return list(dict.fromkeys(module_name(line.partition(".ko")[0])
                              for line in said.splitlines() if line.startswith("insmod ")))
