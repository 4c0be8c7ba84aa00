# SPDX-License-Identifier: GPL-2.0
"""Which lines of a ULP ran, without faults and with them.

A workload's folder has three files in lcov's format, in which a count is 1 for a line that ran:
baseline.info, sweep.info, and fault-only.info with the lines that only the second has.
error-paths.json has the lines that look like error handling, and unreached.txt those of them that
never ran.
"""

import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from .. import host
from ..build import patches
from ..errors import UserError
from ..run.rig import GCOV
from . import store

# A file, named as in the kernel's tree, and a line number.
Line = tuple[str, int]

_ERROR_HANDLING = re.compile(r"""
    \bgoto\ \w*(err|fail|out|free|put|destroy|unmap|close|reject|dealloc)
    | (\breturn|=)\ \(?-E[A-Z0-9]+\b | \b(PTR_ERR|ERR_PTR|ERR_CAST)\( | \breturn\ (err|ret|rc);
    | \w*_(err|error|warn|wrn)(_\w+)?\(""", re.VERBOSE)


@dataclass
class Lines:
    """The lines that have code, and those of them that ran."""

    all: set[Line]
    ran: set[Line]

    def add(self, other: "Lines") -> bool:
        """Returns whether that changed anything."""
        before = len(self.all), len(self.ran)
        self.all |= other.all
        self.ran |= other.ran
        return before != (len(self.all), len(self.ran))

    def to_lcov(self) -> str:
        files: dict[str, list[int]] = {}
        for file, number in sorted(self.all):
            files.setdefault(file, []).append(number)
        text = []
        for file, numbers in files.items():
            counts = [int((file, number) in self.ran) for number in numbers]
            text += ["TN:", f"SF:{file}", *(f"DA:{n},{c}" for n, c in zip(numbers, counts)),
                     f"LF:{len(counts)}", f"LH:{sum(counts)}", "end_of_record"]
        return "".join(line + "\n" for line in text)


def read_lcov(path: Path) -> Lines:
    lines, file = Lines(set(), set()), ""
    texts = path.read_text(errors="replace").splitlines() if path.exists() else []
    for number, text in enumerate(texts, 1):
        if text.startswith("SF:"):
            file = text[3:]
        elif text.startswith("DA:"):
            data = re.fullmatch(r"DA:(\d{1,18}),(\d{1,18})", text)
            if not data:
                raise UserError(f"{path}:{number}: damaged line record")
            lines.all.add((file, int(data[1])))
            if int(data[2]):
                lines.ran.add((file, int(data[1])))
    return lines


def measure(files: Mapping[str, bytes], build: Path, sources: Sequence[str]) -> Lines:
    """From a guest's gcov files, the lines in the folders `sources` of the ULP made in `build`."""
    lines = Lines(set(), set())
    # The guest names a data file after the path at which its object was compiled.
    work = (build / "built-in").read_text()
    with tempfile.TemporaryDirectory(prefix="rxe-fi-gcov-") as scratch:
        inputs: list[Path] = []
        for name, data in files.items():
            notes = (build / name.removeprefix(f"{GCOV}{work}/")).with_suffix(".gcno")
            if name.endswith(".gcda") and notes.is_file():
                inputs.append(Path(scratch, f"{len(inputs)}.gcda"))
                inputs[-1].write_bytes(data)
                inputs[-1].with_suffix(".gcno").symlink_to(notes)
        output = host.run("gcov", "--json-format", "--stdout", *inputs) if inputs else ""
    for report in map(json.loads, output.splitlines()):
        for file in report["files"]:
            name = os.path.normpath(file["file"]).removeprefix(f"{work}/")
            if patches.is_within(name, sources):
                for line in file["lines"]:
                    lines.all.add((name, line["line_number"]))
                    if line["count"]:
                        lines.ran.add((name, line["line_number"]))
    return lines


@dataclass
class Summary:
    baseline: Lines
    sweep: Lines
    error_paths: dict[Line, str]

    @property
    def fault_only(self) -> set[Line]:
        return self.sweep.ran - self.baseline.ran

    @property
    def unreached(self) -> list[tuple[Line, str]]:
        """The lines of error handling that never ran, with their text."""
        return sorted(item for item in self.error_paths.items() if item[0] not in self.sweep.ran)

    def by_file(self) -> list[tuple[str, int, int, int]]:
        """For each file: its lines, those that ran without faults, and those that ran at all."""
        rows: dict[str, list[int]] = {}
        for line in self.sweep.all:
            row = rows.setdefault(line[0], [0, 0, 0])
            row[0] += 1
            row[1] += line in self.baseline.ran
            row[2] += line in self.sweep.ran
        return sorted((file, row[0], row[1], row[2]) for file, row in rows.items())

    def to_json(self) -> dict[str, int]:
        return {"lines": len(self.sweep.all), "without_faults": len(self.baseline.ran),
                "with_faults": len(self.sweep.ran), "error_lines": len(self.error_paths),
                "error_lines_unreached": len(self.unreached)}

    def set_baseline(self, lines: Lines, build: Path) -> None:
        self.baseline = lines
        self.sweep.add(lines)
        texts = {name: (build / name).read_text(errors="replace").split("\n")
                 for name in {file for file, _ in lines.all}}
        for file, number in lines.all - lines.ran:
            text = texts[file][number - 1].strip()
            if _ERROR_HANDLING.search(text):
                self.error_paths[file, number] = text

    def save(self, folder: Path) -> None:
        store.write_json(folder / "error-paths.json", {
            "lines": sorted([*line, text] for line, text in self.error_paths.items())})
        store.replace_text(folder / "baseline.info", self.baseline.to_lcov())
        store.replace_text(folder / "sweep.info", self.sweep.to_lcov())
        store.replace_text(folder / "fault-only.info",
                           Lines(self.sweep.all, self.fault_only).to_lcov())
        store.replace_text(folder / "unreached.txt", "".join(
            f"{file}:{number}: {text}\n" for (file, number), text in self.unreached))


def _read_error_paths(path: Path) -> dict[Line, str]:
    try:
        rows = store.read_json(path)["lines"] if path.exists() else []
        return {(str(file), int(number)): str(text) for file, number, text in rows}
    except (KeyError, TypeError, ValueError):
        raise UserError(f"{path} is damaged: it has no list of lines") from None


def load(folders: Iterable[Path]) -> Summary:
    """The sum of the coverage folders of one workload; those that do not exist add nothing."""
    summary = Summary(Lines(set(), set()), Lines(set(), set()), {})
    for folder in folders:
        summary.baseline.add(read_lcov(folder / "baseline.info"))
        summary.sweep.add(read_lcov(folder / "sweep.info"))
        summary.error_paths.update(_read_error_paths(folder / "error-paths.json"))
    return summary


def merged(sweeps: Iterable[Path]) -> dict[str, Summary]:
    """For each workload, the coverage of these sweeps' folders together."""
    found: dict[str, list[Path]] = {}
    for sweep in sweeps:
        for path in sorted(sweep.glob(f"{store.COVERAGE}/*/sweep.info")):
            found.setdefault(path.parent.name, []).append(path.parent)
    return {workload: load(folders) for workload, folders in found.items()}
