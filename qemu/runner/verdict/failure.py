# SPDX-License-Identifier: GPL-2.0
"""One way in which a case failed, and which failures only follow from another."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..spec.schema import HARDWARE

CHECKS = ("kernel", "program", "data", "recovery", "teardown", "leaks", "expectation")
BLAMES = ("ulp", "device", "fault", "baseline")

SPINS = "CPU spins"
# The ways in which a signature's text names its function.
IN, FROM, BY, ON, WAITS = " in {}", " from {}", " by {}", " on {}", ", {} waits"
RECONNECTS, POLLS = " while {} reconnects", " while {} polls"


@dataclass(frozen=True)
class Signature:
    """It is the same in every run and build that shows the failure."""

    sort: str
    function: str = ""  # or the side, for an RDMA object that the agent has counted
    joint: str = IN
    after_qp_error: bool = False
    fault: str = ""     # the last before a failure that names no function of the ULP

    def __str__(self) -> str:
        parts = [self.sort]
        if self.function:
            parts.append(self.joint.format(self.function))
        if self.after_qp_error:
            parts.append(" after a QP failed")
        if self.fault:
            parts.append(f" after {self.fault}")
        return "".join(parts)

    @property
    def stable(self) -> "Signature":
        """The part that stays the same when only the timing changes."""
        is_by_chance = self.sort == SPINS or self.joint == WAITS
        if is_by_chance or not self.function:
            return Signature(self.sort, after_qp_error=self.after_qp_error)
        return dataclasses.replace(self, fault="")


@dataclass(frozen=True)
class Failure:
    check: str
    name: Signature
    blame: str = "ulp"
    detail: str = ""
    time: float = 0
    crash: bool = False     # no fault excuses it
    is_fatal: bool = False  # it ended the guest
    is_placed: bool = True  # the signature tells it from other bugs
    functions: tuple[str, ...] = ()     # those on the stack that crashed or hung
    grade: str = HARDWARE   # of the least real fault before it
    corrupts: bool = False  # the kernel may do anything afterwards
    is_held: bool = False   # a leak to which another leaked object points
    is_after_unload: bool = False

    @property
    def signature(self) -> str:
        return str(self.name)

    def follows_from(self, other: "Failure") -> bool:
        if other.blame == "baseline" != self.blame:
            return False
        if other.check == "leaks" and (other.is_placed or other.corrupts):
            # The RDMA core and the agent notice the same objects, but cannot say whose they are.
            is_vague = not (self.is_placed or self.is_fatal) and self.check in ("leaks", "kernel")
            return self.is_held or self.is_after_unload or is_vague
        return other.corrupts and self.check != "leaks" and self.time >= other.time


def independent(failures: Sequence[Failure]) -> list[Failure]:
    """Those of one case's failures that are bugs of their own, in the same order."""
    found: list[Failure] = []
    for failure in sorted(failures, key=lambda one: (
            one.is_after_unload, one.is_held, not (one.is_placed or one.corrupts))):
        if not any(map(failure.follows_from, found)):
            found.append(failure)
    return [failure for failure in failures if failure in found]


def without_numbers(text: str) -> str:
    text = re.sub(r"\b(0x[0-9a-f]+|[0-9a-f]{8,16}|\d+)\b", "N", text)
    return " ".join(text.replace("#", "").split())
