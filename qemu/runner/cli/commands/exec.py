# SPDX-License-Identifier: GPL-2.0
"""
Run a command in a live guest that sees the host's files.

The module is loaded, and client0 (10.0.0.1) and server0 (10.0.0.2) are ready. Input, output and
exit status are passed on. What the command writes to files is lost when it ends. With -f, a
report of the kernel gives status 1, and a rule that never fired gives 3 in place of 0.
"""

import argparse

from ...run import interactive
from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_interactive(parser)
    parser.add_argument("words", nargs="+", metavar="COMMAND", help="after --")


def main(args: argparse.Namespace) -> int:
    return interactive.execute(options.session(args), args.words)
