# SPDX-License-Identifier: GPL-2.0
"""Which of a guest's modules have to be built again because of a change to the source."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from ..errors import UserError
from ..spec import workload
from ..spec.workload import Workload
from . import module_build
from .module_library import Library
from .patches import Patch, is_within

# Only modules use these. Another header may be part of the kernel's image too.
_RDMA_HEADER = re.compile(r"include/.*(rdma|\brds\b).*\.h")
_NO_CODE = re.compile(r"Documentation/.*|MAINTAINERS")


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
            if not _NO_CODE.fullmatch(file)
            and not is_within(file, [*load.sources, module_build.RXE])]


def owners(file: str, stock: Library, loaded: Collection[str]) -> set[str]:
    """Those of the `loaded` modules that may be built from a file beyond a workload's sources."""
    if _RDMA_HEADER.fullmatch(file):
        return {"ib_core"}.intersection(loaded)
    home = next(folder for folder in PurePosixPath(file).parents
                if module_build.has_makefile(stock.kernel.source() / folder))
    return {name for name in loaded if stock.kernel.folder_of(name) == str(home)}


def folders(patch: Patch, load: Workload, stock: Library, loaded: Collection[str]) -> set[str]:
    """Those of the `loaded` modules that the patch changes, and of all that link against them."""
    changed: set[str] = set()
    for file in beyond_sources(patch, load):
        if not (found := owners(file, stock, loaded)):
            raise _refusal(patch, file, load, "no module that the guest loads is built from that "
                           "file; to change the kernel's image, give a tree with --kernel PATH")
        changed |= found
    return {stock.kernel.folder_of(name) for name in loaded
            if changed.intersection(stock.closure([name]))} - {module_build.RXE}
