# SPDX-License-Identifier: GPL-2.0
"""Run one case, or a scenario, and give a verdict."""

import argparse
from pathlib import Path

from ...errors import UserError, unknown
from ...run import callers
from ...run.rig import Rig
from ...spec import known, rules, scenario, workload
from ...spec.case import Case
from .. import one_case, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="WORKLOAD|SCENARIO",
                        help='a name from "rxe-fi list", or the path of your own')
    options.add_faults(parser)
    options.add_target(parser)
    parser.add_argument("--seed", type=options.number(0, 2**32 - 1), default=0, metavar="N",
                        help="vary the workload's data and the schedule (default: 0)")
    parser.add_argument("--abandon", action="store_true",
                        help="tear down straight after the run step, with the faults still armed")
    parser.add_argument("--idle", type=options.number(1, 3600), default=0, metavar="SECONDS",
                        help="how long the idle step lasts, in place of the workload's time")
    parser.add_argument("--kmemleak", action="store_true",
                        help="also scan for leaked memory, which is slow; needs a debug kernel")
    parser.add_argument("--known", type=Path, action="append", default=[], metavar="FILE",
                        help="signatures of failures that are accepted, one to a line")
    parser.add_argument("--pcap", action="store_true",
                        help="write the RoCE packets to packets.pcapng, dropped ones marked")
    parser.add_argument("--census", action="store_true",
                        help="also trace every event that a rule could match")
    parser.add_argument("--live", action="store_true", help="run in real time")
    parser.add_argument("--guests", type=options.number(1, 2), default=1, metavar="N",
                        help="2 puts client and server in two live guests")
    options.add_output(parser)
    options.add_pair(parser)


def _workload(name: str) -> workload.Workload:
    if "/" not in name and not Path(name).exists():
        names = [*workload.names(), *(item.name for item in scenario.shipped())]
        if name.lower().partition("+")[0] not in names:
            raise UserError(unknown("workload or scenario", name, names))
    return workload.find(name)


def main(args: argparse.Namespace) -> int:
    pair = options.pair(args, args.name is not None)
    script = None if pair else scenario.find(args.name)
    if script and (args.fault or args.abandon or args.kmemleak or args.idle):
        raise UserError(f"{script.name} is a scenario, which has its own rules and steps; "
                        "copy it and change those")
    load = script.workload if script else pair or _workload(args.name)
    case = Case(script.rules(args.diagnostics) if script else rules.parse_all(args.fault),
                args.seed, census=args.census, pcap=args.pcap, kmemleak=args.kmemleak,
                abandon=args.abandon, idle=args.idle, scenario=script)
    rules.check_devices(case.rules, load.devices)
    one_case.check_folder(args.out)
    rig = Rig(options.target(args), load, known.load(args.known))
    guests = args.guests if args.live or args.guests > 1 else 0
    callers.check(rig, case.rules)
    result = one_case.run(rig, case, args.out, guests)
    result.notes += callers.hints(rig, (rule for rule, fault in zip(case.rules, result.faults)
                                        if not fault.matched))
    return one_case.show(result, args)
