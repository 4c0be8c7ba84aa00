# SPDX-License-Identifier: GPL-2.0
"""The kernels that guests boot: Debian's, our debug build, or the user's tree."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .. import host, paths, x86
from ..errors import UserError, unknown
from ..spec import kconfig
from ..spec.kconfig import Options
from . import cache, debian, kernel_build

DEFAULT = "debian-6.12"
# Any other series that Debian has works too.
NAMED = {
    "debian-6.12": "Debian's build of Linux 6.12 (the default)",
    "debian-6.1": "Debian's build of Linux 6.1",
    "debian-7.3": "Debian's build of Linux 7.3",
    "debug": "Debian's 6.12 source, built small with KASAN, lockdep and leak detection",
    "debug-7.3": "the same build of Debian's 7.3 source",
}

MAKEFILES = ("Makefile", "Kbuild")

_NAME = re.compile(r"(debian|debug)-(\d{1,2}\.\d{1,2})")
_DEBUG_SERIES = "6.12"
_UNUSABLE = {
    "CC_IS_CLANG": "the modules and their coverage are built with gcc, which does not take the "
                   "flags of a kernel made with LLVM=1",
    "TRIM_UNUSED_KSYMS": "so lacks exports that only our modules use"}
_UNCHECKABLE = {
    "PREEMPT_RT": "the checker does not know the locks of such a kernel",
    "KCSAN": "gcc cannot add the checker's instrumentation to that",
    "DEBUG_INFO_SPLIT": "the checker's lines come from debug data within each module"}


@dataclass
class Kernel:
    name: str                       # as --kernel takes it
    id: str                         # changes with the image or what modules link against
    image: Path
    config: dict[str, str]
    top: Path                       # below which the modules lie as in the source
    modules: dict[str, Path]
    builtin: dict[str, str]         # the folder of each module that is part of the image
    vmlinux: Path | None
    # Checking that these are whole takes time, and only a build needs them.
    kdir: Callable[[], Path]
    source: Callable[[], Path]
    is_users: bool = False
    # For every module that is built: the headers and the exported symbols that a patch changed.
    overlay: Mapping[str, bytes] = field(default_factory=dict)

    def has(self, option: str) -> bool:
        return self.config.get("CONFIG_" + option) in ("y", "m")

    def folder_of(self, module: str) -> str:
        return str(self.modules[module].parent.relative_to(self.top))

    def source_key(self, *names: str) -> str:
        """Changes with these files or folders of the source, and with the RDMA headers."""
        if not self.is_users:
            return self.id
        tops = [self.source() / name for name in (*names, "include/rdma", "include/uapi/rdma")]
        files = (path for top in tops for path in (top, *sorted(top.rglob("*"))))
        return cache.key([self.id, *filter(is_source, files)])


def is_code(name: str) -> bool:
    return name.endswith((".c", ".h", ".S"))


def is_makefile(name: str) -> bool:
    return os.path.basename(name) in MAKEFILES


def is_source(path: Path) -> bool:
    """Some code is made from an ASN.1 grammar, or by a script."""
    name = path.name
    wanted = is_code(name) or re.fullmatch(r"Makefile|Kbuild|.*\.asn1|gen_\w+", name) is not None
    return wanted and not name.endswith((".mod.c", ".asn1.c", ".asn1.h")) and path.is_file()


def module_name(path: str | Path) -> str:
    return os.path.basename(path).partition(".")[0].replace("-", "_")


def _config(path: Path) -> dict[str, str]:
    return dict(re.findall(r"^(CONFIG_\w+)=(.*)$", path.read_text(), re.MULTILINE))


def _listed(path: Path) -> list[str]:
    return path.read_text().split() if path.exists() else []


def _builtin(folder: Path) -> dict[str, str]:
    return {module_name(path): os.path.dirname(path).removeprefix("kernel/")
            for path in _listed(folder / "modules.builtin")}


def _debian(name: str, series: str) -> Kernel:
    root = debian.image(series)
    tree = next(root.glob(f"**/lib/modules/*-{x86.DEBIAN}"))
    return Kernel(name, debian.image_id(series)[:16],
                  next(itertools.chain(root.glob("boot/vmlinuz-*"), tree.glob("vmlinuz*"))),
                  _config(next(root.glob("boot/config-*"), tree / "config")), tree / "kernel",
                  {module_name(path): path for path in tree.rglob("*.ko*")},
                  _builtin(tree), None,
                  lambda: debian.headers(series), lambda: debian.source(series))


def _built(name: str, build: Path, source: Callable[[], Path], is_users: bool) -> Kernel:
    image = build / x86.IMAGE
    for needed in (image, build / "Module.symvers"):
        if not needed.exists():
            raise UserError(f'{build} has no {needed.name}; run "make {image.name} modules" '
                            "there")
    objects = [build / Path(line).with_suffix(".ko") for line in _listed(build / "modules.order")]
    return Kernel(name, cache.key([image, build / "Module.symvers"]), image,
                  _config(build / ".config"), build, {module_name(path): path for path in objects},
                  _builtin(build), build / "vmlinux",
                  lambda: build, source, is_users)


def _debug(name: str, series: str, options: Options) -> Kernel:
    source = functools.partial(debian.source, series)
    build = kernel_build.debug(debian.source_id(series), name, source, options)
    return _built(name, build, source, is_users=False)


def suits_make(path: Path) -> bool:
    return not re.search(r"[\s:$#%]", str(path))


def source_of(tree: Path) -> Path:
    if not suits_make(tree):
        raise UserError(f"the kernel's make cannot use {tree}: it has a space or one of :$#% in it")
    source = (tree / "source").resolve() if (tree / "source/Kbuild").exists() else tree
    if not (source / "drivers/infiniband/sw/rxe/rxe.c").exists():
        raise UserError(f"{tree} is not a kernel tree: there is no drivers/infiniband/sw/rxe/rxe.c")
    return source


def _refuse(name: str, config: Options, reasons: Mapping[str, str]) -> None:
    for option, reason in reasons.items():
        if config.get(f"CONFIG_{option}", "n") != "n":
            raise UserError(f"{name} has CONFIG_{option}, and {reason}. A tree without a .config, "
                            'such as "git worktree add" makes, gets a build that suits')


def refuse_unless_checkable(name: str, options: Options) -> None:
    config = Path(name, ".config")
    _refuse(name, _config(config) if config.is_absolute() and config.exists() else options,
            {option: f"{reason}; --no-checker does without the checker"
             for option, reason in _UNCHECKABLE.items()})


def _users(tree: Path, options: Options) -> Kernel:
    source = source_of(tree)
    if (tree / ".config").exists():
        _refuse(str(tree), _config(tree / ".config"), _UNUSABLE)
        return _built(str(tree), tree, lambda: source, is_users=True)
    _refuse(str(tree), options, _UNUSABLE)
    copy = kernel_build.copy_of(tree, options)
    return _built(str(tree), copy, lambda: copy, is_users=True)


def _require(kernel: Kernel, options: Options) -> None:
    wanted = {**kconfig.read([paths.ROOT / "qemu/kernel/required.config"]),
              **kernel_build.beyond_debug(options)}
    if lacking := kconfig.unmet(wanted, kernel.config):
        raise UserError("\n  ".join([
            f"{kernel.name} lacks these options, which only a debug kernel or a tree without a "
            ".config can be given:", *kconfig.described(lacking)]))


def _flavour(name: str) -> tuple[str, str]:
    """For one of ours, "debian" or "debug" and the series."""
    found = _NAME.fullmatch(f"debug-{_DEBUG_SERIES}" if name == "debug" else name)
    return (found[1], found[2]) if found else ("", "")


def top_of(name: str) -> Path:
    """A kernel's source, without building it."""
    flavour, series = _flavour(name)
    return debian.source(series) if flavour else source_of(Path(name))


