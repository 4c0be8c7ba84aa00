# SPDX-License-Identifier: GPL-2.0
"""Building modules out of tree: ours, a ULP's from the kernel's source, and a workload's own."""

import dataclasses
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from .. import host, paths
from ..errors import UserError
from ..spec import workload
from ..spec.kconfig import Options
from . import cache, kernel as kernels, programs
from .kernel import Kernel, module_name
from .patches import Changes, is_within

Modules = dict[str, Path]
Tree = Mapping[str, bytes]

RXE = "drivers/infiniband/sw/rxe"
CORE = "drivers/infiniband/core"

# Where our Kbuild has its copy of rxe, with the lines where they were.
_FORK = "build/rxe"
_OVERLAY = "overlay"
_SYMBOLS = "changed.symvers"
_RUNNING = "make-started"
_WARNINGS = ".warnings"
_WRAPPER = paths.ROOT / "qemu/host/hide-cache.sh"
# A user's build command runs below a make of ours, and so passes our variables to the kernel's.
_COMMAND, _COMMAND_MAKEFILE = "rxe-fi-command", "rxe-fi-command.mk"
_PRODUCTS = (".o", ".ko", ".mod", ".mod.c", ".gcno", "modules.order", "Module.symvers")
_COMPILED = re.compile(r"^  CC \[M\] +(\S+)\.o\n((?:(?!  [A-Z]+ ).*\n)*)", re.MULTILINE)
_TARGET = re.compile(r"^obj-\$\((CONFIG_\w+)\)\s*[+:]?=\s*(\S+\.o)\s*$", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Instrumentation:
    """Files to put beside a ULP's own, and flags for the compiler."""

    files: Tree = dataclasses.field(default_factory=dict)
    flags: str = ""

    @property
    def lines(self) -> str:
        """For the end of a Makefile. The flags are expanded anew for each object."""
        return f"\nown-flags := $(ccflags-y)\nccflags-y = $(own-flags) {self.flags}\n"

    def only_for(self, files: Iterable[str]) -> "Instrumentation":
        objects = " ".join(f"%/{Path(name).stem}.o" for name in files if name.endswith(".c"))
        if not (objects and self.flags):
            return Instrumentation()
        return Instrumentation(self.files, f"$(if $(filter {objects},/$@),{self.flags})")

    def only_in(self, folder: str) -> "Instrumentation":
        return Instrumentation(self.files, f"$(if $(findstring /{folder}/,/$@),{self.flags})"
                               if self.flags else "")

    def only_for_modules_with(self, files: Collection[str]) -> "Instrumentation":
        """A file that is not compiled by itself, such as a header, may be any module's."""
        if not (files and self.flags):
            return Instrumentation()
        if not all(name.endswith(".c") for name in files):
            return self
        objects = " ".join(sorted(f"{Path(name).stem}.o" for name in files))
        return Instrumentation(self.files,
                               f"$(if $(filter {objects},$($(modname)-y)),{self.flags})")


def source_name(name: str) -> str:
    """The kernel's name for a file of a work folder."""
    return re.sub(f"^{_FORK}/", f"{RXE}/", name.removeprefix(f"{_OVERLAY}/"))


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


def _drop_unfinished(work: Path) -> None:
    """A compiler that was killed may have left half an object, which make would take for whole."""
    if (work / _RUNNING).exists():
        started = (work / _RUNNING).stat().st_mtime_ns
        for path in [*work.rglob("*.o"), *work.rglob("*.ko")]:
            if path.stat().st_mtime_ns >= started:
                path.unlink()


def _orders(work: Path) -> list[Path]:
    """The list of modules of each folder that the kernel's make was given as M."""
    found = set(work.rglob("modules.order"))
    return sorted(path for path in found if found.isdisjoint(
        folder / path.name for folder in path.parents[1:]))


def located(top: Path, name: str, folders: Iterable[Path]) -> Path:
    """Newer kernels name a file from the folder M, which a build command may have below `top`."""
    return next((folder / name for folder in (*folders, top) if (folder / name).exists()),
                top / name)


def _keep_warnings(work: Path, output: str) -> None:
    """Beside each object, since a later build need not compile that again."""
    folders = [order.parent for order in _orders(work)]
    for name, text in _COMPILED.findall(output):
        path = located(work, f"{name}.o", folders).with_suffix(_WARNINGS)
        if ": warning: " in text:
            path.write_text(text)
        else:
            path.unlink(missing_ok=True)


def warnings(build: Path) -> str:
    """What the compiler said of the files that it found fault with."""
    return "".join(path.read_text() for path in sorted(build.rglob(f"*{_WARNINGS}")))


def _files_read(work: Path) -> set[str]:
    """The sources and headers in `work` that make has noted for its objects."""
    found = set()
    for top in (order.parent for order in _orders(work)):
        names = {name for notes in top.rglob(".*.o.cmd") for name in re.findall(
            r"^(?:source_\S+ :=| ) (\S+)", notes.read_text(), re.MULTILINE)}
        found |= {source_name(os.path.relpath(top / name, work))
                  for name in names if (top / name).is_relative_to(work)}
    return found


def make(kernel: Kernel, name: str, setting: Sequence[str], inputs: Iterable[cache.Part],
         text: str, prepare: Callable[[], tuple[Tree, Sequence[str]]]) -> Path:
    """
    An entry with the modules, their sources and any gcov notes. Builds with the same `setting`
    share a work folder, whose path is kept out of the result.
    """
    identity: list[cache.Part] = [name, kernel.id, host.version("gcc"), _WRAPPER, *setting,
                                  *sorted(kernel.overlay)]

    def fill(folder: Path) -> None:
        kernels.fetch(kernel.name)
        tree, variables = prepare()
        with cache.locked(f"work-{cache.key(identity)}", text) as work, cache.changing(work):
            if kernel.overlay:
                # These flags come before the kernel's own include path.
                tree = {**tree, **{f"{_OVERLAY}/{name}": data
                                   for name, data in kernel.overlay.items()}}
                top = work / _OVERLAY
                variables = [*variables,
                             f"NOSTDINC_FLAGS=-nostdinc -I{top}/include -I{top}/include/uapi"]
            if symbols := [str(work / name) for name in tree if name.endswith(".symvers")]:
                variables = [*variables, f"KBUILD_EXTRA_SYMBOLS={' '.join(symbols)}"]
            _drop_unfinished(work)
            (work / _RUNNING).touch()
            sync(work, {**tree, _WRAPPER.name: _WRAPPER.read_bytes()})
            start = ["-C", kernel.kdir(), f"M={work}"] if _COMMAND not in tree else [
                "-C", work, "-f", _COMMAND_MAKEFILE, f"KDIR={kernel.kdir()}",
                f"KSRC={kernel.source()}", f"RXE_FI_TOP={work}"]
            _keep_warnings(work, host.make(
                *map(str, start), f"-j{host.cores()}", "--output-sync", *variables,
                f"KCFLAGS=-ffile-prefix-map={work}/= -wrapper {work / _WRAPPER.name}",
                "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules", with_warnings=True))
            (work / _RUNNING).unlink()
            built = [(listing.parent / line).with_suffix(".ko")
                     for listing in _orders(work) for line in listing.read_text().split()]
            for path in (*built, *work.glob("Module.symvers"), *work.rglob("*.gcno"),
                         *(path for path in work.rglob(f"*{_WARNINGS}")
                           if path.with_suffix(".c").exists()),
                         *(work / name for name in tree)):
                copy = folder / path.relative_to(work)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
            (folder / "built-in").write_text(str(work))
            (folder / "read").write_text("\n".join(sorted(_files_read(work))))

    return cache.entry(name, [*identity, *inputs, *_flat(kernel.overlay)], text, fill)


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


def driver(kernel: Kernel, changes: Changes | None = None,
           checking: Instrumentation = Instrumentation()) -> Path:
    """
    rxe_fi.ko, in a folder of its own, from an rxe with those of the `changes` that are in it. If
    there are any, rxe's files get the `checking`.
    """
    files = [path for folder in ("rxe_fi", "include")
             for path in workload.files_below(paths.ROOT / folder)
             if path.suffix not in (".o", ".mod", ".ko", ".gcno")]
    files += [paths.ROOT / "Kbuild", paths.ROOT / "configfs-schema/rxe_fi.yaml"]
    tree = _read(paths.ROOT, files)
    variables = [f"{name}={value}" for name, value in driver_variables().items()]
    changed = {name: data for name, data in (changes or {}).items() if is_within(name, [RXE])}
    if changed and (added := checking.only_in(_FORK)).flags:
        tree = {**tree, **added.files, "Kbuild": tree["Kbuild"] + added.lines.encode()}

    def prepare() -> tuple[Tree, Sequence[str]]:
        source = kernel.source()
        if not changed:
            return tree, [f"KSRC={source}", *variables]
        probed = re.findall(r"^\w+ (\S+)", tree["rxe_fi/fork/probes"].decode(), re.MULTILINE)
        stock = _read(source, [*_own_files(source / RXE),
                               *filter(Path.exists, (source / name for name in probed))])
        return {**tree, **_changed(stock, changed, [RXE])}, ["KSRC=$(KBUILD_EXTMOD)", *variables]

    return make(kernel, "driver", variables,
                [kernel.source_key(RXE), *_flat(tree), repr(sorted(changed.items()))],
                f"building rxe_fi for {kernel.name}", prepare)


def own_files(folder: Path, command: str) -> list[Path]:
    """A build command may need any file but what an earlier build has left."""
    return [path for path in workload.files_below(folder, is_project=bool(command))
            if kernels.is_source(path) or command and not path.name.endswith(_PRODUCTS)]


def own(kernel: Kernel, folder: Path, added: Instrumentation = Instrumentation(),
        command: str = "", changes: Changes | None = None) -> Path:
    """A workload's out-of-tree modules, built by the kernel's make or by their own `command`."""
    tree = _changed(_read(folder, own_files(folder, command)), changes or {}, [""])
    variables = []
    if command:
        # A script that configures the build compiles tests, which have to be left as they are.
        flags = added.only_for(tree).flags.replace("$(KBUILD_EXTMOD)", "$(RXE_FI_TOP)")
        variables = [f"CFLAGS_MODULE={flags}"]
        tree |= {_COMMAND: f"{command}\n".encode(),
                 _COMMAND_MAKEFILE: f"modules:\n\t+sh -e {_COMMAND}\n".encode()}
    else:
        tree = {name: data + added.lines.encode() if kernels.is_makefile(name) else data
                for name, data in tree.items()}
    tree |= added.files
    return make(kernel, "own", sorted(tree), _flat(tree), f"building the module in {folder}",
                lambda: (tree, variables))


def has_makefile(folder: Path) -> bool:
    return any((folder / name).exists() for name in kernels.MAKEFILES)


def _own_files(folder: Path) -> Iterator[Path]:
    """Not those of a subfolder that has a Makefile to itself."""
    for path in folder.iterdir():
        if path.is_dir() and not has_makefile(path):
            yield from _own_files(path)
        elif kernels.is_source(path):
            yield path


def _changed(tree: Tree, changes: Changes, folders: Iterable[str]) -> dict[str, bytes]:
    files: Changes = {**tree}
    files.update((name, data) for name, data in changes.items() if is_within(name, folders))
    return {name: data for name, data in files.items() if data is not None}


def _asn1_rule(kernel: Kernel) -> str:
    """Debian's headers come without the kernel's compiler for ASN.1."""
    source = kernel.source()
    compiler = programs.build(workload.Program(
        "asn1_compiler", (source / "scripts/asn1_compiler.c",), (f"-idirafter{source}/include",)))
    return (f"$(obj)/%.asn1.c $(obj)/%.asn1.h: $(src)/%.asn1\n"
            f"\t{compiler} $< $(basename $@).c $(basename $@).h\n")


def options_left_off(kernel: Kernel, makefile: str) -> dict[str, str]:
    """The option for each module of the kernel's own Makefile, if the kernel has none of them."""
    path = kernel.source() / makefile
    targets = {option: module_name(target)
               for option, target in _TARGET.findall(path.read_text() if path.exists() else "")}
    is_on = any(name in kernel.modules or name in kernel.builtin for name in targets.values())
    return {} if is_on else targets


def _makefile(kernel: Kernel, name: str, text: str, needed: Collection[str], enabled: Options,
              is_named: bool) -> tuple[str, list[str]]:
    """One that builds the `needed` modules, and no subfolder; and the variables that it takes."""
    folder = os.path.dirname(name)
    targets = {option: module_name(target) for option, target in _TARGET.findall(text)}
    options, needed = [], [*needed, *(targets[option] for option in enabled if option in targets)]
    text += "".join(f"\nccflags-y += -D{option}{'_MODULE' if value == 'm' else ''}=1"
                    for option, value in enabled.items() if not kernel.config.get(option))
    if ".asn1.o" in text:
        text += f"\n{_asn1_rule(kernel)}"
    left_off = options_left_off(kernel, name)
    if is_named or not set(needed).isdisjoint(left_off.values()):
        options, needed = [f"{option}=m" for option in left_off], [*needed, *left_off.values()]
    wanted = " ".join(f"{module}.o" for module in sorted(needed))
    # A TRACE_INCLUDE_PATH starts from include/trace, or from any other folder that is as deep.
    as_deep = Path("$(KBUILD_EXTMOD)", *Path(folder).parts[:2])
    return (f"{text}\nobj-y :=\nsubdir-y :=\nvpath include/%.h {kernel.source()}\n"
            f"ccflags-y += -iquote {kernel.source() / folder} -idirafter {as_deep}\n"
            f"obj-m := $(foreach o,$(obj-m),$(if $(filter $(subst -,_,$(o)),{wanted}),$(o)))\n",
            options)


def from_source(kernel: Kernel, folders: Sequence[str], others: Sequence[str],
                needed: Collection[str], changes: Changes, added: Instrumentation,
                counted: Instrumentation, enabled: Options) -> Path:
    """
    The modules of the workload's `folders` of the kernel's source, with their subfolders, and of
    the `others`. Of a folder that the kernel has built, only the `needed` ones are made. The
    workload's get what is `added`, and the others what is `counted`.
    """
    def is_checked(name: str) -> bool:
        return is_within(name, folders) and not is_within(name, [CORE])

    ours = {name: data for name, data in changes.items() if is_within(name, [*folders, *others])}

    def prepare() -> tuple[Tree, Sequence[str]]:
        source = kernel.source()
        for folder in folders:
            if not has_makefile(source / folder):
                raise UserError(f"the source of {kernel.name} has no {folder}/Makefile or Kbuild")
        files = [*(path for folder in folders for path in (source / folder).rglob("*")),
                 *(path for folder in others for path in _own_files(source / folder))]
        tree = _changed(_read(source, filter(kernels.is_source, files)), changes,
                        [*folders, *others])
        variables = [f"{option}={value}" for option, value in enabled.items()]
        makefiles = sorted(filter(kernels.is_makefile, tree))
        for name in makefiles:
            text = tree[name].decode().replace("$(srctree)/$(src)", "$(src)")
            for folder in (*folders, *others):
                text = text.replace(f"$(srctree)/{folder}", f"$(KBUILD_EXTMOD)/{folder}")
            text, options = _makefile(kernel, name, text, needed, enabled,
                                      os.path.dirname(name) in folders)
            tree[name] = (text + (added if is_checked(name) else counted).lines).encode()
            variables += options
        tree["Kbuild"] = "".join(f"obj-m += {os.path.dirname(name)}/\n"
                                 for name in makefiles).encode()
        return {**tree, **counted.files, **added.files}, variables

    return make(kernel, "ulp", [*folders, "", *others, *sorted(needed), added.flags,
                                *map("=".join, enabled.items())],
                [kernel.source_key(*folders, *others), repr(sorted(ours.items())), counted.flags,
                 *_flat({**counted.files, **added.files})],
                f"building {', '.join([*folders, *others])} for {kernel.name}", prepare)


def has_read(build: Path, name: str) -> bool:
    """Whether the compiler read this file of the kernel's source for one of the modules."""
    return name in (build / "read").read_text().split()


def with_headers(kernel: Kernel, changes: Changes) -> Kernel:
    return dataclasses.replace(kernel, overlay=_changed({}, changes, ["include"]))


def with_symbols(kernel: Kernel, build: Path) -> Kernel:
    """So that later modules link against those in `build`, where they differ from the kernel's."""
    stock = (kernel.kdir() / "Module.symvers").read_text().splitlines()
    versions = {tuple(line.split()[:2]) for line in stock}
    differing = "".join(
        line for line in (build / "Module.symvers").read_text().splitlines(keepends=True)
        if tuple(line.split()[:2]) not in versions
        and module_name(line.split()[2]) in kernel.modules)
    more = {_SYMBOLS: kernel.overlay.get(_SYMBOLS, b"") + differing.encode()} if differing else {}
    return dataclasses.replace(kernel, overlay={**kernel.overlay, **more})
