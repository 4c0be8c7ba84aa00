# SPDX-License-Identifier: GPL-2.0
"""Run a finding, or any earlier run, again exactly, or with a fix."""

import argparse
import dataclasses
from pathlib import Path

from ... import progress, terminal
from ...build import patches
from ...errors import UserError
from ...change import cure
from ...output import finding
from ...run import debugger
from ...run.rig import Rig
from ...verdict.result import EXIT_STATUS
from .. import one_case, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FINDING", help="the folder that a run left")
    parser.add_argument("--gdb", action="store_true",
                        help="stop at the first injection, in gdb, with all symbols loaded")
    parser.add_argument("--gdb-command", action="append", default=[], metavar="COMMAND",
                        help="as --gdb, but run this there and end; may be repeated")
    parser.add_argument("--patch", type=Path, action="append", default=[], metavar="FIX",
                        help="say whether this cures the finding; may be repeated")
    options.add_output(parser)


def _with_fixes(args: argparse.Namespace, saved: finding.Finding) -> int:
    if not saved.failures:
        raise UserError(f"nothing failed in {args.folder}, so there is nothing to cure")
    fixes = [*map(patches.lasting, args.patch)]
    rig = Rig(dataclasses.replace(saved.target, patches=(*saved.target.patches, *fixes)),
              saved.workload)
    case = cure.case_with(fixes, saved, rig)
    if args.gdb or args.gdb_command:
        return debugger.run(rig, case, args.gdb_command)
    result = one_case.run(rig, case, args.out, saved.live_guests, keep=False)
    verdict, why = cure.judge(saved, result)
    one_case.show(result, args, cured=verdict == "pass", cure=why)
    if not args.json:
        print(terminal.plain(why))
    return EXIT_STATUS[verdict]


def main(args: argparse.Namespace) -> int:
    saved = finding.load(args.folder)
    one_case.check_folder(args.out)
    if args.out and args.out.resolve() == args.folder.resolve():
        raise UserError("--out would overwrite the run that is being replayed")
    if args.patch:
        return _with_fixes(args, saved)
    rig = Rig(saved.target, saved.workload)
    for difference in saved.differences(rig):
        progress.say(f"{difference}; running anyway")
    if saved.live_guests:
        progress.say("that run was live, and only sealed ones repeat exactly")
    if args.gdb or args.gdb_command:
        return debugger.run(rig, saved.case, args.gdb_command)
    result = one_case.run(rig, saved.case, args.out, saved.live_guests, keep=False)
    same = result.digest == saved.result["digest"]
    result.notes.append("the digest is the same as before" if same else
                        f"the digest differs: it was {saved.result['digest']}")
    return one_case.show(result, args, same_digest=same)
