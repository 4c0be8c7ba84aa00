# SPDX-License-Identifier: GPL-2.0
"""How many of a seeded draw of mistakes in error paths the gate fails, and how soon."""

import argparse
import random
import statistics
import sys
from collections import Counter
from pathlib import Path

from runner import host

from . import changes

TARGET_SHARE = 32 / 40
TARGET_SECONDS = 60


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="these of the draw")
    parser.add_argument("--files", nargs="+", default=changes.FILES, metavar="PATTERN",
                        help="of the kernel's source (default: RTRS's and RDS's)")
    parser.add_argument("--out", type=Path, default=Path("build/mutants"))
    args = parser.parse_args()
    host.install("mutants")

    pool = list(changes.mistakes(args.files))
    print(f"{args.count} of {len(pool)} mistakes, by seed {args.seed}; see {args.out}")
    args.out.mkdir(parents=True, exist_ok=True)
    changes.warm_up(args.out, (edit.file for edit in pool))
    verdicts: Counter[str] = Counter()
    times = []
    for number, edit in enumerate(random.Random(args.seed).sample(pool, args.count), 1):
        if args.only and number not in args.only:
            continue
        result, seconds = changes.gate(args.out / str(number),
                                       ["--patch", edit.write(args.out / f"{number}.patch")])
        verdicts[result["verdict"]] += 1
        times.append(seconds)
        said = [*(found["signature"] for found in result.get("new", ())), result.get("why", "")]
        print(f"{number:3} {result['verdict']:8} {seconds:4.0f} s  {edit}  {said[0]}", flush=True)
    print(f"the gate failed {verdicts['fail']} of {len(times)} (target "
          f"{TARGET_SHARE * len(times):.0f}), said of {verdicts['not-run']} that they never ran, "
          f"left {verdicts['undecided']} undecided, passed {verdicts['pass']} and had "
          f"{verdicts['error']} errors; median {statistics.median(times):.0f} s "
          f"(target {TARGET_SECONDS})")
    return int(verdicts["fail"] < TARGET_SHARE * len(times)
               or statistics.median(times) > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
