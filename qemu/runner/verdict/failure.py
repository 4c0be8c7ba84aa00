# SPDX-License-Identifier: GPL-2.0
"""One way in which a case failed."""

import re
from dataclasses import dataclass

from ..spec.schema import HARDWARE

CHECKS = ("kernel", "program", "data", "recovery", "teardown", "leaks", "expectation")
BLAMES = ("ulp", "device", "fault", "baseline")


@dataclass(frozen=True)
class Failure:
    check: str
    signature: str      # the same in every run and build that shows this failure
    blame: str = "ulp"
    detail: str = ""
    time: float = 0
    crash: bool = False     # no fault excuses it
    is_fatal: bool = False  # it ended the guest
    is_placed: bool = True  # the signature tells it from other bugs
    functions: tuple[str, ...] = ()     # those on the stack that crashed or hung
    grade: str = HARDWARE   # of the least real fault before it


def without_numbers(text: str) -> str:
    text = re.sub(r"\b(0x[0-9a-f]+|[0-9a-f]{8,16}|\d+)\b", "N", text)
    return " ".join(text.replace("#", "").split())
