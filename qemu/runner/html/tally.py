# SPDX-License-Identifier: GPL-2.0
"""Counts over the cases of sweeps, in memory that does not grow with their number."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Iterable

from ..results.folder import BLAMES, Cause, Record

PHASES = ("load", "setup", "run", "idle", "recover", "teardown")


@dataclass
class Cell:
    """The cases that share a workload, a phase and a fault kind."""

    verdicts: Counter[str] = field(default_factory=Counter)
    causes: Counter[Cause] = field(default_factory=Counter)

    @property
    def cause(self) -> Cause | None:
        """The commonest cause among those whose blame is listed first."""
        ranked = sorted(self.causes,
                        key=lambda cause: (BLAMES.index(cause[1]), -self.causes[cause], cause))
        return ranked[0] if ranked else None

    @property
    def state(self) -> str:
        """The worst that happened: a blame, or else a verdict."""
        if self.cause:
            return self.cause[1]
        return next(v for v in ("error", "pass", "not-injected") if self.verdicts[v])


@dataclass
class Times:
    """A distribution of durations, kept to three significant digits."""

    counts: Counter[float] = field(default_factory=Counter)

    def add(self, seconds: float) -> None:
        self.counts[float(f"{seconds:.3g}")] += 1

    @property
    def median(self) -> float:
        left = self.counts.total() / 2
        for seconds in sorted(self.counts):
            left -= self.counts[seconds]
            if left <= 0:
                break
        return seconds


class Tally:
    def __init__(self, records: Iterable[Record]):
        self.verdicts: Counter[str] = Counter()
        self.errors: Counter[tuple[str, str]] = Counter()
        self.cells: dict[tuple[str, str, str], Cell] = defaultdict(Cell)
        self.recovery: dict[tuple[str, str], Times] = defaultdict(Times)
        for record in records:
            self._add(record)

    def _add(self, record: Record) -> None:
        self.verdicts[record.verdict] += 1
        if record.verdict == "error":
            self.errors[record.workload, record.note] += 1
        if not record.rules:
            return
        cell = self.cells[record.workload, record.phase, record.kind]
        cell.verdicts[record.verdict] += 1
        cell.causes.update(record.causes)
        if record.verdict == "pass" and record.recovery_seconds:
            self.recovery[record.workload, record.kind].add(record.recovery_seconds)

    @property
    def kinds(self) -> list[str]:
        return sorted({kind for _, _, kind in self.cells})

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Each workload and phase that has a case, with the phases in the order they run."""
        order = {phase: index for index, phase in enumerate(PHASES)}
        return sorted({(workload, phase) for workload, phase, _ in self.cells},
                      key=lambda row: (row[0], order.get(row[1], len(order)), row[1]))
