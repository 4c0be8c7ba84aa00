# SPDX-License-Identifier: GPL-2.0
"""The gate: a sweep of two builds, nearest to the change first."""

import dataclasses
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...change import lines, quoted
from ...change.choice import Choice
from ...change.edits import NEW, OLD
from ...change.pair import Pair, Twins
from ...change.series import Commit
from ...coverage.distance import AIMED
from ...results.folder import Finding
from ...search import deeper, loop, plan
from ...search.candidate import Candidate
from ...search.investigate import Investigation
from ...search.loop import Limits, Workers
from ...search.outcome import RECOVERY, Outcome
from ...search.queue import Aim, Queue
from ...spec.known import Known
from ...spec.workload import Workload
from . import answer, behaviour
from .aim import Nearness
from .answer import Answer, Contrast, Extent
from .behaviour import Behaviour, Shift
from .compare import Comparison, Difference
from .origin import Origins

# Unless it is given a limit, the gate spends so many seconds of the guests' work on each ULP: at
# least, more for each changed function, and at most or while a line has not run.
EFFORT, EFFORT_PER_FUNCTION, MOST_EFFORT = 25, 5, 50
# The families take turns more than in a sweep, since the gate runs only a few cases of each.
_TURN = 0.05


@dataclass(frozen=True)
class Settings:
    out: Path
    description: str = ""       # of the change
    keeps_going: bool = False   # after a new failure
    runs_all: bool = False
    shard: tuple[int, int] = (1, 1)
    accepted: Known = Known()
    origins: Origins | None = None


class _Examined(NamedTuple):
    first: Candidate
    outcomes: list[Outcome]     # on the side of the candidates
    twins: list[Twins]          # of those that ran the change
    next: list[Candidate]


