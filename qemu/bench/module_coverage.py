# SPDX-License-Identifier: GPL-2.0
"""The share of our kernel code's lines that the selftests run, by gcov on the debug kernel."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from runner import host
from runner.run.selftests import Suite
from runner.sweep import coverage

TARGET = 0.9
OURS = ("rxe_fi", "include/rxe_fi")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-j", "--jobs", type=int, default=host.cores())
    parser.add_argument("--unreached", action="store_true", help="list the lines that never ran")
    args = parser.parse_args()
    os.environ["RXE_FI_GCOV"] = "1"
    suite = Suite("debug")
    suite.guest
    lines, failed = coverage.Lines(set(), set()), False
    with ThreadPoolExecutor(args.jobs) as pool:
        for name, outcome in zip(suite.names(), pool.map(lambda name: suite.run([name]),
                                                         suite.names())):
            if not outcome.passed:
                print(f"{name} failed", file=sys.stderr)
                failed = True
            lines.add(coverage.measure(outcome.output.files, suite.driver, OURS))
    if not lines.all:
        sys.exit("the guests returned no gcov data")

    if args.unreached:
        for file, number in sorted(lines.all - lines.ran):
            text = (suite.driver / file).read_text().split("\n")[number - 1]
            print(f"{file}:{number}: {text.strip()}")
    ran = Counter(file for file, _ in lines.ran)
    for file, total in sorted(Counter(file for file, _ in lines.all).items()):
        print(f"{file:<40}{ran[file]:5} of {total:4}  {ran[file] / total:6.1%}")
    share = len(lines.ran) / len(lines.all)
    print(f"{'all':<40}{len(lines.ran):5} of {len(lines.all):4}  {share:6.1%}"
          f"  (target {TARGET:.0%})")
    return failed or share < TARGET


if __name__ == "__main__":
    sys.exit(main())
