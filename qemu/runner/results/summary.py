# SPDX-License-Identifier: GPL-2.0
"""A sweep's outcome, for people (a table) and for CI (JSON, KTAP, JUnit XML)."""

import textwrap
from collections import Counter
from pathlib import Path
from typing import Any, Container, Iterator, TextIO

from ..coverage import summary as coverage
from ..output import ci_formats
from ..output.ci_formats import Test
from ..spec import known_bugs, stored
from . import folder

HEADINGS = {
    "ulp": "Bugs in the ULP",
    "device": "Bugs in the device (rxe or rxe_fi)",
    "fault": "Failures under faults that break the verbs' promises",
    "baseline": "Failures that need no fault",
}


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}%" if whole else "none"


def finding_lines(found: folder.Finding, is_known: bool = False) -> Iterator[str]:
    marks = [mark for mark, applies in (
        (found.grade, True), ("known", is_known), ("depends on timing", found.timing),
        ("did not repeat", not found.confirmed)) if applies]
    yield f"  {found.cases:5}  {found.workload}: {found.signature}" + "".join(
        f" [{mark}]" for mark in marks)
    yield f"         {found.command}"
    yield f"         {found.path}"
    pointers = known_bugs.pointers(found.signature, found.workload) or [
        f'its case also has "{bug.title}", in {bug.file}'
        for bug in known_bugs.explaining(found.also, found.workload)[:1]]
    yield from (f"         {line}" for line in pointers)


class Summary:
    def __init__(self, out: Path, known: Container[str]) -> None:
        self._out = out
        self._settings = folder.read_settings(out)
        self.findings = folder.findings([out])
        self._known = {text for found in self.findings if found.signature in known
                       for text in (found.signature, *found.aliases)}
        self._untested = sorted(set(self._settings.workloads) - {
            record.workload for record in folder.records([out])
            if record.depth and record.fired and record.verdict in ("pass", "fail")})
        self.verdicts = Counter(record.verdict for record in folder.records([out]) if record.depth)
        self._left = folder.left_out([out])
        self._coverage = coverage.merged([out])

    @property
    def status(self) -> int:
        if any(found.signature not in self._known for found in self.findings):
            return 1
        if any(self._errors()):
            return 2
        return 3 if self._untested else 0

    def to_json(self) -> dict[str, Any]:
        return {
            "format": stored.FORMAT, "out": str(self._out), "cases": self.verdicts.total(),
            "passed": self.verdicts["pass"], "failed": self.verdicts["fail"],
            "not_injected": self.verdicts["not-injected"], "errors": self.verdicts["error"],
            "left_out": sum(kinds.total() for kinds in self._left.values()),
            "left_out_by_kind": self._left, "untested": self._untested,
            "unchecked": self._settings.unchecked,
            "findings": [found.to_json() | {"known": found.signature in self._known}
                         for found in self.findings],
            "coverage": {name: lines.to_json() for name, lines in self._coverage.items()},
        }

    def _finding_lines(self) -> Iterator[str]:
        for blame, heading in HEADINGS.items():
            group = [found for found in self.findings if found.blame == blame]
            if group:
                yield f"{heading}:"
                yield "  cases  finding"
            for found in group:
                yield from finding_lines(found, found.signature in self._known)
            if group:
                yield ""

    def _errors(self) -> Iterator[folder.Record]:
        """A known failure does not make up for a case that then broke."""
        return (record for record in folder.records([self._out])
                if record.verdict == "error" or record.note and not self._new_causes(record))

    def _new_causes(self, record: folder.Record) -> list[folder.Cause]:
        return [cause for cause in record.causes if cause[2] not in self._known]

    def table(self) -> Iterator[str]:
        yield from self._finding_lines()
        for note, cases in Counter(record.note for record in self._errors()).most_common(5):
            yield f"{cases} of the cases could not be run: {note}"
        for name, lines in self._coverage.items():
            n = lines.to_json()
            yield (f"{name}: of {n['lines']} lines, {_percent(n['without_faults'], n['lines'])} "
                   f"ran without faults and {_percent(n['with_faults'], n['lines'])} in the sweep; "
                   f"{n['error_lines_unreached']} lines of error handling never ran "
                   f"({self._out / coverage.FOLDER / name})")
            if n["error_branches"]:
                yield (f"{name}: took {n['error_branches_taken']} of {n['error_branches']} error "
                       f"branches; of the lines that never ran, the workload does not use "
                       f"{n['unused']}, no fault leads to {n['no_fault']}, and {n['unknown']} are "
                       "unexplained")
        for name, kinds in self._left.items():
            yield (f"{name}: left out {kinds.total()} planned cases and what would follow them: " +
                   ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))
        if self._left:
            yield "The same command goes on from here."
        for name, texts in self._settings.unchecked.items():
            yield from textwrap.wrap(f"{name}: unchecked: {'; '.join(texts)}", 100,
                                     subsequent_indent="    ") if texts else ()
        for name in self._untested:
            yield f"{name}: nothing was tested, since no case ran in which the rules fired."
        count = self.verdicts
        new = sum(found.signature not in self._known for found in self.findings)
        yield (f"{count.total()} cases: {count['pass']} passed, {count['fail']} failed, "
               f"{count['not-injected']} not injected, {count['error']} errors. "
               f"Findings: {new} new, {len(self.findings) - new} known. Results: {self._out}")

    def _tests(self) -> Iterator[Test]:
        paths = {cause: found.path for found in self.findings for cause in found.causes}
        for record in folder.records([self._out]):
            name = " ".join((record.rules or ["no fault"]) + [
                flag for flag in ("kmemleak", "abandon", "census") if getattr(record, flag)])
            if record.cpus != self._settings.cpus:
                name += f" on {record.cpus} CPUs"
            if record.verdict == "pass":
                state, reason = "ok", ""
            elif record.verdict == "not-injected":
                state, reason = "skipped", "a rule never fired"
            elif new := self._new_causes(record):
                state, reason = "failure", "; ".join(
                    f"{cause[1]}: {cause[2]} ({paths.get(cause, '')})" for cause in new)
            elif record.verdict == "error" or record.note:
                state, reason = "error", record.note
            else:
                state = "skipped"
                reason = f"known: {'; '.join(cause[2] for cause in record.causes)}"
            yield Test("+".join(filter(None, [record.workload, record.variant])),
                       record.kind or "baseline", name, state, reason, record.host_seconds)

    def write_ktap(self, file: TextIO) -> None:
        ci_formats.write_ktap(file, self._tests)

    def write_junit(self, file: TextIO) -> None:
        ci_formats.write_junit(file, self._tests, "rxe-fi sweep")
