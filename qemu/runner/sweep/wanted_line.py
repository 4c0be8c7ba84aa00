# SPDX-License-Identifier: GPL-2.0
"""A line from another machine's log: how to know it in ours, and which faults it names."""

import itertools
import re
from collections.abc import Iterable, Iterator

from ..errors import UserError
from ..spec import schema
from ..verdict.console import Line
from .job import Fault

MAX_LENGTH = 1000

# What syslog, the journal, dmesg and /dev/kmsg put before a message.
_PREFIX = re.compile(r"(?:.*?\bkernel: )?(?:<\d+>|\d+,\d+,\d+,\S*;|\w+ *:\w+ *: )?"
                     r"(?:\d{4}-\d\d-\d\dT\S+ )?(?:\s*\[[^]]*\d[^]]*\])*\s*")
_NAME = r"[\w.:@/%+-]"
_PART = re.compile(rf"""
    (?P<code>\b(?:status|state|err|errno|error|reason|ret|rc|event|code)\W{{1,2}}\d+\b
        | \(-?\d+\) | (?<!{_NAME})-\d+\b)
    | (?P<enclosed><[^<>]*> | \[[^][\s]*\] | "[^"]*" | '[^'\s]*')
    | (?P<name>(?:0x)?\(_*ptrval_*\) | (?=/|{_NAME}*\d){_NAME}*\w)
    | (?P<word>\w+) | (?P<space>\s+) | .""", re.VERBOSE | re.IGNORECASE)
_ANY_NAME = rf"(?:(?:0x)?\(_*ptrval_*\)|{_NAME}+)"


def _pattern(part: re.Match[str]) -> str:
    """Names, addresses and counts differ between machines. A status or an errno does not."""
    text = part[0]
    if part["code"]:
        return re.escape(text) + r"(?!\d)"
    if part["enclosed"]:
        start, end = re.escape(text[0]), re.escape(text[-1])
        return f"{start}[^{end}]*{end}"
    return _ANY_NAME if part["name"] else r"\s+" if part["space"] else re.escape(text)


class WantedLine:
    def __init__(self, text: str) -> None:
        text = text.strip()
        if len(text) > MAX_LENGTH or "\n" in text:
            raise UserError(f"--find takes one line, of at most {MAX_LENGTH} characters")
        self.text = _PREFIX.sub("", text, count=1)
        parts = list(_PART.finditer(self.text))
        if not any(part["word"] or part["code"] for part in parts):
            raise UserError(f'--find: "{text}" has no word to look for, only names and numbers')
        self._pattern = re.compile("".join(map(_pattern, parts)), re.IGNORECASE)
        self._codes = {re.sub(r"\D", "", part[0]) for part in parts if part["code"]}
        self.words = {word.lower() for word in re.findall(r"\w+", self.text)}

    def among(self, lines: Iterable[Line]) -> str:
        """What the kernel or a program said, and not what the agent or the driver did."""
        said = (line.fact[1] if line.fact[0] else line.text for line in lines
                if line.fact[0] in ("", "|") and not line.text.startswith("rxe_fi: "))
        return next(filter(self._pattern.search, said), "")

    def _names(self, attribute: schema.Attribute) -> Iterator[str]:
        for value in attribute.values:
            spellings = {prefix.lower() + value for prefix in ("", *attribute.prefixes)}
            if spellings & self.words or any(
                    form.lower() in self.text.lower() if isinstance(form, str)
                    else str(form) in self._codes for form in attribute.printed.get(value, ())):
                yield value

    def faults(self) -> list[Fault]:
        """Those with settings that the line spells out, the most complete and real first."""
        found = []
        for kind in schema.load().kinds.values():
            choices = [[*((key, value) for value in self._names(attribute)), None]
                       for key, attribute in kind.attributes.items()]
            found += [Fault(kind.name, tuple(pair for pair in choice if pair))
                      for choice in itertools.product(*choices) if any(choice)]
        return sorted(found, key=lambda fault: (-len(fault.settings),
                                                schema.GRADES.index(fault.grade)))
