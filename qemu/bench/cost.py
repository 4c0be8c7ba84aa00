# SPDX-License-Identifier: GPL-2.0
"""Guest instructions for each operation, on stock rxe and on rxe_fi, in one sealed guest."""

import argparse
import statistics
import sys
from collections import defaultdict

from runner.build import kernel
from runner.run.selftests import Suite

# The states of selftests/cost.c, and the most that each may cost against stock rxe.
STATES = {"idle": ("no rule enabled", 1.005),
          "unmatched": ("20 rules enabled, none matching", 1.03),
          "elsewhere": ("1,000 rules enabled on another device", 1.03)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default=kernel.DEFAULT)
    outcome = Suite(parser.parse_args().kernel).run(["cost"])
    if not outcome.passed or outcome.status:
        sys.exit("\n".join([*outcome.said, *(item.signature for item in outcome.failures)]))
    rounds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for words in map(str.split, outcome.said):
        if words[:1] == ["cost"]:
            rounds[words[2]][words[1]].append(float(words[3]))

    missed = False
    for operation, states in rounds.items():
        stock = statistics.median(states["stock"])
        print(f"{operation}\n  {'stock rxe':<40}{stock:10.0f} instructions")
        for state, (text, target) in STATES.items():
            cost = statistics.median(states[state])
            spread = (max(states[state]) - min(states[state])) / cost
            missed |= cost / stock > target
            print(f"  {text:<40}{cost:10.0f}  {cost / stock:.4f}  (target {target}, rounds within "
                  f"{spread:.2%}){'  MISSED' if cost / stock > target else ''}")
    return missed or not rounds


if __name__ == "__main__":
    sys.exit(main())
