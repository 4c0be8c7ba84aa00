# SPDX-License-Identifier: GPL-2.0
"""The program check: a workload's programs that died of a signal."""

import re
import signal
from collections.abc import Iterator

from . import console, program_stacks
from .console import Line
from .failure import Failure, Signature

# The kernel tells of those that dump core, wherever in the guest they strike.
_FATAL = re.compile(r"(?:.*: )?potentially unexpected fatal signal (\d+)\.$")
_NAME = re.compile(r"CPU: .* Comm: (.+?) (?:Not tainted|Tainted|Kdump)")
# With these a workload ends its own programs, as timeout(1) does.
_SENT_ON_PURPOSE = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGALRM)


def _death(name: str, number: int, lines: list[Line], stacks: program_stacks.Stacks) -> Failure:
    what, place = f"{name} dies of {signal.Signals(number).name}", program_stacks.place(stacks)
    return Failure("program", Signature(what, place), "ulp",
                   "\n".join([*(line.text for line in lines), *program_stacks.shown(stacks)]),
                   lines[-1].time, crash=True, is_placed=bool(place))


def failures(lines: list[Line]) -> Iterator[Failure]:
    told, since = set(), 0
    for index, line in enumerate(lines):
        if not line.fact[0] and (fatal := _FATAL.match(line.text)):
            told.add(int(fatal[1]))
            names = (_NAME.match(later.text) for later in lines[index:index + 4])
            before = [one for one in lines[max(0, index - 3):index]
                      if re.search(r"\[\d+\]", one.text)]
            yield _death(next((name[1] for name in names if name), "a program"), int(fatal[1]),
                         [*before, line], program_stacks.read(lines[since:index]))
            since = index
    for line, _, rest in console.facts(lines, "end"):
        step, _, status = rest.rpartition(" ")
        number = int(status) - 128
        if 0 < number <= signal.SIGSYS and number not in (*told, *_SENT_ON_PURPOSE):
            yield _death(step, number, [line], {})
