# SPDX-License-Identifier: GPL-2.0
"""A guest's programs: compiling them, and finding the libraries that they need."""

import functools
import os
import re
from pathlib import Path

from .. import host, paths
from ..errors import UserError
from ..spec.workload import Program, files_below
from . import cache
from .archive import Files, Link

BIN = "/usr/local/bin"

_BACKTRACE = "/usr/local/lib/backtrace.so"
# What daemons expect of any machine.
_SYSTEM: Files = {
    "/etc/passwd": b"root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "/etc/group": b"root:x:0:\nnogroup:x:65534:\n",
    "/etc/hosts": b"127.0.0.1 localhost\n::1 localhost\n", "/var/run": Link("/run"),
    **dict.fromkeys(("/dev", "/proc", "/sys", "/run/lock", "/tmp", "/mnt", "/var/lib"))}
_CFLAGS = ("-O2", "-s", "-D_GNU_SOURCE=1", "-Wall", "-Wl,--build-id=none")


def build(program: Program) -> Path:
    """Static where it can be: dynamic linking is much of what a short step costs in a guest."""
    folders = sorted({source.parent for source in program.sources})
    headers = [header for folder in folders for header in sorted(folder.glob("*.h"))]

    def make(folder: Path) -> None:
        host.run("gcc", *_CFLAGS, *(f"-I{path}" for path in folders),
                 *(f"-fmacro-prefix-map={path}/=" for path in folders), "-o", folder / "program",
                 *program.sources, *(program.libraries or ["-static"]))

    parts: list[cache.Part] = [host.version("gcc"), *_CFLAGS, *program.libraries]
    parts += [*program.sources, *headers]
    return cache.entry("program", parts, f"compiling {program.name}", make) / "program"


@functools.cache
def libraries(path: Path) -> Files:
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return {}
    try:
        listing = host.run("ldd", path)
    except UserError:
        return {}       # static
    if absent := re.search(r"(\S+) => not found", listing):
        raise UserError(f"{path} needs {absent[1]}, which is not installed")
    found: Files = {os.path.normpath(name): Path(name)
                    for name in re.findall(r"\s(/.+) \(0x", listing)}
    for name in list(found):
        if "/libibverbs.so" in name:
            found.update(_rxe_provider(Path(name).parent))
    return found


def _rxe_provider(folder: Path) -> Files:
    """libibverbs opens it by name, and it unwinds cancelled threads with libgcc."""
    providers = sorted(folder.glob("libibverbs/librxe-*.so"))
    if not providers:
        raise UserError("rdma-core's rxe provider is missing; install ibverbs-providers")
    files: Files = {"/etc/libibverbs.d/rxe.driver": b"driver rxe\n"}
    files.update({str(path): path for path in folder.glob("libgcc_s.so.1")})
    for path in providers:
        files[os.path.realpath(path)] = path
    return files


def with_libraries(name: str, path: Path) -> Files:
    return {**libraries(path), f"{BIN}/{name}": path}


def tool(name: str) -> Files:
    return with_libraries(Path(name).name, host.which(name))


def in_place(path: Path) -> Files:
    """A file or folder of the host at the same path, with the libraries that it needs."""
    if not path.exists():
        raise UserError(f"the workload needs {path}, which this host lacks")
    files: Files = {}
    for file in files_below(path) if path.is_dir() else [path]:
        files.update(libraries(file))
        files[str(file)] = file
    return {name: item for name, item in files.items() if name not in base()}


@functools.cache
def base() -> Files:
    """What every guest boots with: the agent and busybox."""
    sources = tuple(sorted((paths.ROOT / "qemu/guest").glob("*.c")))
    agent = build(Program("the agent", sources, ("-lmnl",)))
    busybox = host.which("busybox")
    files: Files = {f"/bin/{name}": Link("busybox") for name in host.run(busybox, "--list").split()}
    files.update({**libraries(agent), **libraries(busybox), "/init": agent, "/bin/busybox": busybox,
                  f"{BIN}/on_server": Link("/init"), f"{BIN}/step": Link("/init")})
    backtrace = build(Program("backtrace.so", (paths.ROOT / "qemu/guest/preload/backtrace.c",),
                              ("-shared", "-fPIC", "-static-libgcc")))
    return {**files, **_SYSTEM, _BACKTRACE: backtrace, "/etc/ld.so.preload": _BACKTRACE.encode()}


@functools.cache
def host_library(name: str) -> Path:
    """The shared library of qemu/host/NAME.c."""
    source = paths.ROOT / f"qemu/host/{name}.c"

    def make(folder: Path) -> None:
        host.run("gcc", "-O2", "-D_GNU_SOURCE=1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-o",
                 folder / f"{name}.so", source)

    return cache.entry(name, [source], f"compiling {name}.c", make) / f"{name}.so"
