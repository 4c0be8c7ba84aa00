# SPDX-License-Identifier: GPL-2.0
"""Print the code that makes a shell complete rxe-fi's arguments."""

import argparse
from collections.abc import Callable, Iterable

import argcomplete  # type: ignore[import]

from ...build import kernel
from ...spec import scenario, schema, workload


def _rules(prefix: str) -> list[str]:
    """A fault kind, and after its colon or a comma, one of its attributes."""
    kinds = schema.load().kinds
    head, colon, _ = prefix.partition(":")
    if not colon:
        return [f"{name}:" for name in kinds]
    kind = kinds.get(head.partition(".")[0])
    done = prefix[:max(prefix.rfind(","), len(head)) + 1]
    return [f"{done}{name}=" for name in (*kind.attributes, "device", "phase")] if kind else []


def _or_paths(names: Callable[[], Iterable[str]]) -> Callable[[str], list[str]]:
    return lambda prefix: [*names(), *argcomplete.FilesCompleter()(prefix)]


# By the name that an argument has in the help.
_WORDS = {
    "RULE": _rules,
    "WORKLOAD": _or_paths(workload.names),
    "WORKLOAD|SCENARIO": _or_paths(lambda: [*workload.names(), *scenario.names()]),
    "KERNEL": _or_paths(lambda: kernel.NAMED),
}


def _words(prefix: str, action: argparse.Action, **_: object) -> list[str]:
    return _WORDS.get(str(action.metavar or action.dest).upper(), _or_paths(list))(prefix)


def answer(parser: argparse.ArgumentParser) -> None:
    """For when the shell runs us to complete a word. This does not return."""
    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=_words)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "fish", "tcsh"))
    parser.epilog = 'For bash, put this in ~/.bashrc: eval "$(rxe-fi completion bash)"'


def main(args: argparse.Namespace) -> int:
    print(argcomplete.shellcode(["rxe-fi"], shell=args.shell))
    return 0
