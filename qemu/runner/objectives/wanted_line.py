# SPDX-License-Identifier: GPL-2.0
"""A line from another machine's log: how to know it in ours, and which faults it names."""

import errno
import functools
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ..coverage.parser import Statement
from ..errors import UserError
from ..search.candidate import AIMING, Fault
from ..spec import schema
from ..verdict.console import Line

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
_ERRNO = re.compile(r"(?:-|\b(?:err|errno|error|ret|rc)\W{1,2})(\d+)\)?$", re.IGNORECASE)
_CONVERSION = re.compile(r"%[-+#.*\d]*(?:p\w*|[hlLz]*\w)|\\.")
_WORD = re.compile(r"\b[a-z_]{2,}\b")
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
        self._errnos = {int(found[1]) for part in parts
                        if part["code"] and (found := _ERRNO.search(part[0]))}
        self._words = set(re.findall(r"\w+", self.text.lower()))
        self._named = functools.cache(self._values)

    def among(self, lines: Iterable[Line]) -> str:
        """What the kernel or a program said, and not what the agent or the driver did."""
        said = (line.fact[1] if line.fact[0] else line.text for line in lines
                if line.fact[0] in ("", "|") and not line.text.startswith("rxe_fi: "))
        return next(filter(self._pattern.search, said), "")

    def printers(self, statements: Iterable[Statement]) -> list[Statement]:
        """Those whose strings have the most of the line's words, and no other or all of them."""
        wanted, scores = set(_WORD.findall(self.text.lower())), {}
        for statement in statements:
            text = "".join(token[1:-1] for token in statement.tokens if token[0] == '"')
            words = set(_WORD.findall(_CONVERSION.sub(" ", text).lower()))
            if len(words & wanted) > 1 and (words <= wanted or wanted <= words):
                scores[statement] = len(words & wanted)
        best = max(scores.values(), default=0)
        return [statement for statement, score in scores.items() if score == best]

    def _values(self, kind: str, key: str) -> dict[str, int]:
        """The values of an attribute that the line spells out, with the number of ways it does."""
        attribute, text = schema.load().kinds[kind].attributes[key], self.text.lower()
        if attribute.type == "errno":
            return {name: 1 for number, name in errno.errorcode.items()
                    if number in self._errnos or name.lower() in self._words
                    or os.strerror(number).lower() in text}
        found: Counter[str] = Counter()
        if attribute.logged:
            found.update(code for code in self._codes if int(code) not in self._errnos)
            found.update(str(number) for number, texts in attribute.logged.items()
                         if any(words.lower() in text for words in texts))
        for value in attribute.values:
            spellings = {prefix.lower() + value for prefix in ("", *attribute.prefixes)}
            found[value] += not spellings.isdisjoint(self._words)
        for name, forms in attribute.printed.items():
            found[name] += sum(form.lower() in text if isinstance(form, str)
                               else str(form) in self._codes for form in forms)
        return +found

    def spellings(self, fault: Fault) -> Iterator[tuple[Fault, int]]:
        """The fault at its own site but with values from the line, and how much of it that has."""
        kind = schema.load().kinds[fault.kind]
        where = {key: value for key, value in fault.settings if key in (*AIMING, "queue")}
        at_site = sum(self._named(kind.name, key).get(value, 0) for key, value in where.items()
                      if key in kind.attributes)
        choices = [[(key, *item) for item in self._named(kind.name, key).items()]
                   for key in kind.own if key not in (*AIMING, "queue")]
        for choice in itertools.product(*filter(None, choices)):
            spelled = fault
            for key, value, _ in choice:
                spelled = spelled.with_setting(key, value)
            if named := at_site + sum(ways for _, _, ways in choice):
                yield spelled, named
