# SPDX-License-Identifier: GPL-2.0
"""Whether a failure is one side's alone, or has only moved with the timing."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..sweep.investigate import reseeded
from ..sweep.job import Fault, Job
from ..verdict.failure import Failure
from .change import NEW, OLD
from .pair import Pair
from .side import Seen
from .survey import fails_a_call

# A failure that other seeds do not all show has to come in ENOUGH cases, these seeds included.
MORE_SEEDS = 10
ENOUGH = 4
_CASES = 3
_AKIN = 12
_RARE = 4
_STEPS = (-1, 1, 2)
# After these the kernel may do anything.
_CORRUPTS = re.compile("KASAN|list corruption|refcount_t|pending timer|objects left|unloaded mod")
# What tells one call from another.
_CALL = ("device", "verb", "state", "caller", "at")


@dataclass(frozen=True)
class Difference:
    """A failure that only `side` has. With a `doubt`, it could not be shown to be that side's."""

    side: int
    twins: Sequence[Seen]
    failure: Failure
    cases: int = 1
    is_steady: bool = False
    doubt: str = ""

    @property
    def job(self) -> Job:
        return self.twins[self.side].job


def key(failure: Failure) -> str:
    """The part of a signature that stays the same when only the timing changes."""
    return re.split(" after (?!a QP failed)|, .* waits|(?<=^CPU spins) in ", failure.signature)[0]


def _needs_no_fault(failure: Failure) -> bool:
    return failure.blame == "baseline"


def _names_its_code(failure: Failure) -> bool:
    return failure.is_placed and key(failure) == failure.signature


def _calls(job: Job) -> set[Fault]:
    """The calls that the case fails, whichever of their occurrences it picks."""
    return {Fault(fault.kind, tuple(sorted(pair for pair in fault.settings if pair[0] in _CALL)))
            for fault in job.faults if fails_a_call(fault.kind)}


def _kinds(job: Job) -> set[str]:
    """A stall only moves the other faults of its case."""
    kinds = {fault.kind for fault in job.faults}
    return kinds - {"stall"} or kinds


def is_same_bug(failure: Failure, job: Job, other_failure: Failure, other_job: Job) -> bool:
    """For two failures with the same key. Both cases are given in the terms of one side."""
    if _needs_no_fault(failure):
        return _needs_no_fault(other_failure) and job.variant == other_job.variant
    if _names_its_code(failure) and failure.check != "leaks":
        return True
    # A leak is named after its allocation, and the rest after nothing: the fault has to tell.
    if _calls(job):
        return _calls(job) <= _calls(other_job)
    if _needs_no_fault(other_failure):
        return _names_its_code(failure) and job.variant == other_job.variant
    return not _calls(other_job) and not _kinds(job).isdisjoint(_kinds(other_job))


def _neighbours(job: Job) -> Iterator[Job]:
    """The same fault at the events before and after."""
    for last in job.faults[:1]:
        for nth in (int(dict(last.settings).get("nth", 1)) + step for step in _STEPS):
            settings = last.without("nth").settings + (("nth", str(nth)),) * (nth > 1)
            if nth > 0 and "fire" not in dict(settings):
                yield dataclasses.replace(
                    job, faults=(dataclasses.replace(last, settings=settings), *job.faults[1:]))


