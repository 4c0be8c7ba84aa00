# SPDX-License-Identifier: GPL-2.0
"""Who gets the report of a failure that a peer can cause, by Linux's security-bugs.rst."""

import re
from collections.abc import Iterator

from .. import host, progress
from ..build import kernel as kernels
from .finding import Finding, SavedFailure

TEAM = "security@kernel.org"
INTRODUCTION = ("A peer can cause this with one message that it makes up, so it may be a security "
                "bug, and no public list has this mail. It takes a connection to the RDMA service, "
                "and no account on the host.")

_ONLY_MAINTAINERS = ("--no-tree", "--no-l", "--no-r", "--no-n", "--m", "--no-git-fallback",
                     "--no-rolestats", "--no-multiline", "--pattern-depth", "1")


def _maintainers(saved: Finding, failure: SavedFailure) -> str:
    """Of the ULP's first file in the report, or else of its folders."""
    sources = saved.workload.sources
    files = [name for name in re.findall(r"(\S+\.[ch]):\d+", failure.detail)
             if name.startswith(tuple(sources))]
    if not sources:
        return ""
    top = kernels.top_of(saved.target.kernel)
    return host.run("perl", top / "scripts/get_maintainer.pl", *_ONLY_MAINTAINERS, "-f",
                    *(files[:1] or sources), cwd=top).strip()


def headers(saved: Finding, failure: SavedFailure) -> Iterator[str]:
    progress.say("this may be a security bug. Before you send it, try it on the latest kernel from "
                 "kernel.org and read Documentation/process/security-bugs.rst; send it to no list")
    if maintainers := _maintainers(saved, failure):
        yield from (f"To: {maintainers}", f"Cc: {TEAM}")
    elif not saved.workload.kbuilds:
        yield f"To: {TEAM}"
