# SPDX-License-Identifier: GPL-2.0
"""A guest's programs: compiling them, and finding the libraries that they need."""

import functools
import os
import re
from pathlib import Path

from .. import host, paths
from ..errors import UserError
from ..spec.workload import Program, files_below
from . import cache, guest_packages
from .archive import Files, Link
from .guest_packages import View

BIN = "/usr/local/bin"
POSTS = "/usr/local/lib/posts.so"
POSTS_SOURCE = paths.ROOT / "qemu/guest/preload/posts.c"

_BACKTRACE = "/usr/local/lib/backtrace.so"
# What daemons expect of any machine.
_SYSTEM: Files = {
    "/etc/passwd": b"root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "/etc/group": b"root:x:0:\nnogroup:x:65534:\n",
    "/etc/hosts": b"127.0.0.1 localhost\n::1 localhost\n", "/var/run": Link("/run"),
    **dict.fromkeys(("/dev", "/proc", "/sys", "/run/lock", "/tmp", "/mnt", "/var/lib"))}
_CFLAGS = ("-O2", "-s", "-D_GNU_SOURCE=1", "-Wall", "-Wl,--build-id=none")


def build(program: Program, view: View = View()) -> Path:
    """Static where it can be: dynamic linking is much of what a short step costs in a guest."""
    folders = sorted({source.parent for source in program.sources})
    headers = [header for folder in folders for header in sorted(folder.glob("*.h"))]
    flags = [*_CFLAGS, *view.compiler_flags()]

    def make(folder: Path) -> None:
        host.run("gcc", *flags, *(f"-I{path}" for path in folders),
                 *(f"-fmacro-prefix-map={path}/=" for path in folders), "-o", folder / "program",
                 *program.sources, *(program.libraries or ["-static"]))

    parts: list[cache.Part] = [host.version("gcc"), *flags, *program.libraries]
    parts += [*program.sources, *headers]
    return cache.entry("program", parts, f"compiling {program.name}", make) / "program"


@functools.cache
def libraries(path: Path, view: View) -> Files:
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return {}
    try:
        listing = host.run("ldd", path, env=view.loader_variables)
    except UserError:
        return {}       # static
    if absent := re.search(r"(\S+) => not found", listing):
        raise UserError(f"{path} needs {absent[1]}, which is not installed")
    found: Files = {view.guest_path(os.path.normpath(name)): Path(name)
                    for name in re.findall(r"\s(/.+) \(0x", listing)}
    for name in list(found):
        if "/libibverbs.so" in name:
            found.update(_rxe_provider(Path(name).parent, view))
    return found


def posts() -> Path:
    """The library with which rules see a program's posts."""
    return build(Program("posts.so", (POSTS_SOURCE,), ("-shared", "-fPIC")),
                 guest_packages.view("libibverbs-dev"))


def _rxe_provider(folder: Path, view: View) -> Files:
    """libibverbs opens it by name, and it unwinds cancelled threads with libgcc."""
    def matching(pattern: str) -> list[Path]:
        return [path for place in reversed(view.places(folder))
                for path in sorted(place.glob(pattern))]

    providers = matching("libibverbs/librxe-*.so")
    if not providers:
        raise UserError("rdma-core's rxe provider is missing; install ibverbs-providers, or name "
                        'it in a "package" line of the workload')
    files: Files = {"/etc/libibverbs.d/rxe.driver": b"driver rxe\n", POSTS: posts()}
    files.update({view.guest_path(path): path for path in matching("libgcc_s.so.1")})
    for path in providers:
        files[view.guest_path(path.resolve())] = path
    return files


def with_libraries(name: str, path: Path, view: View) -> Files:
    return {**libraries(path, view), f"{BIN}/{name}": path}


def tool(name: str, view: View) -> Files:
    return with_libraries(Path(name).name, view.which(name), view)


def in_place(path: Path, view: View) -> Files:
    """A file or folder of the host at the same path, with the libraries that it needs."""
    places = [place for place in view.places(path) if place.exists()]
    if not places:
        raise UserError(f"the workload needs {path}, which this host lacks")
    files: Files = {}
    for place in reversed(places):
        for file in files_below(place) if place.is_dir() else [place]:
            files.update(libraries(file, view))
            files[view.guest_path(file)] = file
    return {name: item for name, item in files.items() if name not in base()}


@functools.cache
def base() -> Files:
    """What every guest boots with: the agent and busybox."""
    sources = tuple(sorted((paths.ROOT / "qemu/guest").glob("*.c")))
    view = guest_packages.view()
    agent = build(Program("the agent", sources, ("-lmnl",)), view)
    busybox = view.which("busybox")
    files: Files = {f"/bin/{name}": Link("busybox") for name in host.run(busybox, "--list").split()}
    files.update({**libraries(agent, view), **libraries(busybox, view),
                  "/init": agent, "/bin/busybox": busybox,
                  f"{BIN}/on_server": Link("/init"), f"{BIN}/step": Link("/init")})
    backtrace = build(Program("backtrace.so", (paths.ROOT / "qemu/guest/preload/backtrace.c",),
                              ("-shared", "-fPIC", "-static-libgcc")))
    return {**files, **_SYSTEM, _BACKTRACE: backtrace, "/etc/ld.so.preload": _BACKTRACE.encode()}


def for_resident_shell() -> Files:
    folder = paths.ROOT / "qemu/guest/resident"
    files = Program("resident_files",
                    (folder / "files.c", paths.ROOT / "qemu/workloads/lib/step.c"))
    return {"/resident.sh": folder / "resident.sh", f"{BIN}/{files.name}": build(files)}


@functools.cache
def host_library(name: str) -> Path:
    """The shared library of qemu/host/NAME.c."""
    source = paths.ROOT / f"qemu/host/{name}.c"

    def make(folder: Path) -> None:
        host.run("gcc", "-O2", "-D_GNU_SOURCE=1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-o",
                 folder / f"{name}.so", source)

    return cache.entry(name, [source], f"compiling {name}.c", make) / f"{name}.so"
