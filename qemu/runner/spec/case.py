# SPDX-License-Identifier: GPL-2.0
"""A case: what is done to a workload, as a script for the agent."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..protocol.script import Op
from .rules import DEFAULT_PHASES, Rule

if TYPE_CHECKING:
    from .scenario import Scenario

CONFIGFS = "/sys/kernel/config/rxe_fi"
TRACING = "/sys/kernel/tracing"
KMEMLEAK = "/sys/kernel/debug/kmemleak"
DRIVER = "rxe_fi"
STEPS = ("load", "setup", "run", "idle", "recover", "verify", "teardown")

_LARGE_TRACE_KIB = 24576
# kmemleak passes over objects that are younger than five seconds.
_KMEMLEAK_AGE_MS = 6000


def step(name: str) -> Op:
    return ("step", "0", "auto", name)


def phases(rule: Rule) -> tuple[str, ...]:
    """A recover rule is armed with the rule that it waits for, and the agent ends it."""
    if rule.phase == "recover" and rule.after:
        return (phases(rule.after)[0], "recover")
    return (rule.phase,) if rule.phase else DEFAULT_PHASES


def arming(rule: Rule) -> list[Op]:
    return [(name, rule.directory) for name in (("arm", "fire") if rule.fires else ("arm",))]


@dataclass(frozen=True)
class Case:
    rules: tuple[Rule, ...] = ()
    seed: int = 0
    census: bool = False        # trace every event that a rule could match
    pcap: bool = False
    kmemleak: bool = False
    abandon: bool = False       # tear down straight after `run`, with the faults still armed
    idle: int = 0               # seconds, in place of the workload's
    scenario: "Scenario | None" = None
    is_batch: bool = False      # each rule gets a round of its own

    def steps(self, diagnostics: bool) -> list[Op]:
        if self.scenario:
            return self.scenario.ops(diagnostics)
        if self.is_batch:
            return list(self._rounds())
        ops: list[Op] = []
        for name in STEPS:
            if self.abandon and name in ("idle", "recover", "verify"):
                continue
            for rule in self.rules:
                if phases(rule)[0] == name:
                    ops += arming(rule)
            if name == "teardown" and self.kmemleak:
                ops += _leak_scan()
            ops.append(step(name))
            if not (self.abandon and name == "run"):
                ops += [("disarm", rule.directory) for rule in self.rules
                        if phases(rule)[-1] == name]
        return ops

    def _rounds(self) -> Iterator[Op]:
        """
        A round is the rule's case from its phase to the teardown. If that phase is `setup` and it
        fails, the next round's is the attempt to recover. All share the unload and its checks.
        """
        phase = self.rules[0].phase
        first, *later, _ = STEPS[STEPS.index(phase):]
        yield from map(step, STEPS[:STEPS.index(phase)])
        yield ("end-round",)
        for rule in self.rules:
            yield from (*arming(rule), step(first), ("disarm", rule.directory))
            if phase == "setup":
                yield ("steps-if-set-up", *later, "disconnect")
            else:
                yield from map(step, later)
            yield ("end-round",)
        if phase == "setup":
            yield from map(step, ("recover", "verify"))
        if self.kmemleak:
            yield from _leak_scan()
        yield step("teardown")

    def latest_start(self) -> int:
        """How many of the first steps may come from a snapshot, if no rule is armed in them."""
        if self.pcap or (self.census and not self.rules):
            return 0
        if self.seed:
            return STEPS.index("setup")
        if self.idle:
            return STEPS.index("run")
        return STEPS.index("teardown" if self.rules and not self.scenario else "run")

    def preamble(self) -> Iterator[Op]:
        """What one guest does before the first step that is not in its snapshot."""
        delay = random.Random(self.seed).getrandbits(30) if self.seed else 0
        yield ("seed", str(self.seed), str(delay))
        if self.census or self.pcap:
            yield ("write", f"{TRACING}/buffer_size_kb", str(_LARGE_TRACE_KIB))
        if self.census:
            yield ("write", "/proc/sys/kernel/ftrace_dump_on_oops", "0")
            yield enable_tracepoint("event")
        if self.pcap:
            yield enable_tracepoint("packet")
        if self.idle:
            yield ("idle-for", str(self.idle * 1000))
        if stalled := sum(rule.stall_ms for rule in self.rules):
            yield ("setenv", "STALL_MS", str(stalled))
        for rule in self.rules:
            yield from make_rule(rule, self.seed)

    def ending(self, checked: Sequence[str] = ()) -> list[Op]:
        """`checked` are the modules to unload for a last look for leaks."""
        return [*(("disarm", rule.directory) for rule in self.rules), ("finish", DRIVER, *checked)]


def enable_tracepoint(name: str) -> Op:
    return ("write", f"{TRACING}/events/rxe_fi/rxe_fi_{name}/enable", "1")


def make_rule(rule: Rule, seed: int) -> Iterator[Op]:
    yield ("mkdir", f"{CONFIGFS}/{rule.port}")
    yield ("write", f"{CONFIGFS}/{rule.port}/device", rule.device)
    yield ("mkdir", f"{CONFIGFS}/{rule.directory}")
    for key, value in rule.writes(seed):
        yield ("write", f"{CONFIGFS}/{rule.directory}/{key}", value)
    if rule.stall_ms:
        yield ("allow", str(rule.stall_ms))
    if rule.is_of_allocations:
        yield ("allow-refusal",)
    lasts = rule.value("times") == "0" or rule.value("duration_ms") != "0"
    waits_for = [rule.after.directory] if rule.after and rule.phase == "recover" else []
    yield ("rule", rule.directory, "-1" if lasts else rule.value("times"), *waits_for)


def _leak_scan() -> list[Op]:
    """Between disconnecting and unloading, while the ULP's functions still have names."""
    return [(*step("teardown"), "step_teardown"), ("wait", str(_KMEMLEAK_AGE_MS)),
            ("write", KMEMLEAK, "scan"), ("write", KMEMLEAK, "scan"), ("collect", KMEMLEAK)]
