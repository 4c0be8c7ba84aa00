# SPDX-License-Identifier: GPL-2.0
"""How many of a draw of mistakes in the ULPs' error paths the gate fails, and how soon.

The seed is the commit's hash, so no change to the gate can have been tuned on its own draw.
"""

import argparse
import random
import statistics
import sys
from collections import Counter
from pathlib import Path

from runner import host, paths

from . import changes

TARGET_SHARE = 32 / 40
TARGET_SECONDS = 20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", help="in place of the commit's hash")
    parser.add_argument("--each", type=int, default=5, help="mistakes of each ULP")
    parser.add_argument("--ulps", nargs="+", choices=changes.ULPS, default=list(changes.ULPS))
    parser.add_argument("--out", type=Path, default=Path("build/mutants"))
    args = parser.parse_args()
    host.install("mutants")

    seed = args.seed or host.run("git", "rev-parse", "--short=12", "HEAD", cwd=paths.ROOT).strip()
    print(f"seed {seed}; see {args.out}")
    args.out.mkdir(parents=True, exist_ok=True)
    verdicts: Counter[str] = Counter()
    times = []
    for ulp in args.ulps:
        pool = list(changes.mistakes(changes.ULPS[ulp]))
        print(f"{ulp}: {args.each} of {len(pool)} mistakes", flush=True)
        for number, edit in enumerate(random.Random(f"{seed} {ulp}").sample(pool, args.each), 1):
            name = f"{ulp.split()[0]}-{number}"
            changes.warm_up(args.out, edit.file)
            result, seconds = changes.gate(args.out / name,
                                           ["--patch", edit.write(args.out / f"{name}.patch")])
            verdicts[result["verdict"]] += 1
            times.append(seconds)
            print(f"{name:8} {result['verdict']:9} {seconds:4.0f} s  {edit}  "
                  f"{changes.said(result)}", flush=True)
    print(f"the gate failed {verdicts['fail']} of {len(times)} (target "
          f"{TARGET_SHARE * len(times):.0f}), said of {verdicts['not-run']} that they never ran, "
          f"left {verdicts['undecided']} undecided, passed {verdicts['pass']} and had "
          f"{verdicts['error']} errors; median {statistics.median(times):.0f} CPU s "
          f"(target {TARGET_SECONDS})")
    return int(verdicts["fail"] < TARGET_SHARE * len(times)
               or statistics.median(times) > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
