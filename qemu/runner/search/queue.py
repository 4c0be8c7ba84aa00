# SPDX-License-Identifier: GPL-2.0
"""The candidates that have yet to run, the most promising first.

A sweep keeps them on disk, so that its memory does not grow with the plan, and so that it knows
after an interruption what its finished cases led to.
"""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ..spec.schema import GRADES
from .candidate import Candidate

WAITING, RUNNING, DONE = range(3)
# What a less real grade adds to a rank. It is less than any difference in weight.
GRADE = 0.2
# A batch takes along candidates whose rank is at most so much later than that of its first.
BATCH_REACH = 0.5

_TABLES = """
    CREATE TABLE IF NOT EXISTS candidates (
        id TEXT, side INT, state INT, own_rank REAL, rank REAL, family TEXT, batch TEXT, aim INT,
        workload TEXT, kind TEXT, candidate BLOB, PRIMARY KEY (id, side));
    CREATE INDEX IF NOT EXISTS by_family ON candidates (state, family, rank);
    CREATE INDEX IF NOT EXISTS by_batch ON candidates (state, batch, rank) WHERE batch != '';
    CREATE INDEX IF NOT EXISTS by_aim ON candidates (aim);
    CREATE TABLE IF NOT EXISTS groups (name TEXT PRIMARY KEY, size INT);
"""


class Aim(NamedTuple):
    """What the distance of a candidate from a goal depends on."""

    workload: str
    group: str
    functions: tuple[str, ...]
    has_faults: bool

    @staticmethod
    def of(candidate: Candidate) -> "Aim":
        return Aim(candidate.workload, candidate.group, candidate.functions, bool(candidate.faults))


class Queue:
    def __init__(self, path: Path | None = None, finished: Iterable[str] = (), turn: float = 0.005,
                 distance: Callable[[Aim], float] | None = None) -> None:
        """
        `finished` has the last word on which candidates are done. Each one that is taken puts the
        rest of its family back by `turn`. Its `distance` is added to a candidate's rank.
        """
        self._db = sqlite3.connect(path or ":memory:")
        self._db.executescript(_TABLES)
        self._turn, self._distance = turn, distance
        self._aims: dict[Aim, int] = {}
        self._distances: list[float] = []
        with self._db:
            self._db.execute("UPDATE candidates SET state = ? WHERE candidate NOT NULL", (WAITING,))
            self._db.executemany(
                "INSERT INTO candidates (id, side, state) VALUES (?1, 0, ?2) "
                "ON CONFLICT DO UPDATE SET state = ?2", ((id, DONE) for id in finished))
        self._taken: dict[str, int] = dict(self._db.execute(
            "SELECT family, sum(state = ?) FROM candidates WHERE family NOT NULL GROUP BY 1",
            (DONE,)))

    def close(self) -> None:
        self._db.close()

    def _aim(self, candidate: Candidate) -> tuple[int | None, float]:
        if not self._distance:
            return None, 0.0
        aim = Aim.of(candidate)
        if aim not in self._aims:
            self._aims[aim] = len(self._distances)
            self._distances.append(self._distance(aim))
        return self._aims[aim], self._distances[self._aims[aim]]

    def add(self, candidates: Iterable[Candidate]) -> None:
        """Adds those that are not known yet, all of them or none."""
        with self._db:
            for one in candidates:
                id = one.id
                if self._db.execute("SELECT 1 FROM candidates WHERE id = ? AND side = ?",
                                    (id, one.side)).fetchone():
                    continue
                (alike,), = self._db.execute(
                    "INSERT INTO groups VALUES (?, 1) ON CONFLICT DO UPDATE SET size = size + 1 "
                    "RETURNING size", (f"{one.workload} {one.group}",))
                rank = one.floor + alike * one.weight + GRADES.index(one.grade) * GRADE
                family, (aim, distance) = f"{one.workload} {one.family}", self._aim(one)
                self._taken.setdefault(family, 0)
                self._db.execute(
                    "INSERT INTO candidates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (id, one.side, WAITING, rank, rank + distance, family, one.batch, aim,
                     one.workload, one.kind, pickle.dumps(one)))

    def rerank(self) -> None:
        """For when the distances have changed."""
        assert self._distance
        for aim, number in self._aims.items():
            if (distance := self._distance(aim)) != self._distances[number]:
                self._distances[number] = distance
                self._db.execute("UPDATE candidates SET rank = own_rank + ? WHERE aim = ?",
                                 (distance, number))

    def _set_state(self, candidates: Iterable[Candidate], state: int) -> None:
        """This is not worth a commit, since opening the queue works out every state again."""
        self._db.executemany("UPDATE candidates SET state = ? WHERE id = ? AND side = ?",
                             ((state, one.id, one.side) for one in candidates))

    def take(self, size: Callable[[Candidate], int] = lambda _: 1) -> list[Candidate]:
        """The next candidate, with so many in all that can share its batch. None is left if []."""
        heads = ((rank + self._turn * taken, row, rank, data)
                 for family, taken in self._taken.items() for rank, row, data in self._db.execute(
                     "SELECT rank, rowid, candidate FROM candidates WHERE state = ? AND family = ? "
                     "ORDER BY rank, rowid LIMIT 1", (WAITING, family)))
        if not (head := min(heads, default=None)):
            return []
        _, row, rank, data = head
        first: Candidate = pickle.loads(data)
        batch = [first]
        if first.batch:
            batch += [pickle.loads(data) for data, in self._db.execute(
                "SELECT candidate FROM candidates WHERE state = ? AND batch = ? AND batch != '' "
                "AND rank <= ? AND rowid != ? ORDER BY rank, rowid LIMIT ?",
                (WAITING, first.batch, rank + BATCH_REACH, row, size(first) - 1))]
        self._set_state(batch, RUNNING)
        for one in batch:
            self._taken[f"{one.workload} {one.family}"] += 1
        return batch

    def finish(self, batch: Iterable[Candidate]) -> None:
        self._set_state(batch, DONE)

    def left(self) -> dict[str, Counter[str]]:
        """For each workload, the unfinished candidates of each fault kind."""
        left: dict[str, Counter[str]] = {}
        for workload, kind, count in self._db.execute(
                "SELECT workload, kind, count(*) FROM candidates WHERE state < ? GROUP BY 1, 2",
                (DONE,)):
            left.setdefault(workload, Counter())[kind or "census"] = count
        return left

    def progress(self, among: Callable[[Aim], bool]) -> tuple[int, int]:
        """How many of the candidates with faults and with such an aim are done, and of how many."""
        wanted = {number for aim, number in self._aims.items() if among(aim)}
        rows = [row for row in self._db.execute(
            "SELECT aim, sum(state = ?), count(*) FROM candidates WHERE kind != '' GROUP BY 1",
            (DONE,)) if row[0] in wanted]
        return sum(row[1] for row in rows), sum(row[2] for row in rows)
