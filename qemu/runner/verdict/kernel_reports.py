# SPDX-License-Identifier: GPL-2.0
"""The kernel check: cutting a log into the kernel's reports, and naming each."""

import dataclasses
import re
from dataclasses import dataclass

from .. import x86
from . import stack
from .console import Line
from .failure import BY, FROM, Failure, Signature, without_numbers
from .kernel_forms import Form, Trait, recognise

_END = re.compile(r"---\[ end |={60,}|Kernel Offset|Dumping ftrace buffer|ulp_check: end of report")
_CUT = "------------[ cut here ]"
_MAX_LINES = 400
_MAX_EXPLANATION = 4
# A panic that only follows from the report before it.
_CONSEQUENCE = re.compile(r"Kernel panic - not syncing: (Fatal exception|softlockup|NMI|Hard LOCK|"
                          r"hung_task|RCU Stall|System is deadlocked on memory|Out of memory|"
                          r"corrupted stack end|.*panic_on_(warn|taint)|kasan\.fault)")
_SEEMS_ATOMIC = re.compile(r"scheduling while atomic|sleeping function|suspicious RCU usage")
_LEAK_AT_UNLOAD = re.compile(r"module (\w+) func:(\w+) has \d+ allocated at module unload")
_LEAKED_CACHE = re.compile(r"kmem_cache_destroy (\S+): Slab cache still has objects|"
                           r"BUG (\S+) \(.*\): Objects remaining")
_STILL_ON_DEVICE = re.compile(r"ulp_check: \S+ still has a (.+) from ")
# Where rxe and the RDMA core find that a client of theirs has not freed everything.
_LEFT_ON_DEVICE = ("rxe_pool_cleanup", "rdma_restrack_clean")
_HELD = "ulp_check: held by a leak from "
# The titles of the reports after which memory is, or will be, used in a wrong way.
_CORRUPTING = ("KASAN", "list corruption", "WARNING (refcount_t", "pending timer or work freed",
               "registered event handler freed", "lockdep: held lock freed",
               "call into an unloaded module")

# What one kernel reports in another way than the next: a line of the report, and the one title.
_SAME_BUGS = (
    (re.compile(r"^KASAN: null-ptr-deref in range|^BUG: KASAN: null-ptr-deref", re.MULTILINE),
     "NULL dereference"),
    (re.compile(r"general protection fault.* address 0x6b6b6b6b"), "KASAN slab-use-after-free"),
    (re.compile(r"^list_(add|del) (corruption|double add)", re.MULTILINE), "list corruption"),
    (re.compile(r"^ODEBUG: free active .*type: (timer_list|work_struct|hrtimer)", re.MULTILINE),
     "pending timer or work freed"),
    (re.compile(r"^DEBUG_LOCKS_WARN_ON\((__)?lock->magic != lock\)", re.MULTILINE),
     "mutex locked while not initialised"),
    (re.compile(r"^DEBUG_LOCKS_WARN_ON\(mutex_is_locked\(lock\)\)", re.MULTILINE),
     "locked mutex destroyed"),
    (re.compile(x86.IN_NO_MODULE, re.MULTILINE), "call into an unloaded module"),
)


@dataclass
class _Report:
    form: Form
    title: str
    first: int          # the number of its first line
    is_fatal: bool = False
    has_oops: bool = False


def _continues(report: _Report, form: Form, rest: list[Line]) -> bool:
    """Whether the first of these lines, which could start a report, is part of the open one."""
    text = rest[0].text
    if report.is_fatal:
        return True
    if Trait.PANIC in form.traits:
        return report.has_oops or bool(_CONSEQUENCE.match(text))
    if Trait.OOPS in form.traits:
        return Trait.OOPS_FOLLOWS in report.form.traits and not report.has_oops
    # The scheduler resets the preempt count when it reports, so the unlock then takes it too low,
    # and the task seems atomic until the scheduler meets that count.
    if report.title == "scheduling while atomic" and _SEEMS_ATOMIC.search(text):
        return next((line.text.endswith("/0x00000000") for line in rest
                     if report.title in line.text), False)
    # Newer kernels add a warning to each of the slab allocator's reports.
    return report.title.startswith("BUG ") and form.title == "WARNING" and "mm/slub.c" in text


def _reports(lines: list[Line]) -> list[_Report]:
    reports: list[_Report] = []
    for index, line in enumerate(lines):
        if found := recognise(line.text):
            form, title = found
            if not (reports and _continues(reports[-1], form, lines[index:])):
                reports.append(_Report(form, title, index))
            reports[-1].has_oops |= Trait.OOPS in form.traits
            reports[-1].is_fatal |= Trait.PANIC in form.traits
    return reports


def _body(report: _Report, lines: list[Line], limit: int) -> list[Line]:
    """With the explanation that a WARN or a BUG puts before its header."""
    first = report.first
    if Trait.ONE_LINE in report.form.traits:
        return [lines[first]]
    texts = [line.text for line in lines[first:min(limit, first + _MAX_LINES)]]
    ends = [at for at, text in enumerate(texts) if at and _END.match(text)]
    tasks = [at + 1 for at, text in enumerate(texts) if text.strip() == "</TASK>"]
    sizes = [*ends[:1], *tasks[:1]] if Trait.LONG in report.form.traits else [*tasks[:1], *ends[:1]]
    starts = [at + lines[at].text.startswith(_CUT)
              for at in range(max(0, first - _MAX_EXPLANATION), first)
              if lines[at].text.startswith((_CUT, "list_add ", "list_del "))]
    is_explained = starts and report.title in ("WARNING", "BUG")
    return lines[min(starts) if is_explained else first:first + [*sizes, len(texts)][0]]


