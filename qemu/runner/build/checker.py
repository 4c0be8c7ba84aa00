# SPDX-License-Identifier: GPL-2.0
"""Building ulp_check.ko, and what it takes to build a ULP against it."""

import re
from collections.abc import Container
from pathlib import Path

from .. import paths
from ..spec import workload
from . import kernel as kernels, module_build
from .kernel import Kernel, module_name
from .module_build import Instrumentation

MODULE = "ulp_check"
PARAMETERS = f"/sys/module/{MODULE}/parameters"

_SOURCE = paths.ROOT / "qemu/checker"
_COPIES = ("copy", "fill")
_FAILS = "fails_"
_WATCH = paths.ROOT / "include/ulp_check/watch.h"
# A place is known by its return address, which a jump would not leave.
_PLACE_FLAGS = "-fsanitize-coverage=trace-pc -fno-optimize-sibling-calls"
# Counters go up at once, and no path or time of the build gets into the module.
_COVERAGE_FLAGS = ("-fprofile-arcs -ftest-coverage -fno-tree-loop-im -frandom-seed=0 "
                   "-fprofile-exclude-files=include/ -dumpdir /ulp/ -fprofile-note=$(@:.o=.gcno)")
_ACCESS_FLAGS = ("-fsanitize=kernel-address --param asan-instrumentation-with-call-threshold=0 "
                 "--param asan-stack=0 --param asan-globals=1 --param asan-instrument-allocas=0")
_UNDEFINED_FLAGS = "-fsanitize=bounds-strict -fsanitize=shift -fsanitize=bool"
# With this, redirect.h leaves the functions of the RDMA core alone.
_BELOW = "ULP_CHECK_BELOW_ULPS"
# With this and a module's name, it leaves alone those that this module defines.
_IN = "ULP_CHECK_IN_"
_IN_FLAG = f"-D{_IN}$(subst -,_,$(subst :,_,$(modname)))"
MARK = "ulp_check_mark"


def _table() -> list[tuple[str, str]]:
    """Each function, with the first word of a row that has it."""
    rows = re.findall(r"^(\w+)\s+(.*)", (_SOURCE / "calls").read_text(), re.MULTILINE)
    return [(row, name) for row, names in rows for name in names.split()]


def allocators() -> set[str]:
    return {name for row, name in _table() if row.startswith(_FAILS)}


def synchronisers() -> set[str]:
    """The calls that let another task go on, or wait for one. Those that add an object do too."""
    return {name for row, name in _table()
            if row.startswith(("none", "lock_", "unlock", "arm_")) or row == f"{_FAILS}error"}


def calls(kernel: Kernel, exported: Container[str]) -> dict[str, tuple[str, str]]:
    """Each function as this kernel names it, with its hook and the way in which it fails."""
    needless = [*_COPIES] if kernel.has("KASAN") else []
    if not kernel.has("LOCKDEP"):
        needless.append("unordered")
    found: dict[str, tuple[str, str]] = {}
    for row, name in _table():
        for symbol in (name, f"{name}_noprof"):
            if symbol in exported and row not in needless:
                hook, failure = found.get(symbol, ("none", "never"))
                found[symbol] = ((hook, row.removeprefix(_FAILS)) if row.startswith(_FAILS)
                                 else (row, failure))
    return found


def exports(kernel: Kernel) -> dict[str, str]:
    """For each symbol, its module or "vmlinux"."""
    return dict(re.findall(r"^\S+\t(\S+)\t(\S+)", (kernel.kdir() / "Module.symvers").read_text(),
                           re.MULTILINE))


def _inline_allocators(kernel: Kernel) -> list[str]:
    text = (kernel.source() / "include/linux/slab.h").read_text()
    return re.findall(r"^static inline [^;{*]*void \*[\w ]*?(\w+)\(", text, re.MULTILINE)


