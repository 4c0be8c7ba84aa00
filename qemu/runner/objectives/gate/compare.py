# SPDX-License-Identifier: GPL-2.0
"""Whether a failure is one side's alone, or has only moved with the timing."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ... import progress
from ...change.edits import NEW, OLD
from ...change.pair import Pair, Twins
from ...search.candidate import Candidate, Fault
from ...search.investigate import OTHER_SEEDS
from ...search.outcome import Outcome
from ...verdict.failure import Failure, Signature, independent

# A failure that other seeds do not all show has to come in ENOUGH cases, these seeds included.
MORE_SEEDS = 10
ENOUGH = 4
_CASES = 3
_AKIN = 12
_RARE = 4
# What tells one call from another.
_CALL = ("device", "verb", "state", "caller", "at")


@dataclass(frozen=True)
class Difference:
    """A failure that only `side` has. With a `doubt`, it could not be shown to be that side's."""

    side: int
    twins: Twins
    failure: Failure
    cases: int = 1
    is_steady: bool = False
    doubt: str = ""

    @property
    def candidate(self) -> Candidate:
        return self.twins[self.side].candidate


def _needs_no_fault(failure: Failure) -> bool:
    return failure.blame == "baseline"


def _names_its_code(failure: Failure) -> bool:
    return failure.is_placed and failure.name.stable == failure.name


def _calls(case: Candidate) -> set[Fault]:
    """The calls that the case fails, whichever of their occurrences it picks."""
    return {Fault(fault.kind, tuple(sorted(pair for pair in fault.settings if pair[0] in _CALL)))
            for fault in case.faults if fault.fails_a_call}


def _kinds(case: Candidate) -> set[str]:
    """A stall only moves the other faults of its case."""
    return {fault.kind for fault in case.faults if not fault.is_stall} or {
        fault.kind for fault in case.faults}


def _is_same_bug(failure: Failure, case: Candidate, other_failure: Failure, other_case: Candidate
                 ) -> bool:
    """For two failures with the same key. Both cases are given in the terms of one side."""
    if _needs_no_fault(failure):
        return _needs_no_fault(other_failure) and case.variant == other_case.variant
    if _names_its_code(failure) and failure.check != "leaks":
        return True
    # A leak is named after its allocation, and the rest after nothing: the fault has to tell.
    if _calls(case):
        return _calls(case) <= _calls(other_case)
    if _needs_no_fault(other_failure):
        return _names_its_code(failure) and case.variant == other_case.variant
    return not _calls(other_case) and not _kinds(case).isdisjoint(_kinds(other_case))


