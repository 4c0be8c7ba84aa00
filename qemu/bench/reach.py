# SPDX-License-Identifier: GPL-2.0
"""
How much of what real patches change a sweep runs: the statements of each ULP's RDMA code that are
new or differ in Linux 7.3, beside 6.12. The same command goes on with its sweeps.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

from runner import paths
from runner.build import debian
from runner.change.edits import NEW, Edit, in_folder
from runner.coverage import summary as coverage
from runner.spec import known_bugs, workload

RDMA_CODE = {
    "rnbd": ["drivers/infiniband/ulp/rtrs/*"],
    "rds": ["net/rds/ib*", "net/rds/rdma*"],
    "nvme": ["drivers/nvme/*/rdma.c"],
    "nfs": ["net/sunrpc/xprtrdma/*"],
    "srp": ["drivers/infiniband/ulp/srp*"],
    "iser": ["drivers/infiniband/ulp/iser*"],
    "9p": ["net/9p/trans_rdma.c"],
    "smbdirect": ["fs/smb/*smbdirect*", "fs/smb/server/transport_rdma.c"],
    "smc": [f"net/smc/smc_{name}.c" for name in ("ib", "wr", "llc", "cdc")],
}
# Debian's 7.3 lacks SMC, so all of this code in 6.12 stands in.
WHOLE = {"smc": "debian-6.12"}
ERROR_BRANCHES = ("rnbd", "rds", "nvme")
LINES_TARGET, BRANCHES_TARGET = 0.9, 0.85
SLICE_SECONDS = 120


def changed(name: str, lines: set[tuple[str, int]]) -> set[tuple[str, int]]:
    """Those of the `lines`, each the first of a statement, whose statement differs."""
    own = {line for line in lines if any(fnmatch(line[0], glob) for glob in RDMA_CODE[name])}
    if name in WHOLE:
        return own
    found = set()
    for file in {file for file, _ in own}:
        old, new = (in_folder(debian.source(series), file) or "" for series in ("6.12", "7.3"))
        edit = Edit(file, (old, new))
        found |= {(file, statement.first) for hunk in edit.hunks for number in hunk[NEW]
                  if (statement := edit.sources[NEW].at(number))}
    return found & own


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def sweep(name: str, out: Path, *limit: str) -> int:
    """Returns the number of cases so far. A crash at every unload would lose the counters."""
    sources = workload.find(name).sources
    fixes = [known_bugs.FIXES / "rds-flush-paths-at-unload.patch"] if name == "rds" else []
    done = subprocess.run(
        [paths.ROOT / "qemu/rxe-fi", "sweep", "--json", "-j1", f"--out={out}", *limit,
         *(load.name for load in workload.shipped() if load.sources == sources),
         f"--kernel={WHOLE.get(name, 'debian-7.3')}", *(f"--patch={fix}" for fix in fixes)],
        capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"{name}: {done.stderr}")
    return int(json.loads(done.stdout)["cases"])


def measure(name: str, out: Path, seconds: int) -> None:
    """The sweep ends early once it has met the targets. Its builds do not count."""
    clock = out.with_suffix(".seconds")
    cases = sweep(name, out, "--cases=1")
    spent = float(clock.read_text()) if clock.exists() else 0.0
    while True:
        summary = coverage.load(out.glob(f"{coverage.FOLDER}/*"))
        lines = changed(name, summary.all.lines)
        share = len(lines & summary.sweep.lines) / len(lines)
        errors = [taken for line, taken in summary.errors_taken().items()
                  if any(fnmatch(line[0], glob) for glob in RDMA_CODE[name])]
        if spent >= seconds - 10 or share >= LINES_TARGET and (
                name not in ERROR_BRANCHES or sum(errors) >= BRANCHES_TARGET * len(errors)):
            break
        before, earlier = children_cpu(), cases
        cases = sweep(name, out, f"--budget={min(SLICE_SECONDS, round(seconds - spent))}")
        clock.write_text(str(spent := spent + children_cpu() - before))
        if cases == earlier:
            break
    reasons = summary.reasons()
    missed = sorted(lines - summary.sweep.lines)
    print(f"{name}: {len(lines) - len(missed)} of {len(lines)} lines ({share:.0%}), "
          f"{sum(errors)} of {len(errors)} error branches ({sum(errors) / len(errors):.0%}); "
          f"{cases} cases in {spent:.0f} CPU seconds")
    for reason, count in Counter(reasons[line] for line in missed).most_common():
        functions = Counter(summary.functions[line] for line in missed if reasons[line] == reason)
        print(f"  {count}, {reason}:",
              ", ".join(f"{function} {count}" for function, count in functions.most_common(12)))
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=list(RDMA_CODE))
    parser.add_argument("--seconds", type=int, default=900, help="of CPU time, for each")
    parser.add_argument("--out", type=Path, default=Path("build/reach"))
    args = parser.parse_args()
    for name in args.workloads:
        measure(name, args.out / name, args.seconds)


if __name__ == "__main__":
    main()
