# SPDX-License-Identifier: GPL-2.0
"""How many cases a sweep runs in a core-hour, and what a second core adds.

The cases are the first of a plain sweep, after its census and with its snapshots made. The time
includes the runs that shrink and confirm their findings, which do not count as cases.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from runner import paths

TARGETS = {"debian-6.12": 3600, "debug": 1200}
TARGET_SPEEDUP = 1.8


def sweep(workload: str, kernel: str, out: Path, cases: int, jobs: int) -> tuple[float, float]:
    """Returns the elapsed and CPU seconds."""
    before = os.times()
    done = subprocess.run([paths.ROOT / "qemu/rxe-fi", "sweep", workload, f"--kernel={kernel}",
                           f"--cases={cases}", f"-j{jobs}", f"--out={out}", "--json"],
                          capture_output=True, text=True)
    if not done.stdout or json.loads(done.stdout)["errors"]:
        sys.exit(f"the sweep failed: {done.stderr}")
    after = os.times()
    return (after.elapsed - before.elapsed, after.children_user - before.children_user +
            after.children_system - before.children_system)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="rnbd")
    parser.add_argument("--kernel", action="append", choices=TARGETS)
    parser.add_argument("--cases", type=int, default=100)
    args = parser.parse_args()

    for kernel in args.kernel or TARGETS:
        with tempfile.TemporaryDirectory(prefix="rxe-fi-bench-") as scratch:
            one, two = Path(scratch, "one"), Path(scratch, "two")
            sweep(args.workload, kernel, one, 10, 2)
            shutil.copytree(one, two)
            both, _ = sweep(args.workload, kernel, two, args.cases, 2)
            single, cpu = sweep(args.workload, kernel, one, args.cases, 1)
        print(f"{args.workload} on {kernel}, {args.cases} cases: {3600 * args.cases / cpu:.0f} per "
              f"core-hour (target {TARGETS[kernel]}); {single:.0f} s with -j1, {both:.0f} s with "
              f"-j2, {single / both:.2f} times as fast (target {TARGET_SPEEDUP})", flush=True)


if __name__ == "__main__":
    main()
