# SPDX-License-Identifier: GPL-2.0
"""Whether a failure is one side's alone, or has only moved with the timing."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..sweep.investigate import reseeded
from ..sweep.job import Job
from ..verdict.failure import Failure
from .change import NEW, OLD
from .pair import Pair
from .side import Seen
from .survey import fails_a_call

# A failure that other seeds do not all show has to come so often in so many more of them.
MORE_SEEDS = 10
ENOUGH = 4
_CASES = 3
_AKIN = 12
_RARE = 4
_STEPS = (-1, 1, 2)
# After these the kernel may do anything.
_CORRUPTS = re.compile("KASAN|list corruption|refcount_t|pending timer|objects left|unloaded mod")


@dataclass(frozen=True)
class Difference:
    """A failure that only `side` has. With a `doubt`, it could not be shown to be that side's."""

    side: int
    twins: Sequence[Seen]
    failure: Failure
    cases: int
    is_steady: bool = False
    doubt: str = ""

    @property
    def job(self) -> Job:
        return self.twins[self.side].job


def key(failure: Failure) -> str:
    """Without the fault before it, a task that was found waiting, or where an NMI met a spin."""
    return re.split(" after |, .* waits|(?<=^CPU spins) in ", failure.signature)[0]


def _keys(seen: Seen) -> set[str]:
    return set(map(key, seen.failures))


def may_share(failure: Failure, job: Job, other: Job) -> bool:
    """Whether the same `key` in a case with another fault is likely to be the same bug."""
    is_placed = failure.is_placed and key(failure) == failure.signature
    # Each call has an error path of its own, and each may leak or hang.
    if fails_a_call(job.kind):
        return is_placed and failure.check != "leaks"
    return is_placed or not {fault.kind for fault in job.faults}.isdisjoint(
        fault.kind for fault in other.faults) or not job.faults


def _neighbours(job: Job) -> Iterator[Job]:
    """The same fault at the events before and after."""
    for last in job.faults[:1]:
        for nth in (int(dict(last.settings).get("nth", 1)) + step for step in _STEPS):
            settings = last.without("nth").settings + (("nth", str(nth)),) * (nth > 1)
            if nth > 0 and "fire" not in dict(settings):
                yield dataclasses.replace(
                    job, faults=(dataclasses.replace(last, settings=settings), *job.faults[1:]))


def doubt(twins: Sequence[Seen], side: int, failure: Failure) -> str:
    """Why the other side may not have come far enough to show the failure."""
    seen, twin = twins[side], twins[1 - side]
    if twin.record.note:
        return f"the other side did not get through the case: {twin.record.note}"
    for other in twin.failures:
        ends = other.is_fatal or other.check in ("recovery", "teardown", "data")
        # What is behind a cured crash is no reason to doubt the cure, if the case goes on.
        corrupts = _CORRUPTS.search(other.signature) and not (side == OLD and failure.is_fatal)
        if key(other) not in _keys(seen) and (ends or corrupts):
            return f'the other side fails this case too, with "{other.signature}"'
    for earlier in seen.failures[:seen.failures.index(failure)]:
        if _CORRUPTS.search(earlier.signature) and key(earlier) in _keys(twin):
            return f'it follows "{earlier.signature}", which both sides have'
    return ""


class Comparison:
    def __init__(self, pair: Pair, side: int) -> None:
        self._pair, self._side, self._other = pair, side, pair.sides[1 - side]
        self._touched = {goal.function for spot in pair.spots for goals in spot.goals
                         for goal in goals}

    def _unnamed(self, failure: Failure) -> str:
        """Code that is moved to another function takes its bugs along."""
        return re.sub(r"\w+", lambda word: "*" if word[0] in self._touched else word[0],
                      key(failure))

    def _own(self, twins: Sequence[Seen]) -> Iterator[Failure]:
        """Up to the first crash, which those after it may only follow from."""
        seen, twin = twins[self._side], twins[1 - self._side]
        moved = {self._unnamed(other) for other in twin.failures if key(other) not in _keys(seen)}
        for failure in seen.failures:
            if key(failure) not in _keys(twin) and self._unnamed(failure) not in moved:
                yield failure
                if failure.crash:
                    return

    def _other_has(self, failure: Failure, job: Job) -> bool:
        here, there = ([seen.job for seen in side.seen.values() if key(failure) in _keys(seen)]
                       for side in (self._pair.sides[self._side], self._other))
        if any(not other.faults or other.site == job.site for other in there):
            return True
        here, there = ([other for other in jobs if may_share(failure, job, other)]
                       for jobs in (here, there))
        # What the old code does now and then is not new, but a fix may leave a rare way to a bug.
        return bool(there) and (self._side == NEW or len(there) * _RARE >= len(here))

    def _shows(self, failure: Failure, jobs: Iterable[Job]) -> int:
        return sum(key(failure) in _keys(twins[self._side])
                   for twins in self._pair.run(self._side, jobs))

    def _old_races(self, job: Job) -> list[Job]:
        """With a pause for the new lines; and what a stall sets off, alone and at other times."""
        kinds = {fault.kind for fault in job.faults if "fire" in dict(fault.settings)}
        upsets = self._other.survey(self._other.base(job.variant)).upsets
        return [*self._pair.slowed(OLD, job), *[one for one in upsets if one.kind in kinds][:_AKIN]]

    def _check(self, twins: Sequence[Seen], failure: Failure, cases: int) -> Difference | None:
        seen, twin = twins[self._side], twins[1 - self._side]
        found = Difference(self._side, twins, failure, cases,
                           doubt=doubt(twins, self._side, failure))
        if self._other_has(failure, seen.job):
            return None
        if found.doubt:
            return found
        alike = [self._pair.twin(self._side, other.job)
                 for other in self._pair.sides[self._side].seen.values()
                 if key(failure) in _keys(other)][:ENOUGH]
        shifted = self._other.start([*alike, *_neighbours(twin.job), *(
            self._old_races(twin.job) if self._side == NEW else ())])
        seeds = reseeded(seen.job)
        is_steady = self._shows(failure, seeds) == len(seeds)
        shifted()
        if not is_steady and not self._other_has(failure, seen.job) and cases < ENOUGH:
            if (times := self._shows(failure, reseeded(seen.job, MORE_SEEDS))) < ENOUGH - 1:
                found = dataclasses.replace(
                    found, doubt=f"it came with only {times} of {MORE_SEEDS} other seeds")
        if self._other_has(failure, seen.job):
            return None
        return dataclasses.replace(found, is_steady=is_steady)

    def differences(self) -> Iterator[Difference]:
        """One for each signature. Runs the further cases that it takes to tell."""
        by_key: dict[str, list[tuple[Sequence[Seen], Failure]]] = {}
        for twins in self._pair.twins:
            seen, twin = twins[self._side], twins[1 - self._side]
            # Nothing is cured by a fault that no longer strikes.
            if self._side == NEW or twin.record.fired or not seen.record.fired:
                for failure in self._own(twins) if seen.job.seed in self._pair.seeds else ():
                    by_key.setdefault(key(failure), []).append((twins, failure))
        for cases in by_key.values():
            cases.sort(key=lambda case: bool(doubt(case[0], self._side, case[1])))
            best = None
            for twins, failure in [case for case in cases if not self._other_has(
                    case[1], case[0][self._side].job)][:_CASES]:
                best = self._check(twins, failure, len(cases)) or best
                if best and not best.doubt:
                    break
            if best and not self._other_has(best.failure, best.job):
                yield best
