# SPDX-License-Identifier: GPL-2.0
"""Which workloads a change concerns, and each one's builds of the old code and the new."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from .. import progress
from ..build import module_build, patch_reach, patches
from ..build.kernel import is_built_here, is_code
from ..build.module_library import Library
from ..errors import UserError
from ..run.modules import Target, stock_modules
from ..search.guests import GuestExecutor
from ..search.loop import Workers
from ..spec import kconfig, workload
from ..spec.workload import Workload
from . import configuration
from .edits import NEW, OLD, Change, NothingToCheck
from .pair import Pair
from .side import Side

_NAMES = ("old", "new")


class Choice:
    def __init__(self, change: Change, target: Target, named: Sequence[Workload], seed: int,
                 out: Path) -> None:
        """With none `named`, all the shipped workloads of kernel ULPs are considered."""
        self._change, self._target, self._seed, self._out = change, target, seed, out
        self._stock = Library(change.kernel)
        loads = named or [load for load in workload.shipped() if load.sources]
        self._owned = [folder for load in (*loads, *workload.shipped()) for folder in load.sources]
        # The workloads of one ULP. The first is examined in full, and the others where they add.
        self.families: dict[tuple[str, ...], list[Workload]] = {}
        for load in loads:
            if not any(any(map(self._concerns(load, side), change.edits)) for side in (OLD, NEW)):
                continue
            # A kernel that is built here gets the options, but not for a change to the core alone.
            is_needed = is_built_here(target.kernel) and any(
                patches.is_within(file, load.sources) for file in change.edits)
            if not (named or is_needed) and (
                    lacking := kconfig.unmet(load.options, change.kernel.config)):
                progress.say(f"leaving out {load.name}: {change.kernel.name} lacks "
                             + ", ".join(lacking))
            else:
                self.families.setdefault(tuple(load.sources or [load.name]), []).append(load)
        if not self.families:
            raise self.uncovered()
        self.changed_options = [] if change.own else configuration.check(
            change, [load for family in self.families.values() for load in family])

    def uncovered(self) -> UserError:
        files = list(self._change.edits)
        more = " or its other files" if len(files) > 3 else ""
        return NothingToCheck("no workload covers this change: none loads a module that is built "
                              f"from {', '.join(files[:3])}{more}")

    def _concerns(self, load: Workload, side: int) -> Callable[[str], bool]:
        if own := self._change.own:
            return lambda file: own in load.kbuilds
        change, loaded = self._change, stock_modules(self._stock, load)
        texts: patches.Changes = {file: (change.read(side, file) or "").encode()
                                  for file in change.files if is_code(file)}

        @functools.cache
        def concerns(file: str) -> bool:
            if patches.is_within(file, [*load.sources, module_build.RXE]):
                return True
            return is_code(file) and not patches.is_within(file, self._owned) and bool(
                patch_reach.is_in_sources(file, load, change.kernel, texts)
                or patch_reach.owners(file, self._stock, loaded, texts))

        return concerns

    def pair(self, load: Workload, workers: Workers, like: Pair | None) -> Pair:
        """`like` is that of the first workload of this ULP, unless this is that."""
        def build(side: int) -> Side:
            path = self._out / f"patches/{load.name}-{_NAMES[side]}.patch"
            given = self._change.patches_for(side, self._concerns(load, side),
                                             [""] if self._change.own else load.sources, path)
            executor = GuestExecutor(dataclasses.replace(self._target, patches=given), load,
                                     self._seed, excuses_stock_bugs=False)
            return Side(side, executor.rig, executor, workers, like.sides[side] if like else None)

        return Pair(self._change, [build(OLD), build(NEW)])
