# SPDX-License-Identifier: GPL-2.0
"""Stack frames in a kernel's reports, and which of them say the most."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from .. import x86
from ..protocol.transcript import FRAME

# What build/symbols.py puts after a frame, for each inlined function from the outermost on.
_INLINED = re.compile(r", inlined (\w+) \S+\.c:\d+")

CHECKER = "ulp_check"
DRIVERS = ("rxe_fi", "rdma_rxe")
RDMA_CORE = ("ib_core", "ib_cm", "iw_cm", "rdma_cm", "rdma_ucm", "ib_uverbs", "ib_umad")
# Functions that report a bug, or that anyone's bug passes through.
_MACHINERY = re.compile(
    r"_*(dump_stack|show_|print_|report_|kasan|asan|ubsan|warn|die|oops|handle_bug|"
    rf"{x86.TRAP_FUNCTIONS}|page_fault|v?panic|check_|lock_|lockdep|"
    r"validate_|mark_|register_lock|raw_|do_raw|mutex_|down|might_|schedule|io_schedule|wait_for|"
    r"refcount_|list_|mem(cpy|set|move)|k[mzv]*(alloc|free)|kmem|slab_|create_object|"
    r"debug_|bad_area|no_context|kernelmode|switch_to|watchdog_|hrtimer_|delay_|const_udelay)")


@dataclass(frozen=True)
class Frame:
    symbol: str
    module: str = ""
    inlined: str = ""

    @property
    def function(self) -> str:
        """As in the source: the innermost that was inlined, and without .isra.0 or .cold."""
        return self.inlined or self.symbol.partition(".")[0]

    @property
    def in_ulp(self) -> bool:
        return self.module not in ("", *DRIVERS, *RDMA_CORE, "configfs", CHECKER)


def frames(lines: Iterable[str]) -> list[Frame]:
    return [Frame(found[2], found[5] or "", ["", *_INLINED.findall(text)][-1]) for text in lines
            if (found := FRAME.search(text)) and not found[1] and found[5] != CHECKER]


def innermost_module(stack: Iterable[Frame]) -> str:
    return next((frame.module for frame in stack if frame.module), "")


def place(stack: list[Frame]) -> str:
    """The function to name in a signature: the ULP's, or else the first that is no machinery."""
    busy = itertools.takewhile(lambda frame: not re.match(x86.IDLE_FUNCTIONS, frame.symbol), stack)
    telling = [frame for frame in stack if frame.in_ulp] or [
        frame for frame in stack if frame.module] or [
        frame for frame in busy if not _MACHINERY.match(frame.symbol)]
    return telling[0].function if telling else ""


def functions(stack: Iterable[Frame]) -> tuple[str, ...]:
    """The name of each frame's symbol, and of the function that is inlined there."""
    return tuple(dict.fromkeys(name for frame in stack
                               for name in (frame.function, frame.symbol.partition(".")[0])))
