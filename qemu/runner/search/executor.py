# SPDX-License-Identifier: GPL-2.0
"""Running the candidates of one workload on one build, alone or in batches."""

import abc
import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..coverage.statements import Statements
from ..verdict.failure import Failure
from .candidate import Candidate
from .outcome import Outcome
from .store import Store

MAX_BATCH = 16
# A batch that fails has to run again. It is sized so that about this share of them do, which is
# higher where a round saves more of a case.
_FAILING_SHARE = {"setup": 0.5, "run": 0.25}


class Rounds(NamedTuple):
    """What a batch's guest did."""

    outcomes: list[Outcome]     # for each candidate; all have the failures of the whole batch
    stopped_at: int | None      # the round of the first failure or error, unless it came later


class Executor(abc.ABC):
    """GuestExecutor is the real one. The tests have a fake."""

    def __init__(self, baseline: Candidate, variants: Sequence[str], store: Store) -> None:
        self.baseline, self.variants, self._store = baseline, variants, store
        self._cases: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()

    @property
    @abc.abstractmethod
    def statements(self) -> Statements:
        ...

    @property
    @abc.abstractmethod
    def has_kmemleak(self) -> bool:
        ...

    @abc.abstractmethod
    def devices(self, variant: str) -> Sequence[str]:
        ...

    @abc.abstractmethod
    def command(self, candidate: Candidate) -> str:
        """The line of shell that runs the case."""

    @abc.abstractmethod
    def _key(self, candidate: Candidate) -> str:
        """Its name in the store."""

    @abc.abstractmethod
    def _is_excused(self, failure: Failure) -> bool:
        ...

    @abc.abstractmethod
    def _run_case(self, candidate: Candidate, in_new_qemu: bool) -> Outcome:
        """The outcome has the excused failures too."""

    @abc.abstractmethod
    def _run_rounds(self, batch: Sequence[Candidate]) -> Rounds:
        ...

    def _unexcused(self, outcome: Outcome) -> Outcome:
        return dataclasses.replace(outcome, failures=tuple(
            failure for failure in outcome.failures if not self._is_excused(failure)))

    def _stored(self, outcome: Outcome) -> Outcome:
        if not outcome.is_lost:
            self._store.put(self._key(outcome.candidate), outcome)
        return self._unexcused(outcome)

    def recall(self, candidate: Candidate) -> Outcome | None:
        """What an earlier command has seen of this case on this build."""
        if not (outcome := self._store.get(self._key(candidate))):
            return None
        outcome = self._unexcused(
            dataclasses.replace(outcome, candidate=candidate, is_recalled=True))
        # A failure of a batch that another command excused may have been any round's.
        return None if outcome.is_batched and outcome.failures else outcome

    def witnesses(self) -> list[Outcome]:
        return self._store.witnesses()

    def run_alone(self, candidate: Candidate, in_new_qemu: bool = False) -> Outcome:
        return self._stored(self._run_case(candidate, in_new_qemu))

    def batch_size(self, first: Candidate) -> int:
        """A scan by kmemleak costs more than all the rounds before it."""
        if first.kmemleak:
            return MAX_BATCH
        cases_per_failure = (self._cases[first.batch] + MAX_BATCH) / (
            self._failures[first.batch] + 1)
        return max(1, min(int(_FAILING_SHARE[first.phase] * cases_per_failure), MAX_BATCH))

    def run(self, batch: Sequence[Candidate]) -> list[Outcome]:
        """A failure, an error or a rule that did not fire is always that of a case run alone."""
        found = {outcome.candidate: outcome
                 for outcome in self._split(sorted(batch, key=lambda one: one.time))}
        outcomes = [found[one] for one in batch]
        self._cases[batch[0].batch] += len(batch)
        if len(batch) == 1 and outcomes[0].failures:
            self._failures[batch[0].batch] += 1
        return outcomes

    def _split(self, batch: Sequence[Candidate]) -> list[Outcome]:
        if len(batch) < 2:
            return list(map(self.run_alone, batch))
        rounds = self._run_rounds(batch)
        if not any(one.error or self._unexcused(one).failures for one in rounds.outcomes):
            # A ULP that keeps its connection through a teardown has no second setup to fail.
            self._failures[batch[0].batch] += sum(not one.is_tested for one in rounds.outcomes)
            return [self._stored(one) if one.is_tested else self.run_alone(one.candidate)
                    for one in rounds.outcomes]
        self._failures[batch[0].batch] += 1
        if (at := rounds.stopped_at) is not None:
            parts = batch[at:at + 1], [*batch[:at], *batch[at + 1:]]
        else:
            parts = batch[:len(batch) // 2], list(batch[len(batch) // 2:])
        # Failures that have turned out to be common make the parts smaller still.
        size = self.batch_size(batch[0])
        return [outcome for part in parts for start in range(0, len(part), size)
                for outcome in self._split(part[start:start + size])]
