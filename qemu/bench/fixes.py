# SPDX-License-Identifier: GPL-2.0
"""Whether each patch that "rxe-fi fixes" writes passes the gate, on those before it."""

import argparse
import os
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from runner import host
from runner.build import kernel as kernels
from runner.output import fix_series
from runner.spec.known_bugs import Bug, explaining

from . import campaign, changes


def passes_or_is_explained(result: dict[str, Any], bug: Bug) -> bool:
    """What does not pass needs a word in the cover letter, and may show only a known bug."""
    return result["verdict"] == "pass" or bool(
        bug.gate_note and result["verdict"] != "error" and not result.get("worse")
        and all(any(other.title != bug.title
                    for other in explaining([found["signature"]], found["workload"]))
                for key in ("new", "undecided") for found in result.get(key, ())))


def is_named(result: dict[str, Any], bug: Bug) -> bool:
    return any(not {found["signature"], *found["also"]}.isdisjoint(bug.signatures)
               for found in result.get("fixed", ()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="*", help="such as rds (default: all)")
    parser.add_argument("--out", type=Path, default=Path("build/fixes"))
    args = parser.parse_args()

    host.install("kernel")
    shutil.rmtree(args.out / "series", ignore_errors=True)
    # These patches are not sent, so git need not know who runs this.
    os.environ.update(GIT_CONFIG_COUNT="2", GIT_CONFIG_KEY_0="user.name",
                      GIT_CONFIG_VALUE_0="rxe_fi developers", GIT_CONFIG_KEY_1="user.email",
                      GIT_CONFIG_VALUE_1="rxe-fi@localhost")
    wrong = unnamed = ran = 0
    for folder, bugs in fix_series.write(kernels.top_of(campaign.KERNEL), args.out / "series"):
        if args.series and folder.name not in args.series:
            continue
        whole, seconds = changes.gate(args.out / folder.name, [
            "--each", "--patch", folder, campaign.kernel_option(folder.name, campaign.KERNEL)])
        if "each" not in whole:
            sys.exit(f"{folder}: {whole['why']}")
        verdicts = Counter(result["verdict"] for result in whole["each"])
        print(f"{folder.name}: {', '.join(f'{count} {name}' for name, count in verdicts.items())}, "
              f"in {seconds / 60:.0f} CPU minutes", flush=True)
        for result, bug in zip(whole["each"], bugs, strict=True):
            ran += 1
            if not passes_or_is_explained(result, bug):
                wrong += 1
                print(f"  {result['verdict']}: {bug.fixes[0]}: {changes.said(result)}", flush=True)
            if not is_named(result, bug):
                unnamed += 1
                print(f"  not named: {bug.fixes[0]}: {bug.signatures[0]}", flush=True)
    print(f"{wrong} of {ran} neither pass nor are explained by their cover letter (target 0); "
          f"the gate did not name the bug of {unnamed} (target 0)")
    return int(bool(wrong or unnamed or not ran))


if __name__ == "__main__":
    sys.exit(main())
