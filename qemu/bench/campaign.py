# SPDX-License-Identifier: GPL-2.0
"""What sweeps still find once each ULP has all its fixes. The same command goes on with them."""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runner import host, paths
from runner.spec import known_bugs, workload
from runner.results import folder as results


def fixes(name: str, kernel: str) -> list[Path]:
    files = dict.fromkeys(known_bugs.FIXES / bug.fixes[0]
                          for bug in known_bugs.of(name) if bug.fixes)
    return [file for file in files
            if file.parent == known_bugs.FIXES or kernel.endswith(file.parent.name)]


def is_expected(signatures: list[str], name: str) -> bool:
    """A bug that has a fix explains nothing here: the fix was applied."""
    return any(not bug.fixes for bug in known_bugs.explaining(signatures, name))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD",
                        default=[one.name for one in workload.shipped() if known_bugs.of(one.name)])
    parser.add_argument("--kernel", default="debug-7.3")
    parser.add_argument("--budget", default="1200", metavar="SECONDS",
                        help="for each workload, on one core")
    parser.add_argument("--out", type=Path, default=Path("build/campaign"))
    args = parser.parse_args()

    def sweep(name: str) -> bool:
        out = args.out / args.kernel / name
        done = subprocess.run(
            [paths.ROOT / "qemu/rxe-fi", "sweep", name, "--json", "-j1", f"--out={out}",
             f"--kernel={args.kernel}", f"--budget={args.budget}",
             *(f"--patch={file}" for file in fixes(name, args.kernel))],
            capture_output=True, text=True)
        if not done.stdout:
            print(f"{name}: {done.stderr}", flush=True)
            return False
        result, findings = json.loads(done.stdout), results.findings([out])
        new = [found for found in findings if found.blame != "fault"
               and not is_expected([found.signature, *found.also], name)]
        print(f"{name}: {result['cases']} cases, {result['errors']} errors, "
              f"{result['left_out']} left out; {len(findings)} findings, {len(new)} unexplained",
              *(f"  {found.signature}\n    {found.path}" for found in new), sep="\n", flush=True)
        return not new and not result["errors"] and not result["untested"]

    with ThreadPoolExecutor(host.cores()) as threads:
        return 0 if all(list(threads.map(sweep, args.workloads))) else 1


if __name__ == "__main__":
    sys.exit(main())
