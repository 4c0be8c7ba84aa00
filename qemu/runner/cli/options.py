# SPDX-License-Identifier: GPL-2.0
"""Options that several commands share."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from .. import host
from ..build import kernel, kernel_build, pair_workload, patches
from ..errors import UserError
from ..run.interactive import Session
from ..run.modules import Target
from ..spec import rules
from ..spec.workload import MAX_CPUS, Workload


def number(low: int, high: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isascii() and text.isdigit() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f'"{text}" is not a number from {low} to {high}')
        return int(text)

    return convert


def _fragment(text: str) -> Path:
    return kernel_build.DEBUG if text == "debug" and not Path(text).is_file() else Path(text)


def add_kernel(parser: argparse.ArgumentParser, cpus: bool = True) -> None:
    parser.add_argument("--kernel", default=kernel.DEFAULT,
                        help="debian-X.Y, debug, debug-X.Y, or the path of a kernel tree "
                             "(default: %(default)s)")
    parser.add_argument("--config", type=_fragment, action="append", default=[], metavar="FRAGMENT",
                        help='kernel options, or "debug" for those of the debug kernel. A debug '
                             "kernel or an unbuilt tree gets them, and any other has to have them. "
                             "May be repeated")
    if cpus:
        parser.add_argument("--cpus", type=number(1, MAX_CPUS), default=1, metavar="N",
                            help="the guest's CPUs (default: 1)")


def add_target(parser: argparse.ArgumentParser, strict: bool = True) -> None:
    add_kernel(parser)
    parser.add_argument("--patch", type=Path, action="append", default=[], metavar="FILE",
                        help="apply a patch to a private copy of the source of any module that the "
                             "guest loads; may be repeated")
    parser.add_argument("--no-checker", action="store_true",
                        help="run the ULP as its kernel built it, without the checks of its "
                             "memory, timers and leaks")
    parser.add_argument("--strict", action=argparse.BooleanOptionalAction, default=strict,
                        help="queues as unforgiving as an adapter's: they fill, are purged, and "
                             "have junk in error completions "
                             f"(default: {'on' if strict else 'off'})")
    parser.add_argument("--diagnostics", action="store_true",
                        help="apply our diagnostic patches to RTRS and RDS")


def add_interactive(parser: argparse.ArgumentParser) -> None:
    add_target(parser, strict=False)
    parser.add_argument("--workload", metavar="NAME",
                        help="also have this workload's devices, and its build of the ULP")
    parser.add_argument("--stock-rxe", action="store_true",
                        help="have the kernel's own rxe in place of the fork, to compare")
    add_faults(parser)


def session(args: argparse.Namespace) -> Session:
    return Session(target(args), args.workload, rules.parse_all(args.fault), args.stock_rxe)


def add_faults(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-f", "--fault", action="append", default=[], metavar="RULE",
                        help="KIND[.NAME]:key=value,... as in drop:phase=run,nth=20; may be "
                             'repeated. "rxe-fi list faults KIND" shows the keys')


def add_pair(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("two programs in place of a workload").add_argument
    add("--server", metavar="COMMAND", help="a line of shell; it has the device server0, 10.0.0.2")
    add("--client", metavar="COMMAND", help="the same; it has client0, 10.0.0.1, and has to end")
    add("--with", dest="needed", type=Path, action="append", default=[], metavar="PATH",
        help="a file or folder that they need and do not name, such as plugins; may be repeated")


def pair(args: argparse.Namespace, has_name: bool) -> Workload | None:
    """The workload that the options of add_pair() make, unless the user `has_name` of one."""
    if has_name and not (args.server or args.client or args.needed):
        return None
    if has_name or not (args.server and args.client):
        raise UserError("give either a WORKLOAD, or both --server and --client")
    return pair_workload.make(args.server, args.client, args.needed)


def target(args: argparse.Namespace) -> Target:
    return Target(kernel.check_name(args.kernel), patches.named(args.patch),
                  args.diagnostics, args.cpus, tuple(map(patches.lasting, args.config)),
                  not args.no_checker, args.strict)


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR",
                        help="the folder for the log and the other files of the run")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_argument("-v", "--verbose", action="store_true", help="print the guest's whole log")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not I/N with I from 1 to N')
    return int(match[1]), int(match[2])


def add_search(add: Callable[..., object]) -> None:
    add("--seed", type=number(0, 2**31 - 1), default=0, metavar="N")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="the Ith of N parts, from 1")
    add("--budget", type=number(1, 10**9), metavar="SECONDS",
        help="start no case after this long, not counting builds")
    add("--cases", type=number(1, 10**9), metavar="N", help="start no more cases than this")
    add("-j", "--jobs", type=number(1, 1024), default=host.cores(), metavar="N",
        help="guests at a time (default: one for each core)")


def add_formats(add: Callable[..., object]) -> None:
    add("--json", action="store_true", help="print one object in place of the table")
    add("--ktap", type=Path, metavar="FILE", help="where the KTAP goes (default: DIR/results.ktap)")
    add("--junit", type=Path, metavar="FILE", help="where the JUnit goes (default: DIR/junit.xml)")


def clear_formats(args: argparse.Namespace) -> None:
    """A command that ends with an error must not leave an earlier one's results in these files."""
    for path in args.ktap, args.junit:
        if path and path.is_file():
            path.write_text("")
    for path in filter(None, (args.ktap, args.junit)):
        if not (path.parent.is_dir() or path.parent == args.out):
            raise UserError(f"cannot write {path}: there is no folder {path.parent}")
