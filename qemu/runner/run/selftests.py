# SPDX-License-Identifier: GPL-2.0
"""The module's kselftests, built and run in a sealed guest."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import host, paths
from ..build import cache, guest_packages, kernel as kernels, module_build, programs
from ..build.archive import Files, Link
from ..build.module_library import Library
from ..protocol.script import Op
from ..protocol.transcript import Transcript
from ..spec import case as cases, workload
from ..spec.kconfig import Options
from ..spec.workload import Module
from ..verdict import console, judge
from ..verdict.failure import Failure
from ..vm.sealed import Guest
from . import rig
from .modules import core_modules

SKIP = 4
_FOLDER = "/selftests/rxe_fi"
_GUEST_SECONDS = 7200
_SILENCE_SECONDS = 240
_PRELOADED = ("8021q", "rdma_ucm", "ip6_udp_tunnel", "udp_tunnel")


@dataclass(frozen=True)
class Outcome:
    status: int | None      # None if the program never ended
    said: list[str]
    failures: list[Failure]
    output: Transcript

    @property
    def passed(self) -> bool:
        return self.status in (0, SKIP) and not self.failures


class Suite:
    def __init__(self, kernel_name: str, cpus: int = 1, options: Options | None = None) -> None:
        host.need("run", "selftests")
        self.kernel = kernels.get(kernel_name, options)
        self.cpus = cpus
        self._view = guest_packages.view(*host.groups()["guest-selftests"])
        self.driver = module_build.driver(self.kernel)
        self.installed = self._build()

    def _build(self) -> Path:
        kernel, text = self.kernel, f"building the selftests for {self.kernel.name}"
        inputs = [programs.POSTS_SOURCE, *(path for name in ("selftests", "configfs-schema")
                                           for path in workload.files_below(paths.ROOT / name))]
        tree = {str(path.relative_to(paths.ROOT)): path.read_bytes() for path in inputs}
        flags = self._view.compiler_flags()
        # make would not notice that the headers and libraries have moved.
        work_name = f"work-selftests-{cache.key([kernel.id, *flags])}"

        def make(folder: Path) -> None:
            kernels.fetch(kernel.name)
            with cache.locked(work_name, text) as work, cache.changing(work):
                module_build.sync(work, tree)
                (work / "out").mkdir(exist_ok=True)
                host.make("-C", work / "selftests", f"-j{host.cores()}",
                          f"KSRC={kernel.source()}", f"KDIR={kernel.kdir()}",
                          "CONFIG_DEBUG_INFO_BTF_MODULES=", f"OUTPUT={work}/out",
                          f"INSTALL_PATH={folder}", "install", env={"CFLAGS": " ".join(flags)})

        parts = [kernel.id, host.version("gcc"), *flags, *tree, cache.key(inputs)]
        return cache.entry("selftests", parts, text, make)

    def names(self) -> list[str]:
        listing = (self.installed / "kselftest-list.txt").read_text()
        return [line.partition(":")[2] for line in listing.split()]

    @functools.cached_property
    def guest(self) -> Guest:
        library = Library(self.kernel, module_build.modules_in(self.driver))
        loaded = [*core_modules(library), *map(Module, filter(library.has, _PRELOADED))]
        # busybox's shell would prefer its own ip to iproute2's.
        files: Files = {
            **programs.tool("ip", self._view), **programs.tool("rdma", self._view),
            **programs.tool("dash", self._view), "/bin/sh": Link(f"{programs.BIN}/dash"),
            **library.files_for_modprobe([*(m.name for m in loaded), cases.DRIVER, "rdma_rxe"])}
        ops = [*rig.load_ops(library, loaded), rig.MOUNT_CONFIGFS]
        tests: Files = {}
        for path in workload.files_below(self.installed):
            tests.update(programs.libraries(path, self._view))
            tests[f"/selftests/{path.relative_to(self.installed)}"] = path
        ready = Guest(self.kernel, self.cpus).then("preparing a guest for selftests", ops, files)
        return ready.then("adding the selftests to it", [], tests)

    def run(self, words: Sequence[str], files: Files | None = None) -> Outcome:
        """Runs a command; a program of the suite is found by its bare name."""
        ours = (self.installed / "rxe_fi" / words[0]).is_file() and not os.path.isabs(words[0])
        program = f"./{words[0]}" if ours else words[0]
        ops: list[Op] = [("must", "unpack")] if files else []
        ops.append(("chdir", _FOLDER))
        if "RXE_FI_GCOV" in module_build.driver_variables():
            ops.append(("collect-at-end", rig.GCOV))
        # Unloading the driver shows what it has leaked.
        ops += [("exec", str(_GUEST_SECONDS), program, *words[1:]), ("rmmod", cases.DRIVER)]
        output = self.guest.run(ops, files, _SILENCE_SECONDS)
        lines = console.parse(output.log)
        starts = [index for index, line in enumerate(lines) if line.fact[0] == "snapshot"]
        own = lines[starts[-1] if starts else 0:]
        exits = [int(rest.split()[0]) for _, _, rest in console.facts(own, "exit")
                 if rest.partition(" ")[2] == program]
        said = [rest for _, _, rest in console.facts(own, "|", "error")]
        finished = exits and console.facts(own, "done")
        if output.error:
            said.append(output.error)
        return Outcome(exits[-1] if finished else None, said,
                       judge.failures(output, cases.Case(), lines), output)
