# SPDX-License-Identifier: GPL-2.0
"""The manual's pages of known bugs. They explain a failure, and never excuse one."""

import functools
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import paths
from . import workload

FIXES = paths.ROOT / "qemu/patches/fixes"


@dataclass(frozen=True)
class Bug:
    page: Path
    title: str
    arguments: list[str]    # of "rxe-fi run"
    signatures: list[str]   # the first is that of the command
    grade: str
    kernels: list[str]
    fixes: list[str]        # its own, and then those that its command needs to pass

    def pointer(self) -> list[str]:
        return [f'explained: "{self.title}" in {self.page}',
                *(f"fix: {FIXES / name}" for name in self.fixes[:1])]


def _read(page: Path) -> Iterator[Bug]:
    _, *parts = re.split(r"^(.+)\n-{4,}\n", page.read_text(), flags=re.MULTILINE)
    for title, body in zip(parts[::2], parts[1::2]):
        fields = {name: re.findall(r"``(.+?)``", text) for name, text in
                  re.findall(r"^:(\w+): (.*(?:\n +.*)*)", body, re.MULTILINE)}
        command = re.findall(r"^  rxe-fi run (.+)", body, re.MULTILINE)[0]
        yield Bug(page, title, shlex.split(command), fields["Signature"] + fields.get("Also", []),
                  fields["Grade"][0], fields["Kernels"],
                  fields.get("Fix", []) + fields.get("With", []))


@functools.cache
def load() -> list[Bug]:
    return [bug for page in sorted(paths.ROOT.glob("Documentation/known-bugs/*.rst"))
            for bug in _read(page)]


@functools.cache
def _sources(name: str) -> list[str] | None:
    return next((list(one.sources) for one in workload.shipped()
                 if one.name == name.partition("+")[0]), None)


def of(name: str) -> list[Bug]:
    """Those of a workload's ULP; all of them for a workload that is not ours."""
    return [bug for bug in load() if _sources(name) in (None, _sources(bug.arguments[0]))]


def explaining(signatures: Iterable[str], name: str) -> list[Bug]:
    """In the workload of that name. A signature that names no function fits other ULPs too."""
    wanted = set(signatures)
    return [bug for bug in of(name) if not wanted.isdisjoint(bug.signatures)]


def pointers(signature: str, name: str) -> list[str]:
    return [line for bug in explaining([signature], name) for line in bug.pointer()]
