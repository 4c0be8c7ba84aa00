# SPDX-License-Identifier: GPL-2.0
"""The modules of one workload on one kernel: which are built, against what, and which loaded."""

import dataclasses
import functools
import os
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from .. import paths, progress
from ..build import checker, elf, flow, kernel as kernels, module_build, patch_reach, patches
from ..build.kernel import Kernel
from ..build.module_build import Instrumentation
from ..build.module_library import Library
from ..build.patches import Patch
from ..build.places import Places
from ..errors import UserError
from ..spec import case as cases, kconfig
from ..spec.workload import Module, Workload
from ..verdict import stack

# With rxe's 1,024 GIDs, deleting the devices is a fifth of a case on the debug kernel.
_DRIVER = Module(cases.DRIVER, "max_gids=16")


@dataclass(frozen=True)
class Target:
    kernel: str = kernels.DEFAULT
    patches: tuple[Path, ...] = ()
    diagnostics: bool = False
    cpus: int = 1
    configs: tuple[Path, ...] = ()
    checker: bool = True
    strict: bool = True


def core_modules(library: Library) -> list[Module]:
    """
    rxe asks for its CRC by an alias, and there is no modprobe to answer. Only after ib_uverbs does
    rdma_cm get to tell a program of its device's removal.
    """
    first = filter(library.has, ("crc32_generic", "crc32_cryptoapi", "ib_uverbs"))
    return [Module(name) for name in (*first, "configfs", "veth", "rdma_cm")]


def stock_modules(stock: Library, load: Workload) -> list[str]:
    """Those of the kernel's own modules that a workload's guest loads, or has a build of."""
    names = [module.name for module in core_modules(stock)]
    names += ["rdma_rxe", *(module.name for module in (*load.modules, *load.ulps)),
              *load.optional]
    return stock.closure(filter(stock.has, names))


