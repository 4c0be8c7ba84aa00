# SPDX-License-Identifier: GPL-2.0
"""Say what this machine lacks for a kernel's guests, and install it if told to."""

import argparse
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ... import host, x86
from ...build import cache, kernel as kernels
from ...errors import UserError
from ...spec import kconfig, workload
from ...vm import machine
from .. import options

# The groups of packages.txt that users meet.
PURPOSES = {"run": "running guests", "kernel": "building a kernel", "selftests": "the selftests",
            "live": "exec and shell", "gdb": "replay --gdb"}
# The groups that only guests need. Where there is apt, the host does not have to install them.
GUEST_PURPOSES = {"guest": "every guest", "guest-selftests": "the selftests' guest"}
# What the group "python" provides, unless pip has.
MODULES = ("yaml", "tqdm", "jinja2", "argcomplete")
# A kernel's source, image and headers, and a few guests.
CACHE_GIB = 4
OLDEST_QEMU = (7, 2)

# What is tried for each group, since a package may be installed and its program not on the path.
PROGRAMS = {
    "run": (x86.QEMU, "depmod", "modprobe", "modinfo", "gcc", "make", "git", "objcopy", "objdump",
            "addr2line", "ldd", "setpriv", "cp", "tar", "xz", "awk", "cmp"),
    "guest": ("busybox", "ip"),
    "kernel": ("flex", "bison", "bc", "zstd", "perl"),
}
# A library's name, its header, and how to link against it.
LIBRARIES = {
    "run": (("the static C library", "stdio.h", "-static"), ("libelf", "gelf.h", "-lelf")),
    "guest": (("libmnl", "libmnl/libmnl.h", "-lmnl"),),
    "kernel": (("OpenSSL", "openssl/opensslv.h", "-lcrypto"),),
}
APPLETS = ("sh", "cpio", "mount", "mkdir", "sleep", "cat", "grep", "sed", "dd")

# Fedora's names for Debian's packages, where they differ by more than -devel for -dev.
FEDORA = {
    "busybox-static": "busybox",
    "ibverbs-providers": "libibverbs",
    "iproute2": "iproute",
    "libc6-dev": "glibc-static",
    "libelf-dev": "elfutils-libelf-devel",
    "libibverbs-dev": "rdma-core-devel",
    "librdmacm-dev": "rdma-core-devel",
    "libssl-dev": "openssl-devel",
    "nfs-common": "nfs-utils",
    "nfs-kernel-server": "nfs-utils",
    "python3-yaml": "python3-pyyaml",
    "qemu-system-x86": "qemu-system-x86-core",
    "xz-utils": "xz",
}


@dataclass(frozen=True)
class Distribution:
    install: str
    missing: Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Need:
    purpose: str
    packages: list[str]
    is_required: bool       # no guest runs without the packages
    is_for_guest: bool


def _missing_on_fedora(packages: list[str]) -> list[str]:
    names = sorted({FEDORA.get(name, name + "el" if name.endswith("-dev") else name)
                    for name in packages})
    listing = subprocess.run(["rpm", "-q", "--qf", "%{NAME}\\n", *names], capture_output=True,
                             text=True).stdout.splitlines()
    return [name for name in names if name not in listing]


def _distribution() -> Distribution | None:
    if host.has_apt():
        return Distribution("apt-get install --no-install-recommends", host.missing)
    if shutil.which("rpm") and shutil.which("dnf"):
        return Distribution("dnf install", _missing_on_fedora)
    return None


def _host_purposes() -> dict[str, str]:
    if all(map(importlib.util.find_spec, MODULES)):
        return PURPOSES
    return {"python": "the runner", **PURPOSES}


def _needs(required: list[str]) -> Iterator[Need]:
    groups = host.groups()
    for group, purpose in {**_host_purposes(), **GUEST_PURPOSES}.items():
        yield Need(purpose, groups[group], group in required, group in GUEST_PURPOSES)
    for name in workload.names():
        if packages := workload.find(name).packages:
            yield Need(f"the {name} workload", packages, is_required=False, is_for_guest=True)


def _line(state: str, text: str) -> None:
    print(f"{state:9}{text}")


