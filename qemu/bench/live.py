# SPDX-License-Identifier: GPL-2.0
"""One case that has to wait for a reconnect, sealed and then live."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from runner.run import live
from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import rules, workload
from runner.spec.case import Case
from runner.verdict.result import Result

WORKLOAD, RULE = "rnbd-multipath", "remote_access:device=server0,phase=run,nth=5"
TARGET = 30


def timed(name: str, run: Callable[[], Result]) -> float:
    started = time.monotonic()
    result = run()
    seconds = time.monotonic() - started
    print(f"{name:<7}{seconds:7.2f} s   verdict {result.verdict}, "
          f"recovered after {result.recovery_seconds} s of guest time")
    if result.verdict != "pass":
        sys.exit(f"the {name} run did not pass")
    return seconds


def main() -> int:
    rig = Rig(Target(), workload.find(WORKLOAD))
    case = Case(rules.parse_all([RULE]))
    print(f"rxe-fi run {WORKLOAD} -f {RULE}")
    with tempfile.TemporaryDirectory() as scratch:
        rig.run(case, Path(scratch))        # makes the snapshot
        sealed = timed("sealed", lambda: rig.run(case, Path(scratch)))
        ratio = timed("live", lambda: live.run(rig, case, Path(scratch), 1)) / sealed
    print(f"sealed is {ratio:.0f} times as fast (target: {TARGET})")
    return ratio < TARGET


if __name__ == "__main__":
    sys.exit(main())
