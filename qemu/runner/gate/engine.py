# SPDX-License-Identifier: GPL-2.0
"""Running a gate: reach the change, compare, and widen wherever nothing has failed."""

import dataclasses
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..spec.workload import Workload
from ..sweep import store
from ..sweep.investigate import Investigation
from . import aim, lines, outcome, quoted, widen
from .aim import Search, Tried
from .change import NEW, OLD, Change
from .choice import Choice
from .compare import Comparison, Difference, key
from .outcome import Outcome
from .pair import Pair
from .side import Bench, Seen
from .spots import Spot

# Of the faults that a device has by itself: how many the old code always gets, how many more while
# a line has not run, and how many in a workload's further variants.
UPSETS = 32
MORE_UPSETS = 64
VARIANT_UPSETS = 10
_NOVEL = 6


def _variants(load: Workload) -> list[str]:
    return [] if load.variant else load.variants


def _blamed(pair: Pair, found: Difference) -> list[Spot]:
    """Where the case ran the change. What only its fault leads to is the likelier cause."""
    def ran(spot: Spot, but: Sequence[int]) -> bool:
        return any(pair.arcs(side, [spot]) & found.twins[side].arcs & ~but[side]
                   for side in (OLD, NEW))

    spots, normal = pair.spots.changed, [one.probes.normal for one in pair.sides]
    return ([spot for spot in spots if ran(spot, normal)]
            or [spot for spot in spots if ran(spot, (0, 0))] or spots)


