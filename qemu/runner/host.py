# SPDX-License-Identifier: GPL-2.0
"""The host's packages and programs. This runs before the runner's own libraries are there."""

import functools
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import paths
from .errors import UserError

_TAIL_LINES = 25
# A parallel make goes on for a while after such a line.
_BUILD_ERROR = re.compile(r": (fatal )?error: |: \*\*\* |^ERROR: ")
# The kernel's make takes any variable from its environment, such as KBUILD_OUTPUT or ARCH.
_FOR_MAKE = re.compile(r"PATH|HOME|TMPDIR|LD_LIBRARY_PATH|CCACHE_\w+")


def search_path() -> str:
    return os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


def which(name: str) -> Path:
    path = shutil.which(name, path=search_path())
    if not path:
        raise UserError(f'the program "{name}" is missing; "rxe-fi doctor" says what to install')
    return Path(path)


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None,
        stdin: str = "") -> str:
    """Returns a program's output. If it fails, the error ends with its last words."""
    return _output(command, subprocess.run(
        [which(str(command[0])), *command[1:]], cwd=cwd, input=stdin, text=True, errors="replace",
        env={**os.environ, "LC_ALL": "C", **(env or {})}, capture_output=True))


def make(*words: str | Path, env: Mapping[str, str] | None = None, with_warnings: bool = False
         ) -> str:
    """
    Runs make without the caller's variables, and has it ended with us. The compilers that it has
    started may live longer, so they inherit the cache's locks and keep other commands out.
    """
    inherited = {name: value for name, value in os.environ.items() if _FOR_MAKE.fullmatch(name)}
    return _output(("make", *words), subprocess.run(
        [which("setpriv"), "--pdeathsig", "TERM", which("make"), *words], input="", text=True,
        errors="replace", env={**inherited, "LC_ALL": "C", **(env or {})}, close_fds=False,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT if with_warnings else subprocess.PIPE))


def _output(command: Iterable[str | Path], done: "subprocess.CompletedProcess[str]") -> str:
    if done.returncode:
        said = done.stdout.splitlines()
        said = said[-5:] + done.stderr.splitlines() if done.stderr else said
        start = next((max(at - 2, 0) for at, line in enumerate(said) if _BUILD_ERROR.search(line)),
                     -_TAIL_LINES)
        tail = said[start:][:_TAIL_LINES]
        raise UserError("\n  ".join([f"{shlex.join(map(str, command))[:300]} failed:", *tail]))
    return done.stdout


@functools.cache
def version(program: str) -> str:
    return run(program, "--version").partition("\n")[0]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def groups() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in (paths.ROOT / "qemu/packages.txt").read_text().splitlines():
        if words := line.partition("#")[0].split():
            found.setdefault(words[0], []).extend(words[1:])
    return found


def has_apt() -> bool:
    return bool(shutil.which("dpkg-query") and shutil.which("apt-get"))


def is_debian() -> bool:
    return has_apt() and platform.freedesktop_os_release()["ID"] == "debian"


def missing(packages: Iterable[str]) -> list[str]:
    wanted = sorted(set(packages))
    if not wanted:
        return []
    listing = subprocess.run(["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package}\n",
                              *wanted], capture_output=True, text=True).stdout.splitlines()
    return [name for name in wanted if f"installed {name}" not in listing]


def _as_root(why: str, *arguments: str) -> None:
    command = ["apt-get", *arguments]
    if os.geteuid() and not shutil.which("sudo"):
        raise UserError(f"{why}; as root, run: {shlex.join(command)}")
    print(f"rxe-fi: {why}; running as root: {shlex.join(command)}", file=sys.stderr, flush=True)
    run(*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive",
        "apt-get", "-q", "-o", "DPkg::Lock::Timeout=600", *arguments)


def _absent(names: Iterable[str]) -> list[str]:
    """Without apt no package counts as absent, and a missing program is named when it is needed."""
    return missing(package for name in names for package in groups()[name]) if has_apt() else []


def install(*names: str) -> None:
    """
    Installs what is missing of these groups of packages.txt. Nothing else is done as root, and
    the caller must have the user's consent.
    """
    if absent := _absent(names):
        _as_root("system packages are missing: " + " ".join(absent), "update")
        _as_root("installing them", "install", "-y", "--no-install-recommends", *absent)


def _agrees(question: str) -> bool:
    if not (os.isatty(0) and os.isatty(2)):
        return False
    print(f"rxe-fi: {question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@functools.cache
def need(*names: str) -> None:
    """Fails if a package of these groups is missing, unless the user agrees to install it."""
    if absent := _absent(names):
        problem = "system packages are missing: " + " ".join(absent)
        if not _agrees(f"{problem}\napt-get may also upgrade packages that they depend on. "
                       "Install them as root?"):
            raise UserError(f'{problem}; "rxe-fi doctor --install" installs them')
        install(*names)