class Modules:
    def __init__(self, target: Target, workload: Workload) -> None:
        self.target = dataclasses.replace(target, cpus=max(target.cpus, workload.cpus))
        self.workload = workload
        users = [patches.read(path, workload.kbuilds) for path in target.patches]
        self._own_patches = [patch for patch in users if patch.folder]
        self._patches = self._with_diagnostics([patch for patch in users if not patch.folder])
        self._is_checked = target.checker and bool(workload.sources or workload.kbuilds)
        options = {**kconfig.read(target.configs), **workload.options}
        if self._is_checked:
            kernels.refuse_unless_checkable(target.kernel, options)
        self.kernel: Kernel = kernels.get(target.kernel, options)
        self._stock = Library(self.kernel)
        self._build()
        self._check_modules()

    def _with_diagnostics(self, users: list[Patch]) -> list[Patch]:
        shipped = sorted((paths.ROOT / "qemu/patches").glob("*.patch"))
        for patch in users:
            patch_reach.check_workload(patch, self.workload)
        if not self.target.diagnostics:
            return users
        return [*(patch for patch in map(patches.read, shipped)
                  if patches.is_within(patch.files[0], self.workload.sources)), *users]

    def _build(self) -> None:
        load = self.workload
        self._changes = patches.applied(self.kernel, self._patches)
        kernel = self._below_ulp = module_build.with_headers(self.kernel, self._changes)
        beyond = [file for patch in self._patches
                  for file in patch_reach.beyond_sources(patch, load)]
        watcher = [checker.module(kernel)] if self._is_checked else []
        core = []
        if module_build.CORE in self._other_folders:
            # By itself, so that one build serves every workload.
            checking = self._instrumentation(is_below_ulps=True).only_for_modules_with(
                self._changed_in([module_build.CORE]))
            core = [module_build.from_source(kernel, [], [module_build.CORE], stack.RDMA_CORE,
                                             self._changes, Instrumentation(), checking, {})]
            kernel = self._below_ulp = module_build.with_symbols(kernel, core[0])
        elif "rdma_rxe" not in self._changed_modules:
            kernel = self.kernel        # no changed header is the driver's
        rebuilds = bool(beyond and load.sources or self._other_folders - {module_build.CORE})
        if rebuilds and self._other_folders:
            kernel = module_build.with_symbols(kernel, self.ulp_build)
        self.driver = module_build.driver(kernel, self._changes,
                                          self._instrumentation(is_below_ulps=True))
        self._ulp_builds = [
            module_build.own(kernel, path, self._instrumentation(), load.commands.get(path, ""),
                             patches.applied(kernel, self._own_patches, path))
            for path in load.kbuilds]
        self.built = [self.driver, *watcher, *core, *self._ulp_builds]
        self.library = Library(self.kernel, *map(module_build.modules_in, self.built))
        lacking = not all(self.library.has(module.name) for module in load.ulps)
        differs = self._patches or self._is_checked or load.enabled
        if rebuilds or load.sources and (lacking or differs):
            self._ulp_builds.append(self.ulp_build)
            self.built.append(self.ulp_build)
            self.library = Library(self.kernel, *map(module_build.modules_in, self.built))
        self._check_patches(beyond)

    def reads(self, file: str) -> bool:
        """Whether the compiler read this file of the kernel's source for one of our builds."""
        return any(module_build.has_read(build, file) for build in self.built)

    def _check_patches(self, beyond: Container[str]) -> None:
        """No part of a patch may be left out of the guest unnoticed."""
        for file, data in self._changes.items():
            if data is None or not kernels.is_code(file) or patch_reach.is_rdma_header(file):
                continue
            is_read = self.reads(file)
            if (names := patch_reach.built_in(file, self.kernel)) and (
                    not is_read or file.endswith(".h")):
                raise UserError(f"a patch changes {file}, but {self.kernel.name} has "
                                f"{', '.join(names)} built in, and a patch changes only modules; "
                                "make that a module, or build the tree with the patch")
            if not is_read and file in beyond:
                raise UserError(f"a patch changes {file}, but no module that "
                                f"{self.workload.name}'s guest loads is built from that file")
            if not is_read:
                progress.say_once(f"no module of {self.workload.name} is built from {file}")
        for name in sorted(self._under_changed_makefiles):
            if self.library.paths[name] == self.kernel.modules[name]:
                raise UserError(f"with the patch, {self.kernel.folder_of(name)} no longer builds "
                                f"the module {name}")

    @functools.cached_property
    def _under_changed_makefiles(self) -> set[str]:
        """These modules of the kernel's have to build, even if the guest does not load them."""
        folders = {os.path.dirname(file) for file in self._changes if kernels.is_makefile(file)
                   and patches.is_within(file, self.workload.sources)}
        return {name for name in self.kernel.modules
                if folders and self.kernel.folder_of(name) in folders}

    def _instrumentation(self, is_below_ulps: bool = False) -> Instrumentation:
        return (checker.instrumentation(self.kernel, is_below_ulps) if self._is_checked
                else Instrumentation())

    def _changed_in(self, folders: Collection[str]) -> list[str]:
        return [file for file in self._changes if patches.is_within(file, folders)]

    @functools.cached_property
    def _loaded(self) -> list[str]:
        return stock_modules(self._stock, self.workload)

    @functools.cached_property
    def _changed_modules(self) -> set[str]:
        return {name for patch in self._patches for name in patch_reach.changed_modules(
            patch, self.workload, self._stock, self._loaded, self._changes)}

    @functools.cached_property
    def _other_folders(self) -> set[str]:
        """Those beyond the workload's that the patches make us build."""
        if not self._changed_modules:
            return set()
        return {folder
                for folder in patch_reach.folders(self._changed_modules, self._stock, self._loaded)
                if not patches.is_within(folder, self.workload.sources)}

    @functools.cached_property
    def ulp_build(self) -> Path:
        """The folder with our build of the ULP, its sources as patched, and its gcov notes."""
        load = self.workload
        others = sorted(self._other_folders - {module_build.CORE})
        counted = checker.counting().only_for(self._changed_in(others) if self._is_checked else [])
        # Workloads that differ only in other modules share the build.
        needed = {name for name in (*self._loaded, *self._under_changed_makefiles,
                                    *(module.name for module in (*load.modules, *load.ulps)))
                  if name not in self.kernel.modules or patches.is_within(
                      f"{self.kernel.folder_of(name)}/{name}", [*load.sources, *others])}
        return module_build.from_source(
            self._below_ulp, load.sources, others, needed, self._changes,
            self._instrumentation(), counted, load.enabled)

    def _check_modules(self) -> None:
        lacking = [f"{module.name} (as a module)" for module in self.workload.ulps
                   if module.name not in self.library.paths]
        lacking += [module.name for module in self.workload.modules
                    if not self.library.has(module.name)]
        if lacking:
            raise UserError(f"{self.kernel.name} lacks what {self.workload.name} needs: "
                            + ", ".join(lacking))

    @property
    def loaded_first(self) -> list[Module]:
        """The checker finds the RDMA core's functions as that is loaded."""
        locks = ",".join(self.workload.unordered)
        return [Module(checker.MODULE, locks and f"unordered={locks}")] if self._is_checked else []

    @property
    def resident(self) -> list[Module]:
        optional = map(Module, filter(self.library.has, self.workload.optional))
        return [*self.loaded_first, *core_modules(self.library), _DRIVER, *optional,
                *self.workload.modules]

    @property
    def boot_words(self) -> tuple[str, ...]:
        return checker.boot_words(self.kernel) if self._is_checked else ()

    @functools.cached_property
    def _checked_below(self) -> dict[str, Path]:
        """Those of the RDMA core and the driver that a patch changes."""
        built = {name: path for build in self.built if self._patches and self._is_checked
                 for name, path in module_build.modules_in(build).items()}
        return {name: path for name, path in built.items()
                if name in (*stack.RDMA_CORE, cases.DRIVER)
                and any(one.name == checker.MARK for one in elf.read(path).symbols)}

    @functools.cached_property
    def unloaded_last(self) -> list[str]:
        """Those, whose leaks show only when they go, and first all that need them."""
        if not self._checked_below:
            return []
        loaded = self.library.closure(module.name for module in self.resident)
        return [name for name in reversed(loaded)
                if not self._checked_below.keys().isdisjoint(self.library.closure([name]))]

    @functools.cached_property
    def _ulp_modules(self) -> dict[str, Path]:
        """Those that we built, and which so have debug data."""
        return {**{name: path for build in self._ulp_builds
                   for name, path in module_build.modules_in(build).items()}, **self._checked_below}

    @property
    def compiler_output(self) -> str:
        return "".join(map(module_build.warnings, self.built))

    @property
    def _unchecked_modules(self) -> list[str]:
        """A library that a checked ULP needs is left out, as is the rest of the kernel."""
        if not self._is_checked:
            return [name for name in self.ulps if name not in stack.RDMA_CORE]
        return [module.name for module in self.workload.ulps
                if module.name not in (*stack.RDMA_CORE, *self._ulp_modules)]

    @functools.cached_property
    def ulps(self) -> list[str]:
        """The modules that come and go with the workload, in the order of loading."""
        stay = self.library.closure(module.name for module in self.resident)
        return [name for name in self.library.closure(module.name for module in self.workload.ulps)
                if name not in stay]

    @functools.cached_property
    def checked_modules(self) -> dict[str, Path]:
        """Those that have places."""
        return {name: path for name, path in self._ulp_modules.items() if self._is_checked
                and self.library.paths[name] == path
                and (name not in stack.RDMA_CORE or name in self._checked_below)}

    @property
    def counted_modules(self) -> dict[str, Path]:
        """Those that have counters: the checked ones, and any other with a file that is patched."""
        return {**{name: path for build in self.built if self._patches and self._is_checked
                   for name, path in module_build.modules_in(build).items()
                   if flow.of_module(path)}, **self.checked_modules}

    @functools.cached_property
    def places(self) -> Places:
        return Places(self.checked_modules)

    def source_text(self, name: str) -> str:
        """A file of the source under test, with any patches. One that is not there is empty."""
        folder = (self.ulp_build if patches.is_within(name, self.workload.sources)
                  else self.kernel.source())
        path = folder / name
        return path.read_text(errors="replace") if path.is_file() else ""

    def modules_with_symbols(self, names: Iterable[str]) -> dict[str, Path]:
        """Debian's modules are stripped; the same source and compiler give the same code."""
        found = {name: self.library.paths[name] for name in names if name in self.library.paths}
        if self.workload.sources and not self.kernel.vmlinux and any(
                found.get(name) == self.kernel.modules.get(name) for name in self.ulps
                if name in found):
            found.update(module_build.modules_in(self.ulp_build))
        return found
