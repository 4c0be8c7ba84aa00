# SPDX-License-Identifier: GPL-2.0
"""Building a whole kernel in the cache: Debian's source for debugging, or a copy of a user's."""

import shutil
from collections.abc import Callable
from pathlib import Path

from .. import host, paths, progress, x86
from ..errors import UserError
from ..spec import kconfig
from ..spec.kconfig import Options
from . import cache, mirror

DEBUG = paths.ROOT / "qemu/kernel/debug.config"

_BASE = paths.ROOT / "qemu/kernel/base.config"
# So that a second build gives the same image, and with it the same digests.
_REPRODUCIBLE = {"KBUILD_BUILD_TIMESTAMP": "Thu Jan  1 00:00:00 UTC 2026",
                 "KBUILD_BUILD_USER": "rxe-fi", "KBUILD_BUILD_HOST": "rxe-fi",
                 "KBUILD_BUILD_VERSION": "1"}
# The detectors' own code, in which a guest spends half of its time, need not check itself. Of a
# ULP's memory it reads only the locks, which the code that takes them checks.
_DETECTORS = ("lockdep", "trace_preemptirq", "unwind_frame", "stacktrace", "extable", "tree_lookup")
_UNCHECKED = [f"{tool}_SANITIZE_{name}.o=n" for tool in ("KASAN", "UBSAN") for name in _DETECTORS]
_STAMP = "built-from"


def beyond_debug(options: Options) -> Options:
    """Not every kernel has all of debug.config, so that is not insisted on if it is given whole."""
    debug = kconfig.read([DEBUG])
    return options if kconfig.unmet(debug, options) else kconfig.unmet(options, debug)


def _state(*more: str) -> str:
    return cache.key([*more, _BASE, DEBUG, *_UNCHECKED, host.version("gcc")])


def _is_built(folder: Path, state: str) -> bool:
    stamp = folder / _STAMP
    return stamp.exists() and stamp.read_text() == state and cache.is_sealed(folder)


def _start_from(other: str, folder: Path, text: str) -> None:
    with cache.locked(other, text) as earlier:
        if cache.is_sealed(earlier):
            host.run("cp", "-a", "--reflink=auto", earlier, folder)


def _build(source: Path, build: Path, options: Options, state: str) -> None:
    def make(*words: str) -> None:
        host.make("-C", source, *([] if source == build else [f"O={build}"]), *_UNCHECKED, *words,
                  env=_REPRODUCIBLE)

    host.need("kernel")
    (build / _STAMP).unlink(missing_ok=True)
    (build / "wanted.config").write_text(kconfig.fragment({**kconfig.read([_BASE]), **options}))
    make(f"KCONFIG_ALLCONFIG={build / 'wanted.config'}", "alldefconfig")
    if refused := kconfig.unmet(beyond_debug(options), kconfig.read([build / ".config"])):
        shutil.rmtree(build)
        raise UserError("\n  ".join(["Kconfig does not take these options. They are unknown to "
                                     "this kernel, or depend on others that have to be given too:",
                                     *kconfig.described(refused)]))
    make(f"-j{host.cores()}", Path(x86.IMAGE).name, "modules")
    (build / _STAMP).write_text(state)


def debug(identity: str, name: str, source: Callable[[], Path], options: Options) -> Path:
    """Each set of options has its own build folder, which starts as a copy of the plain one."""
    more = kconfig.unmet(options, kconfig.read([_BASE, DEBUG]))
    plain = f"debug-{cache.key([identity])}"
    folder = f"debug-{cache.key([identity, kconfig.fragment(more)])}" if more else plain
    text = f"building the kernel {name}; the first time takes 15 to 30 minutes on two cores"
    with cache.locked(folder, text) as build:
        if not _is_built(build, state := _state("")):
            with progress.step(text):
                if more and not build.exists():
                    _start_from(plain, build, text)
                with cache.changing(build):
                    _build(source(), build, {**kconfig.read([DEBUG]), **more}, state)
    return build


def copy_of(tree: Path, options: Options) -> Path:
    """
    A copy of the tree, built in place. There a file's time changes only with its contents, so a
    fresh clone builds nothing. A new one starts from the last that was used, of whichever tree.
    """
    more = kconfig.unmet(options, kconfig.read([_BASE]))
    folder = f"tree-{cache.key([str(tree), kconfig.fragment(more)])}"
    text = f"building a copy of {tree}; the first time takes about ten minutes on two cores"
    others = [name for name in cache.by_last_use() if name.startswith("tree-") and name != folder
              and (cache.root() / name / mirror.LISTING).exists()]
    with cache.locked(folder, text) as build:
        if others and not build.exists():
            with progress.step(f"copying the last build of a tree, for {tree}"):
                _start_from(others[-1], build, text)
        files = mirror.listing(tree, build)
        state = _state(mirror.digest(files), kconfig.fragment(more))
        if not _is_built(build, state):
            with progress.step(text), cache.changing(build):
                mirror.update(tree, build, files)
                _build(build, build, more, state)
        mirror.keep(build, files)
    return build
