# SPDX-License-Identifier: GPL-2.0
"""Whether the gate fails real regressions, and how soon. Each script in regressions/ makes one."""

import argparse
import statistics
import sys
from pathlib import Path

from . import changes

SCRIPTS = Path(__file__).parent / "regressions"
TARGET_SECONDS = 30


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", type=Path, default=sorted(SCRIPTS.glob("*.sh")))
    parser.add_argument("--out", type=Path, default=Path("build/regressions"))
    args = parser.parse_args()

    args.out.mkdir(parents=True, exist_ok=True)
    missed, times = 0, []
    for script in args.scripts:
        edit = changes.of_script(script)
        changes.warm_up(args.out, edit.file)
        result, seconds = changes.gate(args.out / script.stem,
                                       ["--patch", edit.write(args.out / f"{script.stem}.patch")])
        missed += result["verdict"] != "fail"
        times.append(seconds)
        print(f"{result['verdict']:9} {seconds:4.0f} s  {script.stem}  {changes.said(result)}",
              flush=True)
    print(f"the gate missed {missed} of {len(times)} (target 0); median "
          f"{statistics.median(times):.0f} CPU s (target {TARGET_SECONDS})")
    return int(missed > 0 or statistics.median(times) > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