class Gate:
    def __init__(self, change: Change, description: str, choice: Choice, bench: Bench) -> None:
        self._change, self._choice, self._bench = change, choice, bench
        self._description = description
        self._pairs: list[Pair] = []
        self._failed: set[tuple[str, str]] = set()      # the functions that a new failure is in
        self._tried: list[Tried] = [Counter(), Counter()]
        self._started = time.monotonic()

    def _searches(self, pair: Pair, variant: str) -> list[Search]:
        return [Search(side, variant, tried) for side, tried in zip(pair.sides, self._tried)]

    def _open(self, pair: Pair) -> list[Spot] | None:
        """The spots without a new failure so far, or None if every one of them has one."""
        found = [one for one in Comparison(pair, NEW).differences() if not one.doubt]
        self._failed |= {(spot.file, goal.function) for one in found for spot in _blamed(pair, one)
                         for goals in spot.goals for goal in goals}
        left = [spot for spot in pair.spots.changed if not any(
            (spot.file, goal.function) in self._failed for goals in spot.goals for goal in goals)]
        has_goals = any(goals for spot in left for goals in spot.goals)
        return None if (found or self._failed) and not has_goals else left

    def _unrun(self, pair: Pair) -> list[Spot]:
        """The spots with a line that no workload has run so far."""
        unrun = {(line.file, line.line, line.removed)
                 for line in lines.of(self._change, self._pairs) if not line.ran}
        return [spot for spot in pair.spots.all
                if any((spot.file, number, side == OLD) in unrun
                       for side in (OLD, NEW) for number in spot.hunk[side])]

    def _reach(self, pair: Pair, searches: Sequence[Search], spots: Sequence[Spot],
               is_first: bool) -> None:
        """The old code leads, since what it has run once is in the cache."""
        old, new = searches
        goals = [goal for spot in spots for goal in spot.goals[OLD]]
        old.reach(goals, tries=aim.AT_ONCE)
        if is_first and old.missed(goals):
            pair.old.run(map(pair.old.base, _variants(pair.old.load)))
        old.reach(goals)
        old.fail_each_call(old.missed(goals))
        for start in range(UPSETS, UPSETS + MORE_UPSETS * is_first, UPSETS // 2):
            if old.missed(goals):
                pair.old.run(old.survey.upsets[start:start + UPSETS // 2])
                old.reach(goals)
        pair.run(OLD, widen.direct(old, goals))

        # What the old code never came near, the new will not, unless another hunk opens the way.
        far = [spot for spot in spots if old.missed(spot.goals[OLD]) == spot.goals[OLD] != []]
        near = {goal.function for spot in spots if spot not in far for goal in spot.goals[NEW]}
        goals = [goal for spot in spots if spot.hunk[NEW] for goal in spot.goals[NEW]
                 if spot not in far or goal.function in near]
        if new.missed(goals):
            pair.run(NEW, [new.base])
            new.reach(goals)
        pair.run(NEW, widen.direct(new, goals))

    def _widen(self, pair: Pair, searches: Sequence[Search], upsets: list[Seen]) -> None:
        if (spots := self._open(pair)) is None:
            return
        # Only the new code's own census knows the calls that the change adds.
        adds_calls = any(goal.calls for spot in spots if spot.hunk[NEW] for goal in spot.goals[NEW])
        side = NEW if adds_calls else OLD
        goals = [goal for spot in spots for goal in spot.goals[side]]
        if goals and searches[side].missed(goals) == goals:
            return
        if side == NEW:
            arcs = pair.arcs(OLD, spots)
            through = [seen for seen in upsets if seen.arcs & arcs or not arcs]
            around = widen.around(searches[OLD], (one for spot in spots for one in spot.goals[OLD]))
            upsets = [twins[NEW] for twins in pair.run(OLD, widen.upsetting(through, around))]
        for jobs in widen.rounds(searches[side], goals, upsets):
            pair.run(side, jobs)
            if self._open(pair) is None:
                return

    def _run_quoted(self, pair: Pair) -> None:
        pair.run(OLD, quoted.jobs(self._description, pair.old))

    def _examine(self, pair: Pair) -> None:
        searches = self._searches(pair, "")
        old = searches[OLD]
        self._run_quoted(pair)
        upsets = pair.old.run(old.survey.upsets[:UPSETS])
        self._reach(pair, searches, pair.spots.changed, is_first=True)
        if unrun := [spot for spot in self._unrun(pair) if spot in pair.spots.affected]:
            self._reach(pair, searches, unrun, is_first=False)
        self._widen(pair, searches, upsets)

    def _supplement(self, pair: Pair, variant: str, first: Pair) -> None:
        """In another variant or workload, only what the `first` has not shown."""
        searches = self._searches(pair, variant)
        old = searches[OLD]
        known = [twins[OLD] for one in self._pairs for twins in one.twins] + [
            seen for seen in first.old.seen.values() if not seen.job.variant]
        pair.run(OLD, [old.base])
        cases = pair.old.run([old.base, *old.survey.upsets[:VARIANT_UPSETS]])
        if unrun := self._unrun(pair):
            self._reach(pair, searches, unrun, is_first=False)
            reached = [spot for spot in unrun if spot not in self._unrun(pair)]
            goals = [goal for spot in reached for goal in spot.goals[OLD]]
            if goals and self._open(pair) is not None:
                pair.run(OLD, next(widen.rounds(old, goals, cases)))
        if (spots := self._open(pair)) is not None:
            around = widen.around(old, (goal for spot in spots for goal in spot.goals[OLD]))
            arcs = pair.arcs(OLD, spots)
            pair.run(OLD, widen.novel([seen for seen in cases if seen.arcs & arcs or not arcs],
                                      around, known)[:_NOVEL])

    def _family(self, loads: Sequence[Workload]) -> None:
        first = self._choice.pair(self._bench, loads[0])
        if not any(map(first.reads, self._change.edits)):
            return
        self._pairs.append(first)
        first.run(OLD, [first.old.base()])
        if first.spots.is_same_code:
            # Only data that no code refers to can differ, such as a module parameter's name.
            self._pairs += [self._choice.pair(self._bench, load) for load in loads[1:]]
            for pair, load in zip(self._pairs[-len(loads):], loads):
                pair.run(OLD, map(pair.old.base, ["", *_variants(load)]))
            return
        self._examine(first)
        for load in loads:
            pair = first
            for variant in _variants(load) if load is loads[0] else ["", *_variants(load)]:
                if self._open(first) is None and not self._unrun(first):
                    return
                if not variant:
                    self._pairs.append(pair := self._choice.pair(self._bench, load))
                    self._run_quoted(pair)
                self._supplement(pair, variant, first)

    def _save(self, pair: Pair, found: Difference) -> store.Finding | None:
        side, out = pair.sides[found.side], self._bench.out
        scratch = Path(tempfile.mkdtemp(dir=out / store.WORK))
        trial = side.subject.run(found.job, scratch / "first", warm=True)
        cause = next((cause for cause, failure in trial.failures.items()
                      if key(failure) == key(found.failure)), None)
        if not cause:
            return None
        saved = Investigation(side.subject, scratch, out / outcome.FOLDERS[found.side]).conclude(
            trial, cause, found.is_steady,
            (self._cases, round(time.monotonic() - self._started, 1)))
        return saved and dataclasses.replace(saved, cases=found.cases)

    @property
    def _cases(self) -> int:
        return sum(len(pair.twins) for pair in self._pairs)

    def _differences(self, side: int) -> Iterator[tuple[Pair, Difference]]:
        """A signature counts once, however many workloads show it."""
        best: dict[str, tuple[Pair, Difference]] = {}
        for pair in self._pairs:
            for found in Comparison(pair, side).differences():
                if key(found.failure) not in best or best[key(found.failure)][1].doubt:
                    best[key(found.failure)] = pair, found
        return iter(best.values())

    def run(self) -> Outcome:
        for loads in self._choice.families.values():
            self._family(loads)
        if not self._pairs:
            raise self._choice.uncovered()
        # The cases that confirm a cure may show a new failure too, so the new code comes last.
        differences = [*self._differences(OLD), *self._differences(NEW)]
        sure = [item for item in differences if not item[1].doubt]
        saved = list(self._bench.pool.map(lambda item: self._save(*item), sure))
        fixed, new = ([finding for (_, found), finding in zip(sure, saved)
                       if finding and found.side == side] for side in (OLD, NEW))
        differences += [(pair, dataclasses.replace(found, doubt="it did not come again"))
                        for (pair, found), finding in zip(sure, saved) if not finding]
        return outcome.of(self._change, self._pairs,
                          lines.of(self._change, self._pairs, self._choice.changed_options),
                          new, fixed,
                          [item for item in differences if item[1].doubt and item[1].side == NEW])
