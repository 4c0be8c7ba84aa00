# SPDX-License-Identifier: GPL-2.0
"""Debian's packages, through an apt that keeps lists of its own and so needs no root."""

import functools
import os
import platform
import re
import shlex
import tempfile
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from debian.deb822 import Deb822

from .. import host, x86
from ..errors import UserError

_HELPER = "/usr/lib/apt/apt-helper"
# By code name first: a caching mirror keeps those fresh, and may let the aliases expire.
_OTHER_RELEASES = ("trixie", "bookworm", "stable", "oldstable", "oldoldstable", "testing",
                   "unstable")
_ABSENT_SUITE = re.compile(r"E: (The repository .* does not have a Release file|"
                           r"Failed to fetch \S+Release +(404|File not found))")

# The host's hooks would pass our lists on to its own tools.
_PRIVATE_LISTS = """
#clear APT::Update;
APT::Install-Recommends "false";
Dir::State {{ Lists "{0}/lists"; Extended_States "{0}/states"; }};
Dir::Cache {{ Archives "{0}"; PkgCache "{0}/cache"; SrcPkgCache ""; }};
Acquire {{ ForceHash "SHA256"; Languages "none"; }};
"""
# The host lends another release only its keys, and nothing counts as installed.
_OTHER_SOURCES = """
#clear APT::Default-Release;
#clear APT::Architectures;
APT {{ Architecture "{1}"; Architectures {{ "{1}"; }}; }};
Dir::Etc {{ SourceList "{0}/sources.list"; SourceParts "{0}/none"; Preferences "{0}/none/none";
            PreferencesParts "{0}/none"; }};
Dir::State::Status "/dev/null";
"""


@dataclass(frozen=True)
class Package:
    name: str
    uri: str
    sha256: str

    def unpack(self, folder: Path) -> None:
        deb = folder / f"{self.name}.deb"
        try:
            host.run(_HELPER, "download-file", self.uri, deb, f"SHA256:{self.sha256}")
        except UserError as error:
            raise UserError(f"{error}\nIf the archive has moved on, run "
                            '"rxe-fi cache clean apt".') from None
        host.run("dpkg-deb", "-x", deb, folder)
        deb.unlink()


def _is_program(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or ".so" in path.name:
        return False
    with path.open("rb") as file:
        return os.access(path, os.X_OK) and file.read(4) == b"\x7fELF"


def unpack_programs(packages: Iterable[Package], root: Path) -> None:
    """
    With the C library that is among the packages, since the host's may be too old. A script takes
    each program's place, and starts the loader from beside it, where programs look for their files.
    """
    for package in packages:
        package.unpack(root)
    loader = next(root.glob(f"**/{x86.TRIPLET}/{x86.LOADER}"))
    libraries = ":".join(map(str, root.glob(f"**/lib/{x86.TRIPLET}")))
    for path in list(filter(_is_program, root.rglob("*"))):
        os.link(loader, f"{path}.loader")
        words = [f"{path}.loader", "--library-path", libraries, "--argv0", str(path),
                 str(path.rename(f"{path}.elf"))]
        path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        path.chmod(0o755)


def _named_mirrors(*options: str | Path) -> list[str]:
    return [host.run("apt-get", *options, "indextargets", "--format", "$(REPO_URI)",
                     "Origin: Debian", f"Label: {label}").partition("\n")[0]
            for label in ("Debian", "Debian-Security")]


@functools.cache
def _hosts_mirrors() -> list[str]:
    """Only lists tell which of apt's sources are Debian's, and a container often has none."""
    if _lists() or not host.is_debian() or os.environ.get("RXE_FI_MIRROR"):
        return _named_mirrors()
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as scratch:
        return _named_mirrors(*HostSources(Path(scratch)).options)


def mirrors() -> tuple[str, str]:
    """The archive and its security updates; empty where neither a variable nor apt names one."""
    return (os.environ.get("RXE_FI_MIRROR") or _hosts_mirrors()[0],
            os.environ.get("RXE_FI_SECURITY_MIRROR") or _hosts_mirrors()[1])


def _lists() -> list[Path]:
    return sorted(Path("/var/lib/apt/lists").glob("*_Packages*"))


def status() -> Path:
    """The file in which dpkg records what is installed."""
    return Path(shlex.split(host.run("apt-config", "shell", "FILE", "Dir::State::Status/f"))[0]
                .removeprefix("FILE="))


def state() -> list[str]:
    """Changes with the mirror, and when the host's lists are brought up to date."""
    return [*(os.environ.get(f"RXE_FI_{name}", "") for name in ("MIRROR", "SECURITY_MIRROR")),
            *(f"{path} {path.stat().st_mtime_ns}" for path in _lists())]


class _Sources:
    def __init__(self, folder: Path, settings: str = "") -> None:
        """Fetches the lists into `folder`. If some cannot be had, `trouble` says why."""
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "apt.conf").write_text((_PRIVATE_LISTS + settings).format(folder, x86.DEBIAN))
        self.options: tuple[str | Path, ...] = ("-c", folder / "apt.conf")
        self.trouble = ""
        try:
            host.run("apt-get", *self.options, "-qq", "--error-on=any", "update")
        except UserError as error:
            self.trouble = str(error)

    def packages(self, *names: str, with_dependencies: bool = False) -> list[Package]:
        """Each name may be NAME=VERSION."""
        text = host.run("apt-get", *self.options, "-qq", "--print-uris", "-oDebug::NoLocking=1",
                        "install" if with_dependencies else "download", *names)
        return [Package(urllib.parse.unquote(name), *rest) for name, *rest in sorted(
            (name, uri, sha256) for uri, name, sha256
            in re.findall(r"^'(\S+)' ([^_]+)_\S+ \d+ SHA256:(\w+)$", text, re.MULTILINE))]


