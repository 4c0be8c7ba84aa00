# SPDX-License-Identifier: GPL-2.0
"""The data, recovery, teardown and leak checks, from what the agent reported."""

from collections.abc import Callable, Iterator

from . import console, stack
from .console import Line
from .failure import Failure, without_numbers

_TEARDOWN_STEPS = ("teardown", "unload", "remove-devices", "unload-driver")
_BAD_DATA = "65"


def _tasks(lines: list[Line]) -> list[tuple[str, list[str]]]:
    tasks: list[tuple[str, list[str]]] = []
    for _, word, rest in console.facts(lines, "task", "frame"):
        if word == "task":
            tasks.append((rest, []))
        elif tasks:
            tasks[-1][1].append(rest)
    return tasks


def _waiting_at(tasks: list[tuple[str, list[str]]]) -> list[stack.Frame]:
    """
    The stack that is nearest to the cause. A step usually waits for a worker, and one worker for
    another, so those that only wait for other work come last.
    """
    def distance(task: tuple[str, list[str]]) -> tuple[bool, bool, str]:
        frames = stack.frames(task[1])
        names = " ".join(frame.function for frame in frames)
        return ("flush_work" in names or "cancel_work" in names or "mutex_lock" in names,
                "kworker" not in task[0], stack.place(frames))

    blocked = [task for task in tasks
               if (task[0].startswith("D") or "kworker" in task[0])
               and stack.innermost_module(stack.frames(task[1]))]
    return stack.frames(min(blocked, key=distance)[1]) if blocked else []


def _stopped(lines: list[Line], line: Line, word: str, step: str) -> Failure:
    tasks = _tasks(lines)
    frames = _waiting_at(tasks)
    place = stack.place(frames)
    check = "teardown" if step in _TEARDOWN_STEPS else "recovery"
    if word == "hang":
        signature = f"{step} hangs in {place}" if place else f"{step} never ends"
        summary = f"The {step} step did not end within the recovery limit."
    elif word == "unrecovered":
        signature = f"no recovery: {step} keeps failing" + (f", {place} waits" if place else "")
        summary = f"The {step} step still failed a whole recovery limit after the last fault."
    else:
        signature = f"{step} fails"
        summary = f"The {step} step returned an error that no fault excuses."
    said = [rest for _, _, rest in console.facts(lines[:lines.index(line)], "|")][-3:]
    detail = [summary, *said, *(text for name, stack_ in tasks
                                for text in (f"task {name}", *(f"  {f}" for f in stack_)))]
    blame = "device" if stack.innermost_module(frames) in stack.DRIVERS else "ulp"
    return Failure(check, signature, blame, "\n".join(detail), line.time)


def failures(lines: list[Line], expectation: Callable[[str], str]) -> Iterator[Failure]:
    """`expectation` gives the text of a scenario's line by its number."""
    wrong = "data: the workload found wrong data"
    for line, word, rest in console.facts(lines, "|", "end", "hang", "stuck", "unrecovered",
                                          "leak", "unmet"):
        if word == "|":
            wrong = rest if rest.startswith("data: ") else wrong
        elif word == "end":
            if rest.rpartition(" ")[2] == _BAD_DATA:
                yield Failure("data", without_numbers(wrong.removeprefix("data: ")), "ulp", wrong,
                              line.time)
        elif word == "leak":
            device, kind, count = rest.split()
            yield Failure("leaks", f"{kind.upper()} leaked on {device.rstrip('0123456789')}", "ulp",
                          f"{count} more on {device} than before the ULP was loaded", line.time)
        elif word == "unmet":
            number, _, why = rest.partition(" ")
            text = expectation(number)
            yield Failure("expectation", f"not met: {text}", "ulp",
                          f"line {number}: {text}: {why}", line.time)
        else:
            yield _stopped(lines, line, word, rest)
