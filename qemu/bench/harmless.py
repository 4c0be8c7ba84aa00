# SPDX-License-Identifier: GPL-2.0
"""Whether the gate finds anything new in changes that do no harm, or in the shipped fixes."""

import argparse
import random
import sys
from pathlib import Path

from runner import paths
from runner.spec import known_bugs

from . import changes

EACH = 4


def _where_it_shows(bug: known_bugs.Bug) -> list[str | Path]:
    """The gate's options for the kernel and the patches that the bug needs."""
    below = [paths.ROOT / word for word in bug.arguments if word.endswith(".patch")]
    newer = bug.kernels == ["7.3"] or bug.fixes[0].startswith("7.3/")
    return [*(["--kernel=debian-7.3"] if newer else []), *(f"--on={patch}" for patch in below)]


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
    bugs = {f"fix {Path(bug.fixes[0]).stem}": bug for bug in known_bugs.load() if bug.fixes}
    patches |= {name: known_bugs.FIXES / bug.fixes[0] for name, bug in bugs.items()}
    names = [name for name in patches if any(word in name for word in args.only)]

    alarms = unnamed = 0
    for name in names:
        needs = _where_it_shows(bugs[name]) if name in bugs else []
        result, seconds = changes.gate(args.out / patches[name].stem,
                                       ["--patch", patches[name], *needs])
        print(f"{result['verdict']:9} {seconds:4.0f} s  {name} {result.get('why', '')}", *(
            f"{'':16}{key}: {found['signature']}"
            for key in ("new", "worse", "better", "fixed", "undecided")
            for found in result.get(key, ())), sep="\n", flush=True)
        # A fix may uncover the bug behind it, which leaves its gate undecided.
        alarms += result["verdict"] in ("fail", "error") or (
            name not in bugs and bool(result["undecided"]))
        if name in bugs and all({found["signature"], *found["also"]}.isdisjoint(
                bugs[name].signatures) for found in result.get("fixed", ())):
            print(f"{'':16}not named: {bugs[name].signatures[0]}", flush=True)
            unnamed += 1
    print(f"{alarms} failed the gate (target 0); "
          f"it did not name the bug of {unnamed} fixes (target 0)")
    return int(bool(alarms or unnamed or not names))


if __name__ == "__main__":
    sys.exit(main())