class Gate:
    def __init__(self, choice: Choice, settings: Settings, workers: Workers, limits: Limits,
                 on_cases: Callable[[int, int], None]) -> None:
        """`on_cases` is told how many more have finished, and about how many are left."""
        self._choice, self._settings, self._workers = choice, settings, workers
        self._limits, self._on_cases = limits, on_cases
        self._is_quick = limits == Limits() and not settings.runs_all
        self._queue = Queue(turn=_TURN, distance=self._distance)
        # By the workload's name. One that is not the first of its ULP gets its pair when it is due.
        self._loads: dict[str, tuple[Workload, Pair | None]] = {}
        self._pairs: dict[str, Pair] = {}
        self._nearness: dict[str, Nearness] = {}
        self._comparisons: dict[str, Comparison] = {}
        self._behaviours: dict[str, Behaviour] = {}
        self._wire: list[tuple[Pair, Shift]] = []
        self._commits: dict[tuple[int, str], Commit] = {}
        self._has_failed = self._is_aiming = False
        self._taken = 0
        self._started = time.monotonic()

    def _open(self, name: str) -> None:
        """Builds a workload's two sides, and runs it without a fault."""
        load, first = self._loads[name]
        pair = self._choice.pair(load, self._workers, first)
        if not any(map(pair.reads, pair.change.edits)):
            return
        self._pairs[name], self._comparisons[name] = pair, Comparison(pair, NEW)
        self._behaviours[name] = Behaviour(pair, NEW)
        twins = pair.run(OLD, [pair.old.base()])
        if not (first and all(one.statements is other.statements
                              for one, other in zip(first.sides, pair.sides))):
            self._nearness[name] = Nearness(pair)
        nearness, witnesses = self._nearness[name], pair.old.executor.witnesses()
        for outcome in witnesses:
            nearness.note(OLD, outcome)
        twins += pair.run(OLD, quoted.candidates(self._settings.description, pair.old))
        # Otherwise only data that no code refers to can differ, such as a parameter's name.
        later = [] if pair.spots.is_same_code else [*nearness.through(witnesses),
                                                    pair.old.planner.start]
        variants = [plan.variant_census(pair.old.base(), variant)._replace(
            census=False, floor=plan.VARIANT_FLOOR) for variant in pair.old.executor.variants]
        self.learn(_Examined(pair.old.base(), [], twins, [*later, *variants]))

    def _open_family(self, loads: Sequence[Workload]) -> None:
        name = loads[0].name
        self._loads[name] = loads[0], None
        self._open(name)
        for load in loads[1:] if (first := self._pairs.get(name)) else ():
            assert first
            self._loads[load.name], self._nearness[load.name] = (load, first), self._nearness[name]
            if quoted.commands(self._settings.description, load.name):
                self._open(load.name)
            else:
                self._queue.add([first.old.base()._replace(
                    workload=load.name, group=load.name, floor=plan.VARIANT_FLOOR)])

    def _distance(self, aim: Aim) -> float:
        return self._nearness[aim.workload].distance(aim)

    @property
    def _cases(self) -> int:
        return sum(len(pair.twins) for pair in self._pairs.values())

    def _has_unrun_goals(self) -> bool:
        """A change to the RDMA core has to run under one ULP, and not under all."""
        ran: dict[tuple[int, str, int], bool] = {}
        for nearness in set(self._nearness.values()):
            for side in OLD, NEW:
                for goal in nearness.goals(side):
                    line = side, goal.file, goal.first
                    ran[line] = ran.get(line, False) or nearness.has_run(side, goal)
        return not all(ran.values())

    @property
    def _effort_spent(self) -> float:
        """As a share. What earlier commands have run on the old code is free."""
        ulps = set(self._nearness.values())
        effort = MOST_EFFORT * len(ulps) if self._is_aiming else sum(
            min(EFFORT + EFFORT_PER_FUNCTION * max(map(len, one.functions)), MOST_EFFORT)
            for one in ulps)
        return sum(outcome.work for pair in self._pairs.values() for side in pair.sides
                   for outcome in side.seen.values() if outcome.candidate.faults
                   and (side is pair.new or not outcome.is_recalled)) / effort

    def _note_failures(self, signatures: Iterable[str]) -> None:
        self._has_failed |= any(one not in self._settings.accepted for one in signatures)

    @property
    def _wants_all(self) -> bool:
        """The first failure may be one that is accepted."""
        return self._settings.keeps_going or bool(self._settings.accepted)

    @property
    def _is_cut_short(self) -> bool:
        return self._has_failed and not self._settings.keeps_going

    @property
    def is_answered(self) -> bool:
        return self._is_cut_short or self._is_quick and self._effort_spent >= 1

    def batch_size(self, first: Candidate) -> int:
        return self._pairs[first.workload].old.executor.batch_size(first)

    def _is_ours(self, case: Candidate) -> bool:
        """Each shard has to find a case for every line, so until then all run the aimed ones."""
        return case.is_of_shard(*self._settings.shard) or self._is_aiming and (
            self._distance(Aim.of(case)) <= AIMED)

    def _after_census(self, pair: Pair, outcome: Outcome) -> list[Candidate]:
        case, nearness = outcome.candidate, self._nearness[outcome.candidate.workload]
        planner = pair.sides[case.side].planner
        found = planner.after(outcome) if case.side == OLD else []
        if case.faults:
            more = deeper.at_every_site(case, outcome.censuses[RECOVERY], planner.scope)
        else:
            more = iter(planner.first_faults(outcome) if case.side == NEW else ())
        return [*found, *(pair.in_old_terms(one) for one in more
                          if nearness.is_near(one.functions))]

    def examine(self, batch: list[Candidate]) -> _Examined:
        first = batch[0]
        if not (pair := self._pairs.get(first.workload)):
            return _Examined(first, [], [], [])
        side, nearness = pair.sides[first.side], self._nearness[first.workload]
        if first.census:
            outcome = side.planner.census(first)
            return _Examined(first, [outcome.bare], [], self._after_census(pair, outcome))
        outcomes = side.outcomes(list(filter(self._is_ours, batch)))
        through = [one for one in outcomes
                   if nearness.passes(first.side, one) or not one.candidate.faults]
        later = [case for one in outcomes if first.side == OLD for case in side.planner.after(one)]
        return _Examined(first, outcomes, pair.complete(first.side, through), later)

    def learn(self, examined: _Examined) -> None:
        name, side = examined.first.workload, examined.first.side
        if not (pair := self._pairs.get(name)):
            self._open(name)
            return
        nearness = self._nearness[name]
        for outcome in examined.outcomes:
            nearness.note(side, outcome)
            if not outcome.candidate.census:
                pair.sides[side].note(outcome)
        for twins in examined.twins:
            pair.note(twins)
            for number, outcome in enumerate(twins):
                nearness.note(number, outcome)
        if any(twins[NEW].failures for twins in examined.twins) or side == NEW:
            self._note_failures(
                one.failure.signature for one in self._comparisons[name].differences(
                    self._wants_all) if not one.doubt)
        if examined.twins and not self._is_cut_short:
            self._note_failures(one.signature for one in self._behaviours[name].shifts())
        if nearness.update():
            self._queue.rerank()
        self._is_aiming = self._has_unrun_goals()
        if self._is_cut_short:
            return
        censuses = () if pair.spots.is_same_code else nearness.censuses()
        # A guest with two CPUs takes longer to prepare than a quick gate has.
        self._queue.add(one for one in (*examined.next, *censuses)
                        if one.cpus == 1 or not self._is_quick or not one.weight)
        self._report(len(examined.outcomes))

    def _report(self, finished: int) -> None:
        self._taken += finished
        left = sum(kinds.total() for kinds in self._queue.left().values())
        if self._is_quick and (spent := self._effort_spent) > 0:
            left = min(left, round(self._taken * max(1 / spent - 1, 0)))
        self._on_cases(finished, left)

    def _run_baselines(self) -> None:
        """
        No change passes before every workload and variant has run without a fault, and the first of
        each ULP with a long idle step and with one lost packet.
        """
        for name in self._loads.keys() - self._pairs.keys():
            if self._loads[name][1]:
                self._open(name)
        for name, pair in self._pairs.items():
            pair.run(OLD, map(pair.old.base, pair.old.executor.variants))
            if not (self._loads[name][1] or pair.spots.is_same_code):
                pair.run(OLD, [plan.unnoticed(pair.old.base())])
                self._wire += [(pair, shift) for shift in behaviour.of_wire(pair)]

    def _differences(self, side: int) -> Iterator[tuple[Pair, Difference]]:
        """A signature counts once, however many workloads show it."""
        best: dict[object, tuple[Pair, Difference]] = {}
        for name, pair in self._pairs.items():
            comparison = self._comparisons[name] if side == NEW else Comparison(pair, OLD)
            for found in comparison.differences(self._wants_all or side == OLD):
                key = found.failure.name.stable
                if key not in best or best[key][1].doubt:
                    best[key] = pair, found
        return iter(best.values())

    def _save(self, pair: Pair, found: Difference) -> Finding | None:
        outcome = found.twins[found.side]
        saved = Investigation(
            pair.sides[found.side].executor, self._settings.out / answer.FOLDERS[found.side],
            (self._cases, round(time.monotonic() - self._started, 1))
        ).conclude(outcome, outcome.cause(found.failure), found.is_steady)
        return saved and dataclasses.replace(saved, cases=found.cases)

    def _trace(self, pair: Pair, side: int, signature: str, differs: Callable[[Pair], bool]
               ) -> None:
        if origins := self._settings.origins:
            self._commits[side, signature] = origins.of(signature, pair.new.rig.workload, side,
                                                        differs)

    def _contrasts(self, side: int, shifts: Iterable[tuple[Pair, Shift]]) -> list[Contrast]:
        """A signature counts once, however many workloads show it."""
        out = self._settings.out / answer.CONTRAST_FOLDERS[side]
        first = {shift.signature: (pair, shift) for pair, shift in reversed(list(shifts))}
        for pair, shift in first.values():
            case = shift.case if side == NEW or not shift.case else pair.twin(NEW, shift.case)
            self._trace(pair, side, shift.signature,
                        lambda other: behaviour.has_shift(other, side, shift.signature, case))
        return [future.result() for future in [self._workers.submit(answer.contrast, *item, out)
                                               for item in reversed(first.values())]]

    def _worse(self) -> Iterator[tuple[Pair, Shift]]:
        for name, pair in self._pairs.items():
            yield from ((pair, shift) for shift in self._behaviours[name].shifts(
                looks_further=not self._is_cut_short))
            yield from ((pair, shift) for shift in behaviour.of_compiler(pair))
        yield from self._wire

    def _extent(self) -> Extent:
        def is_near(aim: Aim) -> bool:
            return self._nearness[aim.workload].is_near(aim.functions)

        return Extent(*self._queue.progress(is_near), *self._queue.progress(lambda _: True))

    def run(self) -> Answer:
        for loads in self._choice.families.values():
            if not self._is_cut_short:
                self._open_family(loads)
        if not self._pairs:
            raise self._choice.uncovered()
        loop.search(self, self._queue, self._workers, self._limits)
        differences: list[tuple[Pair, Difference]] = []
        better: list[Contrast] = []
        if not self._is_cut_short:
            self._run_baselines()
            better = self._contrasts(OLD, [(pair, shift) for pair in self._pairs.values()
                                           for shift in Behaviour(pair, OLD).shifts()])
            # The cases that confirm a cure may show a new failure too, so the new code comes last.
            differences += self._differences(OLD)
        worse = self._contrasts(NEW, self._worse())
        differences += self._differences(NEW)

        sure = [item for item in differences if not item[1].doubt]
        saved = [future.result() for future in [self._workers.submit(self._save, *item)
                                                for item in sure]]
        fixed, new = ([finding for (_, found), finding in zip(sure, saved)
                       if finding and found.side == side] for side in (OLD, NEW))
        for (pair, found), finding in zip(sure, saved):
            if finding:
                self._trace(pair, found.side, finding.signature,
                            lambda other: Comparison(other, found.side).has_alone(found))
        differences += [(pair, dataclasses.replace(found, doubt="it did not come again"))
                        for (pair, found), finding in zip(sure, saved) if not finding]
        pairs = list(self._pairs.values())
        doubted = [item for item in differences if item[1].doubt and item[1].side == NEW]
        return dataclasses.replace(
            answer.of(pairs, lines.of(pairs[0].change, pairs, self._choice.changed_options), new,
                      fixed, doubted, self._extent()), worse=worse, better=better,
            commits=self._commits)
