# SPDX-License-Identifier: GPL-2.0
"""Why a statement has not run: the condition that stood in its way, and what that takes."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..build.kernel import MAKEFILES
from ..coverage.distance import barriers, tested
from ..coverage.lines import ERROR_HANDLING
from ..coverage.parser import PLAIN, Statement
from ..coverage.statements import Statements
from .edits import NEW, Change

OPTION, CAPABILITY, WORKLOAD, FAULT = "kernel option", "capability", "workload", "fault"

_OF_DEVICE = re.compile(r"""attrs | \w*cap_flags\w* | IB_DEVICE_\w+ | IBK_\w+ | node_type | odp_\w+
                            | rdma_(protocol|cap)_\w+ | rdma_ib_or_roce""", re.VERBOSE)
_OF_FAILURE = re.compile(r"IS_ERR\w*|IB_WC_SUCCESS|IB_EVENT_\w+|RDMA_CM_EVENT_\w+|err|ret|rc|event")


class Reason(NamedTuple):
    text: str
    takes: str = ""
    condition: str = ""     # as FILE:LINE

    def __str__(self) -> str:
        return f"{self.text}; that takes a {self.takes}" if self.takes else self.text


def _text(statements: Statements, statement: Statement) -> str:
    lines = statements.code.texts[statement.file].split("\n")[statement.first - 1:statement.last]
    return " ".join(" ".join(lines).split()).strip("{} ")


def _around(statement: Statement | None) -> Iterator[Statement]:
    while statement:
        yield statement
        statement = statement.parent


def _options(words: Iterable[str]) -> list[str]:
    return [word for word in words if word.startswith("CONFIG_")]


def _takes(statements: Statements, condition: Statement, has_held: bool) -> str:
    words = [word for one in tested(condition) for word in one.words
             if one is condition or one.kind == PLAIN and one.tokens[0] in condition.words]
    if _options(condition.words):
        return OPTION
    if any(map(_OF_DEVICE.fullmatch, words)):
        return CAPABILITY
    body = [] if has_held else condition.body
    if any(map(_OF_FAILURE.fullmatch, condition.words)) or any(
            ERROR_HANDLING.search(_text(statements, one)) for one in body if not one.body):
        return FAULT
    return WORKLOAD


def unreached(statements: Statements, goal: Statement, covered: int) -> Reason:
    """`covered` has the arcs of all the cases."""
    if not (barrier := next(barriers(statements, goal, covered), None)):
        return Reason(f"no case reached it: nothing that ran leads to {goal.function}()", WORKLOAD)
    condition = barrier.condition
    has_held = bool(condition.body and statements.arcs_of(condition.body[0]) & covered)
    how = ("never went that way" if condition.tokens[0] != "if" else
           "always held" if has_held else "never held")
    place = f"{condition.file}:{condition.first}"
    return Reason(f'no case reached it: "{_text(statements, condition)}" at '
                  f"{os.path.basename(place)} {how}",
                  _takes(statements, condition, has_held), place)


def left_out(statements: Statements, goal: Statement) -> Reason:
    """For one that has no code."""
    text = "the compiler left no code for it"
    lines = statements.code.texts[goal.file].split("\n")
    if goal.arm and not statements.has_code(goal.file, goal.arm):
        number = next(number for number in range(goal.arm.start, 0, -1)
                      if re.match(r"\s*#\s*(if|el)", lines[number - 1]) or number == 1)
        return Reason(f'{text}: "{lines[number - 1].strip()}" is off', OPTION,
                      f"{goal.file}:{number}")
    for outer in _around(goal):
        if options := _options(outer.words):
            return Reason(f"{text}: it depends on {options[0]}", OPTION,
                          f"{outer.file}:{outer.first}")
    return Reason(text)


def unbuilt(change: Change, file: str) -> Reason:
    folder, name = os.path.split(file)
    makefile = "".join(change.read(NEW, os.path.join(folder, one)) or "" for one in MAKEFILES)
    rule = rf"^\S+-\$\((CONFIG_\w+)\).*\s{re.escape(name.removesuffix('.c'))}\.o\b"
    for option in re.findall(rule, makefile.replace("\\\n", " "), re.MULTILINE):
        if option not in change.kernel.config:
            return Reason(f"no workload builds it: {option} is off", OPTION)
    return Reason("no workload builds it", WORKLOAD)
