# SPDX-License-Identifier: GPL-2.0
"""Whether the kernel's own RDMA selftests give the same results on rxe_fi as on stock rxe.

Each script runs from the kernel's source, on each driver, in a live guest of its own.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from runner import host, paths
from runner.build import kernel

SUITE = "tools/testing/selftests/rdma"
STATUSES = {0: "pass", 4: "skip"}

# $1 is the script, which expects no device.
RUN_SCRIPT = """
for side in client server; do rdma link delete ${side}0; done
cd "${1%/*}"
timeout 300 bash "$1" 2>&1 && status=0 || status=$?
echo "status $status"
"""


def result(kernel_name: str, driver: str, script: Path) -> str:
    """The script's status, with those of its subtests and any report of the kernel."""
    said = subprocess.run(
        [sys.executable, paths.ROOT / "qemu/rxe-fi", "exec", "--kernel", kernel_name,
         *(["--stock-rxe"] if driver == "rdma_rxe" else []),
         "--", "sh", "-ec", RUN_SCRIPT, "sh", script],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        text=True).stdout
    status = re.search(r"^status (\d+)$", said, re.MULTILINE)
    if not status:
        sys.exit(f"{said[-3000:]}\n{script.name} did not run to its end on {driver}")
    subtests = ["skip" if "# SKIP" in rest else "pass" if word == "ok" else "fail"
                for word, rest in re.findall(r"^(ok|not ok) \d+(.*)", said, re.MULTILINE)]
    return " ".join([STATUSES.get(int(status[1]), f"fail ({status[1]})"),
                     *([f"[{' '.join(subtests)}]"] if subtests else []),
                     *re.findall(r"kernel reported: .*", said)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", metavar="SCRIPT", help="a file name (default: all)")
    parser.add_argument("--kernel", default="debian-7.3")
    args = parser.parse_args()
    host.install("kernel-selftests")
    folder = kernel.get(args.kernel).source() / SUITE
    scripts = [folder / name for name in args.scripts] or sorted(folder.glob("*.sh"))
    if not scripts:
        sys.exit(f"{args.kernel} has no {SUITE}")
    differing = 0
    for script in scripts:
        stock, ours = (result(args.kernel, driver, script) for driver in ("rdma_rxe", "rxe_fi"))
        differing += stock != ours
        print(f"{script.name:<32}", f"{stock} on both" if stock == ours else
              f"{stock} on rdma_rxe, but {ours} on rxe_fi", flush=True)
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
