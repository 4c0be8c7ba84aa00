# SPDX-License-Identifier: GPL-2.0
"""What a kernel cannot check, so that a pass does not claim more than was seen."""

from collections.abc import Iterator, Sequence

from ..build import checker
from ..build.kernel import Kernel

# What the checker sees in the code that is built against it, and the option that does so for all.
_CHECKED = {
    "memory errors": "KASAN",
    "leaked memory": "MEM_ALLOC_PROFILING",
    "timers in freed memory": "DEBUG_OBJECTS_FREE",
    "lock order": "PROVE_LOCKING",
    "sleeping in atomic context": "DEBUG_ATOMIC_SLEEP",
    "undefined behaviour": "UBSAN",
}


def can_count_dma(kernel: Kernel) -> bool:
    return kernel.has("ARCH_HAS_DMA_OPS") or kernel.has("DMA_OPS")


def of(kernel: Kernel, unchecked_modules: Sequence[str], unordered: Sequence[str],
       kmemleak: bool) -> Iterator[str]:
    """`unchecked_modules` are those of the ULP that were not built against the checker."""
    missed = [text for text, option in _CHECKED.items() if not kernel.has(option)]
    if unchecked_modules and missed:
        yield f"{', '.join(missed)} in {', '.join(unchecked_modules)}, which lack the checker"
    if not kernel.has("KASAN"):
        yield "memory errors outside the checked code, in whole pages, or on the stack by a pointer"
        if not kernel.has("SLUB_DEBUG"):
            yield "overruns into the next object"
    if not (kernel.has("DEBUG_ATOMIC_SLEEP") or checker.sees_sleeps(kernel)):
        yield "sleeping in atomic context"
    if not kernel.has("DETECT_HUNG_TASK"):
        yield "hung tasks that no step waits for"
    yield from (f"the order of the lock {name}" for name in unordered)
    if not can_count_dma(kernel):
        yield "leaked DMA mappings"
    if not kmemleak:
        yield "memory that other modules allocate for the ULP"
