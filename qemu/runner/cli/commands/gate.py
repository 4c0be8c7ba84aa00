# SPDX-License-Identifier: GPL-2.0
"""Say whether a change is safe: its new failures, those that it fixes, and its lines that ran."""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

from ... import progress
from ...build import cache, kernel as kernels, memo, patch_reach, patches
from ...change.choice import Choice
from ...change.edits import Change, NothingToCheck
from ...change.pair import Pair
from ...change.series import Commit, Commits, Mails, Series
from ...errors import UserError
from ...html import page
from ...objectives.gate import accepted, each
from ...objectives.gate.answer import CONTRAST_FOLDERS, FOLDERS
from ...objectives.gate.origin import Origins
from ...objectives.gate.search import Gate, Settings
from ...objectives.gate.summary import COMMITS, RESULT, Summary
from ...output.ci_formats import printable, write
from ...run.modules import Target
from ...search.loop import Limits, Workers
from ...spec import kconfig, stored, workload
from ...spec.workload import Workload
from .. import options

_FILES = ("results.ktap", "junit.xml", "report.html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("commits", nargs="?", metavar="BASE..HEAD",
                        help="the change, as commits; BASE alone is compared with the files as "
                             "they are")
    add = parser.add_argument
    add("--patch", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
        help="the change, as patches that apply in this order; each may be an mbox or a folder")
    add("--repository", type=Path, metavar="DIR",
        help="where the commits are (default: the --kernel tree, or else the current folder)")
    add("--each", action="store_true", help="gate every commit by itself, on the ones before it")
    add("--on", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
        help="patches that both the old code and the new have")
    options.add_kernel(parser, cpus=False)
    add("--workload", action="append", default=[], metavar="NAME",
        help="a name or a folder, in place of those that the files call for; may be repeated")
    add("--strict", action=argparse.BooleanOptionalAction, default=True,
        help="queues as unforgiving as an adapter's")
    add = parser.add_argument_group("which cases").add_argument
    add("--keep-going", action="store_true", help="go on after the first new failure")
    add("--all", action="store_true", help="run the whole plan, and keep going")
    options.add_search(add)
    add = parser.add_argument_group("results").add_argument
    add("--accept", type=Path, action="append", default=[], metavar="FILE",
        help="signatures of what the change is meant to do, one to a line; may be repeated")
    add("--accept-unrun", action="store_true", help="pass although some changed lines never ran")
    add("--out", type=Path, metavar="DIR", help="the folder (default: in rxe-fi-results)")
    options.add_formats(add)


def _clear(args: argparse.Namespace) -> Path:
    """Returns the folder for the results. No result of an earlier gate may pass for this one's."""
    name = cache.key([os.path.abspath(args.kernel), args.commits or "", *map(str, args.patch),
                      str(args.shard), args.each])[:6]
    out: Path = args.out or Path("rxe-fi-results", f"gate-{name}")
    if (out / RESULT).exists():
        stored.write(out / RESULT, {"verdict": "error"})
        for name in (*FOLDERS, *CONTRAST_FOLDERS, COMMITS, each.FOLDER):
            shutil.rmtree(out / name, ignore_errors=True)
        for name in _FILES:
            (out / name).unlink(missing_ok=True)
    options.clear_formats(args)
    if out.exists() and not (out / RESULT).exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty, and is not a gate's folder")
    return out


def _series(args: argparse.Namespace, target: Target, loads: list[Workload]) -> Series:
    folders = list(dict.fromkeys(folder for load in loads for folder in load.kbuilds))
    if args.patch:
        return Mails(patches.named(args.on), patches.named(args.patch), folders)
    if args.repository or not Path(target.kernel).is_absolute():
        return Commits((args.repository or Path.cwd()).resolve(), args.commits, folders)
    return Commits(kernels.source_of(Path(target.kernel)), args.commits, [])


