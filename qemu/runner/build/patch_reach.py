# SPDX-License-Identifier: GPL-2.0
"""Which of a guest's modules have to be built again because of a change to the source."""

import functools
import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from ..errors import UserError
from ..spec import workload
from ..spec.workload import Workload
from . import module_build
from .kernel import Kernel, is_code
from .module_library import Library
from .patches import Changes, Patch, is_within

# Only modules use these. Another header may be part of the kernel's image too.
_RDMA_HEADER = re.compile(r"include/.*(rdma|\brds\b).*\.h")
_PROSE = re.compile(r"(Documentation|LICENSES)/.*|(.*/)?(README|TODO|.*\.rst|\.[^/]*)|"
                    r"MAINTAINERS|CREDITS|COPYING")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)


def is_prose(file: str) -> bool:
    """Whether it has no part in any build."""
    return bool(_PROSE.fullmatch(file))


def is_rdma_header(file: str) -> bool:
    return bool(_RDMA_HEADER.fullmatch(file))


def _refusal(patch: Patch, file: str, load: Workload, why: str) -> UserError:
    sources = ", ".join(load.sources) or "no folder of the kernel"
    return UserError(f"{patch.path} changes {file}, but {load.name}'s sources are in {sources}, "
                     f"and {why}")


def check_workload(patch: Patch, load: Workload) -> None:
    """The common slip, which shows without a kernel."""
    for file in patch.files:
        if load.is_shipped and not is_within(file, load.sources):
            if others := [one.name for one in workload.shipped() if is_within(file, one.sources)]:
                raise _refusal(patch, file, load, f"that file belongs to {' and '.join(others)}")


def beyond_sources(patch: Patch, load: Workload) -> list[str]:
    """Its files that are code, and neither the workload's nor rxe's."""
    return [file for file in patch.files
            if not is_prose(file) and not is_within(file, [*load.sources, module_build.RXE])]


@functools.cache
def _includes(path: Path) -> list[bytes] | None:
    return _INCLUDE.findall(path.read_bytes()) if path.is_file() else None


def _headers_of(folder: str, source: Path, changes: Changes) -> set[str]:
    """All that the code in a folder may include, under any configuration."""
    waiting = [name for name in (*(f"{folder}/{name}" for name in os.listdir(source / folder)),
                                 *changes) if is_code(name) and os.path.dirname(name) == folder]
    seen = set(waiting)
    while waiting:
        file = waiting.pop()
        named = (_INCLUDE.findall(changes[file] or b"") if file in changes
                 else _includes(source / file))
        for name in map(os.fsdecode, named or ()):
            for top in os.path.dirname(file), "include", "include/uapi":
                if (header := os.path.normpath(f"{top}/{name}")) not in seen:
                    seen.add(header)
                    waiting.append(header)
    return seen


def includers(header: str, kernel: Kernel, folders: Collection[str], changes: Changes) -> set[str]:
    return {folder for folder in folders
            if header in _headers_of(folder, kernel.source(), changes)}


def built_in(file: str, kernel: Kernel) -> list[str]:
    """The modules beside a file that are part of the kernel's image, which is never rebuilt."""
    return sorted(name for name, folder in kernel.builtin.items()
                  if folder == os.path.dirname(file))


def is_in_sources(header: str, load: Workload, kernel: Kernel, changes: Changes) -> bool:
    """Whether the workload's own folders include an RDMA header."""
    source = kernel.source()
    folders = [os.path.relpath(top, source) for folder in load.sources
               for top, _, _ in os.walk(source / folder)]
    return is_rdma_header(header) and bool(includers(header, kernel, folders, changes))


def owners(file: str, stock: Library, loaded: Collection[str], changes: Changes) -> set[str]:
    """Those of the `loaded` modules that may be built from a file beyond a workload's sources."""
    if is_rdma_header(file):
        homes = includers(file, stock.kernel, set(map(stock.kernel.folder_of, loaded)), changes)
        return {name for name in loaded if stock.kernel.folder_of(name) in homes}
    home = next(folder for folder in PurePosixPath(file).parents
                if module_build.has_makefile(stock.kernel.source() / folder))
    return {name for name in loaded if stock.kernel.folder_of(name) == str(home)}


def changed_modules(patch: Patch, load: Workload, stock: Library, loaded: Collection[str],
                    changes: Changes) -> set[str]:
    """Those of the `loaded` ones that the patch changes from beyond the workload's sources."""
    changed: set[str] = set()
    for file in beyond_sources(patch, load):
        found = owners(file, stock, loaded, changes)
        if not (found or is_in_sources(file, load, stock.kernel, changes)):
            raise _refusal(patch, file, load, "no module that the guest loads is built from that "
                           "file; to change the kernel's image, give a tree with --kernel PATH")
        changed |= found
    return changed


def folders(changed: Collection[str], stock: Library, loaded: Collection[str]) -> set[str]:
    """Those of the `changed` modules, and of all the `loaded` ones that link against them."""
    return {stock.kernel.folder_of(name) for name in loaded
            if not set(changed).isdisjoint(stock.closure([name]))} - {module_build.RXE}
