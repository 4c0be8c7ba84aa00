# SPDX-License-Identifier: GPL-2.0
"""Whether the gate finds anything new in changes that do no harm."""

import argparse
import random
import sys
from pathlib import Path

from . import changes

EACH = 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD",
                        help="those with this in their name")
    parser.add_argument("--out", type=Path, default=Path("build/harmless"))
    args = parser.parse_args()

    args.out.mkdir(parents=True, exist_ok=True)
    pool, draw = list(changes.harmless()), random.Random(args.seed)
    patches = {f"{kind}-{number}: {edit}": edit.write(args.out / f"{kind}-{number}.patch")
               for kind in sorted({edit.kind for edit in pool}) for number, edit in enumerate(
                   draw.sample([edit for edit in pool if edit.kind == kind], EACH), 1)}
    names = [name for name in patches if any(word in name for word in args.only)]

    alarms = 0
    for name in names:
        result, seconds = changes.gate(args.out / patches[name].stem, ["--patch", patches[name]])
        print(f"{result['verdict']:9} {seconds:4.0f} s  {name} {result.get('why', '')}", *(
            f"{'':16}{key}: {found['signature']}"
            for key in ("new", "worse", "better", "fixed", "undecided")
            for found in result.get(key, ())), sep="\n", flush=True)
        alarms += result["verdict"] in ("fail", "error") or bool(result["undecided"])
    print(f"{alarms} failed the gate (target 0)")
    return int(bool(alarms or not names))


if __name__ == "__main__":
    sys.exit(main())
