# SPDX-License-Identifier: GPL-2.0
"""The data, recovery, teardown and leak checks, from what the agent reported."""

import re
from collections.abc import Callable, Iterator

from . import console, program_stacks, stack
from .console import Line
from .failure import ON, POLLS, SPINS, WAITS, Failure, Signature, without_numbers

_TEARDOWN_STEPS = ("teardown", "unload", "remove-devices", "remove-links", "unload-driver")
_BAD_DATA = "65"
# The block layer's loops that poll. Without preemption, a task leaves the CPU in the outer one.
_POLLING = re.compile(r"^blk_execute_rq\b|\b(blk_hctx_poll|blk_mq_poll|bio_poll)\b")
_HOLDER = re.compile(r"ulp_check: (\S+ is held by .*)")
_SUMMARIES = {
    "hang": "The {} step did not end within the recovery limit.",
    "unrecovered": "The {} step still failed a whole recovery limit after the last fault.",
    "stuck": "The {} step returned an error that no fault excuses.",
}


def _tasks(lines: list[Line]) -> list[tuple[str, list[str]]]:
    tasks: list[tuple[str, list[str]]] = []
    for _, word, rest in console.facts(lines, "task", "frame"):
        if word == "task":
            tasks.append((rest, []))
        elif tasks:
            tasks[-1][1].append(rest)
    return tasks


def _shown(tasks: list[tuple[str, list[str]]]) -> list[str]:
    return [text for name, frames in tasks
            for text in (f"task {name}", *(f"  {frame}" for frame in frames))]


def _waiting_at(tasks: list[tuple[str, list[str]]]) -> list[stack.Frame]:
    """
    The stack that is nearest to the cause. A step usually waits for a worker, and one worker for
    another, so those that only wait for other work come last.
    """
    def distance(task: tuple[str, list[str]]) -> tuple[bool, bool, str]:
        frames = stack.frames(task[1])
        names = " ".join(frame.symbol for frame in frames)
        return ("flush_work" in names or "cancel_work" in names or "mutex_lock" in names,
                "kworker" not in task[0], stack.place(frames))

    return stack.frames(min(tasks, key=distance)[1]) if tasks else []


def _signature(word: str, step: str, place: str) -> Signature:
    if word == "hang":
        return Signature(f"{step} hangs", place) if place else Signature(f"{step} never ends")
    if word == "unrecovered":
        return Signature(f"no recovery: {step} keeps failing", place, WAITS)
    return Signature(f"{step} fails")


def _stopped(lines: list[Line], line: Line, word: str, step: str) -> Failure:
    tasks = _tasks(lines)
    in_ulp = [task for task in tasks if any(frame.in_ulp for frame in stack.frames(task[1]))]
    blocked = [task for task in tasks if (task[0].startswith("D") or "kworker" in task[0])
               and stack.innermost_module(stack.frames(task[1]))]
    # The step's own tasks may sleep interruptibly. Another that does is most likely idle.
    waiting = [task for task in blocked if task in in_ulp]
    frames = _waiting_at([task for task in waiting if task[0][0] != "R"] or waiting
                         or [task for task in in_ulp if task[0][1] == "+"] or blocked)
    spoken = console.facts(lines[:lines.index(line)], "|", "begin")
    start = next((index for index, fact in enumerate(spoken) if fact[1] == "begin"), 0)
    said = [rest for _, sort, rest in spoken[start:] if sort == "|"][-3:]
    programs = program_stacks.read(lines[lines.index(line):])
    in_program = "" if frames or word == "stuck" else program_stacks.place(programs)
    holders = [found[1] for later in lines if (found := _HOLDER.match(later.text))]
    detail = [_SUMMARIES[word].format(step), *said, *holders, *_shown(tasks),
              *program_stacks.shown(programs)]
    is_devices = stack.innermost_module(frames) in stack.DRIVERS
    return Failure(
        "teardown" if step in _TEARDOWN_STEPS else "recovery",
        _signature(word, step, in_program or stack.place(frames)),
        "device" if is_devices and not console.facts(lines, "leak") else "ulp", "\n".join(detail),
        line.time,
        is_placed=bool(in_program) or word != "stuck" and any(frame.in_ulp for frame in frames),
        functions=stack.functions(frames) if word != "stuck" else ())


def _storm(lines: list[Line], line: Line) -> Failure:
    """
    Where the tasks happened to be says little, so the signature names no function. But whatever
    delays a polled request keeps its task busy, and that must not pass for a storm of the ULP.
    """
    tasks = _tasks(lines)
    polls = any(_POLLING.search(" ".join(frame.symbol for frame in stack.frames(frames)))
                for name, frames in tasks if name.startswith("R"))
    detail = ["The kernel kept the CPU busy for many times as long as the whole workload takes.",
              *_shown(tasks)]
    name = Signature(SPINS, "the block layer", POLLS) if polls else Signature(SPINS)
    return Failure("kernel", name, detail="\n".join(detail), time=line.time,
                   crash=True, is_fatal=True, is_placed=polls)


def failures(lines: list[Line], expectation: Callable[[str], str]) -> Iterator[Failure]:
    """`expectation` gives the text of a scenario's line by its number."""
    wrong = "data: the workload found wrong data"
    for line, word, rest in console.facts(lines, "|", "end", "hang", "stuck", "unrecovered",
                                          "leak", "unmet", "storm"):
        if word == "|":
            wrong = rest if rest.startswith("data: ") else wrong
        elif word == "end":
            if rest.rpartition(" ")[2] == _BAD_DATA:
                yield Failure("data", Signature(without_numbers(wrong.removeprefix("data: "))),
                              "ulp", wrong, line.time, is_placed=False)
        elif word == "leak":
            device, kind, count = rest.split()
            kind = {"cm_id": "CM id", "dma": "DMA mapping"}.get(kind, kind.upper())
            yield Failure("leaks", Signature(f"{kind} leaked", device.rstrip("0123456789"), ON),
                          "ulp", f"{count} more on {device} than before the ULP was loaded",
                          line.time, is_placed=False)
        elif word == "storm":
            yield _storm(lines, line)
        elif word == "unmet":
            number, _, why = rest.partition(" ")
            text = expectation(number)
            yield Failure("expectation", Signature(f"not met: {text}"), "ulp",
                          f"line {number}: {text}: {why}", line.time)
        else:
            yield _stopped(lines, line, word, rest)
