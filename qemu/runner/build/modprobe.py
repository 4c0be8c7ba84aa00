# SPDX-License-Identifier: GPL-2.0
"""The files with which a guest's modprobe finds the modules that we packed."""

import re
from collections.abc import Iterable

from .archive import Files, Link
from .module_library import Library, depends, guest_path, slim


def release(library: Library) -> str:
    """The kernel's, as its RDMA modules were built for."""
    found = re.search(rb"vermagic=(\S+)", slim(library.paths["rdma_rxe"]).read_bytes())
    return found[1].decode() if found else ""


def files(library: Library, names: Iterable[str]) -> Files:
    order = library.closure(names)
    lines = []
    for name in order:
        needed = reversed(library.closure(depends(library.paths[name])))
        lines.append(" ".join([f"{name}.ko:", *(f"{other}.ko" for other in needed)]))
    folder = guest_path("").rpartition("/")[0]
    builtin = "".join(f"kernel/{name}.ko\n" for name in sorted(library.kernel.builtin))
    return {**library.files(order), f"/lib/modules/{release(library)}": Link(folder),
            f"{folder}/modules.dep": "".join(line + "\n" for line in lines).encode(),
            f"{folder}/modules.builtin": builtin.encode()}
