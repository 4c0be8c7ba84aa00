# SPDX-License-Identifier: GPL-2.0
"""Any release of Debian, through an apt of our own. The host's lends only its mirror and keys."""

import os
import platform
import re
import shlex
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import host, x86
from ..errors import UserError

_HELPER = "/usr/lib/apt/apt-helper"
# By code name first: a caching mirror keeps those fresh, and may let the aliases expire.
_OTHER_RELEASES = ("trixie", "bookworm", "stable", "oldstable", "oldoldstable", "testing",
                   "unstable")
_ABSENT_SUITE = re.compile(r"E: (The repository .* does not have a Release file|"
                           r"Failed to fetch \S+Release +(404|File not found))")

# The host's hooks would pass our lists on to its own tools.
_CONFIGURATION = """
#clear APT::Update;
#clear APT::Default-Release;
#clear APT::Architectures;
APT {{ Architecture "{1}"; Architectures {{ "{1}"; }}; Install-Recommends "false"; }};
Dir::Etc {{ SourceList "{0}/sources.list"; SourceParts "{0}/none"; Preferences "{0}/none/none";
            PreferencesParts "{0}/none"; }};
Dir::State {{ Lists "{0}/lists"; Status "/dev/null"; Extended_States "{0}/states"; }};
Dir::Cache {{ Archives "{0}"; PkgCache "{0}/cache"; SrcPkgCache ""; }};
Acquire::ForceHash "SHA256";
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


def _hosts_mirror(label: str) -> str:
    return host.run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                    f"Label: {label}").partition("\n")[0]


def mirrors() -> tuple[str, str]:
    """The archive and its security updates; empty where neither a variable nor apt names one."""
    return (os.environ.get("RXE_FI_MIRROR") or _hosts_mirror("Debian"),
            os.environ.get("RXE_FI_SECURITY_MIRROR") or _hosts_mirror("Debian-Security"))


def _lists() -> list[Path]:
    return sorted(Path("/var/lib/apt/lists").glob("*_Packages*"))


def has_lists() -> bool:
    return bool(_lists())


def state() -> list[str]:
    """Changes with the mirror, and when the host's lists are brought up to date."""
    return [*(os.environ.get(f"RXE_FI_{name}", "") for name in ("MIRROR", "SECURITY_MIRROR")),
            *(f"{path} {path.stat().st_mtime_ns}" for path in _lists())]


class Release:
    """One release with its security updates and backports, as far as the mirror has them."""

    def __init__(self, name: str, folder: Path) -> None:
        archive, security = mirrors()
        archive = archive.rstrip("/")
        for part in ("none", "lists/partial"):
            (folder / part).mkdir(parents=True)
        (folder / "sources.list").write_text("".join(
            f"deb [target=Packages] {uri} {name}{suffix} main\n"
            for uri, suffix in ((archive, ""), (archive, "-backports"),
                                (security or f"{archive}-security", "-security"))))
        self._options: tuple[str | Path, ...] = ("-c", folder / "apt.conf")
        (folder / "apt.conf").write_text(_CONFIGURATION.format(folder, x86.DEBIAN))
        try:
            host.run("apt-get", *self._options, "-qq", "--error-on=any", "update")
        except UserError as error:
            if not all(map(_ABSENT_SUITE.match, re.findall(r"\bE: .*", str(error)) or [""])):
                raise

    def builds(self, prefix: str) -> list[dict[str, str]]:
        """The control fields of every version of the packages whose names start with `prefix`."""
        names = host.run("apt-cache", *self._options, "pkgnames", prefix).split()
        text = host.run("apt-cache", *self._options, "show", *names) if names else ""
        return [dict(re.findall(r"^(\S+): (.*)$", paragraph, re.MULTILINE))
                for paragraph in text.split("\n\n") if paragraph.strip()]

    def packages(self, *names: str, with_dependencies: bool = False) -> list[Package]:
        """Each name may be NAME=VERSION."""
        text = host.run("apt-get", *self._options, "-qq", "--print-uris", "-oDebug::NoLocking=1",
                        "install" if with_dependencies else "download", *names)
        return [Package(urllib.parse.unquote(name), *rest) for name, *rest in sorted(
            (name, uri, sha256) for uri, name, sha256
            in re.findall(r"^'(\S+)' ([^_]+)_\S+ \d+ SHA256:(\w+)$", text, re.MULTILINE))]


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
