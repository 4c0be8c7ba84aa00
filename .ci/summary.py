# SPDX-License-Identifier: GPL-2.0
"""Adds up a folder of JUnit files. The make targets that failed follow it on the command line."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def main(folder: str, *failed_targets: str) -> int:
    counts = Counter(outcome(case) for path in Path(folder).glob("*.xml")
                     for case in ElementTree.parse(path).iter("testcase"))
    for target in failed_targets:
        print(f"make {target} failed")
    # A target can fail before any of its tests has run.
    failed = max(counts["failed"], len(failed_targets))
    print(f"{counts['passed']} passed, {failed} failed, {counts['skipped']} skipped")
    return 1 if failed or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
