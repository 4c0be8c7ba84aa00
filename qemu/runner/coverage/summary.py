# SPDX-License-Identifier: GPL-2.0
"""What a sweep has run of a ULP, and its files in a workload's folder, which sweeps.rst lists."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..build.flow import Line
from ..spec import stored
from . import lcov
from .code import Branch
from .lines import ERROR_HANDLING, Lines, Reached

FOLDER = "coverage"

UNUSED = "the workload does not use it"
NO_FAULT = "no fault leads there"
UNKNOWN = "unknown"


class Witness(NamedTuple):
    """A case that ran a line."""

    rules: list[str]
    variant: str = ""


@dataclass(frozen=True)
class _Row:
    """A line in lines.json."""

    file: str
    line: int
    function: str
    behind_error: bool
    ran: bool
    rules: list[str]
    variant: str


@dataclass(frozen=True)
class _ErrorRow:
    file: str
    line: int
    function: str
    branches: list[Branch]


@dataclass
class Summary:
    all: Reached = field(default_factory=Reached)
    baseline: Reached = field(default_factory=Reached)
    sweep: Reached = field(default_factory=Reached)
    error_paths: dict[Line, str] = field(default_factory=dict)      # with their text
    error_branches: dict[Line, tuple[str, list[Branch]]] = field(default_factory=dict)
    functions: dict[Line, str] = field(default_factory=dict)
    behind_errors: set[Line] = field(default_factory=set)
    witnesses: dict[Line, Witness] = field(default_factory=dict)

    @property
    def fault_only(self) -> Reached:
        return Reached(self.sweep.lines - self.baseline.lines,
                       self.sweep.branches - self.baseline.branches)

    @property
    def unreached(self) -> list[tuple[Line, str]]:
        """The lines of error handling that never ran, with their text."""
        return sorted(item for item in self.error_paths.items() if item[0] not in self.sweep.lines)

    @property
    def _entered(self) -> set[str]:
        return {self.functions[line] for line in self.sweep.lines if line in self.functions}

    def reasons(self) -> dict[Line, str]:
        """For each line that never ran."""
        entered = self._entered
        unused = {function for line, function in self.functions.items()
                  if function not in entered and line not in self.behind_errors}
        return {line: UNUSED if self.functions.get(line) in unused else
                NO_FAULT if line in self.behind_errors else UNKNOWN
                for line in self.all.lines - self.sweep.lines}

    def errors_taken(self) -> dict[Line, bool]:
        """The error branches in the functions that were entered."""
        entered = self._entered
        return {line: not self.sweep.branches.isdisjoint(branches)
                for line, (function, branches) in self.error_branches.items()
                if function in entered}

    def by_file(self) -> list[tuple[str, int, int, int]]:
        """For each file: its lines, those that ran without faults, and those that ran at all."""
        rows: dict[str, list[int]] = {}
        for line in self.all.lines:
            row = rows.setdefault(line[0], [0, 0, 0])
            row[0] += 1
            row[1] += line in self.baseline.lines
            row[2] += line in self.sweep.lines
        return sorted((file, row[0], row[1], row[2]) for file, row in rows.items())

    def to_json(self) -> dict[str, int]:
        taken, reasons = self.errors_taken(), list(self.reasons().values())
        return {"lines": len(self.all.lines), "without_faults": len(self.baseline.lines),
                "with_faults": len(self.sweep.lines), "error_lines": len(self.error_paths),
                "error_lines_unreached": len(self.unreached), "branches": len(self.all.branches),
                "branches_taken": len(self.sweep.branches), "error_branches": len(taken),
                "error_branches_taken": sum(taken.values()), "unused": reasons.count(UNUSED),
                "no_fault": reasons.count(NO_FAULT), "unknown": reasons.count(UNKNOWN)}

    def add_baseline(self, reached: Reached, code: Lines) -> None:
        self.baseline.add(reached)
        self.all, normal = code.all, self.baseline
        self.functions = code.owners()
        self.error_paths = {line: code.text(line) for line in code.all.lines - normal.lines
                            if ERROR_HANDLING.search(code.text(line))}
        self.error_branches = code.error_branches(normal)
        self.behind_errors = code.behind_errors(normal)

    def add(self, reached: Reached, case: Witness) -> bool:
        """A line keeps the first of the cases with the fewest rules. Returns whether any is new."""
        simpler = [line for line in reached.lines if line not in self.witnesses
                   or len(case.rules) < len(self.witnesses[line].rules)]
        self.witnesses.update(dict.fromkeys(simpler, case))
        return self.sweep.add(reached) or bool(simpler)

    def save(self, folder: Path) -> None:
        reasons, taken = self.reasons(), self.errors_taken()
        stored.write(folder / "error-paths.json", {
            "lines": sorted([*line, text] for line, text in self.error_paths.items())})
        stored.write(folder / "lines.json", {
            "lines": [{"file": line[0], "line": line[1], "function": self.functions.get(line, ""),
                       "behind_error": line in self.behind_errors, "ran": line not in reasons,
                       **self.witnesses.get(line, Witness([]))._asdict(),
                       "reason": reasons.get(line)}
                      for line in sorted(self.all.lines)],
            "error_branches": [{"file": line[0], "line": line[1], "function": function,
                                "branches": branches, "taken": taken.get(line)}
                               for line, (function, branches) in sorted(self.error_branches.items())
                               ],
            "branches": [[*branch, branch in self.baseline.branches, branch in self.sweep.branches]
                         for branch in sorted(self.all.branches)]}, indent=None)
        for name, ran in (("baseline", self.baseline), ("sweep", self.sweep),
                          ("fault-only", self.fault_only)):
            stored.replace_text(folder / f"{name}.info",
                                lcov.render(self.all, ran, self.functions))
        stored.replace_text(folder / "unreached.txt", "".join(
            f"{file}:{number}: {text}\n" for (file, number), text in self.unreached))

    def _read_error_paths(self, path: Path) -> None:
        rows = stored.build(list[tuple[str, int, str]], stored.read(path).get("lines"), path)
        self.error_paths.update(((file, number), text) for file, number, text in rows)

    def _read_lines(self, path: Path) -> None:
        data = stored.read(path)
        for row in stored.build(list[_Row], data.get("lines"), path):
            line = row.file, row.line
            self.functions[line] = row.function
            if row.behind_error:
                self.behind_errors.add(line)
            if row.ran:
                self.add(Reached({line}), Witness(row.rules, row.variant))
        for error in stored.build(list[_ErrorRow], data.get("error_branches"), path):
            self.error_branches[error.file, error.line] = error.function, error.branches
        for file, number, way, in_baseline, in_sweep in stored.build(
                list[tuple[str, int, int, bool, bool]], data.get("branches", []), path):
            for into, has in (self.all, True), (self.baseline, in_baseline), (self.sweep, in_sweep):
                if has:
                    into.branches.add((file, number, way))

    def read(self, folder: Path) -> None:
        """Adds what is there."""
        for name, into in ("baseline", self.baseline), ("sweep", self.sweep):
            every, ran = lcov.read(folder / f"{name}.info")
            self.all.add(every)
            into.add(ran)
        for path, reader in ((folder / "error-paths.json", self._read_error_paths),
                             (folder / "lines.json", self._read_lines)):
            if path.exists():
                reader(path)


def load(folders: Iterable[Path]) -> Summary:
    """The sum of the coverage folders of one workload; those that do not exist add nothing."""
    summary = Summary()
    for folder in folders:
        summary.read(folder)
    return summary


def merged(sweeps: Iterable[Path]) -> dict[str, Summary]:
    """For each workload, the coverage of these sweeps' folders together."""
    found: dict[str, list[Path]] = {}
    for sweep in sweeps:
        for path in sorted(sweep.glob(f"{FOLDER}/*/sweep.info")):
            found.setdefault(path.parent.name, []).append(path.parent)
    return {workload: load(folders) for workload, folders in found.items()}
