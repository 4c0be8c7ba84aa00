# SPDX-License-Identifier: GPL-2.0
"""KTAP and JUnit XML. There may be very many tests, so they are gone through and not kept."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TextIO
from xml.etree import ElementTree

from ..errors import UserError


class Test(NamedTuple):
    workload: str
    kind: str
    name: str
    state: str      # ok, skipped, failure or error
    reason: str = ""
    seconds: float = 0.0


Tests = Callable[[], Iterable[Test]]


def printable(text: str) -> str:
    """A guest's text must not steer a terminal, end a line of KTAP or be illegal in XML."""
    return re.sub(r"[^ -~]", "?", text)


def ktap_name(text: str) -> str:
    """After a # the rest would be read as a directive, such as SKIP."""
    return printable(text).replace("#", "?")


def write_ktap(file: TextIO, tests: Tests) -> None:
    file.write(f"KTAP version 1\n1..{sum(1 for _ in tests())}\n")
    for number, test in enumerate(tests(), 1):
        reason = printable(test.reason)
        if test.state == "failure":
            file.write(f"# {reason}\n")
        directive = {"skipped": f" # SKIP {reason}", "error": f" # ERROR {reason}"}
        file.write(f"{'ok' if test.state in ('ok', 'skipped') else 'not ok'} {number} "
                   f"{ktap_name(f'{test.workload} {test.name}')}{directive.get(test.state, '')}\n")


def write_junit(file: TextIO, tests: Tests, suite: str) -> None:
    states = Counter(test.state for test in tests())
    file.write('<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n'
               f'<testsuite name="{suite}" tests="{states.total()}" '
               f'failures="{states["failure"]}" errors="{states["error"]}" '
               f'skipped="{states["skipped"]}">\n')
    # GitLab shows only the first test of a name, and of a failure only the element's text.
    names: Counter[int] = Counter()
    for test in tests():
        name, group = printable(test.name), printable(f"{test.workload}.{test.kind}")
        names[key := hash((group, name))] += 1
        case = ElementTree.Element("testcase", time=str(test.seconds), classname=group,
                                   name=name if names[key] == 1 else f"{name} ({names[key]})")
        if test.state != "ok":
            reason = printable(test.reason)
            ElementTree.SubElement(case, test.state, message=reason).text = reason
        file.write(ElementTree.tostring(case, encoding="unicode") + "\n")
    file.write("</testsuite>\n</testsuites>\n")


def write(path: Path, writer: Callable[[TextIO], object]) -> None:
    try:
        with path.open("w", encoding="utf-8", errors="replace") as file:
            writer(file)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
