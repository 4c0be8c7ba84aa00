# SPDX-License-Identifier: GPL-2.0
"""How many cases a sweep of each workload runs in a core-hour.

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
from dataclasses import dataclass
from pathlib import Path

from runner import host, paths
from runner.build import kernel
from runner.spec import workload as workloads

TARGET = 18000
WARM_UP = 10
TURNS = 2


@dataclass
class Sweep:
    root: Path          # of the runner
    out: Path
    words: list[str]
    cases: int = 0
    left: int = 0

    def go_on(self, cases: int, jobs: int = 1) -> tuple[float, float]:
        """Returns the elapsed and CPU seconds."""
        before = os.times()
        done = subprocess.run([self.root / "qemu/rxe-fi", "sweep", *self.words, f"--cases={cases}",
                               f"-j{jobs}", f"--out={self.out}", "--json"],
                              capture_output=True, text=True)
        after = os.times()
        if not done.stdout or (summary := json.loads(done.stdout))["errors"]:
            sys.exit(f"the sweep of {self.words[0]} failed: {done.stderr}")
        self.cases, self.left = summary["cases"], summary["left_out"]
        return (after.elapsed - before.elapsed, after.children_user - before.children_user +
                after.children_system - before.children_system)


def warmed_up(root: Path, out: Path, words: list[str], drawn: int) -> Sweep:
    """Shards are drawn by a hash, so one of about `drawn` cases is a sample of the whole plan."""
    sweep = Sweep(root, out, words)
    sweep.go_on(WARM_UP)
    if drawn:
        shutil.rmtree(out)
        sweep = Sweep(root, out, [*words, f"--shard=1/{max(sweep.left // drawn, 1)}"])
        sweep.go_on(1)
    return sweep


def rates(sweeps: list[Sweep], cases: int) -> list[float]:
    """The sweeps take turns, so that a change in the host's load falls on all."""
    before = [sweep.cases for sweep in sweeps]
    turns = [[sweep.go_on(cases // TURNS)[1] for sweep in sweeps] for _ in range(TURNS)]
    return [3600 * (sweep.cases - first) / sum(seconds)
            for sweep, first, seconds in zip(sweeps, before, zip(*turns))]


def speedup(sweep: Sweep, cases: int) -> float:
    twin = Sweep(sweep.root, Path(f"{sweep.out}-twin"), sweep.words)
    shutil.copytree(sweep.out, twin.out)
    return sweep.go_on(cases)[0] / twin.go_on(cases, 2)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=workloads.names())
    parser.add_argument("--kernel", default=kernel.DEFAULT)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--drawn", action="store_true", help="draw the cases from the whole plan")
    parser.add_argument("--against", metavar="REVISION", help="compare with that commit")
    parser.add_argument("--two-cores", action="store_true", help="compare -j2 with -j1 instead")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="rxe-fi-bench-") as scratch:
        roots = [paths.ROOT]
        if args.against:
            roots.append(Path(scratch, "other"))
            host.run("git", "clone", "-q", "--no-checkout", paths.ROOT, roots[1])
            host.run("git", "checkout", "-q", args.against, cwd=roots[1])
        for name in args.workloads:
            sweeps = [warmed_up(root, Path(scratch, f"{name}-{number}"),
                                [name, f"--kernel={args.kernel}"], args.cases if args.drawn else 0)
                      for number, root in enumerate(roots)]
            if args.two_cores:
                print(f"{name:15} -j2 is {speedup(sweeps[0], args.cases):.2f} times as fast")
                continue
            now, *before = rates(sweeps, args.cases)
            print(f"{name:15} {now:6.0f} cases per core-hour (target {TARGET})", *(
                f"{now / rate:.2f} times the {rate:.0f} of {args.against}" for rate in before),
                sep="; ", flush=True)


if __name__ == "__main__":
    main()