class HostSources(_Sources):
    """The host's own sources. One that is out of reach does no harm if the others suffice."""

    def lacking(self, *names: str) -> list[Package]:
        """What apt would fetch to install these packages on the host."""
        try:
            return self.packages(*names, with_dependencies=True)
        except UserError as error:
            lines = [f"apt cannot supply {' '.join(names)} for the guest", self.trouble, str(error)]
            raise UserError("\n".join(filter(None, lines))) from None


class Release(_Sources):
    """One release with its security updates and backports, as far as the mirror has them."""

    def __init__(self, name: str, folder: Path) -> None:
        archive, security = mirrors()
        archive = archive.rstrip("/")
        (folder / "none").mkdir(parents=True)
        (folder / "sources.list").write_text("".join(
            f"deb [target=Packages] {uri} {name}{suffix} main\n"
            for uri, suffix in ((archive, ""), (archive, "-backports"),
                                (security or f"{archive}-security", "-security"))))
        super().__init__(folder, _OTHER_SOURCES)
        errors = re.findall(r"\bE: .*", self.trouble)
        if self.trouble and not (errors and all(map(_ABSENT_SUITE.match, errors))):
            raise UserError(self.trouble)

    def builds(self, prefix: str) -> list[Deb822]:
        """The control fields of every version of the packages whose names start with `prefix`."""
        names = host.run("apt-cache", *self.options, "pkgnames", prefix).split()
        text = host.run("apt-cache", *self.options, "show", *names) if names else ""
        return list(Deb822.iter_paragraphs(text, ["Package", "Version", "Depends"]))


def releases(scratch: Path) -> Iterator[Release]:
    """The host's own first. Each is fetched only when it is asked for."""
    if not host.has_apt():
        raise UserError("Debian's kernels need apt; give a kernel tree with --kernel PATH")
    if not mirrors()[0]:
        raise UserError("apt's lists name no Debian mirror; run apt-get update, name one in "
                        "RXE_FI_MIRROR, or give a kernel tree with --kernel PATH")
    own = platform.freedesktop_os_release().get("VERSION_CODENAME") if host.is_debian() else None
    for name in filter(None, dict.fromkeys((own, *_OTHER_RELEASES))):
        yield Release(name, scratch / name)
