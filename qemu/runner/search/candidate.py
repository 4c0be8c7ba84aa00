# SPDX-License-Identifier: GPL-2.0
"""A candidate: a case that the search may run, and what its place in the queue depends on."""

import hashlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..spec import schema
from ..spec.rules import Rule

Pairs = tuple[tuple[str, str], ...]

# The settings that say where a fault strikes, and not what it does.
AIMING = ("device", "verb", "state", "caller", "opcode", "message", "nth")


def stable_hash(*parts: object) -> str:
    """A hash that is the same on every machine, which shards rely on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Fault(NamedTuple):
    """A rule in a form that stays valid when the rules before it are taken away.

    A fault that `follows` another acts during the recovery from that one. With nothing before it,
    it acts in `phase`, or in the runner's default span if that is empty.
    """

    kind: str
    settings: Pairs
    phase: str = ""
    follows: Literal["", "first", "previous"] = ""

    @property
    def grade(self) -> str:
        return Rule(self.kind, self.kind, "", "", dict(self.settings)).grade.grade

    @property
    def goes_unnoticed(self) -> bool:
        return Rule(self.kind, self.kind, "", "", dict(self.settings)).goes_unnoticed

    @property
    def is_stall(self) -> bool:
        return "place" in schema.load().kinds[self.kind].events

    @property
    def is_from_peer(self) -> bool:
        return schema.load().kinds[self.kind].is_from_peer

    @property
    def fails_a_call(self) -> bool:
        ways = schema.load().kinds[self.kind].ways
        return all({"verb", "dma", "alloc"}.issuperset(way.events) for way in ways)

    def without(self, *keys: str) -> "Fault":
        return self._replace(settings=tuple(pair for pair in self.settings if pair[0] not in keys))

    def with_setting(self, key: str, value: str) -> "Fault":
        return self._replace(settings=(*self.without(key).settings, (key, value)))


class Candidate(NamedTuple):
    """
    The candidates of one `group` are alike, and so, less so, are the groups of one `family`. The
    nth of a group has the rank `floor + n * weight`, and low ranks run first. A `scout` that passes
    is run again with a `census`, to find sites for a further fault.
    """

    workload: str
    faults: tuple[Fault, ...]
    seed: int
    cpus: int
    variant: str = ""
    kmemleak: bool = False
    abandon: bool = False
    census: bool = False
    pcap: bool = False
    idle: int = 0

    scout: bool = False
    site: str = ""
    functions: tuple[str, ...] = ()     # on the stack where the last fault strikes, innermost first
    time: float = 0.0                   # at which it struck in the census
    group: str = ""
    family: str = ""
    floor: float = 0.0
    weight: float = 0.0
    side: int = 0                       # which of a gate's builds has the lines that its rules name

    @property
    def id(self) -> str:
        return stable_hash(self.workload, self.rules, self.seed, self.cpus, self.kmemleak,
                           self.abandon, self.census, self.variant,
                           *([self.pcap, self.idle] if self.pcap or self.idle else []))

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
            texts.append(name + ":" + ",".join(map("=".join, settings)))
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

    @property
    def batch(self) -> str:
        """The same for candidates that can share a guest, and empty for one that cannot.

        A stall races with the steps after its own, and a device that is removed stays another. A
        lasting fault in `run` spends its time in retries, which a batch does not save.
        """
        if len(self.faults) != 1 or self.abandon or self.census or self.cpus > 1:
            return ""
        fault, kind = self.faults[0], schema.load().kinds[self.kind]
        is_short = fault.phase == "run" and ("times", "-1") not in fault.settings
        if fault.is_stall or kind.removes_device or not (is_short or fault.phase == "setup"):
            return ""
        # The agent lets a teardown be refused only in a case that fails an allocation. A bad
        # peer excuses failures, and must not do so for other faults.
        return repr((self.workload, self.variant, self.seed, self.side, self.kmemleak, fault.phase,
                     kind.is_in_ulp, kind.is_from_peer))

    @property
    def complexity(self) -> tuple[int, ...]:
        """Of several cases that show something, the one with the lowest is kept."""
        return (len(self.faults), self.cpus, self.abandon, self.kmemleak, bool(self.variant),
                self.idle, self.pcap)

    def with_fault(self, index: int, fault: Fault) -> "Candidate":
        return self._replace(faults=(*self.faults[:index], fault, *self.faults[index + 1:]))

    def reseeded(self, count: int) -> list["Candidate"]:
        return [self._replace(seed=self.seed + step) for step in range(1, count + 1)]

    def neighbours(self) -> Iterator["Candidate"]:
        """With the first fault at the events before and after."""
        for fault in self.faults[:1]:
            for nth in (int(dict(fault.settings).get("nth", 1)) + step for step in (-1, 1, 2)):
                if nth > 0 and "fire" not in dict(fault.settings):
                    yield self.with_fault(0, fault.with_setting("nth", str(nth)) if nth > 1
                                          else fault.without("nth"))

    def is_of_shard(self, shard: int, shards: int) -> bool:
        """Every shard needs the runs without faults."""
        return not self.faults or int(self.id, 16) % shards == shard - 1
