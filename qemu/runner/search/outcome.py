# SPDX-License-Identifier: GPL-2.0
"""What the search knows of a case that has run."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..results.folder import Cause, Record
from ..verdict.console import Line
from ..verdict.failure import Failure, Signature, independent
from ..verdict.measures import Measures
from ..verdict.result import verdict_of
from ..verdict.wire import Wire
from .candidate import Candidate
from .census import Census

RECOVERY = "recover"


class Evidence(Protocol):
    """All that a guest said. It is large, so it is never stored."""

    @property
    def lines(self) -> list[Line]:
        ...

    def save(self, folder: Path) -> Mapping[str, str]:
        """Makes a folder that `replay` takes. Returns the detail of each signature."""


@dataclass(frozen=True)
class Outcome:
    candidate: Candidate
    failures: tuple[Failure, ...] = ()
    arcs: int = 0
    error: str = ""             # why the case was not carried out
    fired: bool = True          # all its rules did
    is_tested: bool = True      # they did, and the workload went on
    is_whole: bool = True       # the checker had room for all of it
    is_lost: bool = False       # the host ended it
    is_batched: bool = False
    is_recalled: bool = False   # from the store
    digest: str = ""
    guest_seconds: float = 0.0
    recovery_seconds: float | None = None
    host_seconds: float = 0.0
    measures: Measures | None = None
    wire: Wire = field(default_factory=dict)    # of a case with a packet capture
    work: float = 0.0           # its cost in seconds, in a measure that is the same on any host
    # Of a census: by phase or, if the case has faults, for the RECOVERY from the last.
    censuses: Mapping[str, Census] = field(default_factory=dict)
    evidence: Evidence | None = None

    @property
    def verdict(self) -> str:
        return verdict_of(bool(self.failures), self.error, self.is_tested)

    @property
    def bare(self) -> "Outcome":
        """Without the parts that take much memory."""
        return dataclasses.replace(self, evidence=None, censuses={})

    def cause(self, failure: Failure) -> Cause:
        return self.candidate.workload, failure.blame, failure.signature

    def failure_of(self, cause: Cause) -> Failure | None:
        return next((one for one in self.failures if self.cause(one) == cause), None)

    @property
    def bugs(self) -> list[Failure]:
        """The failures that follow from no other. Those that the faults caused come first."""
        return sorted(independent(self.failures), key=lambda one: one.blame == "baseline")

    @property
    def record(self) -> Record:
        case, recovery = self.candidate, self.recovery_seconds
        first, *others = self.bugs or [Failure("", Signature(""), "")]
        return Record(
            case.id, case.workload, len(case.faults), case.rules, case.seed, case.kind, case.phase,
            case.site, self.verdict, round(self.guest_seconds, 3), recovery and round(recovery, 3),
            round(self.host_seconds, 2), first.check, first.signature, first.blame, self.error,
            case.cpus, case.kmemleak, case.abandon, case.census,
            [[failure.blame, failure.signature] for failure in others], self.fired, case.variant,
            self.is_batched)
