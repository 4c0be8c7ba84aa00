# SPDX-License-Identifier: GPL-2.0
"""What a change to a Makefile or a Kconfig file does to the set of things that are built."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import host, x86
from ..build import module_build
from ..build.kernel import is_makefile
from ..build.patches import is_within
from ..errors import UserError
from ..spec import kconfig
from ..spec.kconfig import Options
from ..spec.workload import Workload
from .edits import NEW, OLD, Change


def is_kconfig(file: str) -> bool:
    return os.path.basename(file).startswith("Kconfig")


def _makefiles(change: Change, folders: Iterable[str]) -> list[str]:
    source = change.kernel.source()
    return sorted(str(path.relative_to(source)) for folder in folders
                  for path in (source / folder).rglob("*") if is_makefile(path.name))


def _asked_for(change: Change, loads: Sequence[Workload]) -> dict[str, str]:
    """The kernel's options, and those that the runner turns on to build these ULPs."""
    options = dict(change.kernel.config)
    for load in loads:
        for name in _makefiles(change, load.sources):
            if os.path.dirname(name) in load.sources:
                options.update(dict.fromkeys(module_build.options_left_off(change.kernel, name),
                                             "m"))
        options.update(load.enabled)
    return options


def _configured(change: Change, side: int, asked_for: Options) -> Options:
    """After "make olddefconfig". Kconfig looks in the current folder before the source tree."""
    kernel = change.kernel
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as name:
        folder = Path(name)
        for file in filter(is_kconfig, change.files):
            text = change.read(side, file)
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(f"$(error-if,y,{file} is gone)\n" if text is None else text)
        (folder / ".config").write_text(kconfig.fragment(asked_for))
        (folder / "configure").write_text(
            f"all:\n\t@{kernel.kdir()}/scripts/kconfig/conf --olddefconfig Kconfig\n")
        host.make("-C", folder, "-f", "configure",
                  env={"srctree": str(kernel.source()), "ARCH": x86.NAME, "SRCARCH": x86.FOLDER,
                       "CC": "gcc", "LD": "ld", "NM": "nm", "OBJCOPY": "objcopy"})
        return {option: value for option, value in kconfig.read([folder / ".config"]).items()
                if value != "n"}


def _targets(change: Change, side: int, makefile: str, options: Options) -> set[str]:
    """The modules, the objects of the kernel's image and the subfolders that it builds."""
    variables = "".join(f"{name}={value}\n" for name, value in options.items() if value in "ym")
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as name:
        Path(name, "Makefile").write_text(f"{variables}{change.read(side, makefile) or ''}\n"
                                          "list-targets:\n\t@echo $(obj-y) $(obj-m)\n")
        source = change.kernel.source()
        return set(host.make("-sC", name, "list-targets", f"srctree={source}",
                             f"src={source / os.path.dirname(makefile)}").split())


def check(change: Change, loads: Sequence[Workload]) -> list[str]:
    """
    Refuses a change after which something is no longer built in the ULPs' folders or above them.
    Returns the options that its Kconfig files give another value, which no build here follows.
    """
    folders = {folder for load in loads for folder in load.sources}
    makefiles = [file for file in change.edits if is_makefile(file) and os.path.dirname(file) and (
        is_within(file, folders) or any(is_within(folder, [os.path.dirname(file)])
                                        for folder in folders))]
    has_kconfig = any(map(is_kconfig, change.edits))
    if not (makefiles or has_kconfig):
        return []
    options: list[Options] = [_asked_for(change, loads)] * 2
    if has_kconfig:
        options = [_configured(change, side, options[side]) for side in (OLD, NEW)]
        makefiles += _makefiles(change, folders)
    for makefile in dict.fromkeys(makefiles):
        old, new = (_targets(change, side, makefile, options[side]) for side in (OLD, NEW))
        if dropped := old - new:
            raise UserError(f"with the change, {makefile} no longer builds "
                            + ", ".join(sorted(dropped)))
    return sorted({name for name, _ in options[OLD].items() ^ options[NEW].items()})
