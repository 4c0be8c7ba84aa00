# SPDX-License-Identifier: GPL-2.0
"""Say what this machine lacks, and the command that installs it."""

import argparse
import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .. import cache, host, workload

# The groups of packages.txt that users meet. The runner's own libraries are loaded by now.
PURPOSES = {"run": "running guests", "kernel": "building a kernel", "selftests": "the selftests",
            "gdb": "replay --gdb"}
REQUIRED = "run"
# A kernel's source, image and headers, and a few guests.
CACHE_GIB = 4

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
    "qemu-system-x86": "qemu-system-x86-core",
    "xz-utils": "xz",
}


@dataclass(frozen=True)
class Distribution:
    install: str
    missing: Callable[[list[str]], list[str]]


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


def _needs() -> Iterator[tuple[str, list[str], bool]]:
    """Each purpose, its packages, and whether nothing works without them."""
    groups = host.groups()
    for group, purpose in PURPOSES.items():
        yield purpose, groups[group], group == REQUIRED
    for name in workload.names():
        if packages := workload.find(name).packages:
            yield f"the {name} workload", list(packages), False


def _line(state: str, text: str) -> None:
    print(f"{state:9}{text}")


def _check_packages() -> bool:
    distribution = _distribution()
    if not distribution:
        for purpose, packages, _ in _needs():
            _line("unknown", f"{purpose} needs what Debian calls {' '.join(packages)}")
        return True
    absent: set[str] = set()
    ready = True
    for purpose, packages, required in _needs():
        if missing := distribution.missing(packages):
            _line("MISSING" if required else "optional", f"{purpose} needs {' '.join(missing)}")
            absent.update(missing)
            ready &= not required
        else:
            _line("ok", f"packages for {purpose}")
    if absent:
        sudo = "sudo " if os.geteuid() else ""
        print(f"\nTo install them:\n  {sudo}{distribution.install} {' '.join(sorted(absent))}")
    return ready


def _check_cache() -> bool:
    root = cache.root()
    nearest = next(path for path in (root, *root.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        _line("MISSING", f"the cache {root} cannot be written; RXE_FI_CACHE names another place")
        return False
    free = shutil.disk_usage(nearest).free / 2**30
    advice = f"; a first run needs about {CACHE_GIB} GiB" if free < CACHE_GIB else ""
    _line("warning" if advice else "ok", f"the cache {root} has {free:.1f} GiB free{advice}")
    return True


def _check_machine() -> bool:
    if not host.has_apt():
        _line("warning", "without apt there are no ready kernels: give a tree with --kernel PATH")
    if platform.machine() != "x86_64":
        _line("MISSING", f"guests use the host's programs, and {platform.machine()} is not x86_64")
        return False
    return True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Changes nothing. The exit status is 2 if no guest could run, and otherwise 0."


def main(args: argparse.Namespace) -> int:
    return 0 if all([_check_machine(), _check_cache(), _check_packages()]) else 2
