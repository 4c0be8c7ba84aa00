# SPDX-License-Identifier: GPL-2.0
"""Debian's kernel packages, fetched and unpacked into the cache and never installed."""

import functools
import json
import re
import shutil
import tempfile
from pathlib import Path

from debian.deb822 import Deb822
from debian.debian_support import Version

from .. import host, x86
from ..errors import UserError
from . import apt, cache
from .apt import Package

# The packages of one build, as "source", "image", "headers" and "tools".
Parts = dict[str, list[Package]]

_HEADERS = re.compile(r"linux-headers-((\d+\.\d+)(?:[.+-][\w.+]+)?(?:-\d+)?(?<!-rt)(?<!-cloud)"
                      rf"-{x86.DEBIAN})")
# Where the kernel itself may be. The signed one lags behind the other packages by some days.
_IMAGES = ("linux-binary-{}", "linux-binary-unsigned-{}", "linux-image-{}",
           "linux-image-{}-unsigned")


def _version(build: Deb822) -> Version:
    return Version(build["Version"])


def _find(release: apt.Release, series: str, offered: set[str]) -> Parts | None:
    """The newest build that has all its parts. Adds the series that it passes to `offered`."""
    builds = release.builds("linux-")
    present = {f"{build['Package']}={build['Version']}" for build in builds}
    for build in sorted(builds, key=_version, reverse=True):
        needs = re.findall(r"(?:^|, )([^\s,:]+)", build.get("Depends", ""))
        # A metapackage has a name of the same form, and only depends on the real headers.
        if not (named := _HEADERS.fullmatch(build["Package"])) or any(
                map(_HEADERS.fullmatch, needs)):
            continue
        abi = named[1]

        def having(*patterns: str) -> list[str]:
            names = (f"{pattern.format(abi)}={build['Version']}" for pattern in patterns)
            return [name for name in names if name in present]

        source, image = having(f"linux-source-{named[2]}"), having(*_IMAGES)[:1]
        if source and image:
            offered.add(named[2])
        if source and image and named[2] == series:
            tools = [name for name in needs if re.match(r"linux-(kbuild|compiler)-|gcc-", name)]
            return {
                "source": release.packages(*source),
                "image": [*release.packages(*image), *(
                    package for name in having("linux-modules-{}", "linux-base-{}")
                    for package in release.packages(name))],
                "headers": release.packages(*having(
                    build["Package"], "linux-base-{}",
                    *(name for name in needs if name.startswith("linux-headers-")))),
                "tools": release.packages(*tools, with_dependencies=True)}
    return None


def _look_up(series: str) -> Parts:
    offered: set[str] = set()
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as scratch:
        for release in apt.releases(Path(scratch)):
            if parts := _find(release, series, offered):
                return parts
    raise UserError(f"no suite at {apt.mirrors()[0]} has the image, headers and source of "
                    f"Linux {series}; there are {', '.join(sorted(offered)) or 'none'}")


def check(series: str) -> None:
    """That the series can be had. Changes nothing."""
    if not cache.has("apt", ["parts", series, *apt.state()]):
        _look_up(series)


@functools.cache
def _parts(series: str) -> Parts:
    def make(folder: Path) -> None:
        (folder / "parts").write_text(json.dumps(_look_up(series), default=vars))

    folder = cache.entry("apt", ["parts", series, *apt.state()],
                         f"looking up Debian's Linux {series}", make)
    return {part: [Package(**fields) for fields in packages]
            for part, packages in json.loads((folder / "parts").read_text()).items()}


def source_id(series: str) -> str:
    return _parts(series)["source"][0].sha256


def image_id(series: str) -> str:
    return _parts(series)["image"][0].sha256


@functools.cache
def source(series: str) -> Path:
    def make(folder: Path) -> None:
        _parts(series)["source"][0].unpack(folder)
        (folder / "linux").mkdir()
        host.run("tar", "-x", "--no-same-owner", "--strip-components=1", "-I", "xz -T0",
                 "-f", f"../usr/src/linux-source-{series}.tar.xz", cwd=folder / "linux")
        shutil.rmtree(folder / "usr")

    return cache.entry("source", [source_id(series)], f"fetching the source of Linux {series}",
                       make) / "linux"


@functools.cache
def image(series: str) -> Path:
    """The root of the unpacked packages, with boot/ and lib/modules/."""
    def make(folder: Path) -> None:
        for package in _parts(series)["image"]:
            package.unpack(folder)

    return cache.entry("image", [image_id(series)], f"fetching Debian's Linux {series}", make)


@functools.cache
def headers(series: str) -> Path:
    """A build tree for modules, which brings the compiler that built the kernel."""
    packages = [*_parts(series)["headers"], *_parts(series)["tools"]]

    def make(folder: Path) -> None:
        apt.unpack_programs(packages, folder)
        makefile, = folder.glob(f"usr/src/linux-headers-*-{x86.DEBIAN}/Makefile")
        makefile.write_text(f"export PATH := {folder}/usr/bin:$(PATH)\n"
                            + makefile.read_text().replace("/usr/src/", f"{folder}/usr/src/"))

    folder = cache.entry("headers", [str(cache.root()), *(item.sha256 for item in packages)],
                         f"fetching the headers and the compiler of Linux {series}", make)
    return next(folder.glob(f"usr/src/linux-headers-*-{x86.DEBIAN}"))
