# SPDX-License-Identifier: GPL-2.0
"""The outcomes of all the cases that have run on one build. Cases repeat, so these stay true."""

import contextlib
import dataclasses
import functools
import pickle
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import paths
from ..build import cache
from .outcome import Outcome

_TABLE = "CREATE TABLE IF NOT EXISTS outcomes (id TEXT PRIMARY KEY, faults INT, arcs, outcome, sum)"
_BUSY_SECONDS = 60


@functools.cache
def _runner_key() -> str:
    """Changes with any code that has a say in an outcome."""
    top = Path(__file__).parents[1]
    folders = ("search", "coverage", "run", "verdict", "vm", "build", "spec", "protocol")
    sources = sorted(path for folder in folders for path in (top / folder).rglob("*.py"))
    return cache.key([__name__, *sources, paths.ROOT / "configfs-schema/rxe_fi.yaml"])


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

    @staticmethod
    def of_build(key: str) -> "Store":
        with cache.locked(f"outcomes-{cache.key([key, _runner_key()])}", "using the cache") as top:
            top.mkdir(exist_ok=True)
        return Store(top / "outcomes.db")

    def _rows(self, statement: str, *values: object) -> Sequence[Any]:
        """The store only saves time, so one that is damaged or has no room is started anew."""
        with self._lock:
            try:
                with contextlib.closing(sqlite3.connect(self._path, _BUSY_SECONDS)) as db, db:
                    db.execute("PRAGMA synchronous = OFF")
                    db.execute(_TABLE)
                    return db.execute(statement, values).fetchall()
            except sqlite3.DatabaseError:
                self._path.unlink(missing_ok=True)
                return []

    def put(self, id: str, outcome: Outcome) -> None:
        failures = tuple(dataclasses.replace(one, detail="") for one in outcome.failures)
        data = pickle.dumps(dataclasses.replace(outcome, failures=failures, evidence=None))
        arcs = outcome.arcs.to_bytes(outcome.arcs.bit_length() // 8 + 1)
        self._rows("REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?)",
                   id, len(outcome.candidate.faults), arcs, data, cache.key([data]))

    def get(self, id: str) -> Outcome | None:
        for data, checksum in self._rows("SELECT outcome, sum FROM outcomes WHERE id = ?", id):
            if cache.key([data]) == checksum:
                outcome: Outcome = pickle.loads(data)
                return outcome
        return None

    def witnesses(self) -> list[Outcome]:
        """For each arc that any case has taken, one of the cases with the fewest faults."""
        covered, found = 0, []
        for id, data in self._rows("SELECT id, arcs FROM outcomes ORDER BY faults, rowid"):
            if int.from_bytes(data) & ~covered and (outcome := self.get(id)):
                covered |= outcome.arcs
                found.append(outcome.bare)
        return found
