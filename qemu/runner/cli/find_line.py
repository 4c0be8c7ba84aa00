# SPDX-License-Identifier: GPL-2.0
"""sweep --find: from a line of a log to the rules that bring it about."""

import argparse
import json
import tempfile
from pathlib import Path

from .. import progress, terminal
from ..output import finding
from ..spec.workload import Workload
from ..sweep.engine import Limits
from ..sweep.find import Search
from ..sweep.plan import Scope
from ..sweep.subject import Subject
from ..sweep.wanted_line import WantedLine
from ..verdict.result import EXIT_STATUS
from . import options

SECONDS = 300


def main(args: argparse.Namespace, load: Workload, scope: Scope) -> int:
    line = WantedLine(args.find)
    subject = Subject(options.target(args), load, args.seed, scope)
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as scratch:
        search = Search(subject, scope, line, Path(scratch))
        progress.say(terminal.plain(f"looking for: {line.text}"))
        trial = search.run(Limits(args.jobs, args.budget or SECONDS, args.cases))
    answer: dict[str, object] = {"found": bool(trial), "cases": search.cases, "left": search.left}
    if trial:
        rules = [str(rule) for rule in trial.case.rules]
        shown = {"line": line.among(trial.result.lines), "grade": trial.job.grade,
                 "command": finding.command(trial.rig, trial.case)}
        answer.update(shown, rules=rules)
        said = [*(f"rule: {rule}" for rule in rules or ["none; it takes no fault"]),
                *(f"{key}: {value}" for key, value in shown.items())]
    else:
        said = [f"none of {search.cases} cases printed that"
                + f"; a larger --budget would try {search.left} more" * bool(search.left)]
    print(json.dumps(answer, indent=1) if args.json else terminal.plain("\n".join(said)))
    return EXIT_STATUS["pass" if trial else "not-injected"]
