# SPDX-License-Identifier: GPL-2.0
"""Building ulp_check.ko, and what it takes to build a ULP against it."""

import re
from collections.abc import Iterator
from pathlib import Path

from .. import paths
from ..spec import workload
from . import kernel as kernels, module_build
from .kernel import Kernel
from .module_build import Instrumentation

MODULE = "ulp_check"

_SOURCE = paths.ROOT / "qemu/checker"
_ACCESS_FLAGS = ("-fsanitize=kernel-address --param asan-instrumentation-with-call-threshold=0 "
                 "--param asan-stack=0 --param asan-globals=0 --param asan-instrument-allocas=0")


def _calls(kernel: Kernel) -> Iterator[tuple[str, str]]:
    """Each hook, with each of its functions as this kernel names it."""
    exported = set(re.findall(r"^\S+\t(\S+)", (kernel.kdir() / "Module.symvers").read_text(),
                              re.MULTILINE))
    needless = ["copy", "fill"] * kernel.has("KASAN") + ["unordered"] * (not kernel.has("LOCKDEP"))
    for hook, names in re.findall(r"^(\w+)\s+(.*)", (_SOURCE / "calls").read_text(), re.MULTILINE):
        if hook not in needless:
            yield from ((hook, symbol) for name in names.split()
                        for symbol in (name, f"{name}_noprof") if symbol in exported)


def headers(kernel: Kernel) -> dict[str, bytes]:
    """Those that are made from the table."""
    calls = list(_calls(kernel))
    return {"wrappers.h": "".join(f"WRAP({hook}, {name});\n" for hook, name in calls).encode(),
            "redirect.h": "".join(f"#pragma redefine_extname {name} {MODULE}_{name}\n"
                                  for _, name in calls).encode()}


def module(kernel: Kernel) -> Path:
    files = [path for path in workload.files_below(_SOURCE)
             if kernels.is_source(path) or path.name == "calls"]

    def prepare() -> tuple[module_build.Tree, list[str]]:
        return {**{path.name: path.read_bytes() for path in files}, **headers(kernel)}, []

    return module_build.make(kernel, "checker", [], [kernel.source_key(), *files],
                             f"building the checker for {kernel.name}", prepare)


def instrumentation(kernel: Kernel) -> Instrumentation:
    built = module(kernel)
    files = {f"{MODULE}/{name}": (built / name).read_bytes()
             for name in ("ulp.h", "redirect.h", "Module.symvers")}
    flags = f"-g -Wno-error -include $(KBUILD_EXTMOD)/{MODULE}/ulp.h"
    return Instrumentation(files, flags if kernel.has("KASAN") else f"{flags} {_ACCESS_FLAGS}")


def boot_words(kernel: Kernel) -> tuple[str, ...]:
    """Padding for an overrun to land in, no cache shared between types, and no zeros for free."""
    if kernel.has("KASAN"):
        return ()
    return "slub_debug=Z,kmalloc-*", "slab_nomerge", "init_on_alloc=0"
