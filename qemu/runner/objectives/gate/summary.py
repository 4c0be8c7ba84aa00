# SPDX-License-Identifier: GPL-2.0
"""A gate's answer, for people (the diff with a margin) and for CI (JSON, KTAP, JUnit XML)."""

import dataclasses
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ...change.edits import NEW, OLD
from ...change.lines import Line
from ...change.series import Commit
from ...output import ci_formats
from ...output.ci_formats import Test
from ...results.folder import Finding
from ...results.summary import finding_lines
from ...spec import known, stored
from ...spec.known import Known
from .accepted import TRAILER
from .answer import Answer, Contrast, Doubt

RESULT = "gate.json"
# Has the mail of each commit that brought something, as NUMBER.patch.
COMMITS = "commits"
STATUS = {"pass": 0, "fail": 1, "error": 2, "not-run": 3, "undecided": 3}
NOT_RUN = "NOT RUN"

_Signed = Finding | Contrast | Doubt | Line


class Row(NamedTuple):
    """A line of the diff. The margin has the number of the case that ran it."""

    margin: str
    sign: str
    number: int
    text: str


class Summary:
    def __init__(self, answer: Answer, out: Path, accepts_unrun: bool, meant: Known = Known()
                 ) -> None:
        """`meant` has the signatures that are accepted one by one."""
        self.answer, self._out, self._accepts_unrun = answer, out, accepts_unrun
        self.unrun = [line for line in answer.lines if not line.ran]
        found: list[_Signed] = [*answer.new, *answer.worse, *answer.undecided, *self.unrun]
        self.accepted = list(dict.fromkeys(one.signature for one in found
                                           if one.signature in meant))
        self.needless = sorted(meant - set(map(known.normal, self.accepted)))
        self.cases = list(dict.fromkeys(_case(line) for line in answer.lines if line.ran))

    def _open(self, items: Iterable[_Signed]) -> list[str]:
        """The signatures of those that are not accepted."""
        return [one.signature for one in items if one.signature not in self.accepted]

    def _state(self, signature: str, otherwise: str = "failure") -> str:
        return "skipped" if signature in self.accepted else otherwise

    @property
    def verdict(self) -> str:
        if self._open(self.answer.new) or self._open(self.answer.worse):
            return "fail"
        if self.answer.errors:
            return "error"
        if self._open(self.unrun) and not self._accepts_unrun:
            return "not-run"
        return "undecided" if self._open(self.answer.undecided) else "pass"

    @property
    def status(self) -> int:
        return STATUS[self.verdict]

    def commit(self, word: str, found: Finding | Contrast) -> Commit | None:
        """`word` is that of its list."""
        return self.answer.commits.get((NEW if word in ("new", "worse") else OLD, found.signature))

    def _with_commit(self, word: str, found: Finding | Contrast) -> dict[str, Any]:
        commit = self.commit(word, found)
        return {**(found.to_json() if isinstance(found, Finding) else dataclasses.asdict(found)),
                "commit": commit and dataclasses.asdict(commit)}

    def _commit_lines(self, word: str, found: Finding | Contrast, indent: int) -> Iterator[str]:
        if commit := self.commit(word, found):
            yield f"{' ' * indent}commit: {commit}"

    def to_json(self) -> dict[str, Any]:
        answer = self.answer
        return {"format": stored.FORMAT, "verdict": self.verdict, "out": str(self._out),
                "cases": answer.cases, "workloads": list(answer.unchecked),
                **{name: [self._with_commit(name, found) for found in getattr(answer, name)]
                   for name in ("new", "fixed", "worse", "better")},
                **{name: list(map(dataclasses.asdict, getattr(answer, name)))
                   for name in ("undecided", "errors", "lines")},
                "accepted": self.accepted,
                "unchecked": answer.unchecked, "plan": dataclasses.asdict(answer.plan)}

    def diff(self) -> Iterator[tuple[str, list[list[Row]]]]:
        """For each file, its excerpts."""
        margins = {(line.file, "-" if line.removed else "+", line.line):
                   f"case {self.cases.index(_case(line)) + 1}" if line.ran else NOT_RUN
                   for line in self.answer.lines}
        for file, edit in self.answer.change.edits.items():
            yield file, [
                [Row(margins.get((file, sign, number), ""), sign, number, text.expandtabs())
                 for sign, number, text in rows] for rows in edit.excerpts()]

    def reasons(self) -> Iterator[str]:
        numbers: dict[tuple[str, str], list[str]] = {}
        for line in self.unrun:
            numbers.setdefault((line.file, line.why), []).append(str(line.line))
        for (file, why), listed in numbers.items():
            yield f"{file}:{textwrap.shorten(', '.join(listed), 40)}: {why}"

    @property
    def contrasts(self) -> list[tuple[str, Sequence[Contrast]]]:
        return [("worse", self.answer.worse), ("better", self.answer.better)]

    @property
    def totals(self) -> str:
        answer, lines, cases = self.answer, len(self.answer.lines), self.answer.cases
        contrasts = "".join(f", {len(found)} {word}" for word, found in self.contrasts if found)
        return (f"{len(answer.new)} new, {len(answer.fixed)} fixed{contrasts}; "
                f"{lines - len(self.unrun)} of {lines} changed lines ran; "
                f"{cases} {'case' if cases == 1 else 'cases'} of {', '.join(answer.unchecked)} "
                "on both sides")

    @property
    def extent(self) -> str:
        plan = self.answer.plan
        more = "; --budget or --all goes further" if plan.done < plan.all else ""
        return (f"plan: {plan.near_done} of {plan.near} cases in or below the changed functions, "
                f"and {plan.done - plan.near_done} of {plan.all - plan.near} others{more}")

    def table(self) -> Iterator[str]:
        answer = self.answer
        for file, excerpts in self.diff():
            yield file
            for rows in excerpts:
                yield from (f"{row.margin:>8} {row.number:5} {row.sign} {row.text}".rstrip()
                            for row in rows)
                yield ""
        yield from (f"case {number}: {case}" for number, case in enumerate(self.cases, 1))
        yield from (f"not run: {reason}" for reason in self.reasons())
        for heading, findings in ("New", answer.new), ("Fixed", answer.fixed):
            if findings:
                yield from ("", f"{heading}:", "  cases  finding")
            for found in findings:
                yield from finding_lines(found)
                yield from self._commit_lines(heading.lower(), found, 9)
        for word, contrasts in self.contrasts:
            if contrasts:
                yield from ("", f"{word.capitalize()}:")
            for one in contrasts:
                yield from (f"  {one.workload}: {one.signature}", f"    {_figures(one)}")
                yield from self._commit_lines(word, one, 4)
                if one.path:
                    yield f"    rxe-fi replay {shlex.quote(one.path)}/new"
        for heading, doubts in ("Undecided", answer.undecided), ("Errors", answer.errors):
            if doubts:
                yield from ("", f"{heading}:")
            for doubt in doubts:
                yield "  " + ": ".join(filter(None, [doubt.workload, doubt.signature, doubt.why]))
                yield f"    {doubt.command}"
        yield ""
        yield from (f"accepted: {signature}" for signature in self.accepted)
        yield from (f"accepted, but not found: {signature}" for signature in self.needless)
        for signature in self._open([*answer.worse, *answer.undecided])[:1]:
            yield f'if that is meant, add the trailer "{TRAILER}: {signature}"'
        for text in dict.fromkeys(text for texts in answer.unchecked.values() for text in texts):
            yield from textwrap.wrap(f"unchecked: {text}", 100, subsequent_indent="    ")
        if self.verdict != "fail":
            yield self.extent
        yield f"{self.totals}. Results: {self._out}"
        yield f"verdict: {self.verdict}" + (
            " (--accept-unrun lets such lines pass)" if self.verdict == "not-run" else "")

    def tests(self) -> Iterator[Test]:
        answer = self.answer
        for name in answer.unchecked:
            new = [found for found in answer.new if found.workload == name]
            yield from (Test(name, "new", found.signature, self._state(found.signature),
                             f"{found.command} ({found.path})") for found in new)
            if not new:
                yield Test(name, "new", "no new failure", "ok")
        for found in answer.fixed:
            yield Test(found.workload, "fixed", f"fixed: {found.signature}", "ok")
        for word, contrasts in self.contrasts:
            yield from (Test(one.workload, word, f"{word}: {one.signature}",
                             self._state(one.signature) if word == "worse" else "ok",
                             f"{_figures(one)} {one.path}".strip()) for one in contrasts)
        for state, doubts in ("failure", answer.undecided), ("error", answer.errors):
            yield from (Test(doubt.workload, "undecided", doubt.signature or doubt.command,
                             self._state(doubt.signature, state), doubt.why) for doubt in doubts)
        for line in answer.lines:
            yield Test("lines", line.file.rpartition("/")[2],
                       f"{line.file}:{line.line}{' (removed)' if line.removed else ''}",
                       "ok" if line.ran else "skipped" if self._accepts_unrun
                       else self._state(line.signature),
                       line.why and f"not run: {line.why}")

    def write_ktap(self, file: TextIO) -> None:
        ci_formats.write_ktap(file, self.tests)

    def write_junit(self, file: TextIO) -> None:
        ci_formats.write_junit(file, self.tests, "rxe-fi gate")


def _figures(one: Contrast) -> str:
    return f"old code: {one.old}; new code: {one.new}"


def _case(line: Line) -> str:
    return " ".join([line.workload, *(f"-f {rule}" for rule in line.rules)]) + (
        "" if line.rules else ", with no fault")
