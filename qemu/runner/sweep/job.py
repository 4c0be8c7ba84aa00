# SPDX-License-Identifier: GPL-2.0
"""A planned case: its faults, how it runs, and how it ranks among the others."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass
from typing import Literal

from ..spec import schema
from ..spec.rules import Rule

Pairs = tuple[tuple[str, str], ...]


def stable_hash(*parts: object) -> str:
    """The same on every machine, which shards rely on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Fault:
    """A rule in a form that stays valid when the rules before it are taken away.

    One that `follows` an earlier fault acts during the recovery from it. With nothing before it,
    it acts in `phase`, or in the runner's default span if that is empty.
    """

    kind: str
    settings: Pairs
    phase: str = ""
    follows: Literal["", "first", "previous"] = ""

    @property
    def grade(self) -> str:
        return Rule(self.kind, self.kind, "", "", dict(self.settings)).grade.grade

    def without(self, *keys: str) -> "Fault":
        kept = tuple((key, value) for key, value in self.settings if key not in keys)
        return dataclasses.replace(self, settings=kept)


@dataclass(frozen=True)
class Job:
    """A case, and what the order of cases needs to know of it.

    Jobs of one `group` are alike, and so, less so, are the groups of one `family`. The nth job of
    a group has the rank `floor + n * weight`; low ranks run first and, among equals, what
    hardware does. A `scout` that passes is run again with a `census`, which doubles its cost, to
    find places for a further fault.
    """

    workload: str
    faults: tuple[Fault, ...]
    seed: int
    cpus: int
    kmemleak: bool = False
    abandon: bool = False
    census: bool = False
    scout: bool = False
    site: str = ""
    group: str = ""
    family: str = ""
    floor: float = 0.0
    weight: float = 0.0
    variant: str = ""       # of the workload

    @property
    def id(self) -> str:
        return stable_hash(self.workload, self.rules, self.seed, self.cpus, self.kmemleak,
                           self.abandon, self.census, self.variant)

    @property
    def rules(self) -> list[str]:
        texts = []
        for index, fault in enumerate(self.faults):
            settings = list(fault.settings)
            if fault.follows and index:
                earlier = 1 if fault.follows == "first" else index
                settings += [("phase", "recover"), ("after", f"f{earlier}")]
            elif fault.phase:
                settings.append(("phase", fault.phase))
            name = f"{fault.kind}.f{index + 1}" if len(self.faults) > 1 else fault.kind
            texts.append(name + ":" + ",".join(f"{key}={value}" for key, value in settings))
        return texts

    @property
    def grade(self) -> str:
        return schema.least_real(fault.grade for fault in self.faults)

    @property
    def kind(self) -> str:
        return self.faults[-1].kind if self.faults else ""

    @property
    def phase(self) -> str:
        if len(self.faults) > 1 and self.faults[-1].follows:
            return "recover"
        return self.faults[-1].phase if self.faults else ""

    def encode(self) -> str:
        return json.dumps(dataclasses.astuple(self), separators=(",", ":"))

    @staticmethod
    def decode(text: str) -> "Job":
        workload, faults, *rest = json.loads(text)
        return Job(workload, tuple(
            Fault(kind, tuple((key, value) for key, value in settings), phase, follows)
            for kind, settings, phase, follows in faults), *rest)
