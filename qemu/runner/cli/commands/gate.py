# SPDX-License-Identifier: GPL-2.0
"""Say whether a change is safe: its new failures, those that it fixes, and its lines that ran."""

import argparse
import json
import os
import shutil
from pathlib import Path

from ... import progress
from ...build import cache, kernel as kernels, patches
from ...change import edits
from ...change.choice import Choice
from ...change.edits import Change
from ...errors import UserError
from ...html import page
from ...objectives.gate import accepted
from ...objectives.gate.answer import CONTRAST_FOLDERS, FOLDERS
from ...objectives.gate.search import Gate, Settings
from ...objectives.gate.summary import RESULT, Summary
from ...output.ci_formats import printable, write
from ...run.modules import Target
from ...search.loop import Limits, Workers
from ...spec import kconfig, stored, workload
from .. import options

_FILES = ("results.ktap", "junit.xml", "report.html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("commits", nargs="?", metavar="BASE..HEAD",
                        help="commits of the --kernel tree, or else of the current folder; BASE "
                             "alone is compared with the files as they are")
    add = parser.add_argument
    add("--patch", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
        help="the change, as patches that apply in this order")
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
                      str(args.shard)])[:6]
    out: Path = args.out or Path("rxe-fi-results", f"gate-{name}")
    if (out / RESULT).exists():
        stored.write(out / RESULT, {"verdict": "error"})
        for name in (*FOLDERS, *CONTRAST_FOLDERS):
            shutil.rmtree(out / name, ignore_errors=True)
        for name in _FILES:
            (out / name).unlink(missing_ok=True)
    options.clear_formats(args)
    if out.exists() and not (out / RESULT).exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty, and is not a gate's folder")
    return out


def _change(args: argparse.Namespace, target: Target, out: Path) -> tuple[Change, str]:
    """With its description."""
    both, new = ([patches.lasting(path) for path in given] for given in (args.on, args.patch))
    for path in both:
        patches.read(path)
    description = "".join(patches.read(path).description for path in new)
    is_tree = Path(target.kernel).is_absolute()
    if args.commits:
        description = edits.messages(
            kernels.source_of(Path(target.kernel)) if is_tree else Path.cwd(), args.commits)
    if args.commits and not is_tree:
        if not (text := edits.as_patch(Path.cwd(), args.commits)):
            raise UserError(edits.EMPTY)
        stored.replace_text(out / "patches/commits.patch", text)
        new = [(out / "patches/commits.patch").absolute()]
    kernel = kernels.get(target.kernel, kconfig.read(target.configs))
    kernels.fetch(kernel.name)
    if new:
        return edits.of_patches(kernel, both, new), description
    return edits.of_commits(kernel, args.commits), description


def main(args: argparse.Namespace) -> int:
    out = _clear(args)
    if bool(args.commits) == bool(args.patch):
        raise UserError("give the change either as --patch FILE... or as BASE..HEAD")
    if args.commits and args.on:
        raise UserError("--on goes with --patch; with commits, choose a later BASE")
    target = Target(kernels.check_name(args.kernel), strict=args.strict,
                    configs=tuple(map(patches.lasting, args.config)))
    loads = [workload.find(name) for name in args.workload]
    stored.write(out / RESULT, {"verdict": "error"})

    change, description = _change(args, target, out)
    meant = accepted.load(args.accept, description)
    choice = Choice(change, target, loads, args.seed, out)
    settings = Settings(out, description, args.keep_going or args.all, args.all, args.shard, meant)
    try:
        with progress.Cases("gate", args.budget, args.cases) as shown, (
                Workers(args.jobs)) as workers:
            answer = Gate(choice, settings, workers, Limits(args.budget, args.cases),
                          shown.add).run()
    except KeyboardInterrupt:
        progress.say("interrupted; the same command does not run the finished cases again")
        raise
    summary = Summary(answer, out, args.accept_unrun, meant)
    ktap, junit, report = (out / name for name in _FILES)
    write(args.ktap or ktap, summary.write_ktap)
    write(args.junit or junit, summary.write_junit)
    write(report, lambda file: file.write(page.render_gate(summary)))
    stored.write(out / RESULT, summary.to_json())
    if args.json:
        print(json.dumps(summary.to_json(), indent=1))
    else:
        print("\n".join(map(printable, summary.table())))
    return summary.status
