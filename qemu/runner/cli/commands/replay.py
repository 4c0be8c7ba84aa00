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
from ...spec.case import Case
from ...verdict.result import EXIT_STATUS
from .. import one_case, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FINDING", help="the folder that a run left")
    parser.add_argument("--gdb", action="store_true",
                        help="stop in gdb, with the symbols of the ULP, the RDMA core and rxe_fi")
    parser.add_argument("--stop-at", choices=debugger.STOPS,
                        help="the failure, or the first injection (default: the failure, if there "
                             "is one); implies --gdb")
    parser.add_argument("--gdb-command", action="append", default=[], metavar="COMMAND",
                        help="as --gdb, but run this there and end; may be repeated")
    parser.add_argument("--patch", type=Path, action="append", default=[], metavar="FIX",
                        help="say whether this cures the finding; may be repeated")
    parser.add_argument("--pcap", action="store_true",
                        help="write the RoCE packets to packets.pcapng, which changes the timing")
    options.add_output(parser)


def _debug(args: argparse.Namespace, rig: Rig, case: Case, saved: finding.Finding) -> int:
    signature = saved.failures[0].signature if saved.failures else ""
    return debugger.run(rig, case, args.gdb_command, args.stop_at, signature)


def _with_fixes(args: argparse.Namespace, saved: finding.Finding) -> int:
    if not saved.failures:
        raise UserError(f"nothing failed in {args.folder}, so there is nothing to cure")
    fixes = patches.named(args.patch)
    rig = Rig(dataclasses.replace(saved.target, patches=(*saved.target.patches, *fixes)),
              saved.workload)
    case = cure.case_with(fixes, saved, rig)
    if args.gdb:
        return _debug(args, rig, case, saved)
    result = one_case.run(rig, case, args.out, saved.live_guests, keep=args.pcap)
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
    args.gdb = bool(args.gdb or args.gdb_command or args.stop_at)
    adds_packets = args.pcap and not saved.case.pcap
    if adds_packets:
        saved = dataclasses.replace(saved, case=dataclasses.replace(saved.case, pcap=True))
    if args.patch:
        return _with_fixes(args, saved)
    rig = Rig(saved.target, saved.workload)
    for difference in saved.differences(rig):
        progress.say(f"{difference}; running anyway")
    if saved.live_guests:
        progress.say("that run was live, and only sealed ones repeat exactly")
    if args.gdb:
        return _debug(args, rig, saved.case, saved)
    result = one_case.run(rig, saved.case, args.out, saved.live_guests, keep=args.pcap)
    if adds_packets:
        found = {failure.signature for failure in (*result.failures, *result.known)}
        result.notes += [f'with the capture, "{failure.signature}" '
                         + ("came again" if failure.signature in found else "did not come")
                         for failure in saved.failures[:1]]
        return one_case.show(result, args, same_digest=False)
    same = result.digest == saved.result["digest"]
    result.notes.append("the digest is the same as before" if same else
                        f"the digest differs: it was {saved.result['digest']}")
    return one_case.show(result, args, same_digest=same)
