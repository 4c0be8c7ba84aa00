# SPDX-License-Identifier: GPL-2.0
"""How many of the ULPs' checks of ib_dma_mapping_error() a sweep of fail_dma makes true.

A patch has each check say so in the log. The cases are the sweep's first for each site.
"""

import argparse
import difflib
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from runner.build import kernel
from runner.run.modules import Target
from runner.search.guests import GuestExecutor
from runner.search.plan import Scope
from runner.search.planner import Planner
from runner.spec import workload

TARGET = 14
WORKLOADS = ("rnbd", "rds", "nvme", "srp", "nfs")
# Only the NFS server maps through the core with a check of this kind.
CORE = {"nfs": ["drivers/infiniband/core/rw.c"]}
CHECK = "ib_dma_mapping_error("
TELLER = ('#define telling(device, address, place) ({ int bad = ib_dma_mapping_error(device, '
          'address); if (bad) printk("dma branch %s\\n", place); bad; })\n')


def checks(source: Path, load: workload.Workload) -> Iterator[tuple[str, list[str]]]:
    paths = [path for folder in load.sources for path in sorted((source / folder).rglob("*.c"))]
    for path in [*paths, *(source / file for file in CORE.get(load.name, ()))]:
        if CHECK in (text := path.read_text()):
            yield str(path.relative_to(source)), text.splitlines(True)


def measure(name: str, kernel_name: str, scratch: Path) -> dict[str, bool]:
    load, ran, patch = workload.find(name), {}, scratch / f"{name}.patch"
    with patch.open("w") as file:
        for path, lines in checks(kernel.get(kernel_name).source(), load):
            changed = [TELLER]
            for number, line in enumerate(lines, 1):
                changed.append(re.sub(r"ib_dma_mapping_error\(((?:[^()]|\([^()]*\))*)\)",
                                      rf'telling(\1, "{path}:{number}")', line))
                if CHECK in line:
                    ran[f"{path}:{number}"] = False
            file.writelines(difflib.unified_diff(lines, changed, f"a/{path}", f"b/{path}"))

    executor = GuestExecutor(Target(kernel_name, (patch,)), load, 0)
    plan = Planner(executor, Scope(depth=1, only=frozenset({"fail_dma"}))).plan
    for case in {case.group: case for case in reversed(plan)}.values():
        evidence = executor.run_alone(case).evidence
        log = "\n".join(line.text for line in evidence.lines) if evidence else ""
        ran.update(dict.fromkeys(re.findall(r"dma branch (\S+)", log), True))
    return ran


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="debian-7.3")
    args = parser.parse_args()
    ran: dict[str, bool] = {}
    with tempfile.TemporaryDirectory(prefix="rxe-fi-bench-") as scratch:
        for name in WORKLOADS:
            for place, did in measure(name, args.kernel, Path(scratch)).items():
                print(f"{'ran' if did else 'never':6}{place}", flush=True)
                ran[place] = did
    print(f"{sum(ran.values())} of {len(ran)} branches ran (target {TARGET})")
    return 0 if sum(ran.values()) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
