# SPDX-License-Identifier: GPL-2.0
"""The stacks of a workload's programs, which guest/preload/backtrace.c logs."""

import re
from collections.abc import Iterator

from . import console
from .console import Line

_FRAME = re.compile(r"(\d+) (.*)\+0x\w+ ?(\S*).*")
# The agent, which also is `on_server` and `step`.
_AGENT = "/init"
_SYSTEM = ("/lib/", "/lib64/", "/usr/lib/", "linux-vdso")

# Each thread's frames, by its id.
Stacks = dict[int, list[re.Match[str]]]


def read(lines: list[Line]) -> Stacks:
    stacks: Stacks = {}
    for _, _, rest in console.facts(lines, "user"):
        if frame := _FRAME.fullmatch(rest):
            stacks.setdefault(int(frame[1]), []).append(frame)
    return {thread: frames for thread, frames in sorted(stacks.items())
            if all(frame[2] != _AGENT for frame in frames)}


def place(stacks: Stacks) -> str:
    """The innermost function of the youngest thread's own program, if that has names."""
    frames = stacks[max(stacks)] if stacks else []
    return next((frame[3] for frame in frames if not frame[2].startswith(_SYSTEM)), "")


def shown(stacks: Stacks) -> Iterator[str]:
    for thread, frames in stacks.items():
        yield f"thread {thread}, in user space"
        yield from (f"  {frame[0].partition(' ')[2].rstrip()}" for frame in frames)
