# SPDX-License-Identifier: GPL-2.0
"""The memory and disk that a sweep's bookkeeping needs for 1,000 cases and for 10,000.

That many guests take hours, so the cases here pass without one. The scheduler, the backlog, the
journal and the summaries are the real ones.
"""

import dataclasses
import resource
import tempfile
from pathlib import Path
from typing import Any, Iterable, cast

from runner.protocol.transcript import End, Transcript
from runner.spec.case import Case
from runner.sweep import store
from runner.sweep.engine import Limits, Sweep
from runner.sweep.job import Fault, Job
from runner.sweep.summary import Summary
from runner.sweep.trial import Trial
from runner.verdict.judge import judge

SITE = "client0 post_send send post<write<request"
PASSED = judge(Transcript(End.PAUSED, b"[   36.125000] rxe-fi: done\n"), Case())


class NoGuest:
    """In the place of a Subject, and of a Watcher."""

    baseline_job = Job("none", (), 0, 1)

    def __init__(self, cases: int) -> None:
        self._cases = cases

    def run(self, job: Job, folder: Path, warm: bool) -> Trial:
        return Trial(job, cast(Any, None), Case(), PASSED, 1.25)

    def learn_from(self, trial: Trial) -> Iterable[Job]:
        if trial.job.faults:
            return []
        return (dataclasses.replace(trial.job, weight=1, site=SITE, faults=(Fault("fail_verb", (
            ("device", "client0"), ("verb", "post_send"), ("caller", "write_request"),
            ("nth", str(nth + 1))), "run"),)) for nth in range(self._cases))

    def open(self, *_: object) -> None:
        pass

    case = finding = save = open


def main() -> None:
    for cases in 1000, 10000:
        stand_in = cast(Any, NoGuest(cases))
        settings = store.Settings(["none"], "none", [], False, 1, 0, 1, True, [], 1, 1)
        with tempfile.TemporaryDirectory(prefix="rxe-fi-bench-") as scratch:
            out = Path(scratch)
            Sweep(out, settings, {"none": stand_in}, stand_in).run(Limits(2))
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
