# SPDX-License-Identifier: GPL-2.0
"""The kernel check: finding the kernel's own reports in its log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .. import x86
from . import stack
from .console import Line
from .failure import Failure, without_numbers


@dataclass(frozen=True)
class _Kind:
    start: str
    title: str              # may use the groups of `start`
    memory: bool = False    # a bad access, most often through a pointer that the caller gave
    blocked: bool = False
    shortage: bool = False  # it strikes whoever asks next, so the stack is only a hint


_KINDS = (
    _Kind(r"BUG: (KASAN|KFENCE|KMSAN|KCSAN): ([\w -]+?)(?: in .*| on address .*)?$", r"\1 \2",
          memory=True),
    _Kind(r"BUG: kernel NULL pointer dereference", "NULL dereference", memory=True),
    _Kind(r"BUG: unable to handle page fault", "page fault", memory=True),
    _Kind(r"(?:Oops: )?general protection fault", "general protection fault", memory=True),
    _Kind(r".{1,32} invoked oom-killer: ", "out of memory", shortage=True),
    _Kind(r"kernel BUG at ", "BUG"),
    _Kind(r"(?:watchdog: )?BUG: soft lockup", "CPU spins"),
    _Kind(x86.INTERRUPTED, "CPU spins"),
    _Kind(r"rcu: INFO: \w+ (?:self-)?detected (?:expedited )?stall", "RCU stall"),
    _Kind(r"INFO: task .* blocked for more than", "hung task", blocked=True),
    _Kind(r"INFO: trying to register non-static key", "lockdep: non-static key"),
    _Kind(r"WARNING: (?:CPU: \d+ PID: \d+ at |\S+:\d+ at )", "WARNING"),
    _Kind(r"WARNING: (?:\S+/\d+ )?([A-Za-z >-]+)",
          r"lockdep: \1"),
    _Kind(r"UBSAN: ([\w-]+)", r"UBSAN \1"),
    _Kind(r"BUG: (sleeping function|scheduling while atomic)", r"\1"),
    _Kind(r"BUG(?::| \S+ \(.*\):) ([A-Za-z _-]+)", r"BUG \1"),
    _Kind(r"(?:Oops: )?([a-z ]+): [0-9a-f]{4} \[#\d+\]", r"\1"),
    _Kind(r"Kernel panic - not syncing: ([^:]*)", r"panic: \1"),
)
_STARTS = [(re.compile(kind.start), kind) for kind in _KINDS]
_END = re.compile(r"---\[ end |={60,}|Kernel Offset|Dumping ftrace buffer")
_CUT = "------------[ cut here ]"
_MAX_LINES = 400
_LEAK_AT_UNLOAD = re.compile(r"module \w+ func:(\w+) has \d+ allocated at module unload")
_LEAKED_CACHE = re.compile(r"kmem_cache_destroy (\S+): Slab cache still has objects|"
                           r"BUG (\S+) \(.*\): Objects remaining")

# Where rxe and the RDMA core find that a client of theirs has not freed everything.
_LEFT_ON_DEVICE = ("rxe_pool_cleanup", "rdma_restrack_clean")


def _kind(text: str) -> tuple[_Kind, str] | None:
    for pattern, kind in _STARTS:
        if found := pattern.match(text):
            return kind, found.expand(kind.title).strip()
    return None


def _is_sequel(title: str, earlier: str) -> bool:
    """Whether a start line only goes on with the report that is open: an oops, then its panic."""
    fatal = ("NULL dereference", "page fault", "general protection fault", "BUG", "CPU spins")
    return earlier in fatal or earlier.islower() and title.startswith("panic")


def _spans(lines: list[Line]) -> Iterator[tuple[_Kind, str, list[Line]]]:
    """Each report with its lines, from the explanation that a WARN puts before its header."""
    lines = [line for line in lines if not line.fact[0]]
    starts: list[tuple[int, _Kind, str]] = []
    for index, line in enumerate(lines):
        found = _kind(line.text)
        if found and not (starts and _is_sequel(found[1], starts[-1][2])):
            starts.append((index, *found))
    for number, (index, kind, title) in enumerate(starts):
        limit = starts[number + 1][0] if number + 1 < len(starts) else len(lines)
        body = lines[index:min(limit, index + _MAX_LINES)]
        ends = [at for at, line in enumerate(body) if _END.match(line.text)]
        tasks = [at for at, line in enumerate(body) if line.text.strip() == "</TASK>"]
        size = ends[0] if ends and (kind.memory or title in ("WARNING", "BUG")) else \
            tasks[0] + 1 if tasks else ends[0] if ends else len(body)
        cuts = [at for at in range(max(0, index - 4), index) if lines[at].text.startswith(_CUT)]
        yield kind, title, lines[cuts[-1] + 1 if cuts else index:index + max(size, 1)]


def _explanation(texts: list[str]) -> str:
    """What a WARN says of itself, if anything."""
    if _kind(texts[0]):
        return ""
    text = re.sub(r"'[^']*'|\([0-9a-f_]{8,}[^)]*\)|\([a-z_]*ptrval_*\)", "", texts[0])
    return without_numbers(re.split(r"[;,]|\. |: magic", text)[0]).rstrip(".")[:60]


def _failure(kind: _Kind, title: str, lines: list[Line]) -> Failure:
    texts = [line.text for line in lines]
    detail, time = "\n".join(texts), lines[0].time
    if leak := _LEAK_AT_UNLOAD.search(detail):
        ours = re.search(rf"module ({'|'.join(stack.DRIVERS)}) func:", detail)
        return Failure("leaks", f"memory leaked from {leak[1]}", "device" if ours else "ulp",
                       texts[0], time)
    if leak := _LEAKED_CACHE.search(detail):
        return Failure("leaks", f"objects left in cache {leak[1] or leak[2]}", "ulp", detail, time)

    frames = stack.frames(texts)
    if title == "WARNING" and frames and frames[0].function in _LEFT_ON_DEVICE:
        return Failure("leaks", "objects left on a device that was removed", "ulp", detail, time)

    ulp_is_involved = any(frame.in_ulp for frame in frames)
    in_driver = stack.innermost_module(frames) in stack.DRIVERS
    is_callers = (kind.memory or kind.shortage) and ulp_is_involved
    blame = "device" if in_driver and not is_callers else "ulp"
    place = stack.place([frame for frame in frames if frame.module in stack.DRIVERS]
                        if blame == "device" else frames)
    place = "" if kind.shortage else place
    said = _explanation(texts) if title == "WARNING" else ""
    signature = " ".join(filter(None, [without_numbers(title), said and f"({said})",
                                       place and f"in {place}"]))
    return Failure("kernel", signature, blame, detail, time, crash=not kind.blocked)


def failures(lines: list[Line]) -> list[Failure]:
    return [_failure(*span) for span in _spans(lines)]


def lockdep_switched_off(lines: list[Line]) -> Line | None:
    """The report after which lockdep checks nothing more, if the guest ran on."""
    for line in lines:
        found = None if line.fact[0] else _kind(line.text)
        if (found and found[1].startswith(("lockdep", "KASAN")) or
                line.text.startswith(("DEBUG_LOCKS_WARN_ON", "turning off the locking"))):
            return line
    return None


def kmemleak(listing: str, time: float) -> list[Failure]:
    found = []
    for text in re.split(r"^(?=unreferenced object)", listing, flags=re.MULTILINE)[1:]:
        frames = stack.frames(text.splitlines())
        blame = "device" if stack.innermost_module(frames) in stack.DRIVERS else "ulp"
        found.append(Failure("leaks", f"memory leaked from {stack.place(frames)}", blame,
                             text.rstrip(), time))
    return found
