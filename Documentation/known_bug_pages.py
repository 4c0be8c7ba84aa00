# SPDX-License-Identifier: GPL-2.0
"""The Sphinx directive "known-bugs", which writes the table and the entries from their data."""

import shlex
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from docutils.parsers.rst import Directive

from runner.spec import known_bugs
from runner.spec.known_bugs import EFFECTS, TRIGGERS, Bug


def _code(words: list[str]) -> str:
    return ", ".join(f"``{word}``" for word in words)


def _search(bug: Bug) -> str:
    """A sweep of the command's kinds of fault, on the same kernel and with the same patches."""
    name, *words = bug.arguments
    kept = [word for pair in zip(words, words[1:]) if pair[0] in ("--kernel", "--patch")
            for word in pair]
    kinds = ",".join(dict.fromkeys(rule.kind for rule in bug.rules))
    only = ["--only", kinds] if kinds else []
    return shlex.join(["rxe-fi", "sweep", name, *kept, "--all", *only])


def _entry(bug: Bug) -> Iterator[str]:
    yield from (bug.title, "~" * len(bug.title), "::", "", f"  rxe-fi run {bug.command}", "")
    fields = {"Signature": _code(bug.signatures[:1]), "Also": _code(bug.signatures[1:]),
              "Effect": bug.effect, "Trigger": bug.trigger, "Grade": bug.grade,
              "Kernels": ", ".join(bug.kernels), "Fix": _code(bug.fixes[:1]),
              "With": _code(bug.fixes[1:]), "Also met by": _code(bug.also_in)}
    yield from (f":{name}: {text}" for name, text in fields.items() if text)
    yield from ("", *bug.cause.splitlines(), "")
    if bug.is_race:
        yield from ("This is a race. If the command passes on your build, try it with each "
                    "``--seed`` up to 20, or search with::", "", f"  {_search(bug)}", "")
    elif bug.names_a_line:
        yield from ("The command names a source line. If that has moved in your kernel, search "
                    "with::", "", f"  {_search(bug)}", "")


def _lines() -> Iterator[str]:
    rows = [(ulp.ulp, bug) for ulp in known_bugs.ulps() for bug in ulp.bugs if bug.effect != "none"]
    current = [bug for _, bug in rows if "7.3" in bug.kernels]
    yield from (f"There are {len(rows)} bugs, of which {sum(bool(bug.fixes) for _, bug in rows)} "
                f"have a fix. {len(current)} show on Linux 7.3, and "
                f"{sum(bool(bug.fixes) for bug in current)} of those have a fix.", "",
                ".. csv-table::", "   :header: ULP, bug, effect, trigger, kernels, fix", "")
    for name, bug in sorted(rows, key=lambda row: (EFFECTS.index(row[1].effect),
                                                   TRIGGERS.index(row[1].trigger))):
        yield (f'   {name}, "`{bug.title}`_", {bug.effect}, {bug.trigger}, '
               f"{' '.join(bug.kernels)}, {'yes' if bug.fixes else 'no'}")
    for ulp in known_bugs.ulps():
        yield from ("", ulp.ulp, "-" * len(ulp.ulp), "", *ulp.notes.splitlines(), "")
        for bug in ulp.bugs:
            yield from _entry(bug)


class KnownBugs(Directive):
    def run(self) -> list[nodes.Node]:
        self.state_machine.insert_input(list(_lines()), "qemu/known-bugs")
        return []


def setup(app: Any) -> None:
    app.add_directive("known-bugs", KnownBugs)