def _check_packages(groups: list[str]) -> bool:
    distribution = _distribution()
    if not distribution:
        for need in _needs(groups):
            _line("unknown", f"{need.purpose} needs what Debian calls {' '.join(need.packages)}")
        return True
    absent: set[str] = set()
    ready = True
    for need in _needs(groups):
        missing = distribution.missing(need.packages)
        if not missing:
            _line("ok", f"packages for {need.purpose}")
        elif need.is_for_guest and host.has_apt():
            _line("ok", f"{need.purpose} gets {' '.join(missing)} from the cache, at first use")
        else:
            _line("MISSING" if need.is_required else "optional",
                  f"{need.purpose} needs {' '.join(missing)}")
            absent.update(missing)
            ready &= not need.is_required
    if absent:
        sudo = "sudo " if os.geteuid() else ""
        how = ', run "rxe-fi doctor --install", or' if host.has_apt() else ""
        print(f"\nTo install them{how}:\n  {sudo}{distribution.install} {' '.join(sorted(absent))}")
    return ready


def _cache_trouble(is_new: bool) -> str:
    root = cache.root()
    nearest = next(path for path in (root, *root.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return "cannot be written"
    if not kernels.suits_make(root):
        return "has a character in its path that the kernel's make cannot take"
    if os.statvfs(nearest).f_flag & os.ST_NOEXEC:
        return "is on a file system that runs no programs"
    if (free := shutil.disk_usage(nearest).free / 2**30) < (CACHE_GIB if is_new else 1):
        return f"has {free:.1f} GiB free, and a first run needs about {CACHE_GIB}"
    return ""


def _check_cache() -> Iterator[str]:
    if trouble := _cache_trouble(is_new=not any(cache.root().glob("snapshot-*"))):
        yield f"the cache {cache.root()} {trouble}; RXE_FI_CACHE names another place"


def _links(header: str, flag: str) -> bool:
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as scratch:
        try:
            host.run("gcc", "-xc", "-o", Path(scratch, "program"), "-", flag,
                     stdin=f"#include <{header}>\nint main(void) {{ return 0; }}\n")
        except UserError:
            return False
    return True


def _check_tools(groups: list[str]) -> Iterator[str]:
    if platform.machine() != x86.NAME:
        yield f"guests use the host's programs, and {platform.machine()} is not {x86.NAME}"
    absent = [name for group in groups for name in PROGRAMS[group]
              if not shutil.which(name, path=host.search_path())]
    yield from (f"the program {name}" for name in absent)
    if "gcc" not in absent:
        yield from (f"the development files of {name}" for group in groups
                    for name, header, flag in LIBRARIES[group] if not _links(header, flag))
    if "guest" in groups and "busybox" not in absent:
        applets = host.run("busybox", "--list").split()
        yield from (f"{name} in busybox" for name in APPLETS if name not in applets)
    if x86.QEMU not in absent:
        if tuple(map(int, re.findall(r"\d+", machine.version())[:2])) < OLDEST_QEMU:
            yield f"QEMU {'.'.join(map(str, OLDEST_QEMU))} or later, not {machine.version()}"
        elif "tcg" not in host.run(x86.QEMU, "-accel", "help"):
            yield "a QEMU with TCG"


def _check_kernel(args: argparse.Namespace) -> Iterator[str]:
    yield from kernels.lacks(args.kernel, kconfig.read(args.config))


def _report(subject: str, problems: Iterator[str]) -> bool:
    found = []
    try:
        for problem in problems:
            found.append(problem)
    except UserError as error:
        found.append(str(error))
    for problem in found or [subject]:
        _line("MISSING" if found else "ok", problem)
    return not found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_kernel(parser, cpus=False)
    parser.add_argument("--install", action="store_true",
                        help="first install the host's missing packages, with apt-get as root")
    parser.epilog = ("Changes nothing without --install. The exit status is 2 if no guest could "
                     "run, and otherwise 0.")


def main(args: argparse.Namespace) -> int:
    if args.install:
        host.install(*_host_purposes())
    groups = ["run"]
    if kernels.is_built_here(args.kernel):
        groups.append("kernel")
    # What is going to be unpacked cannot be tried yet.
    if not (host.has_apt() and host.missing(host.groups()["guest"])):
        groups.append("guest")
    ready = _report(f"the cache {cache.root()}", _check_cache())
    if not _check_packages(groups):
        return 2
    ready &= _report("programs and libraries", _check_tools(groups))
    ready &= _report(f"the kernel {args.kernel}", _check_kernel(args))
    return 0 if ready else 2
