# SPDX-License-Identifier: GPL-2.0
"""Try every fault at every place in a workload, and report the bugs that this finds."""

import argparse
import json
import re
import sys
import time
from pathlib import Path

from ... import progress
from ...errors import UserError, unknown
from ...output.ci_formats import printable, write
from ...spec import known, schema, workload
from ...sweep import plan, store
from ...sweep.engine import Limits, Sweep
from ...sweep.job import stable_hash
from ...sweep.subject import Subject
from ...sweep.summary import Summary
from .. import find_line, options

MAX_DEPTH = 4
_LOG_SECONDS = 30


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not I/N with I from 1 to N')
    return int(match[1]), int(match[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="a name or a folder")
    options.add_target(parser)
    add = parser.add_argument_group("which cases").add_argument
    add("--depth", type=options.number(1, MAX_DEPTH), default=2, metavar="N",
        help="the most faults in a row (default: 2)")
    add("--all", action="store_true", help="every occurrence of a site, and every second site")
    add("--only", action="append", default=[], metavar="WORD,...",
        help="only these fault kinds, and only these phases for the first fault")
    add("--seed", type=options.number(0, 2**31 - 1), default=0, metavar="N")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="the Ith of N parts, from 1")
    add("--budget", type=options.number(1, 10**9), metavar="SECONDS",
        help="start no case after this long, not counting builds")
    add("--cases", type=options.number(1, 10**9), metavar="N", help="start no more cases than this")
    options.add_jobs(add)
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


class _Display:
    """A bar on a terminal, and elsewhere a line now and then."""

    def __init__(self, accepted: known.Known, limits: Limits) -> None:
        self._accepted, self._limits = accepted, limits
        self.bar = progress.bar(0, "census")
        self._started = self._said = time.monotonic()
        self._cases = 0

    def case(self, record: store.Record, done: int, left: int) -> None:
        now = time.monotonic()
        if not record.depth:
            return
        self._cases += 1
        pace = (now - self._started) / self._cases
        if self._limits.seconds:
            left = min(left, max(0, round((self._started + self._limits.seconds - now) / pace)))
        if self._limits.cases:
            left = min(left, self._limits.cases - self._cases)
        self.bar.total = self._cases + left
        self.bar.set_description_str("sweep", refresh=False)
        self.bar.update()
        if not sys.stderr.isatty() and now - self._said >= _LOG_SECONDS:
            self._said = now
            progress.say(f"{done} of {done + left} cases, about {left * pace / 60:.0f} min left")

    def finding(self, found: store.Finding) -> None:
        word = "known" if found.signature in self._accepted else "found"
        progress.say(printable(f"{word} in {found.workload} (blame: {found.blame}, grade: "
                               f"{found.grade}): {found.signature}"))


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
    subjects = {load.name: Subject(target, load, args.seed, scope) for load in loads}
    rigs = {name: subject.rig(target.cpus) for name, subject in subjects.items()}

    for name, rig in rigs.items():
        asked = ["--coverage"] * args.coverage + [
            kind.name for kind in schema.load().kinds.values()
            if kind.is_in_ulp and kind.name in scope.only]
        if asked and not rig.checked_modules:
            raise UserError(f"{asked[0]} needs the checker, and so a \"source\" or \"kbuild\" line "
                            f"in the manifest of {name}")

    settings = store.Settings(
        names, target.kernel, [patch.name for patch in target.patches], target.diagnostics,
        target.cpus, args.seed, args.depth, args.all, sorted(scope.only),
        args.shard[0], args.shard[1], stable_hash(*(subject.key for subject in subjects.values())),
        {name: rig.build_key for name, rig in rigs.items()},
        {name: rig.blind_spots(kmemleak=rig.has_kmemleak) for name, rig in rigs.items()},
        target.strict)
    out = args.out or Path("rxe-fi-results", f"sweep-{names[0]}-{stable_hash(settings)[:6]}")
    limits = Limits(args.jobs, args.budget, args.cases)
    display = _Display(accepted, limits)
    try:
        Sweep(out, settings, subjects, display).run(limits)
    except KeyboardInterrupt:
        progress.say(f"interrupted; the same command goes on from the results in {out}")
        raise
    finally:
        display.bar.close()

    summary = Summary(out, accepted)
    write(args.ktap or out / "results.ktap", summary.write_ktap)
    write(args.junit or out / "junit.xml", summary.write_junit)
    if args.json:
        print(json.dumps(summary.to_json(), indent=1))
    else:
        print("\n".join(map(printable, summary.table())))
    return summary.status