class Comparison:
    """It looks for the failures that only `side` has."""

    def __init__(self, pair: Pair, side: int) -> None:
        self._pair, self._side = pair, side
        self._here, self._other = pair.sides[side], pair.sides[1 - side]
        # Cases whose failure came seldom, and has a signature that the other side has too.
        self._races: set[tuple[str, Signature]] = set()

    def _key(self, failure: Failure) -> Signature:
        """With the old names of functions. One may also be a part of a warning's own words."""
        name, old = failure.name.stable, self._pair.change.with_old_names
        return dataclasses.replace(name, sort=old(name.sort), function=old(name.function))

    def _keys(self, seen: Outcome) -> set[Signature]:
        return set(map(self._key, seen.failures))

    def _having(self, failure: Failure, cases: Iterable[Outcome]
                ) -> Iterator[tuple[Outcome, Failure]]:
        wanted = self._key(failure)
        return ((seen, one) for seen in cases for one in seen.failures if self._key(one) == wanted)

    def _has_moved(self, failure: Failure, other: Failure) -> bool:
        """Code that goes into a new function, or comes out of one, takes its bugs along."""
        one, another = self._key(failure), self._key(other)
        names = one.function, another.function
        return dataclasses.replace(one, function=another.function) == another and (
            self._pair.spots.functions.issuperset(names)
            and not self._pair.change.one_sided.isdisjoint(names))

    def _own(self, twins: Twins) -> list[Failure]:
        """The bugs that the twin lacks, up to the first crash, from which the rest may come."""
        seen, twin = twins[self._side], twins[1 - self._side]
        found = []
        for failure in seen.failures:
            if not any((self._key(other) == self._key(failure)
                        or self._key(other) not in self._keys(seen)
                        and self._has_moved(failure, other))
                       and (_needs_no_fault(other) or not _needs_no_fault(failure))
                       for other in twin.failures):
                found.append(failure)
                if failure.crash:
                    break
        return found

    def _is_shared(self, seen: Outcome, failure: Failure) -> bool:
        """Whether any case has shown the same bug on the other side."""
        if (seen.candidate.id, self._key(failure)) in self._races:
            return True
        if not (there := list(self._having(failure, self._other.seen.values()))):
            return False
        case = self._pair.twin(self._side, seen.candidate)
        paths = self._pair.error_paths(self._side, seen)
        same = [other for other, its in there if _is_same_bug(failure, case, its, other.candidate)
                and (_needs_no_fault(failure) or all(other.arcs & arcs for arcs in paths))]
        if self._side == NEW or not same:
            return bool(same)
        # A fix may leave a rare way to its bug.
        return (any(one.candidate.site == case.site or not one.candidate.faults for one in same)
                or len(same) * _RARE >= len(list(self._having(failure, self._here.seen.values()))))

    def _doubt(self, twins: Twins, failure: Failure) -> str:
        """Why the other side may not have come far enough to show the failure."""
        seen, twin = twins[self._side], twins[1 - self._side]
        if twin.error:
            return f"the other side did not get through the case: {twin.error}"
        for other in twin.failures:
            ends = other.is_fatal or other.check in ("recovery", "teardown", "data")
            # What is behind a cured crash is no reason to doubt the cure, if the case goes on.
            corrupts = other.corrupts and not (self._side == OLD and failure.is_fatal)
            if self._key(other) not in self._keys(seen) and (ends or corrupts):
                return f'the other side fails this case too, with "{other.signature}"'
        for earlier in seen.failures[:seen.failures.index(failure)]:
            if earlier.corrupts and self._key(earlier) in self._keys(twin):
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
            if self._side == NEW or twin.fired or not seen.fired:
                own = [one for one in self._own(twins) if not self._is_shared(seen, one)]
                found += [Difference(self._side, twins, failure, doubt=self._doubt(twins, failure))
                          for failure in independent(own)]
        counts = Counter(self._key(one.failure) for one in found)
        return sorted((dataclasses.replace(one, cases=counts[self._key(one.failure)])
                       for one in found), key=lambda one: bool(one.doubt))

    def _again(self, found: Difference) -> Difference | None:
        """The same suspect in the light of the cases that have run since."""
        return next((one for one in self._suspects()
                     if (one.candidate.id, one.failure) == (found.candidate.id, found.failure)),
                    None)

    def _old_races(self, case: Candidate) -> list[Candidate]:
        """With a pause for the new calls; and what a stall sets off, alone and at other times."""
        kinds = {fault.kind for fault in case.faults if "fire" in dict(fault.settings)}
        akin = [one._replace(variant=case.variant) for one in self._other.planner.plan
                if one.kind in kinds and len(one.faults) == 1] if kinds else []
        # Each place once before any a second time.
        turns: Counter[str] = Counter()
        ordered: list[tuple[float, int, Candidate]] = []
        for one in akin:
            turns[one.group] += 1
            ordered.append((turns[one.group] * one.weight, len(ordered), one))
        return [*self._pair.slowed(case), *(one for _, _, one in sorted(ordered)[:_AKIN])]

    def _check(self, suspect: Difference) -> Difference | None:
        """Tries to show the failure on the other side, and to show it again on this one."""
        failure, twin = suspect.failure, suspect.twins[1 - self._side].candidate
        alike = [self._pair.twin(self._side, seen.candidate)
                 for seen, _ in self._having(failure, self._here.seen.values())][:ENOUGH]
        # A race that takes no fault may show on the other side only with another seed.
        if _needs_no_fault(failure) and _names_its_code(failure):
            alike += self._other.base(twin.variant).reseeded(MORE_SEEDS)
        shifted = self._other.start([*alike, *twin.neighbours(),
                                     *(self._old_races(twin) if self._side == NEW else ())])
        first = suspect.candidate._replace(seed=self._here.base().seed)
        is_steady = all(self._key(failure) in self._keys(twins[self._side])
                        for twins in self._pair.run(self._side, first.reseeded(OTHER_SEEDS)))
        shifted()
        if (found := self._again(suspect)) and not is_steady and found.cases < ENOUGH:
            self._pair.run(self._side, first.reseeded(MORE_SEEDS))
            found = self._again(suspect)
        if not found:
            return None
        if not is_steady and found.cases < ENOUGH:
            if self._is_old_race(found):
                self._races.add((found.candidate.id, self._key(failure)))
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
                and not (failure.check == "leaks" and _calls(found.candidate))
                and any(self._having(failure, self._other.seen.values())))

    def has_alone(self, found: Difference) -> bool:
        """For one that another pair has shown, with the same code on this side."""
        cases = [found.candidate, *found.candidate.reseeded(0 if found.is_steady else OTHER_SEEDS)]
        return not any(self._key(found.failure) in self._keys(twins[1 - self._side])
                       for twins in self._pair.run(self._side, cases))

    def _run_twins(self) -> None:
        """A case that has failed on the new code alone, on the way to a line, counts too."""
        paired = {twins[NEW].candidate.id for twins in self._pair.twins}
        self._pair.run(NEW, [
            seen.candidate for id, seen in self._here.seen.items() if id not in paired and (
                seen.error or not seen.is_whole
                or not all(self._is_shared(seen, failure) for failure in seen.failures))])

    def differences(self, wants_all: bool = True) -> list[Difference]:
        """One for each signature, or up to the first sure one. Runs what it takes to tell."""
        if self._side == NEW:
            self._run_twins()
        checked: dict[tuple[str, Signature], Difference | None] = {}
        while True:
            suspects = {(one.candidate.id, self._key(one.failure)): one for one in self._suspects()
                        if self._side == NEW or not one.doubt}
            standing: dict[Signature, list[Difference]] = {}
            for name, found in checked.items():
                if found and name in suspects:
                    standing.setdefault(name[1], []).append(found)
            settled = {signature for signature, found in standing.items()
                       if len(found) >= _CASES or not all(one.doubt for one in found)}
            waiting = [name for name in suspects if name not in checked and name[1] not in settled]
            is_sure = any(not one.doubt for found in standing.values() for one in found)
            if not waiting or is_sure and not wants_all:
                return [min(found, key=lambda one: bool(one.doubt)) for found in standing.values()]
            suspect = suspects[waiting[0]]
            with progress.rerun(f'trying "{suspect.failure.signature}" with other seeds and '
                                "timing, on both sides"):
                checked[waiting[0]] = self._check(suspect)
