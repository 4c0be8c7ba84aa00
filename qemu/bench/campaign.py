# SPDX-License-Identifier: GPL-2.0
"""
Three sweeps of each workload on Linux 7.3: every single fault; the same with all of the ULP's
fixes; and stalls and second faults for a while. The same command goes on with them.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from runner import host, paths
from runner.build import kernel as kernels
from runner.results import folder as results
from runner.spec import known_bugs, rules, schema, workload

from . import changes

PARTS = (SINGLE, FIXED, DEEP) = ("single", "fixed", "deep")
DEEP_SECONDS = 1200
SLICE_SECONDS = 300
KERNEL = "debian-7.3"
# Debian's build lacks SMC, so that workload gets a build of Debian's source.
FROM_SOURCE = {("smc", KERNEL)}
# Without it, RDS crashes at the end of every case.
NEEDED = {"rds": ["rds-flush-paths-at-unload.patch"]}
# Without it, many cases of NFS end in a storm before they recover and can meet a second fault.
NEEDED_TO_RECOVER = {"nfs": ["xprtrdma-reconnect-pause.patch"]}


def fixes(name: str, part: str, kernel: str) -> list[str]:
    if part == FIXED:
        return known_bugs.fixes_for(name, kernel)
    return NEEDED.get(name, []) + (NEEDED_TO_RECOVER.get(name, []) if part == DEEP else [])


def kernel_option(name: str, kernel: str) -> str:
    return f"--kernel={kernels.top_of(kernel) if (name, kernel) in FROM_SOURCE else kernel}"


def options(name: str, part: str, kernel: str) -> list[str]:
    words = [kernel_option(name, kernel),
             *(f"--patch={known_bugs.FIXES / fix}" for fix in fixes(name, part, kernel))]
    if part == DEEP:
        return words
    kinds = [kind.name for kind in schema.load().kinds.values() if "place" not in kind.events
             and (workload.find(name).sources or not kind.is_in_ulp)]
    return [*words, "--depth=1", f"--only={','.join(kinds)}"]


def deep_seconds(out: Path) -> float:
    return sum(record.host_seconds for record in results.records([out])
               if record.depth > 1 or record.kind == "stall")


def sweep(words: list[str], out: Path, part: str, limit: float) -> tuple[dict[str, Any], float]:
    """Returns its summary, and its CPU seconds in this command and the earlier ones."""
    clock = out.with_suffix(".seconds")
    spent = float(clock.read_text()) if clock.exists() else 0.0
    while True:
        before, budget = changes.cpu_seconds(), round(max(min(limit - spent, SLICE_SECONDS), 1))
        done = subprocess.run([paths.ROOT / "qemu/rxe-fi", "sweep", *words, "--json", "-j1",
                               f"--out={out}", f"--budget={budget}"],
                              capture_output=True, text=True)
        if not done.stdout:
            sys.exit(f"{out}: {done.stderr}")
        clock.write_text(str(spent := spent + changes.cpu_seconds() - before))
        summary: dict[str, Any] = json.loads(done.stdout)
        if (not summary["left_out"] or spent >= limit
                or part == DEEP and deep_seconds(out) >= DEEP_SECONDS):
            return summary, spent


def is_from_peer(found: results.Finding) -> bool:
    """It may be a security bug, so the known bugs do not have it."""
    return any(rule.is_from_peer for rule in rules.parse_all(found.rules))


def is_expected(found: results.Finding, applied: list[str]) -> bool:
    """A bug whose fix was applied explains nothing."""
    with_variant = found.command.split()[2]
    bugs = known_bugs.explaining([found.signature, *found.also], with_variant)
    return found.blame == "fault" or any(set(bug.fixes[:1]).isdisjoint(applied) for bug in bugs)


def measure(name: str, part: str, args: argparse.Namespace) -> bool:
    out = args.out / Path(args.kernel).name / f"{name}-{part}"
    summary, seconds = sweep([name, *options(name, part, args.kernel)], out, part, args.limit)
    findings = results.findings([out])
    peers = list(filter(is_from_peer, findings))
    applied = fixes(name, part, args.kernel)
    new = [found for found in findings if found not in peers and not is_expected(found, applied)]
    lines = "".join(f"{counts['with_faults']} of {counts['lines']} lines; "
                    for counts in summary["coverage"].values())
    print(f"{name}, {part}: {summary['cases']} cases in {seconds / 60:.0f} CPU minutes, "
          f"{summary['errors']} errors, {summary['left_out']} left out; {lines}"
          f"{len(findings)} findings, {len(peers)} from a bad peer, {len(new)} unexplained",
          *(f"  {found.signature}\n    {found.path}" for found in new), sep="\n", flush=True)
    is_whole = not summary["left_out"] or part == DEEP and deep_seconds(out) >= DEEP_SECONDS
    return is_whole and not (new or summary["errors"] or summary["untested"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=workload.names())
    parser.add_argument("--kernel", default=KERNEL)
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--limit", type=float, default=float("inf"), metavar="SECONDS",
                        help="of CPU time, for each sweep")
    parser.add_argument("--out", type=Path, default=Path("build/campaign"))
    args = parser.parse_args()
    host.install("kernel")
    passed = [measure(name, part, args) for name in args.workloads for part in args.part or PARTS
              if part != FIXED or known_bugs.of(name)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
