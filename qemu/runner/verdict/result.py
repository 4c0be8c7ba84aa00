# SPDX-License-Identifier: GPL-2.0
"""All that is known of a case once it has been judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import console, trace
from .console import Line
from .failure import Failure
from .hits import Fault
from .measures import Measures
from .timeline import Moment

EXIT_STATUS = {"pass": 0, "fail": 1, "error": 2, "not-injected": 3}

_FAILURE_KEYS = ("check", "signature", "blame", "grade", "detail", "time")


def verdict_of(has_failed: bool, error: str, is_tested: bool) -> str:
    if has_failed:
        return "fail"
    if error:
        return "error"
    return "pass" if is_tested else "not-injected"


@dataclass
class Result:
    is_tested: bool     # every rule fired, and the workload went on
    faults: list[Fault]
    failures: list[Failure]
    known: list[Failure]
    notes: list[str]
    unchecked: list[str]
    guest_seconds: float
    digest: str
    timeline: list[Moment]
    recovery_seconds: float | None
    phases: list[tuple[str, float, float]]
    events: list[trace.Event]
    files: Mapping[str, bytes]
    lines: list[Line]
    error: str = ""
    warnings: list[str] = field(default_factory=list)     # of the known lists
    workload: str = ""
    log: Path = Path()      # once it has been written
    observed: Mapping[str, bytes] = field(default_factory=dict)     # by the checker
    text: bytes = b""       # the log
    work: float = 0.0       # as in the transcript
    measures: Measures | None = None

    @property
    def verdict(self) -> str:
        return verdict_of(bool(self.failures), self.error, self.is_tested)

    @property
    def is_lost(self) -> bool:
        """An error that the guest did not report may be the host's, such as a lack of memory."""
        return bool(self.error) and not console.facts(self.lines, "error")

    def to_json(self) -> dict[str, Any]:
        def listed(items: list[Failure]) -> list[dict[str, Any]]:
            return [{key: getattr(item, key) for key in _FAILURE_KEYS} for item in items]

        return {"verdict": self.verdict, "faults": [vars(fault) for fault in self.faults],
                "failures": listed(self.failures), "known": listed(self.known),
                "notes": self.notes, "unchecked": self.unchecked, "warnings": self.warnings,
                "error": self.error or None,
                "guest_seconds": self.guest_seconds, "recovery_seconds": self.recovery_seconds,
                "measures": self.measures._asdict() if self.measures else None,
                "timeline": [vars(moment) for moment in self.timeline], "digest": self.digest,
                "log": str(self.log)}
