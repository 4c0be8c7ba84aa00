# SPDX-License-Identifier: GPL-2.0
"""How many cases a sweep of each workload runs in a core-hour.

The time is all that the sweep uses once its modules are built and its guests booted: its
censuses too, and the runs that shrink and confirm its findings, which do not count as cases. Each
revision has a cache of its own in build/.
"""

import argparse
import dataclasses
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
TURNS = 2


@dataclass
class Sweep:
    root: Path          # of the runner
    cache: Path
    out: Path
    words: list[str]
    cases: int = 0
    left: int = 0
    seconds: float = 0.0    # of CPU time

    @property
    def rate(self) -> float:
        return 3600 * self.cases / self.seconds

    def go_on(self, cases: int, *options: str) -> float:
        """Returns the elapsed seconds."""
        before = os.times()
        done = subprocess.run([self.root / "qemu/rxe-fi", "sweep", *self.words, f"--cases={cases}",
                               "-j1", *options, f"--out={self.out}", "--json"],
                              capture_output=True, text=True,
                              env={**os.environ, "RXE_FI_CACHE": str(self.cache)})
        after = os.times()
        if not done.stdout or (summary := json.loads(done.stdout))["errors"]:
            sys.exit(f"the sweep of {self.words[0]} failed: {done.stderr}")
        self.cases, self.left = summary["cases"], summary["left_out"]
        self.seconds += (after.children_user - before.children_user +
                         after.children_system - before.children_system)
        return after.elapsed - before.elapsed

    def after_warm_up(self, drawn: int) -> "Sweep":
        """Shards are drawn by a hash, so one of about `drawn` cases is a sample of the plan."""
        for cpus in 2, 1:
            self.go_on(1, f"--cpus={cpus}")
            shutil.rmtree(self.out)
        # A sweep would take its censuses from there.
        for store in self.cache.glob("outcomes-*"):
            shutil.rmtree(store)
        shard = [f"--shard=1/{max(self.left // drawn, 1)}"] if drawn else []
        return Sweep(self.root, self.cache, self.out, [*self.words, *shard])


def take_turns(ours: Sweep, others: list[Sweep], cases: int, cap: float | None) -> None:
    """So that a change in the host's load falls on all."""
    for turn in range(1, TURNS + 1):
        total = cases * turn // TURNS
        ours.go_on(total - ours.cases)
        for other in others:
            if not cap:
                other.go_on(total - other.cases)
            elif (budget := round(cap * ours.seconds - other.seconds)) > 0:
                other.go_on(total - other.cases, f"--budget={budget}")


def speedup(sweep: Sweep, cases: int) -> float:
    sweep.go_on(1)
    twin = dataclasses.replace(sweep, out=Path(f"{sweep.out}-twin"))
    shutil.copytree(sweep.out, twin.out)
    return sweep.go_on(cases) / twin.go_on(cases, "-j2")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=workloads.names())
    parser.add_argument("--kernel", default=kernel.DEFAULT)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--drawn", action="store_true", help="draw the cases from the whole plan")
    parser.add_argument("--against", metavar="REVISION", help="compare with that commit")
    parser.add_argument("--cap", type=float, metavar="FACTOR",
                        help="stop that commit's sweep when it has taken so many times as long")
    parser.add_argument("--two-cores", action="store_true", help="compare -j2 with -j1 instead")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="rxe-fi-bench-") as scratch:
        roots = {"now": paths.ROOT}
        if args.against:
            roots[args.against] = other = Path(scratch, "other")
            host.run("git", "clone", "-q", "--no-checkout", paths.ROOT, other)
            host.run("git", "checkout", "-q", args.against, cwd=other)
        for name in args.workloads:
            ours, *others = (
                Sweep(root, paths.ROOT / "build/caches" / revision, Path(scratch, name, revision),
                      [name, f"--kernel={args.kernel}"]).after_warm_up(args.cases * args.drawn)
                for revision, root in roots.items())
            if args.two_cores:
                print(f"{name:15} -j2 is {speedup(ours, args.cases):.2f} times as fast")
                continue
            take_turns(ours, others, args.cases, args.cap)
            print(f"{name:15} {ours.cases} cases in {ours.seconds:.0f} s, {ours.rate:.0f} per "
                  f"core-hour (target {TARGET})", *(
                      f"{ours.rate / one.rate:.2f} times the rate of {args.against}, with "
                      f"{one.cases} in {one.seconds:.0f} s" for one in others),
                  sep="; ", flush=True)


if __name__ == "__main__":
    main()