class _Gates:
    """Of the whole series, or of one commit."""

    def __init__(self, args: argparse.Namespace, workers: Workers, scratch: Path) -> None:
        self._args, self._workers, self._scratch = args, workers, scratch
        self._target = Target(kernels.check_name(args.kernel), strict=args.strict,
                              configs=tuple(map(patches.lasting, args.config)))
        self._loads = [workload.find(name) for name in args.workload]
        self.series = _series(args, self._target, self._loads)
        accepted.load(args.accept, "")
        options = kconfig.read(self._target.configs)
        kernels.refuse_unless_checkable(self._target.kernel, options)
        self._kernel = kernels.get(self._target.kernel, options)
        kernels.fetch(self._kernel.name)

    def change(self, start: int, end: int) -> Change:
        return self.series.change(self._kernel, start, end)

    def _pair(self, load: Workload, start: int, end: int) -> Pair:
        choice = Choice(self.change(start, end), self._target, [load], self._args.seed,
                        Path(tempfile.mkdtemp(dir=self._scratch)))
        return choice.pair(load, self._workers, None)

    def run(self, change: Change, commits: list[Commit], description: str, out: Path) -> Summary:
        args = self._args
        meant = accepted.load(args.accept, description)
        choice = Choice(change, self._target, self._loads, args.seed, out)
        settings = Settings(out, description, args.keep_going or args.all, args.all, args.shard,
                            meant, Origins(commits, self._pair))
        with progress.Cases("gate", args.budget, args.cases) as shown:
            answer = Gate(choice, settings, self._workers, Limits(args.budget, args.cases),
                          shown.add).run()
        for commit in {commits[-1], *answer.commits.values()}:
            stored.replace_text(out / COMMITS / f"{commit.number}.patch", self.series.mail(commit))
        summary = Summary(answer, out, args.accept_unrun, meant)
        write(out / "report.html", lambda file: file.write(page.render_gate(summary)))
        return summary

    def one(self, commit: Commit, top: Path) -> each.Part:
        """A commit that is empty, or has only prose, passes."""
        progress.say(f"commit {commit.number} of {len(self.series.commits)}: {commit}")
        memo.forget_unused()
        out, files = each.folder(top, commit), []
        try:
            change = self.change(commit.number - 1, commit.number)
            files = list(change.edits)
            summary = self.run(change, [commit], self.series.message(commit), out)
        except NothingToCheck as error:
            passes = self._args.accept_unrun or all(map(patch_reach.is_prose, files))
            return each.Part(commit, "pass" if passes else "not-run", why=str(error))
        except UserError as error:
            return each.Part(commit, "error", why=str(error))
        stored.write(out / RESULT, summary.to_json())
        return each.Part(commit, summary.verdict, summary)


def _answer(args: argparse.Namespace, out: Path) -> Summary | each.Each:
    with Workers(args.jobs) as workers, tempfile.TemporaryDirectory(prefix="rxe-fi-") as scratch:
        stored.write(out / RESULT, {"verdict": "error"})
        gates = _Gates(args, workers, Path(scratch))
        commits = gates.series.commits
        if args.each and commits:
            return each.Each([gates.one(commit, out) for commit in commits], out)
        return gates.run(gates.change(0, len(commits)), commits, gates.series.description, out)


def main(args: argparse.Namespace) -> int:
    out = _clear(args)
    if bool(args.commits) == bool(args.patch):
        raise UserError("give the change either as --patch FILE... or as BASE..HEAD")
    if args.commits and args.on:
        raise UserError("--on goes with --patch; with commits, choose a later BASE")
    if args.patch and args.repository:
        raise UserError("--repository goes with BASE..HEAD")
    try:
        summary = _answer(args, out)
    except KeyboardInterrupt:
        progress.say("interrupted; the same command does not run the finished cases again")
        raise
    write(args.ktap or out / "results.ktap", summary.write_ktap)
    write(args.junit or out / "junit.xml", summary.write_junit)
    stored.write(out / RESULT, summary.to_json())
    if args.json:
        print(json.dumps(summary.to_json(), indent=1))
    else:
        print("\n".join(map(printable, summary.table())))
    return summary.status