def _explanation(texts: list[str]) -> str:
    """What a WARN says of itself, if anything."""
    if recognise(texts[0]):
        return ""
    text = re.sub(r"'[^']*'|\([0-9a-f_]{8,}[^)]*\)|\([a-z_]*ptrval_*\)", "", texts[0])
    return without_numbers(re.split(r"[;,]|\. |: magic", text)[0]).rstrip(".")[:60]


def _leak(report: _Report, lines: list[Line], earlier: list[Line]) -> Failure | None:
    texts = [line.text for line in lines]
    detail, time, frames = "\n".join(texts), lines[0].time, stack.frames(texts)
    if leak := _LEAK_AT_UNLOAD.search(detail):
        return Failure("leaks", Signature("memory leaked", leak[2], FROM),
                       "device" if leak[1] in stack.DRIVERS else "ulp", texts[0], time)
    if leak := _LEAKED_CACHE.search(detail):
        # A cache may be named after an address, or after how many have been made.
        name = re.sub(r"[0-9a-f]{16}|(?<=[-_])\d+$", "N", leak[1] or leak[2])
        return Failure("leaks", Signature(f"objects left in cache {name}"), "ulp", detail, time,
                       corrupts=True)
    if report.title == "WARNING" and frames and frames[0].function in _LEFT_ON_DEVICE:
        title = "objects left on a device that was removed"
        hints = [line.text for line in earlier if _STILL_ON_DEVICE.match(line.text)][-1:]
        place = stack.place(stack.frames(hints))
        return Failure("leaks", Signature(title, place, FROM), "ulp",
                       "\n".join([*hints, detail]), time, is_placed=bool(place), corrupts=True)
    if report.form.check == "leaks":
        joint = FROM if report.title.endswith("leaked") else BY
        return Failure("leaks", Signature(report.title, stack.place(frames), joint), "ulp", detail,
                       time, is_placed=bool(frames), is_held=_HELD in detail)
    return None


def _crash(report: _Report, lines: list[Line], has_leaked: bool) -> Failure:
    texts, traits = [line.text for line in lines], report.form.traits
    detail, frames = "\n".join(texts), stack.frames(texts)
    in_driver = stack.innermost_module(frames) in stack.DRIVERS
    is_callers = traits & (Trait.ACCESS | Trait.BYSTANDER) and any(frame.in_ulp for frame in frames)
    in_driver &= not is_callers
    own = [frame for frame in frames if frame.module in stack.DRIVERS] if in_driver else frames
    # rxe warns when it is told to free what a leaked object still uses.
    blame = "device" if in_driver and not has_leaked else "ulp"
    # Debug objects name the callback before the stack of the code that is at fault.
    calls = stack.frames(text for text in texts if not text.startswith("ODEBUG: "))
    named = [] if Trait.BYSTANDER in traits else own if blame == "device" else calls

    said = _explanation(texts) if report.title == "WARNING" else ""
    title = without_numbers(report.title) + (f" ({said})" if said else "")
    common = next((name for pattern, name in _SAME_BUGS if pattern.search(detail)), title)
    return Failure("kernel", Signature(common, stack.place(named)), blame, detail, lines[0].time,
                   crash=Trait.BLOCKED not in traits, functions=stack.functions(calls),
                   corrupts=common.startswith(_CORRUPTING),
                   is_placed=blame == "device" or any(frame.in_ulp for frame in named))


def failures(lines: list[Line], has_leaked: bool = False) -> list[Failure]:
    """`has_leaked` says that the ULP has left an RDMA object, at any time in the case."""
    lines = [line for line in lines if not line.fact[0]]
    reports = _reports(lines)
    found = []
    for report, limit in zip(reports, [*(later.first for later in reports[1:]), len(lines)]):
        body = _body(report, lines, limit)
        failure = _leak(report, body, lines[:report.first]) or _crash(report, body, has_leaked)
        found.append(dataclasses.replace(failure, is_fatal=report.is_fatal))
    return found


def lockdep_switched_off(lines: list[Line]) -> Line | None:
    """The report after which lockdep checks nothing more, if the guest ran on."""
    for line in lines:
        found = None if line.fact[0] else recognise(line.text)
        if (found and found[1].startswith("lockdep") and "suspicious RCU" not in found[1]
                or line.text.startswith(("DEBUG_LOCKS_WARN_ON", "turning off the locking",
                                         "Disabling lock debugging", "BUG: KASAN"))):
            return line
    return None


def kmemleak(listing: str, time: float) -> list[Failure]:
    found = []
    for text in re.split(r"^(?=unreferenced object)", listing, flags=re.MULTILINE)[1:]:
        frames = stack.frames(text.splitlines())
        blame = "device" if stack.innermost_module(frames) in stack.DRIVERS else "ulp"
        found.append(Failure("leaks", Signature("memory leaked", stack.place(frames), FROM),
                             blame, text.rstrip(), time))
    return found
