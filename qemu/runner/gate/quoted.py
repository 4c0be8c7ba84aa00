# SPDX-License-Identifier: GPL-2.0
"""The cases that a change's description gives as commands, as a fix does for its bug."""

import argparse
import dataclasses
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NoReturn

from .. import progress
from ..errors import UserError, unknown
from ..spec import rules
from ..spec.rules import Rule
from ..sweep.job import Fault, Job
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


def _job(words: Sequence[str], variant: str, side: Side) -> Job:
    args, _ = _Parser().parse_known_args(words)
    if variant not in ("", side.load.variant, *side.load.variants):
        raise UserError(unknown("variant", variant, side.load.variants))
    given = rules.parse_all(args.fault)
    job = dataclasses.replace(
        side.base("" if side.load.variant else variant), seed=args.seed, abandon=args.abandon,
        faults=tuple(_fault(rule, given[:index], side) for index, rule in enumerate(given)),
        site=" ".join(args.fault))
    rules.check_devices(given, side.subject.rig_for(job).workload.devices)
    return job


def commands(description: str, workload: str) -> list[str]:
    """What follows "rxe-fi run" where a line starts so, and names this workload next."""
    found = (text.replace("\\\n", "").strip() for text in _COMMAND.findall(description))
    return [text for text in found if re.match(rf"{re.escape(workload)}(\+|\s|$)", text)]


def jobs(description: str, side: Side) -> Iterator[Job]:
    """A description is prose, so a command that will not do is only mentioned."""
    for command in commands(description, side.load.name):
        try:
            name, *words = shlex.split(command)
            yield _job(words, name.partition("+")[2], side)
        except (UserError, ValueError) as error:
            progress.say_once(f'leaving out the description\'s "rxe-fi run {command}": {error}')
