# SPDX-License-Identifier: GPL-2.0
"""The answer of one gate for each commit of a series."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ...change.series import Commit
from ...output import ci_formats
from ...output.ci_formats import Test
from ...spec import stored
from .summary import STATUS, Summary

FOLDER = "each"

_WORST_FIRST = ("fail", "error", "not-run", "undecided", "pass")


class Part(NamedTuple):
    """One that has no `summary` says `why`."""

    commit: Commit
    verdict: str
    summary: Summary | None = None
    why: str = ""


def folder(out: Path, commit: Commit) -> Path:
    return out / FOLDER / str(commit.number)


class Each:
    def __init__(self, parts: list[Part], out: Path) -> None:
        self._parts, self._out = parts, out
        self.verdict = min((part.verdict for part in parts), key=_WORST_FIRST.index)
        self.status = STATUS[self.verdict]

    def to_json(self) -> dict[str, Any]:
        return {"format": stored.FORMAT, "verdict": self.verdict, "out": str(self._out), "each": [
            {**(part.summary.to_json() if part.summary else {"why": part.why}),
             "verdict": part.verdict, "commit": dataclasses.asdict(part.commit)}
            for part in self._parts]}

    def table(self) -> Iterator[str]:
        for commit, _, summary, why in self._parts:
            yield f"commit {commit.number}: {commit}"
            yield from summary.table() if summary else why.splitlines()
            yield ""
        yield from (f"{part.verdict:>9}  {part.commit.number}: {part.commit}"
                    for part in self._parts)
        yield f"verdict: {self.verdict}"

    def _tests(self) -> Iterator[Test]:
        for commit, verdict, summary, why in self._parts:
            state = {"pass": "skipped", "error": "error"}.get(verdict, "failure")
            whole = Test("gate", "commit", commit.subject, state, why)
            for test in summary.tests() if summary else [whole]:
                yield test._replace(workload=f"commit{commit.number}.{test.workload}")

    def write_ktap(self, file: TextIO) -> None:
        ci_formats.write_ktap(file, self._tests)

    def write_junit(self, file: TextIO) -> None:
        ci_formats.write_junit(file, self._tests, "rxe-fi gate")
