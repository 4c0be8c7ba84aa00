# SPDX-License-Identifier: GPL-2.0
"""The share of our kernel code's lines that the selftests run, by gcov on the debug kernel."""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runner import host
from runner.build import patches
from runner.build.flow import Line
from runner.run.rig import GCOV
from runner.run.selftests import Suite

TARGET = 0.9
OURS = ("rxe_fi", "include/rxe_fi")


def measure(files: Mapping[str, bytes], build: Path) -> Iterator[tuple[Line, int]]:
    """From a guest's gcov files, how often each of our lines ran."""
    # The guest names a data file after the path at which its object was compiled.
    work = (build / "built-in").read_text()
    with tempfile.TemporaryDirectory(prefix="rxe-fi-gcov-") as scratch:
        inputs: list[Path] = []
        for name, data in files.items():
            notes = (build / name.removeprefix(f"{GCOV}{work}/")).with_suffix(".gcno")
            if name.endswith(".gcda") and notes.is_file():
                inputs.append(Path(scratch, f"{len(inputs)}.gcda"))
                inputs[-1].write_bytes(data)
                inputs[-1].with_suffix(".gcno").symlink_to(notes)
        output = host.run("gcov", "--json-format", "--stdout", *inputs) if inputs else ""
    for report in map(json.loads, output.splitlines()):
        for file in report["files"]:
            name = os.path.normpath(file["file"]).removeprefix(f"{work}/")
            if patches.is_within(name, OURS):
                yield from (((name, line["line_number"]), line["count"]) for line in file["lines"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-j", "--jobs", type=int, default=host.cores())
    parser.add_argument("--unreached", action="store_true", help="list the lines that never ran")
    args = parser.parse_args()
    os.environ["RXE_FI_GCOV"] = "1"
    suite = Suite("debug")
    suite.guest
    counts: Counter[Line] = Counter()
    failed = False
    with ThreadPoolExecutor(args.jobs) as pool:
        for name, outcome in zip(suite.names(), pool.map(lambda name: suite.run([name]),
                                                         suite.names())):
            if not outcome.passed:
                print(f"{name} failed", file=sys.stderr)
                failed = True
            for line, count in measure(outcome.output.files, suite.driver):
                counts[line] += count
    if not counts:
        sys.exit("the guests returned no gcov data")

    if args.unreached:
        for file, number in sorted(line for line, count in counts.items() if not count):
            text = (suite.driver / file).read_text().split("\n")[number - 1]
            print(f"{file}:{number}: {text.strip()}")
    ran = Counter(file for file, _ in +counts)
    for file, total in sorted(Counter(file for file, _ in counts).items()):
        print(f"{file:<40}{ran[file]:5} of {total:4}  {ran[file] / total:6.1%}")
    share = ran.total() / len(counts)
    print(f"{'all':<40}{ran.total():5} of {len(counts):4}  {share:6.1%}"
          f"  (target {TARGET:.0%})")
    return failed or share < TARGET


if __name__ == "__main__":
    sys.exit(main())
