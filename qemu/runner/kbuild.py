# SPDX-License-Identifier: GPL-2.0
"""Building modules out of tree: ours, a ULP's from the kernel's source, and a workload's own."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from . import cache, host, kernel as kernels, paths, workload
from .errors import UserError
from .kernel import Kernel, module_name

Modules = dict[str, Path]
Tree = Mapping[str, bytes]

_RXE = "drivers/infiniband/sw/rxe"
_MAKEFILES = ("Makefile", "Kbuild")
_TARGET = re.compile(r"^obj-\$\((CONFIG_\w+)\)\s*[+:]?=\s*(\S+\.o)\s*$", re.MULTILINE)
_PATCHED_FILE = re.compile(rb"^\+\+\+ [^/\s]+/(\S+)", re.MULTILINE)


def sync(work: Path, tree: Tree) -> None:
    """Touches only what differs, so that make rebuilds only that."""
    record = work / "sources"
    for name in set(record.read_text().split("\0") if record.exists() else ()) - set(tree):
        (work / name).unlink(missing_ok=True)
    record.write_text("\0".join(tree))
    for name, data in tree.items():
        path = work / name
        if not path.exists() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o755 if data.startswith(b"#!") else 0o644)


def _make(kernel: Kernel, name: str, setting: Sequence[str], inputs: Iterable[cache.Part],
          text: str, prepare: Callable[[], tuple[Tree, Sequence[str]]]) -> Path:
    """
    An entry with the modules, their sources and any gcov notes. Builds with the same `setting`
    share a work folder, whose path is kept out of the result.
    """
    identity = [name, kernel.id, host.version("gcc"), *setting]

    def make(folder: Path) -> None:
        kernels.fetch(kernel.name)
        tree, variables = prepare()
        with cache.locked(f"work-{cache.key(identity)}", text) as work, cache.changing(work):
            sync(work, tree)
            host.run("make", "-C", kernel.kdir(), f"M={work}", f"-j{host.cores()}", *variables,
                     f"KCFLAGS=-ffile-prefix-map={work}/=", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                     "modules")
            built = [(work / line).with_suffix(".ko")
                     for line in (work / "modules.order").read_text().split()]
            for path in (*built, *work.rglob("*.gcno"), *(work / name for name in tree)):
                copy = folder / path.relative_to(work)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
            (folder / "built-in").write_text(str(work))

    return cache.entry(name, [*identity, *inputs], text, make)


def modules_in(folder: Path) -> Modules:
    return {module_name(path): path for path in sorted(folder.rglob("*.ko"))}


def _read(base: Path, files: Iterable[Path]) -> dict[str, bytes]:
    return {str(path.relative_to(base)): path.read_bytes() for path in files}


def _flat(tree: Tree) -> list[cache.Part]:
    return [*sorted(tree), *(cache.key([tree[name]]) for name in sorted(tree))]


def driver_variables() -> dict[str, str]:
    """The switches of the module's Kbuild that are set in our environment."""
    return {name: os.environ[name] for name in ("RXE_FI_GCOV", "RXE_FI_SKIP_MENDS")
            if name in os.environ}


def driver(kernel: Kernel) -> Path:
    """rxe_fi.ko, in a folder of its own."""
    files = [path for folder in ("rxe_fi", "include")
             for path in workload.files_below(paths.ROOT / folder)
             if path.suffix not in (".o", ".mod", ".ko", ".gcno")]
    tree = _read(paths.ROOT, [paths.ROOT / "Kbuild", *files])
    variables = [f"{name}={value}" for name, value in driver_variables().items()]
    return _make(kernel, "driver", variables, [kernel.source_key(_RXE), *_flat(tree)],
                 f"building rxe_fi for {kernel.name}",
                 lambda: (tree, [f"KSRC={kernel.source()}", *variables]))


def own(kernel: Kernel, folder: Path) -> Path:
    """A workload's out-of-tree module."""
    files = [path for path in workload.files_below(folder) if kernels.is_source(path)]
    tree = _read(folder, files)
    return _make(kernel, "own", sorted(tree), _flat(tree), f"building the module in {folder}",
                 lambda: (tree, []))


def patched_files(patch: Path) -> list[str]:
    try:
        files = [os.fsdecode(name) for name in _PATCHED_FILE.findall(patch.read_bytes())]
    except OSError as error:
        raise UserError(f"cannot read {patch}: {error.strerror}") from None
    if not files:
        raise UserError(f"{patch} is not a unified diff made at the top of a kernel tree")
    return files


def is_within(file: str, folders: Iterable[str]) -> bool:
    return any(Path(os.path.normpath(file)).is_relative_to(folder) for folder in folders)


def _apply(tree: Tree, patches: Sequence[Path], kernel: Kernel) -> dict[str, bytes]:
    with cache.locked("patching", "applying a patch") as scratch:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        sync(scratch, tree)
        for patch in patches:
            try:
                host.run("patch", "-p1", "-f", "-F0", "--no-backup-if-mismatch", "-i",
                         patch.absolute(), cwd=scratch)
            except UserError as error:
                raise UserError(f"{patch} does not apply to {kernel.name}: {error}") from None
        return _read(scratch, filter(kernels.is_source, scratch.rglob("*")))


def ulp(kernel: Kernel, folders: Sequence[str], needed: Collection[str],
        patches: Sequence[Path] = (), coverage: bool = False) -> Path:
    """
    The modules of these folders of the kernel's source. Of a folder that the kernel has built,
    only the `needed` ones are made.
    """
    def prepare() -> tuple[Tree, Sequence[str]]:
        source = kernel.source()
        for folder in folders:
            if not any((source / folder / name).exists() for name in _MAKEFILES):
                raise UserError(f"the source of {kernel.name} has no {folder}/Makefile or Kbuild")
        tree = _apply(_read(source, (path for folder in folders
                                     for path in (source / folder).rglob("*")
                                     if kernels.is_source(path))), patches, kernel)
        variables = ["CONFIG_GCOV_PROFILE_ALL=y"] if coverage else []
        for name in [name for name in tree if Path(name).name in _MAKEFILES]:
            text = tree[name].decode().replace("$(srctree)/$(src)", "$(src)")
            for folder in folders:
                text = text.replace(f"$(srctree)/{folder}", f"$(KBUILD_EXTMOD)/{folder}")
            targets = {option: module_name(target) for option, target in _TARGET.findall(text)}
            if not any(module in kernel.modules for module in targets.values()):
                variables += [f"{option}=m" for option in targets]
            else:
                text = _TARGET.sub(lambda m: f"obj-m += {m[2]}" * (module_name(m[2]) in needed),
                                   text)
            tree[name] = text.encode()
        tops = [f for f in folders if not is_within(f, set(folders) - {f})]
        tree["Kbuild"] = "".join(f"obj-m += {folder}/\n" for folder in tops).encode()
        return tree, variables

    return _make(kernel, "ulp", [*folders, *sorted(needed), str(coverage)],
                 [kernel.source_key(*folders), *patches],
                 f"building {', '.join(folders)} for {kernel.name}", prepare)
