# SPDX-License-Identifier: GPL-2.0
"""Whether a plain sweep finds bugs that were once in Linux, and how soon.

Each script in bugs/ puts one back. The sweep is told nothing: this program watches its folder and
ends it at the finding that the script's `Signature` line describes. As a control, the same sweep of
the unmodified ULP must get past that finding's case without such a finding.
"""

import argparse
import difflib
import json
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from runner import paths
from runner.build import kernel
from runner.results import folder as results
from runner.spec import workload

from . import changes

SCRIPTS = Path(__file__).parent / "bugs"
KERNEL = kernel.DEFAULT
# By the first word of a script's `Class` line.
TARGET_SECONDS = {"": 180, "allocation": 300, "race": 600}


@dataclass(frozen=True)
class Bug:
    script: Path
    ulp: str
    workload: str
    signature: str
    file: str
    seconds: int

    @staticmethod
    def read(script: Path) -> "Bug":
        text = script.read_text()
        header = dict(re.findall(r"^# (\w+): (.*)$", text, re.MULTILINE))
        return Bug(script, header["ULP"], header["Sweep"], header["Signature"],
                   re.findall(r"^f=(\S+)$", text, re.MULTILINE)[0],
                   TARGET_SECONDS[header.get("Class", "").partition(" ")[0]])

    def unpatched(self, rule: str, source: Path) -> str:
        """With the number that its line has without the bug."""
        at = re.search(r"\bat=([^,:]+):(\d+)", rule)
        if not at or not self.file.endswith(f"/{at[1]}"):
            return rule
        line = int(at[2])
        versions = (source / self.file).read_text(), changes.of_script(self.script).text
        blocks = difflib.SequenceMatcher(None, versions[0].splitlines(), versions[1].splitlines(),
                                         False).get_matching_blocks()
        shift = next(block.a - block.b for block in blocks if line <= block.b + block.size)
        return rule.replace(at[0], f"at={at[1]}:{line + shift}")

    def finding_in(self, out: Path) -> results.Finding | None:
        return next((found for found in results.saved_findings(out)
                     if any(re.search(self.signature, signature, re.IGNORECASE)
                            for signature in (found.signature, *found.also))), None)


def sweep(out: Path, arguments: Sequence[str | Path], enough: Callable[[], object]) -> None:
    """Sweep until `enough` says so."""
    with subprocess.Popen([paths.ROOT / "qemu/rxe-fi", "sweep", "--kernel", KERNEL, "--out", out,
                           *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not enough():
                time.sleep(0.5)
        finally:
            process.terminate()
    if process.returncode == 2 and not (out / results.LEFT_OUT).exists():
        sys.exit(f"the sweep into {out} could not start")


def control(bug: Bug, found: results.Finding, out: Path, options: Sequence[str],
            sweeps: bool) -> str:
    """Each workload has one control sweep, which is resumed as far as each bug needs."""
    def is_past() -> bool:
        return (out / results.SETTINGS).exists() and sum(
            record.depth > 0 for record in results.records([out])) >= 1.25 * found.found_after_cases

    if sweeps and not is_past():
        sweep(out, [bug.workload, *options], is_past)
    # Another plan may aim elsewhere, so the very case is tried too.
    again = subprocess.run(
        [paths.ROOT / "qemu/rxe-fi", "run", bug.workload, "--kernel", KERNEL, "--json", "--out",
         out.with_name(f"{bug.script.stem}-control"), "--seed", str(found.seed),
         *(f"--fault={bug.unpatched(rule, kernel.get(KERNEL).source())}" for rule in found.rules),
         *(flag for flag in ("--abandon", "--kmemleak", "--census")
           if flag in found.command.split())],
        stdout=subprocess.PIPE, text=True)
    if again.returncode == 2:
        return "not run"
    failures = json.loads(again.stdout)["failures"]
    reported = any(re.search(bug.signature, failure["signature"], re.IGNORECASE)
                   for failure in failures)
    return "STILL REPORTED" if reported or bug.finding_in(out) else "gone"


def measure(bug: Bug, out: Path, options: Sequence[str], seconds: int, sweeps: bool) -> bool:
    patch = changes.of_script(bug.script).write(out / f"{bug.script.stem}.patch")
    folder = out / bug.script.stem
    shutil.rmtree(folder, ignore_errors=True)

    started, cpu = time.monotonic(), changes.cpu_seconds()
    sweep(folder, [bug.workload, "--patch", patch, "--budget", str(seconds), *options],
          lambda: bug.finding_in(folder))
    wall, cpu = time.monotonic() - started, changes.cpu_seconds() - cpu
    found = bug.finding_in(folder)
    row = f"{bug.script.stem:15} {bug.ulp:15}"
    if not found:
        print(f"{row} MISSED in {wall:.0f} s ({cpu:.0f} CPU s)", flush=True)
        return False
    without = control(bug, found, out / f"control-{bug.workload}", options, sweeps)
    print(f"{row} {found.found_after_cases:5} {wall:7.0f} {cpu:6.0f}  {without:8} "
          f"{found.blame}: {found.signature}\n{'':16}{' '.join(found.rules)}", flush=True)
    return without == "gone" and wall <= bug.seconds


def main() -> int:
    bugs = {script.stem: Bug.read(script) for script in sorted(SCRIPTS.glob("*.sh"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a bug or a workload")
    parser.add_argument("-j", "--jobs", type=int, default=2)
    parser.add_argument("--seconds", type=int, help="when to give up, if not at a bug's target")
    parser.add_argument("--out", type=Path, default=Path("build/bench-bugs"))
    parser.add_argument("--keep-controls", action="store_true",
                        help="go on with the control sweeps of the last run")
    parser.add_argument("--quick", action="store_true",
                        help="as a control, run only the finding's case")
    args = parser.parse_args()
    for name in set(args.names) - set(bugs) - {bug.workload for bug in bugs.values()}:
        parser.error(f'no bug or workload "{name}"')

    args.out.mkdir(parents=True, exist_ok=True)
    if not args.keep_controls:
        for name in workload.names():
            shutil.rmtree(args.out / f"control-{name}", ignore_errors=True)
    print(f"{'bug':15} {'ULP':15} cases seconds  CPU s  unpatched finding", flush=True)
    chosen = [bug for name, bug in bugs.items()
              if not args.names or name in args.names or bug.workload in args.names]
    passed = [measure(bug, args.out, [f"--jobs={args.jobs}"], args.seconds or bug.seconds,
                      not args.quick) for bug in chosen]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
