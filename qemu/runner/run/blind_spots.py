# SPDX-License-Identifier: GPL-2.0
"""What a kernel cannot check, so that a pass does not claim more than was seen."""

from collections.abc import Iterator, Sequence

from ..build.kernel import Kernel

_OPTIONS = {
    "PROVE_LOCKING": "lock order",
    "DEBUG_ATOMIC_SLEEP": "sleeping in atomic context",
    "UBSAN": "undefined behaviour",
    "DETECT_HUNG_TASK": "hung tasks that no step waits for",
}


def can_count_dma(kernel: Kernel) -> bool:
    return kernel.has("ARCH_HAS_DMA_OPS") or kernel.has("DMA_OPS")


def of(kernel: Kernel, unchecked_modules: Sequence[str], unordered: Sequence[str],
       kmemleak: bool) -> Iterator[str]:
    """`unchecked_modules` are those of the ULP that were not built against the checker."""
    if unchecked_modules:
        lacking = {"memory errors": "KASAN", "leaked memory": "MEM_ALLOC_PROFILING",
                   "timers in freed memory": "DEBUG_OBJECTS_FREE"}
        if missed := [text for text, option in lacking.items() if not kernel.has(option)]:
            yield f"{', '.join(missed)} in {', '.join(unchecked_modules)}, which lack the checker"
    if not kernel.has("KASAN"):
        yield "memory errors outside the ULP's code or outside the slab"
        if not kernel.has("SLUB_DEBUG"):
            yield "overruns into the next object"
    yield from (text for option, text in _OPTIONS.items() if not kernel.has(option))
    if kernel.has("PROVE_LOCKING"):
        yield from (f"the order of the lock {name}" for name in unordered)
    if not can_count_dma(kernel):
        yield "leaked DMA mappings"
    if not kmemleak:
        yield "memory that other modules allocate for the ULP"
