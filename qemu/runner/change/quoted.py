# SPDX-License-Identifier: GPL-2.0
"""The cases that a change's description gives as commands, as a fix does for its bug."""

import argparse
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NoReturn

from .. import progress
from ..errors import UserError, unknown
from ..search.candidate import Candidate, Fault
from ..spec import rules
from ..spec.rules import Rule
from .side import Side

_COMMAND = re.compile(r"^[ \t$]*(?:\S*/)?rxe-fi run ((?:.*\\\n)*.*)", re.MULTILINE)


class _Parser(argparse.ArgumentParser):
    """Of a command's options only the case counts. The kernel and the patches are the gate's."""

    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        self.add_argument("-f", "--fault", action="append", default=[])
        self.add_argument("--seed", type=int, default=0)
        self.add_argument("--abandon", action="store_true")

    def error(self, message: str) -> NoReturn:
        raise UserError(message)


def _fault(rule: Rule, earlier: Sequence[Rule], side: Side) -> Fault:
    settings = {"device": rule.device.strip("*"), **rule.settings, "after": ""}
    if rule.is_in_ulp and (at := settings.get("at")):
        place, *_ = side.rig.places.find(at, rule.is_of_allocations)
        # An address means nothing in another build.
        if "+" in at:
            settings["at"] = f"{place.frames[0].file}:{place.frames[0].line}"
    if rule.after not in (None, *earlier[:1], *earlier[-1:]):
        raise UserError(f"{rule.name} waits for neither the first rule nor the one before it")
    return Fault(rule.kind, tuple(pair for pair in settings.items() if pair[1]), rule.phase,
                 "" if not rule.after else "previous" if rule.after == earlier[-1] else "first")


def _candidate(words: Sequence[str], variant: str, side: Side) -> Candidate:
    args, _ = _Parser().parse_known_args(words)
    load = side.rig.workload
    if variant not in ("", load.variant, *load.variants):
        raise UserError(unknown("variant", variant, load.variants))
    given, base = rules.parse_all(args.fault), side.base("" if load.variant else variant)
    rules.check_devices(given, side.executor.devices(base.variant))
    return base._replace(
        faults=tuple(_fault(rule, given[:index], side) for index, rule in enumerate(given)),
        seed=args.seed, abandon=args.abandon, site=" ".join(args.fault), group="quoted")


def commands(description: str, workload: str) -> list[str]:
    """What follows "rxe-fi run" where a line starts so, and names this workload next."""
    found = (text.replace("\\\n", "").strip() for text in _COMMAND.findall(description))
    return [text for text in found if re.match(rf"{re.escape(workload)}(\+|\s|$)", text)]


def candidates(description: str, side: Side) -> Iterator[Candidate]:
    """A description is prose, so a command that will not do is only mentioned."""
    for command in commands(description, side.rig.workload.name):
        try:
            name, *words = shlex.split(command)
            yield _candidate(words, name.partition("+")[2], side)
        except (UserError, ValueError) as error:
            progress.say_once(f'leaving out the description\'s "rxe-fi run {command}": {error}')
