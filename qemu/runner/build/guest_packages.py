# SPDX-License-Identifier: GPL-2.0
"""The packages that only guests need. Those that the host lacks are unpacked into the cache."""

import functools
import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .. import host, x86
from . import apt, cache

# A guest boots with the host's C library and loader, so no newer version may take their place.
_C_LIBRARY = ("libc6", "libc6-dev")


@dataclass(frozen=True)
class View:
    """The host's files as they would be if the packages in `folder` were installed."""
    folder: Path | None = None

    def places(self, path: Path) -> list[Path]:
        """Where the guest's `path` may come from. The first place that exists has precedence."""
        if self.folder and path.is_absolute():
            return [self.folder / path.relative_to("/"), path]
        return [path]

    def guest_path(self, path: str | Path) -> str:
        if self.folder and Path(path).is_relative_to(self.folder):
            return str("/" / Path(path).relative_to(self.folder))
        return str(path)

    def search_path(self) -> str:
        return ":".join(str(place) for folder in host.search_path().split(":")
                        for place in self.places(Path(folder)))

    def which(self, name: str) -> Path:
        for place in self.places(Path(name)):
            if found := shutil.which(place, path=self.search_path()):
                return Path(found)
        return host.which(name)

    def compiler_flags(self) -> list[str]:
        """The flags name the cache entry, so a key that includes them changes with the packages."""
        if not self.folder:
            return []
        usr = self.folder / "usr"
        return [f"-isystem{usr}/include/{x86.TRIPLET}", f"-isystem{usr}/include",
                f"-L{usr}/lib/{x86.TRIPLET}", f"-L{usr}/lib",
                f"-Wl,-rpath-link={usr}/lib/{x86.TRIPLET}", f"-ffile-prefix-map={self.folder}="]

    @functools.cached_property
    def loader_variables(self) -> dict[str, str]:
        """For ldd. A package may keep libraries in a folder of its own, which its programs name."""
        if not self.folder:
            return {}
        private = sorted({path.parent for path in self.folder.glob("usr/lib/**/lib*.so*")})
        folders = [os.environ.get("LD_LIBRARY_PATH"), self.folder / "lib" / x86.TRIPLET, *private]
        return {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder)}


def _merge_usr(root: Path) -> None:
    """Makes /bin, /sbin and /lib links into /usr, as they are on the host."""
    for name in "bin", "sbin", "lib":
        (root / "usr" / name).mkdir(parents=True, exist_ok=True)
        if (root / name).exists():
            host.run("cp", "-al", "--remove-destination", root / name, root / "usr")
            shutil.rmtree(root / name)
        (root / name).symlink_to(f"usr/{name}")


def _mend_links(root: Path) -> None:
    """Points each link at the unpacked file if there is one, and otherwise at the host's."""
    links = [Path(top, name) for top, folders, files in os.walk(root) for name in folders + files
             if Path(top, name).is_symlink()]
    for link in links:
        target = os.path.normpath("/" / link.parent.relative_to(root) / link.readlink())
        if os.path.lexists(f"{root}{target}"):
            target = os.path.relpath(f"{root}{target}", link.parent)
        link.unlink()
        link.symlink_to(target)


def _resolve(absent: list[str]) -> list[apt.Package]:
    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="rxe-fi-") as scratch:
            packages = apt.HostSources(Path(scratch)).lacking(*absent)
        (folder / "packages").write_text(json.dumps(packages, default=vars))

    folder = cache.entry("apt", ["lacking", *absent, apt.status(), *apt.state()],
                         f"looking up {' '.join(absent)}", make)
    return [apt.Package(**fields) for fields in json.loads((folder / "packages").read_text())
            if fields["name"] not in _C_LIBRARY]


@functools.cache
def view(*names: str) -> View:
    """A view with these packages and those of every guest. Without apt it is the host alone."""
    absent = host.missing([*host.groups()["guest"], *names]) if host.has_apt() else []
    if not absent:
        return View()
    packages = _resolve(absent)

    def make(folder: Path) -> None:
        for package in packages:
            package.unpack(folder)
        _merge_usr(folder)
        _mend_links(folder)

    return View(cache.entry("packages", [package.sha256 for package in packages],
                            f"fetching {' '.join(absent)} for the guest", make).resolve())
