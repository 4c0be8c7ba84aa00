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

from runner import host, paths

TARGETS = {"debian-6.12": 3600, "debug": 1200}
TARGET_SPEEDUP = 1.8
TURNS = 2


def sweep(workload: str, kernel: str, out: Path, cases: int, jobs: int,
          root: Path = paths.ROOT) -> tuple[float, float]:
    """Returns the elapsed and CPU seconds."""
    before = os.times()
    done = subprocess.run([root / "qemu/rxe-fi", "sweep", workload, f"--kernel={kernel}",
                           f"--cases={cases}", f"-j{jobs}", f"--out={out}", "--json"],
                          capture_output=True, text=True)
    if not done.stdout or json.loads(done.stdout)["errors"]:
        sys.exit(f"the sweep failed: {done.stderr}")
    after = os.times()
    return (after.elapsed - before.elapsed, after.children_user - before.children_user +
            after.children_system - before.children_system)


def compare(workload: str, kernel: str, cases: int, revision: str) -> None:
    """The two sweeps take turns, so that a change in the host's load falls on both."""
    with tempfile.TemporaryDirectory(prefix="rxe-fi-bench-") as scratch:
        other = Path(scratch, "other")
        host.run("git", "clone", "-q", "--no-checkout", paths.ROOT, other)
        host.run("git", "checkout", "-q", revision, cwd=other)
        seconds = {other: 0.0, paths.ROOT: 0.0}
        for turn in range(TURNS + 1):
            for number, root in enumerate(seconds):
                _, cpu = sweep(workload, kernel, Path(scratch, str(number)),
                               cases // TURNS if turn else 10, 1, root)
                seconds[root] += cpu if turn else 0
    before, now = (cpu / (cases // TURNS * TURNS) for cpu in seconds.values())
    print(f"{workload} on {kernel}, {cases} cases: {now:.2f} CPU seconds each, against "
          f"{before:.2f} with {revision}: {now / before:.2f} times as much", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="rnbd")
    parser.add_argument("--kernel", action="append", choices=TARGETS)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--against", metavar="REVISION", help="compare with that commit instead")
    args = parser.parse_args()

    for kernel in args.kernel or TARGETS:
        if args.against:
            compare(args.workload, kernel, args.cases, args.against)
            continue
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