def headers(kernel: Kernel) -> dict[str, bytes]:
    """Those that are not in its folder."""
    owners = exports(kernel)
    real, wrappers, late, redirects = [], [], [], []
    for name, (hook, failure) in calls(kernel, owners).items():
        is_late = owners[name] != "vmlinux"
        real.append(f"{'REAL_LATE' if is_late else 'REAL'}({name});\n")
        macro = "WRAP_WIDE" if hook == "wide" else "WRAP"
        wrappers.append(f"{macro}({hook}, {failure}, {name});\n")
        late += [f"LATE({name}),\n"] * is_late
        pragma = f"#pragma redefine_extname {name} {MODULE}_{name}\n"
        guard = f"#if !defined({_BELOW}) && !defined({_IN}{module_name(owners[name])})\n"
        redirects.append(f"{guard}{pragma}#endif\n" if is_late else pragma)
    lines = {"real.h": real, "wrappers.h": wrappers, "late.h": late, "redirect.h": redirects,
             "inlined.h": [f"static __always_inline void *{name}();\n"
                           for name in _inline_allocators(kernel)]}
    return {"watch.h": _WATCH.read_bytes(),
            **{name: "".join(text).encode() for name, text in lines.items()}}


def module(kernel: Kernel) -> Path:
    files = [path for path in workload.files_below(_SOURCE)
             if kernels.is_source(path) or path.name in ("calls", "gfp.awk")]

    def prepare() -> tuple[module_build.Tree, list[str]]:
        return {**{path.name: path.read_bytes() for path in files}, **headers(kernel)}, []

    return module_build.make(kernel, "checker", [], [kernel.source_key(), *files, _WATCH],
                             f"building the checker for {kernel.name}", prepare)


def _copies_for_kasan(kernel: Kernel) -> bytes:
    """Since Linux 6.3, KASAN sees these calls only under other names, which gcc 12 cannot give."""
    if kernel.has("CC_HAS_KASAN_MEMINTRINSIC_PREFIX") or "__asan_memcpy" not in exports(kernel):
        return b""
    return "".join(f'asm(".set {name}, __asan_{name}");\n'
                   for row, name in _table() if row in _COPIES).encode()


def instrumentation(kernel: Kernel, is_below_ulps: bool = False) -> Instrumentation:
    """For a ULP or, below those, for the RDMA core or rxe."""
    built = module(kernel)
    files = {f"{MODULE}/{name}": (built / name).read_bytes()
             for name in ("ulp.h", "counted.h", "redirect.h", "inlined.h", "Module.symvers")}
    if kernel.has("KASAN"):
        files[f"{MODULE}/redirect.h"] += _copies_for_kasan(kernel)
    return Instrumentation(files, " ".join([
        f"-g -Wno-error -include $(KBUILD_EXTMOD)/{MODULE}/ulp.h", _PLACE_FLAGS, _COVERAGE_FLAGS,
        *([] if kernel.has("KASAN") else [_ACCESS_FLAGS]), _UNDEFINED_FLAGS,
        f"-D{_BELOW}" if is_below_ulps else _IN_FLAG]))


def sees_sleeps(kernel: Kernel) -> bool:
    """As in sleep.c."""
    return all(map(kernel.has, ("PREEMPT_DYNAMIC", "HAVE_STATIC_CALL_INLINE", "STACKTRACE")))


def counting() -> Instrumentation:
    """For code that is not checked."""
    return Instrumentation({f"{MODULE}/counted.h": (_SOURCE / "counted.h").read_bytes()},
                           f"-include $(KBUILD_EXTMOD)/{MODULE}/counted.h {_COVERAGE_FLAGS}")


def boot_words(kernel: Kernel) -> tuple[str, ...]:
    """Padding for an overrun to land in, no cache shared between types, and no zeros for free."""
    if kernel.has("KASAN"):
        return ()
    return "slub_debug=Z,kmalloc-*", "slab_nomerge", "init_on_alloc=0"
