# SPDX-License-Identifier: GPL-2.0
"""One workload on the old code or on the new, and the cases that have run on it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

from ..build import module_build
from ..coverage.parser import Source
from ..run.rig import Rig
from ..search.candidate import Candidate
from ..search.executor import Executor
from ..search.guests import GuestExecutor
from ..search.loop import Workers
from ..search.outcome import Outcome
from ..search.plan import Scope
from ..search.planner import Planner


class Side:
    def __init__(self, number: int, rig: Rig, executor: Executor, workers: Workers,
                 like: "Side | None" = None) -> None:
        """`like` is the same side of the first workload of this ULP, unless this is that."""
        self.rig, self.executor, self._workers = rig, executor, workers
        self.statements = executor.statements
        self.planner: Planner = Planner(executor, Scope(), like.planner if like else None)
        self._baseline = executor.baseline._replace(side=number)
        # By id. Only the main thread adds to it.
        self.seen: dict[str, Outcome] = {}

    def base(self, variant: str = "") -> Candidate:
        return self._baseline._replace(variant=variant)

    @functools.cached_property
    def headers(self) -> list[Source]:
        """Those of the kernel's source that our builds have a copy of."""
        return [Source(str(path), path.read_text(errors="replace"))
                for build in self.rig.built if build != self.rig.driver
                for path in sorted(build.rglob("*.h"))
                if module_build.has_read(build, str(path.relative_to(build)))]

    def _known(self, case: Candidate) -> Outcome | None:
        return self.seen.get(case.id) or self.executor.recall(case)

    def alone(self, case: Candidate) -> Outcome:
        """The case's outcome outside a batch. This is for a worker."""
        known = self._known(case)
        return known if known and not known.is_batched else self.executor.run_alone(case).bare

    def without_checker(self, case: Candidate) -> Outcome:
        """The case's outcome on another build of the same source."""
        executor = GuestExecutor(dataclasses.replace(self.rig.target, checker=False),
                                 self.rig.workload, case.seed, excuses_stock_bugs=False)
        return executor.recall(case) or executor.run_alone(case, in_new_qemu=True)

    def outcomes(self, cases: Sequence[Candidate]) -> list[Outcome]:
        """As far as they can, the cases share a batch. This is for a worker."""
        found = {case: known for case in cases if (known := self._known(case))}
        unknown = (case for case in dict.fromkeys(cases) if case not in found)
        for _, batch in itertools.groupby(list(unknown), lambda case: case.batch or case.id):
            found.update((one.candidate, one.bare) for one in self.executor.run(list(batch)))
        return [found[case] for case in cases]

    def note(self, outcome: Outcome) -> None:
        earlier = self.seen.get(outcome.candidate.id)
        if not earlier or earlier.is_batched:
            self.seen[outcome.candidate.id] = outcome
        if not (self.statements.normal or outcome.candidate.faults):
            self.statements.normal = outcome.arcs

    def start(self, cases: Iterable[Candidate]) -> Callable[[], list[Outcome]]:
        """Has the workers run each case alone. Returns what waits for them."""
        cases = list(cases)
        futures = {id: self._workers.submit(self.alone, case)
                   for id, case in {case.id: case for case in cases}.items()}

        def wait() -> list[Outcome]:
            for future in futures.values():
                self.note(future.result())
            return [self.seen[case.id] for case in cases]

        return wait
