# SPDX-License-Identifier: GPL-2.0
"""How near each candidate is to a change, by what the cases so far have run."""

import itertools
import re
from collections.abc import Iterator, Sequence

from ...change.edits import NEW, OLD
from ...change.pair import Pair
from ...change.spots import Spot
from ...coverage.code import union
from ...coverage.distance import AIMED, BELOW, Barrier, Distance, barriers
from ...coverage.parser import Statement
from ...search.candidate import Candidate
from ...search.outcome import Outcome
from ...search.queue import Aim

# Of the conditions that bar the way to a goal, so many of the nearest count.
_BARRIERS = 3
# An event or a limit that the changed code names comes this much earlier, whatever its weight.
_NAMED = -3.0
# A variant needs guests of its own, which can wait while every goal has run without it.
_NEEDLESS_VARIANT = 1.5


def _goals(spot: Spot, side: int) -> list[Statement]:
    """A condition runs in any case, and shows its mistake only in one for which it holds."""
    return [*spot.goals[side], *(goal.body[0] for goal in spot.goals[side]
                                 if goal.tokens[0] == "if" and goal.body)]


class Nearness:
    """For one ULP. The goals are the statements that the gate tries to run on each side."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._statements = [side.statements for side in pair.sides]
        self._goal_arcs = [pair.arcs(side, pair.spots.all) for side in (OLD, NEW)]
        self.functions = [list(dict.fromkeys(goal.function for spot in pair.spots.changed
                                             for goal in spot.goals[side])) for side in (OLD, NEW)]
        # No line of the old code tells whether a case would run a new callback, or uncounted code.
        self._all_pass = bool(pair.spots.uncounted) or not self._goal_arcs[OLD] or any(
            goal.function not in self._statements[OLD].functions
            and goal.function not in self._statements[NEW].mentions for goal in self.goals(NEW))
        self._outcomes: list[list[Outcome]] = [[], []]
        self._covered = [statements.normal for statements in self._statements]
        # The groups with a case whose fault has led to a goal.
        self._leading: set[str] = set()
        self._barriers: list[list[Barrier]] = [[], []]
        self._distances: list[Distance] = []
        self._state: object = None
        self._has_missed = False

    def passes(self, side: int, outcome: Outcome) -> bool:
        """Whether the case has run the change. A crash may have kept that from being counted."""
        return self._all_pass or bool(outcome.arcs & self._goal_arcs[side]) or any(
            not self._pair.spots.functions.isdisjoint(failure.functions)
            for failure in outcome.failures)

    def note(self, side: int, outcome: Outcome) -> None:
        self._outcomes[side].append(outcome)
        self._covered[side] |= outcome.arcs
        if outcome.arcs & self._goal_arcs[side] & ~self._statements[side].normal:
            self._leading.add(outcome.candidate.group)

    def through(self, witnesses: Sequence[Outcome]) -> Iterator[Candidate]:
        """Of cases on the old code, those that take a way of their own through the change."""
        statements = self._statements[OLD]
        unseen = ~statements.normal & (
            self._goal_arcs[OLD] | union(map(statements.arcs_within, self.functions[OLD])))
        for outcome in sorted(witnesses, key=lambda one: one.candidate.complexity):
            if outcome.arcs & unseen and self.passes(OLD, outcome):
                unseen &= ~outcome.arcs
                yield outcome.candidate._replace(side=OLD, census=False, floor=-1.0, weight=0.0)

    def has_run(self, side: int, goal: Statement) -> bool:
        """A goal that has no code never will, so no case is spent on it."""
        arcs = self._statements[side].arcs_of(goal)
        return bool(arcs & self._covered[side]) or not arcs

    def goals(self, side: int) -> list[Statement]:
        return [goal for spot in self._pair.spots.all for goal in _goals(spot, side)]

    def _missed(self, side: int) -> list[Statement]:
        """The new code's goals wait until the old code, which leads, has come near them."""
        return [goal for spot in self._pair.spots.all for goal in _goals(spot, side)
                if not self.has_run(side, goal) and (
                    side == OLD or all(self.has_run(OLD, old) for old in _goals(spot, OLD)))]

    def update(self) -> bool:
        """Returns whether the distances have changed."""
        missed = [self._missed(side) for side in (OLD, NEW)]
        self._barriers = [list(dict.fromkeys(
            barrier for goal in missed[side] for barrier in itertools.islice(dict.fromkeys(
                barriers(self._statements[side], goal, self._covered[side])), _BARRIERS)))
            for side in (OLD, NEW)]
        state = missed, self._barriers, len(self._leading)
        if state == self._state:
            return False
        self._state, self._has_missed = state, any(missed)
        self._distances = [Distance(
            self._statements[side],
            [*(goal for spot in self._pair.spots.changed for goal in spot.goals[side]),
             *missed[side]], [barrier.condition for barrier in self._barriers[side]])
            for side in (OLD, NEW)]
        return True

    def is_near(self, functions: Sequence[str]) -> bool:
        """Whether a fault with this stack strikes in or below a function that matters."""
        return bool(functions) and min(one.of(functions) for one in self._distances) <= BELOW

    def distance(self, aim: Aim) -> float:
        if aim.group in self._leading:
            return AIMED
        if not aim.has_faults:
            return AIMED if self._has_missed or not aim.group else _NEEDLESS_VARIANT
        if not aim.functions and any(one.names(word) for one in self._distances
                                     for word in re.findall(r"\w+", aim.group)):
            return _NAMED
        return min(one.of(aim.functions) for one in self._distances)

    def censuses(self) -> Iterator[Candidate]:
        """
        Of the simplest cases that enter a changed function or come to a barrier, since a further
        fault has to strike there. The new code needs its own only for calls that the old lacks.
        """
        for side in (OLD, NEW) if self._pair.spots.adds_calls else (OLD,):
            outcomes = sorted(self._outcomes[side], key=lambda one: one.candidate.complexity)
            wanted = [*map(self._statements[side].arcs_within, self.functions[side]),
                      *(barrier.arcs for barrier in self._barriers[side])]
            firsts = [next((one for one in outcomes if one.arcs & arcs), None) for arcs in wanted]
            # Code that sets a connection up meets other state when it does so again.
            if side == OLD:
                firsts.append(next((one for one in outcomes if one.recovery_seconds
                                    and one.candidate.phase == "run"), None))
            for case in (one.candidate for one in firsts if one):
                if len(case.faults) < self._pair.old.planner.scope.depth and not case.abandon:
                    yield case._replace(census=True, scout=False, side=side, functions=(),
                                        group="census", family="census", floor=0.0, weight=0.5)
