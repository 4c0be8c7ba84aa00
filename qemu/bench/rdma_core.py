# SPDX-License-Identifier: GPL-2.0
"""Whether rxe_fi stands in for rxe, by other people's tests.

rdma-core's suite runs on each driver in a live guest, and must give the same result test by test.
Then rping, ibv_rc_pingpong and perftest must work, and fail under a rule.
"""

import argparse
import gzip
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from runner import host, paths
from runner.build import kernel

SUITE = Path("/usr/share/doc/rdma-core/tests")
WRAPPER = paths.ROOT / "selftests/rxe-fi-cmd.sh"
# A test whose results differ is run this often on each driver, in case it is flaky on both.
REPEATS = 20

# $1 is the suite's folder; the rest are tests.
RUN_SUITE = """
cd "$1"
shift
/usr/bin/python3 run_tests.py --dev client0 -v "$@" 2>&1 || true
"""

# For each tool: its server, its client, a rule on the server's device, and the client's complaint.
TOOLS = {
    "rping": ("rping -s -a 10.0.0.2 -C 10", "rping -c -I 10.0.0.1 -a 10.0.0.2 -C 10 -V",
              "refuse_connect", "RDMA_CM_EVENT_REJECTED"),
    "ibv_rc_pingpong": ("ibv_rc_pingpong -d server0 -g 1 -n 20 -e",
                        "ibv_rc_pingpong -d client0 -g 1 -n 20 -e 127.0.0.1",
                        "drop:nth=10,times=-1", "transport retry counter exceeded"),
    "ib_write_bw": ("ib_write_bw -d server0 -x 1 -n 50 -s 4096 -F",
                    "ib_write_bw -d client0 -x 1 -n 50 -s 4096 -F 127.0.0.1",
                    "remote_access:nth=10", "Failed status 10"),
}

# $1 is a server, and $2 its client.
RUN_TOOL = """
timeout 120 $1 >/dev/null 2>&1 &
until { ss -Hltn; rdma resource show cm_id; } | grep -q LISTEN; do sleep 0.2; done
timeout 60 $2
status=$?
kill $! 2>/dev/null
wait
exit $status
"""


def in_guest(kernel_name: str, *command: str | Path, stock: bool = False
             ) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, paths.ROOT / "qemu/rxe-fi", "exec", "--kernel",
                           kernel_name, *(["--stock-rxe"] if stock else []), "--", *command],
                          text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)


def unpack(folder: Path) -> None:
    if not SUITE.is_dir():
        sys.exit(f"{SUITE} is missing; python3-pyverbs has it, unless dpkg leaves documents out")
    folder.mkdir()
    for path in SUITE.glob("*.py*"):
        data = path.read_bytes()
        (folder / path.name.removesuffix(".gz")).write_bytes(
            gzip.decompress(data) if path.suffix == ".gz" else data)


def results(kernel_name: str, driver: str, folder: Path, tests: list[str]) -> dict[str, set[str]]:
    """The results that each test gave."""
    done = in_guest(kernel_name, "sh", "-ec", RUN_SUITE, "sh", folder, *tests,
                    stock=driver == "rdma_rxe")
    found: dict[str, set[str]] = {}
    records = re.findall(r"^test\w+ \((\S+)\).*?(?:\.\.\. |^)(ok$|FAIL$|ERROR$|skipped)",
                         done.stdout, re.MULTILINE | re.DOTALL)
    for name, result in records:
        found.setdefault(name, set()).add(result)
    ran = re.search(r"^Ran (\d+) tests?", done.stdout, re.MULTILINE)
    if done.returncode or not ran or int(ran[1]) != len(records):
        sys.exit(f"{done.stdout[-3000:]}\nthe suite did not run to its end on {driver}")
    if "kernel reported" in done.stdout:
        sys.exit(f"{driver}: {done.stdout[done.stdout.index('kernel reported'):]}")
    return found


def compare_suites(kernel_name: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "tests")
        unpack(folder)

        def on_both(tests: list[str]) -> list[dict[str, set[str]]]:
            return [results(kernel_name, name, folder, tests) for name in ("rdma_rxe", "rxe_fi")]

        stock, ours = on_both([])
        for name, found in ("rdma_rxe", stock), ("rxe_fi", ours):
            counts = Counter(result for results in found.values() for result in results)
            print(f"{name:<9}", ", ".join(f"{n} {result}" for result, n in sorted(counts.items())))
        differing = sorted(name for name in stock | ours if stock.get(name) != ours.get(name))
        if not differing:
            print(f"all {len(stock)} tests give the same result on both")
            return True
        stock, ours = on_both(differing * REPEATS)
    for name in differing:
        print(f"{name} differed; in {REPEATS} more runs rdma_rxe gave {sorted(stock[name])} and "
              f"rxe_fi {sorted(ours[name])}")
    return stock == ours


def check_tool(kernel_name: str, name: str) -> bool:
    server, client, rule, complaint = TOOLS[name]
    done = in_guest(kernel_name, "sh", "-c",
                    'wrapper=$1 rule=$2; shift 2; "$@" && echo "works" && '
                    '"$wrapper" -d server0 -f "$rule" -- "$@"',
                    "sh", WRAPPER, rule, "sh", "-c", RUN_TOOL, "sh", server, client)
    _, works, under_rule = done.stdout.partition("works\n")
    counters = re.search(r"matched \d+, injected [1-9]\d*", under_rule)
    if not works or not counters or complaint not in under_rule:
        print(f"{done.stdout}\n{name} {'was not hit' if works else 'does not work'}")
        return False
    print(f'{name} works; under {rule} ({counters[0]}) it says "{complaint}"')
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default=kernel.DEFAULT)
    parser.add_argument("--only", choices=["suite", "tools"])
    args = parser.parse_args()
    host.install("rdma-core")
    same = args.only == "tools" or compare_suites(args.kernel)
    tools = [check_tool(args.kernel, name) for name in TOOLS if args.only != "suite"]
    return not (same and all(tools))


if __name__ == "__main__":
    sys.exit(main())
