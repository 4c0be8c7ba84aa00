# SPDX-License-Identifier: GPL-2.0
"""sweep --find: from a line of a log to the rules that bring it about."""

import argparse
import json

from .. import progress, terminal
from ..objectives.find import Find
from ..objectives.wanted_line import WantedLine
from ..search.guests import GuestExecutor
from ..search.loop import Limits, Workers
from ..search.plan import Scope
from ..spec import rules
from ..spec.workload import Workload
from ..verdict.result import EXIT_STATUS
from . import options

SECONDS = 300


def main(args: argparse.Namespace, load: Workload, scope: Scope) -> int:
    wanted = WantedLine(args.find)
    executor = GuestExecutor(options.target(args), load, args.seed)
    search = Find(executor, scope, wanted)
    progress.say(terminal.plain(f"looking for: {wanted.text}"))
    with Workers(args.jobs) as workers:
        found = search.run(workers, Limits(args.budget or SECONDS, args.cases))
    answer: dict[str, object] = {"found": bool(found), "cases": search.cases, "left": search.left}
    if found:
        texts = [str(rule) for rule in rules.parse_all(found.candidate.rules)]
        shown = {"line": found.line, "grade": found.candidate.grade,
                 "command": executor.command(found.candidate)}
        answer.update(shown, rules=texts)
        said = [*(f"rule: {rule}" for rule in texts or ["none; it takes no fault"]),
                *(f"{key}: {value}" for key, value in shown.items())]
    else:
        more = f"; a larger --budget would try {search.left} more" if search.left else ""
        said = [f"none of {search.cases} cases printed that{more}"]
    print(json.dumps(answer, indent=1) if args.json else terminal.plain("\n".join(said)))
    return EXIT_STATUS["pass" if found else "not-injected"]
