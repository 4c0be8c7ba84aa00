# SPDX-License-Identifier: GPL-2.0
"""The memory and disk that a sweep's bookkeeping needs for 1,000 cases and for 10,000.

That many guests take hours, so the cases here pass without one. The planner, the queue, the store,
the journal and the summaries are the real ones.
"""

import resource
import tempfile
from collections.abc import Sequence
from pathlib import Path

from runner.coverage import statements
from runner.coverage.statements import Statements
from runner.objectives.sweep import Sweep
from runner.results.folder import Settings
from runner.results.summary import Summary
from runner.search import plan
from runner.search.candidate import Candidate
from runner.search.census import Census
from runner.search.executor import Executor, Rounds
from runner.search.loop import Limits, Workers
from runner.search.outcome import Outcome
from runner.search.store import Store
from runner.verdict.failure import Failure

CALL = {"type": "dma", "dev": "client0", "ulp": "ulp", "stack": "map@ulp,write@ulp,submit_bio"}


class NoGuest(Executor):
    def __init__(self, calls: int, store: Store) -> None:
        super().__init__(Candidate("none", (), 0, 1), (), store)
        self._censuses = {phase: Census([CALL] * (calls if phase == "run" else 0))
                          for phase in plan.PHASES}

    @property
    def statements(self) -> Statements:
        return statements.of((), ())

    @property
    def has_kmemleak(self) -> bool:
        return False

    def devices(self, variant: str) -> Sequence[str]:
        return ()

    def command(self, candidate: Candidate) -> str:
        return ""

    def _key(self, candidate: Candidate) -> str:
        return candidate.id

    def _is_excused(self, failure: Failure) -> bool:
        return False

    def _run_case(self, candidate: Candidate, in_new_qemu: bool) -> Outcome:
        return Outcome(candidate, censuses={} if candidate.faults else self._censuses)

    def _run_rounds(self, batch: Sequence[Candidate]) -> Rounds:
        return Rounds(list(map(Outcome, batch)), None)


def main() -> None:
    for cases in 1000, 10000:
        settings = Settings(["none"], "none", [], False, 1, 0, 1, True, [], 1, 1)
        with tempfile.TemporaryDirectory(prefix="rxe-fi-bench-") as scratch, Workers(2) as workers:
            out = Path(scratch, "out")
            # Each call fails once, and for good.
            executor = NoGuest(cases // 2, Store(Path(scratch, "store")))
            Sweep(out, settings, {"none": executor}, lambda *_: None, print).run(workers, Limits())
            summary = Summary(out, ())
            for name, write in ("ktap", summary.write_ktap), ("junit", summary.write_junit):
                with (out / name).open("w") as file:
                    write(file)
            disk = sum(path.stat().st_size for path in out.rglob("*"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"{summary.verdicts.total()} cases: peak memory {peak / 1024:.1f} MiB, "
              f"disk {disk / 2**20:.1f} MiB", flush=True)


if __name__ == "__main__":
    main()
