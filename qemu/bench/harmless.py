# SPDX-License-Identifier: GPL-2.0
"""Whether the gate finds anything new in changes that do no harm, or in the shipped fixes."""

import argparse
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from runner import host, paths

from . import changes

EACH = 4
_FIXES = paths.ROOT / "qemu/patches/fixes"
# What a fix's bug needs in order to show.
_NEEDS: dict[str, list[str | Path]] = {
    "rds-flush-paths-at-unload": ["--kernel", "debian-7.3"],
    "rds-register-only-when-up": ["--on", _FIXES / "rds-shutdown-mr-in-use.patch"],
}


def main() -> None:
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
    patches |= {f"fix {path.stem}": path for path in sorted(_FIXES.rglob("*.patch"))}
    names = [name for name in patches if any(word in name for word in args.only)]

    def judge(name: str) -> tuple[dict[str, Any], float]:
        path = patches[name]
        return changes.gate(args.out / path.stem, [
            "-j1", "--patch", path, *_NEEDS.get(path.stem, ()),
            *["--kernel=debian-7.3"] * (path.parent.name == "7.3")])

    alarms = unnamed = 0
    with ThreadPoolExecutor(host.cores()) as threads:
        for name, (result, seconds) in zip(names, threads.map(judge, names)):
            print(f"{result['verdict']:8} {seconds:4.0f} s  {name} {result.get('why', '')}", *(
                f"{'':16}{key}: {found['signature']}" for key in ("new", "fixed", "undecided")
                for found in result.get(key, ())), sep="\n", flush=True)
            alarms += result["verdict"] in ("fail", "error")
            unnamed += name.startswith("fix ") and not result.get("fixed")
    print(f"{alarms} failed the gate (target 0); it named nothing for {unnamed} fixes (target 0)")


if __name__ == "__main__":
    main()