class Comparison:
    """It looks for the failures that only `side` has."""

    def __init__(self, pair: Pair, side: int) -> None:
        self._pair, self._side = pair, side
        self._here, self._other = pair.sides[side], pair.sides[1 - side]
        # Cases whose failure came seldom, and has a signature that the other side has too.
        self._races: set[tuple[str, str]] = set()

    def _key(self, failure: Failure) -> str:
        return self._pair.change.with_old_names(key(failure))

    def _keys(self, seen: Seen) -> set[str]:
        return set(map(self._key, seen.failures))

    def _having(self, failure: Failure, cases: Iterable[Seen]) -> Iterator[tuple[Seen, Failure]]:
        wanted = self._key(failure)
        return ((seen, one) for seen in cases for one in seen.failures if self._key(one) == wanted)

    def _has_moved(self, failure: Failure, other: Failure) -> bool:
        """Code that goes into a new function, or comes out of one, takes its bugs along."""
        words = [re.findall(r"\w+", self._key(one)) for one in (failure, other)]
        differing = [names for names in zip(*words) if names[0] != names[1]]
        return len(words[0]) == len(words[1]) and len(differing) == 1 and (
            self._pair.spots.functions.issuperset(differing[0])
            and not self._pair.change.one_sided.isdisjoint(differing[0]))

    def _own(self, twins: Sequence[Seen]) -> Iterator[Failure]:
        """The failures that the twin lacks, up to the first crash, from which the rest may come."""
        seen, twin = twins[self._side], twins[1 - self._side]
        for failure in seen.failures:
            if not any((self._key(other) == self._key(failure)
                        or self._key(other) not in self._keys(seen)
                        and self._has_moved(failure, other))
                       and (_needs_no_fault(other) or not _needs_no_fault(failure))
                       for other in twin.failures):
                yield failure
                if failure.crash:
                    return

    def _is_shared(self, seen: Seen, failure: Failure) -> bool:
        """Whether any case has shown the same bug on the other side."""
        if (seen.job.id, self._key(failure)) in self._races:
            return True
        if not (there := list(self._having(failure, self._other.seen.values()))):
            return False
        job = self._pair.twin(self._side, seen.job)
        paths = self._pair.error_paths(self._side, seen)
        same = [other for other, its in there if is_same_bug(failure, job, its, other.job)
                and (_needs_no_fault(failure) or all(other.arcs & arcs for arcs in paths))]
        if self._side == NEW or not same:
            return bool(same)
        # A fix may leave a rare way to its bug.
        return (any(other.job.site == job.site or not other.job.faults for other in same)
                or len(same) * _RARE >= len(list(self._having(failure, self._here.seen.values()))))

    def _doubt(self, twins: Sequence[Seen], failure: Failure) -> str:
        """Why the other side may not have come far enough to show the failure."""
        seen, twin = twins[self._side], twins[1 - self._side]
        if twin.record.note:
            return f"the other side did not get through the case: {twin.record.note}"
        for other in twin.failures:
            ends = other.is_fatal or other.check in ("recovery", "teardown", "data")
            # What is behind a cured crash is no reason to doubt the cure, if the case goes on.
            corrupts = _CORRUPTS.search(other.signature) and not (self._side == OLD
                                                                  and failure.is_fatal)
            if self._key(other) not in self._keys(seen) and (ends or corrupts):
                return f'the other side fails this case too, with "{other.signature}"'
        for earlier in seen.failures[:seen.failures.index(failure)]:
            if _CORRUPTS.search(earlier.signature) and self._key(earlier) in self._keys(twin):
                return f'it follows "{earlier.signature}", which both sides have'
        return ""

    def _is_in_changed_code(self, failure: Failure) -> bool:
        return not self._pair.spots.functions.isdisjoint(
            map(self._pair.change.with_old_names, failure.functions))

    def _suspects(self) -> list[Difference]:
        """Each failure of a case that nothing has shown to be both sides', the surest first."""
        found = []
        for twins in self._pair.twins:
            seen, twin = twins[self._side], twins[1 - self._side]
            # Nothing is cured by a fault that no longer strikes.
            if self._side == NEW or twin.record.fired or not seen.record.fired:
                found += [Difference(self._side, twins, failure, doubt=self._doubt(twins, failure))
                          for failure in self._own(twins) if not self._is_shared(seen, failure)]
        counts = Counter(self._key(one.failure) for one in found)
        return sorted((dataclasses.replace(one, cases=counts[self._key(one.failure)])
                       for one in found), key=lambda one: bool(one.doubt))

    def _again(self, found: Difference) -> Difference | None:
        """The same suspect in the light of the cases that have run since."""
        return next((one for one in self._suspects()
                     if (one.job.id, one.failure) == (found.job.id, found.failure)), None)

    def _old_races(self, job: Job) -> list[Job]:
        """With a pause for the new lines; and what a stall sets off, alone and at other times."""
        kinds = {fault.kind for fault in job.faults if "fire" in dict(fault.settings)}
        upsets = self._other.survey(self._other.base(job.variant)).upsets if kinds else []
        return [*self._pair.slowed(job), *[one for one in upsets if one.kind in kinds][:_AKIN]]

    def _check(self, suspect: Difference) -> Difference | None:
        """Tries to show the failure on the other side, and to show it again on this one."""
        failure, twin = suspect.failure, suspect.twins[1 - self._side].job
        alike = [self._pair.twin(self._side, seen.job)
                 for seen, _ in self._having(failure, self._here.seen.values())][:ENOUGH]
        # A race that takes no fault may show on the other side only with another seed.
        if _needs_no_fault(failure) and _names_its_code(failure):
            alike += reseeded(self._other.base(twin.variant), MORE_SEEDS)
        shifted = self._other.start([*alike, *_neighbours(twin),
                                     *(self._old_races(twin) if self._side == NEW else ())])
        first = dataclasses.replace(suspect.job, seed=self._here.base().seed)
        is_steady = all(self._key(failure) in self._keys(twins[self._side])
                        for twins in self._pair.run(self._side, reseeded(first)))
        shifted()
        if (found := self._again(suspect)) and not is_steady and found.cases < ENOUGH:
            self._pair.run(self._side, reseeded(first, MORE_SEEDS))
            found = self._again(suspect)
        if not found:
            return None
        if not is_steady and found.cases < ENOUGH:
            if self._is_old_race(found):
                self._races.add((found.job.id, self._key(failure)))
                return None
            found = dataclasses.replace(found, doubt=found.doubt or (
                f"it came in only {found.cases} of the cases, with {MORE_SEEDS} more seeds"))
        if self._side == NEW and self._is_in_changed_code(failure):
            found = dataclasses.replace(found, doubt="")
        return dataclasses.replace(found, is_steady=is_steady)

    def _is_old_race(self, found: Difference) -> bool:
        """A mistake on an error path shows whenever that runs. This comes seldom, on both sides."""
        failure = found.failure
        return (_names_its_code(failure) and not _needs_no_fault(failure)
                and not (failure.check == "leaks" and _calls(found.job))
                and any(self._having(failure, self._other.seen.values())))

    def _run_twins(self) -> None:
        """A case that has failed on the new code alone, on the way to a line, counts too."""
        paired = {twins[NEW].job.id for twins in self._pair.twins}
        self._pair.run(NEW, [
            seen.job for seen in self._here.seen.values() if seen.job.id not in paired and (
                seen.record.note or not seen.is_whole
                or not all(self._is_shared(seen, failure) for failure in seen.failures))])

    def differences(self) -> list[Difference]:
        """One for each signature. Runs the further cases that it takes to tell."""
        if self._side == NEW:
            self._run_twins()
        checked: dict[tuple[str, str], Difference | None] = {}
        while True:
            suspects = {(one.job.id, self._key(one.failure)): one for one in self._suspects()
                        if self._side == NEW or not one.doubt}
            standing: dict[str, list[Difference]] = {}
            for name, found in checked.items():
                if found and name in suspects:
                    standing.setdefault(name[1], []).append(found)
            settled = {signature for signature, found in standing.items()
                       if len(found) >= _CASES or not all(one.doubt for one in found)}
            waiting = [name for name in suspects if name not in checked and name[1] not in settled]
            if not waiting:
                return [min(found, key=lambda one: bool(one.doubt)) for found in standing.values()]
            checked[waiting[0]] = self._check(suspects[waiting[0]])
