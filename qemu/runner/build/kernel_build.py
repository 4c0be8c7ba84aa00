# SPDX-License-Identifier: GPL-2.0
"""Building a whole kernel in the cache, with the debug configuration and any options on top."""

import shutil
from collections.abc import Callable
from pathlib import Path

from .. import host, paths, progress, x86
from ..errors import UserError
from ..spec import kconfig
from ..spec.kconfig import Options
from . import cache

# So that a second build gives the same image, and with it the same digests.
_REPRODUCIBLE = {"KBUILD_BUILD_TIMESTAMP": "Thu Jan  1 00:00:00 UTC 2026",
                 "KBUILD_BUILD_USER": "rxe-fi", "KBUILD_BUILD_HOST": "rxe-fi",
                 "KBUILD_BUILD_VERSION": "1"}
_BASE = paths.ROOT / "qemu/kernel/debug.config"
# The detectors' own code, in which a guest spends half of its time, need not check itself. Of a
# ULP's memory it reads only the locks, which the code that takes them checks.
_DETECTORS = ("lockdep", "trace_preemptirq", "unwind_frame", "stacktrace", "extable", "tree_lookup")
_UNCHECKED = [f"{tool}_SANITIZE_{name}.o=n" for tool in ("KASAN", "UBSAN") for name in _DETECTORS]


def _make(source: Path, build: Path, *words: str) -> None:
    host.make("-C", source, f"O={build}", *_UNCHECKED, *words, env=_REPRODUCIBLE)


def _configure(source: Path, build: Path, more: Options) -> None:
    (build / "wanted.config").write_text(kconfig.fragment({**kconfig.read([_BASE]), **more}))
    _make(source, build, f"KCONFIG_ALLCONFIG={build / 'wanted.config'}", "alldefconfig")
    if refused := kconfig.unmet(more, kconfig.read([build / ".config"])):
        raise UserError("\n  ".join(["Kconfig does not take these options. They are unknown to "
                                     "this kernel, or depend on others that have to be given too:",
                                     *kconfig.described(refused)]))


def kernel(kind: str, identity: str, name: str, source: Callable[[], Path], state: str,
           options: Options) -> Path:
    """
    The build folder of the source with this `identity`, made again as far as need be when `state`
    changes. Each set of options has its own, which starts as a copy of the plain one.
    """
    more = kconfig.unmet(options, kconfig.read([_BASE]))
    plain = f"{kind}-{cache.key([identity])}"
    folder = f"{kind}-{cache.key([identity, kconfig.fragment(more)])}" if more else plain
    text = f"building {name}; the first time takes 15 to 30 minutes on two cores"
    state = cache.key([state, _BASE, *_UNCHECKED, host.version("gcc")])
    with cache.locked(folder, text) as build:
        stamp = build / "built-from"
        if cache.is_sealed(build) and stamp.exists() and stamp.read_text() == state:
            return build
        host.need("kernel")
        with progress.step(text):
            if more and not build.exists():
                with cache.locked(plain, text) as other:
                    if cache.is_sealed(other):
                        host.run("cp", "-a", "--reflink=auto", other, build)
            with cache.changing(build):
                try:
                    _configure(source(), build, more)
                except UserError:
                    if more:
                        shutil.rmtree(build)
                    raise
                _make(source(), build, f"-j{host.cores()}", Path(x86.IMAGE).name, "modules")
                stamp.write_text(state)
    return build
