# SPDX-License-Identifier: GPL-2.0
"""The source of a workload's candidates: what follows from each outcome."""

import functools

from . import deeper, plan
from .candidate import Candidate
from .executor import Executor
from .outcome import RECOVERY, Outcome
from .plan import Scope


class Planner:
    def __init__(self, executor: Executor, scope: Scope, like: "Planner | None" = None) -> None:
        """A workload that is `like` another of its ULP gets only the cases that a variant would."""
        self._executor, self.scope, self._like = executor, scope, like
        self.start = executor.baseline._replace(census=True)

    def census(self, candidate: Candidate) -> Outcome:
        """A census costs as much as many cases, so one that the store has is not taken again."""
        return self._executor.recall(candidate) or self._executor.run_alone(candidate)

    @functools.cached_property
    def plain(self) -> Outcome:
        return self.census(self.start)

    @functools.cached_property
    def _familiar(self) -> deeper.Familiar:
        return deeper.Familiar.of(self.plain.censuses, self.scope)

    def first_faults(self, census: Outcome) -> list[Candidate]:
        base = census.candidate
        return list(plan.first_faults(base, census.censuses, self._executor.devices(base.variant),
                                      self.scope))

    @functools.cached_property
    def plan(self) -> list[Candidate]:
        """The first faults of the workload itself."""
        return self.first_faults(self.plain)

    def _after_plain(self, census: Outcome) -> list[Candidate]:
        base, variants = census.candidate, self._executor.variants
        more = [] if base.variant else [plan.variant_census(base, name) for name in variants]
        if base.variant or self._like:
            planned = {one.group for one in (self._like or self).plan}
            return [*plan.of_variant(self.first_faults(census), planned), *more]
        if self._executor.has_kmemleak:
            more += plan.with_kmemleak(self.plan)
        return [*self.plan, *more]

    def after(self, outcome: Outcome) -> list[Candidate]:
        case = outcome.candidate
        if case.census and not case.faults:
            return self._after_plain(outcome)
        if not (case.census or case.scout):
            return []
        new_arcs = (outcome.arcs & ~self.plain.arcs).bit_count()
        if case.census:
            return list(deeper.further_faults(case, outcome.censuses[RECOVERY], self._familiar,
                                              new_arcs, self.scope))
        if outcome.fired and all(failure.blame == "baseline" for failure in outcome.failures):
            return [deeper.census_of(case, new_arcs), *deeper.on_two_cpus(case, self.scope)]
        return []
