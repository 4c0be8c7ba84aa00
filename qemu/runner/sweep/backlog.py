# SPDX-License-Identifier: GPL-2.0
"""The cases that a sweep has yet to run, most different first.

They are kept on disk, so that memory does not grow with the plan and a resumed sweep knows what
its finished cases led to.
"""

import sqlite3
from collections import Counter
from pathlib import Path
from typing import Iterable

from ..spec.schema import GRADES
from .job import Job

WAITING, RUNNING, DONE = range(3)
# Among jobs of equal rank, the families take turns.
TURN = 0.005
# But first come the more real faults. It is less than any difference in weight.
GRADE = 0.2


class Backlog:
    def __init__(self, path: Path, finished: Iterable[str]) -> None:
        """`finished` has the last word on which jobs are done."""
        self._db = sqlite3.connect(path)
        self._db.executescript("""
            CREATE TABLE IF NOT EXISTS jobs (id TEXT PRIMARY KEY, state INT, rank REAL,
                                             workload TEXT, kind TEXT, job TEXT);
            CREATE INDEX IF NOT EXISTS by_rank ON jobs (state, rank);
            CREATE TABLE IF NOT EXISTS counts (name TEXT PRIMARY KEY, count INT);
        """)
        with self._db:
            self._db.execute("UPDATE jobs SET state = ? WHERE job IS NOT NULL", (WAITING,))
            self._db.executemany("REPLACE INTO jobs (id, state) VALUES (?, ?)",
                                 ((id, DONE) for id in finished))

    def close(self) -> None:
        self._db.close()

    def _count(self, name: str) -> int:
        self._db.execute("INSERT INTO counts VALUES (?, 1) "
                         "ON CONFLICT (name) DO UPDATE SET count = count + 1", (name,))
        return int(self._db.execute("SELECT count FROM counts WHERE name = ?",
                                    (name,)).fetchone()[0])

    def add(self, jobs: Iterable[Job]) -> None:
        """Add those that are not known yet, all of them or none."""
        with self._db:
            for job in jobs:
                id = job.id
                if self._db.execute("SELECT 1 FROM jobs WHERE id = ?", (id,)).fetchone():
                    continue
                alike = self._count(f"{job.workload} group {job.group}")
                turn = self._count(f"{job.workload} family {job.family} {alike}")
                rank = (job.floor + alike * job.weight + GRADES.index(job.grade) * GRADE
                        + turn * TURN)
                self._db.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?)",
                                 (id, WAITING, rank, job.workload, job.kind, job.encode()))

    def _set_state(self, id: str, state: int) -> None:
        """Not worth a commit: opening the backlog works out every state again."""
        self._db.execute("UPDATE jobs SET state = ? WHERE id = ?", (state, id))

    def take(self) -> Job | None:
        row = self._db.execute("SELECT id, job FROM jobs WHERE state = ? ORDER BY rank, rowid "
                               "LIMIT 1", (WAITING,)).fetchone()
        if not row:
            return None
        self._set_state(row[0], RUNNING)
        return Job.decode(row[1])

    def finish(self, job: Job) -> None:
        self._set_state(job.id, DONE)

    def left(self) -> dict[str, Counter[str]]:
        """For each workload, the unfinished jobs of each fault kind."""
        left: dict[str, Counter[str]] = {}
        for workload, kind, count in self._db.execute(
                "SELECT workload, kind, count(*) FROM jobs WHERE state < ? GROUP BY 1, 2", (DONE,)):
            left.setdefault(workload, Counter())[kind or "census"] = count
        return left
