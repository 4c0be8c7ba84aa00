# SPDX-License-Identifier: GPL-2.0
"""Try every fault at every place in a workload, and report the bugs that this finds."""

import argparse
import json
from pathlib import Path

from ... import progress
from ...errors import UserError, unknown
from ...objectives.sweep import Sweep
from ...output.ci_formats import printable, write
from ...results.folder import Finding, Settings
from ...results.summary import Summary
from ...search import plan
from ...search.candidate import stable_hash
from ...search.guests import GuestExecutor
from ...search.loop import Limits, Workers
from ...spec import known, schema, workload
from .. import find_line, options

MAX_DEPTH = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="a name or a folder")
    options.add_target(parser)
    add = parser.add_argument_group("which cases").add_argument
    add("--depth", type=options.number(1, MAX_DEPTH), default=2, metavar="N",
        help="the most faults in a row (default: 2)")
    add("--all", action="store_true", help="every occurrence of a site, and every second site")
    add("--only", action="append", default=[], metavar="WORD,...",
        help="only these fault kinds, and only these phases for the first fault")
    options.add_search(add)
    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, metavar="DIR",
        help="the folder, in which an unfinished sweep goes on (default: in rxe-fi-results)")
    add("--known", type=Path, action="append", default=[], metavar="FILE",
        help="signatures that do not fail the sweep")
    add("--coverage", action="store_true", help="fail if coverage cannot be measured")
    add("--find", metavar="TEXT",
        help="look for no bugs, but for the simplest rules under which the guest prints this line "
             f"of a log; the default budget is then {find_line.SECONDS}")
    options.add_formats(add)
    options.add_pair(parser)


def _only(texts: list[str]) -> frozenset[str]:
    words = frozenset(word.strip().lower() for text in texts for word in text.split(","))
    choices = [*schema.load().kinds, *plan.PHASES]
    for word in sorted(words.difference(choices)):
        raise UserError("--only: " + unknown("fault or phase", word, choices))
    return words


def main(args: argparse.Namespace) -> int:
    options.clear_formats(args)
    scope = plan.Scope(args.depth, args.all, _only(args.only))
    accepted = known.load(args.known)
    pair = options.pair(args, bool(args.workloads))
    loads = [pair] if pair else [workload.find(name) for name in args.workloads]
    if args.find is not None:
        if len(loads) > 1 or args.out or args.ktap or args.junit or args.shard != (1, 1):
            raise UserError("--find takes one workload, and none of --out, --ktap, --junit and "
                            "--shard")
        return find_line.main(args, loads[0], scope)
    names = [load.name for load in loads]
    if len(set(names)) < len(names):
        raise UserError("two of the workloads have the same name")
    target = options.target(args)
    if target.cpus > 1:
        progress.say("with several CPUs the kept QEMU is not used, and a new one is slower")
    executors = {load.name: GuestExecutor(target, load, args.seed) for load in loads}
    rigs = {name: executor.rig for name, executor in executors.items()}

    for name, rig in rigs.items():
        asked = ["--coverage"] if args.coverage else [
            kind.name for kind in schema.load().kinds.values()
            if kind.is_in_ulp and kind.name in scope.only]
        if asked and not rig.checked_modules:
            raise UserError(f"{asked[0]} needs the checker, and so a \"source\" or \"kbuild\" line "
                            f"in the manifest of {name}")

    settings = Settings(
        names, target.kernel, [patch.name for patch in target.patches], target.diagnostics,
        target.cpus, args.seed, args.depth, args.all, sorted(scope.only),
        args.shard[0], args.shard[1], stable_hash(*(rig.key for rig in rigs.values())),
        {name: rig.build_key for name, rig in rigs.items()},
        {name: rig.blind_spots(kmemleak=rig.has_kmemleak) for name, rig in rigs.items()},
        target.strict)
    out = args.out or Path("rxe-fi-results", f"sweep-{names[0]}-{stable_hash(settings)[:6]}")

    def tell(found: Finding) -> None:
        word = "known" if found.signature in accepted else "found"
        progress.say(printable(f"{word} in {found.workload} (blame: {found.blame}, grade: "
                               f"{found.grade}): {found.signature}"))

    try:
        with progress.Cases("sweep", args.budget, args.cases) as shown, (
                Workers(args.jobs)) as workers:
            Sweep(out, settings, executors, shown.add, tell).run(
                workers, Limits(args.budget, args.cases))
    except KeyboardInterrupt:
        progress.say(f"interrupted; the same command goes on from the results in {out}")
        raise

    summary = Summary(out, accepted)
    write(args.ktap or out / "results.ktap", summary.write_ktap)
    write(args.junit or out / "junit.xml", summary.write_junit)
    if args.json:
        print(json.dumps(summary.to_json(), indent=1))
    else:
        print("\n".join(map(printable, summary.table())))
    return summary.status
