# SPDX-License-Identifier: GPL-2.0
"""Whether each finding of some sweeps replays, and whether its script shows it in a live guest."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from runner import paths
from runner.output import finding
from runner.results import folder as results


def rxe_fi(*words: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([paths.ROOT / "qemu/rxe-fi", *words], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace")


def replays(found: results.Finding) -> bool:
    result = json.loads(rxe_fi("replay", found.path, "--json").stdout or "{}")
    return bool(result.get("same_digest")) and found.signature in [
        failure["signature"] for failure in result["failures"]]


def shows_live(found: results.Finding) -> tuple[bool, list[str]]:
    """Whether it does, and what the script and the guest's kernel complained of."""
    saved = finding.load(found.path)
    target = saved.target
    done = rxe_fi("exec", "--workload", saved.workload.argument, f"--kernel={target.kernel}",
                  f"--cpus={target.cpus}", *(["--diagnostics"] if target.diagnostics else []),
                  *(f"--patch={patch}" for patch in target.patches),
                  *(f"--config={config}" for config in target.configs),
                  *([] if target.checker else ["--no-checker"]), "--",
                  found.path.absolute() / "reproduce.sh")
    said = re.findall(r"^(?:reproduced|.*the guest's kernel reported): (.*)",
                      f"{done.stdout}\n{done.stderr}", re.MULTILINE)
    if found.check == "kernel":
        return found.signature in said, said
    return done.returncode == 1 and bool(said), said


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--no-live", action="store_true",
                        help="only replay; a live guest takes minutes to show a hang")
    args = parser.parse_args()
    good = True
    print("replay  script  finding", flush=True)
    for found in results.findings(args.folders):
        replay = "same" if replays(found) else "FAILED"
        script = "-" if args.no_live else "timing" if found.timing else ""
        shows, said = (False, []) if script else shows_live(found)
        script = script or ("shows" if shows else "FAILED")
        print(f"{replay:7} {script:7} {found.workload}: {found.signature}",
              *(f"{'':18}live: {text}" for text in said), sep="\n", flush=True)
        good &= "FAILED" not in (replay, script)
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
