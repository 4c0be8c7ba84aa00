# SPDX-License-Identifier: GPL-2.0
"""Which commit of a series has brought a difference, by bisection with the case that shows it."""

import bisect
import functools
from collections.abc import Callable

from ... import progress
from ...change.edits import NEW, NothingToCheck
from ...change.pair import Pair
from ...change.series import Commit
from ...errors import UserError
from ...spec.workload import Workload

# A workload's two builds, after so many commits each.
Pairs = Callable[[Workload, int, int], Pair]


class Origins:
    def __init__(self, commits: list[Commit], pairs: Pairs) -> None:
        self._commits, self._pairs = commits, pairs

    def _has_come(self, load: Workload, side: int, differs: Callable[[Pair], bool], count: int
                  ) -> bool:
        """The case is one of `side`, so that end of the series is one side of the pair."""
        try:
            ends = (count, len(self._commits)) if side == NEW else (0, count)
            return differs(self._pairs(load, *ends)) != (side == NEW)
        except NothingToCheck:
            return side == NEW
        except UserError:
            return False    # the code does not build there, so a later commit shows it first

    def of(self, signature: str, load: Workload, side: int, differs: Callable[[Pair], bool]
           ) -> Commit:
        """`differs` says whether a pair still has what only `side` had."""
        has_come = functools.partial(self._has_come, load, side, differs)
        with progress.rerun(f'looking for the commit of "{signature}"'):
            return self._commits[bisect.bisect_left(range(1, len(self._commits)), True,
                                                    key=has_come)]