def fetch(name: str) -> None:
    """Gets all the parts of one of Debian's kernels side by side."""
    flavour, series = _flavour(name)
    if flavour == "debian":
        debian.image_id(series)
        with ThreadPoolExecutor() as pool:
            for part in [pool.submit(debian.source, series), pool.submit(debian.image, series),
                         pool.submit(debian.headers, series)]:
                part.result()


def check_name(name: str) -> str:
    if name.lower() in NAMED:
        return name.lower()
    if Path(name).is_dir():
        return str(Path(name).resolve())
    if _flavour(name.lower())[0]:
        return name.lower()
    raise UserError(f"there is no folder {name}" if "/" in name else unknown("kernel", name, NAMED))


def is_built_here(name: str) -> bool:
    flavour, _ = _flavour(name := check_name(name))
    return flavour == "debug" or not (flavour or Path(name, ".config").exists())


def lacks(name: str, options: Options) -> list[str]:
    """What stands in the way of get(), as far as that shows without fetching or building."""
    flavour, series = _flavour(name := check_name(name))
    try:
        if flavour:
            debian.check(series)
        elif is_built_here(name):
            source_of(Path(name))
        else:
            _require(_users(Path(name), options), options)
    except UserError as error:
        return [str(error)]
    return []


@functools.cache
def _get(name: str, options: tuple[tuple[str, str], ...]) -> Kernel:
    host.need("run")
    flavour, series = _flavour(name)
    if flavour == "debian":
        kernel = _debian(name, series)
    else:
        kernel = _debug(name, series, dict(options)) if flavour else _users(Path(name),
                                                                            dict(options))
    _require(kernel, dict(options))
    return kernel


def get(name: str, options: Options | None = None) -> Kernel:
    """One that is built here gets the `options`, and any other has to have them."""
    return _get(check_name(name), tuple(sorted((options or {}).items())))
