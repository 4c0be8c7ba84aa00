# SPDX-License-Identifier: GPL-2.0
"""
Open a shell in a live guest that sees the host's files.

The module is loaded, and client0 (10.0.0.1) and server0 (10.0.0.2) are ready. What you write to
files is lost when the shell ends.
"""

import argparse

from ...run import interactive
from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_interactive(parser)


def main(args: argparse.Namespace) -> int:
    return interactive.shell(options.session(args))
