# SPDX-License-Identifier: GPL-2.0
"""Run the module's kselftests, each in a fresh sealed guest, and print KTAP."""

import argparse
import shlex

from ... import terminal
from ...errors import UserError
from ...output.ci_formats import ktap_name
from ...run.selftests import SKIP, Suite
from ...spec import kconfig
from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tests", nargs="*", metavar="TEST",
                        help="a test, with any arguments in the same word (default: all)")
    options.add_kernel(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="print the guest's whole log")


def main(args: argparse.Namespace) -> int:
    try:
        commands = [shlex.split(test) or [test] for test in args.tests]
    except ValueError as error:
        raise UserError(f"cannot split a test into words: {error}") from None
    suite = Suite(args.kernel, args.cpus, kconfig.read(args.config))
    commands = commands or [[name] for name in suite.names()]
    print(f"KTAP version 1\n1..{len(commands)}")
    failed = 0
    for number, words in enumerate(commands, 1):
        outcome = suite.run(words)
        said = outcome.output.log.decode(errors="replace") if args.verbose else "\n".join(
            [*outcome.said, *(f"{item.signature}\n{item.detail}" for item in outcome.failures)])
        for text in terminal.plain(said.replace("\r", "")).splitlines():
            print("#", text)
        skip = " # SKIP" if outcome.passed and outcome.status == SKIP else ""
        print("ok" if outcome.passed else "not ok", number, ktap_name(shlex.join(words)) + skip,
              flush=True)
        failed += not outcome.passed
    return 1 if failed else 0
