# SPDX-License-Identifier: GPL-2.0
"""Prints the man page, which is made from the commands' own help."""

import argparse
from collections.abc import Iterator

from runner import __version__
from runner.cli.main import command_names, make_parser

ENVIRONMENT = {
    "RXE_FI_CACHE": "The folder for kernels, builds and snapshots, by default ~/.cache/rxe-fi.",
    "RXE_FI_CACHE_GIB": "The most GiB that this folder may hold, by default 20."}


def roff(text: str) -> str:
    return "\\&" + " ".join(text.split()).replace("\\", "\\e").replace("-", "\\-")


def entry(term: str, text: str) -> list[str]:
    return [".TP", f"\\fB{roff(term)}\\fR", roff(text)]


def section(name: str) -> Iterator[str]:
    """argparse has no public way to its arguments, or to how it shows each."""
    commands, = (action for action in make_parser(name)._actions
                 if isinstance(action, argparse._SubParsersAction))
    parser = commands.choices[name]
    formatter = parser._get_formatter()
    yield from (f".SS {roff(parser.prog)}", roff(parser.format_usage().partition(" ")[2]), ".PP",
                roff(f"{parser.description} {parser.epilog or ''}"))
    for action in parser._actions:
        if action.dest != "help":
            yield from entry(formatter._format_action_invocation(action),
                             formatter._expand_help(action) if action.help else "")


def page() -> Iterator[str]:
    parser = make_parser()
    yield from (f'.TH RXE-FI 1 "" "rxe-fi {__version__}" "User Commands"', ".nh", ".ad l",
                ".SH NAME", "rxe-fi \\- inject faults under Linux's RDMA protocols",
                ".SH SYNOPSIS", roff("rxe-fi COMMAND [ARGUMENT...]"),
                ".SH DESCRIPTION", roff(parser.description or ""), ".SH COMMANDS")
    for name in command_names():
        yield from section(name)
    yield from (".SH EXIT STATUS", roff((parser.epilog or "").partition(": ")[2]),
                ".SH ENVIRONMENT")
    for name, text in ENVIRONMENT.items():
        yield from entry(name, text)
    yield from (".SH SEE ALSO", roff('The manual, which "make doc" builds from Documentation/.'))


if __name__ == "__main__":
    print("\n".join(page()))
