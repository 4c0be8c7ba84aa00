# SPDX-License-Identifier: GPL-2.0
"""What the new code does worse or better than the old, in cases that fail on neither."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ... import progress
from ...change.edits import NEW, OLD
from ...change.pair import Pair, Twins
from ...search import plan
from ...search.candidate import Candidate
from ...search.investigate import OTHER_SEEDS
from ...search.outcome import Outcome
from ...verdict import wire
from ...verdict.measures import Measures

# A figure is plainly higher than another if it is above FACTOR times that, plus SLACK. The agent
# probes at intervals that grow by that factor, and keep-alives come about every five seconds.
FACTOR, SLACK = 1.5, 5
# Of the cases that suggest the same difference, so many are tried.
_CASES = 2
# For each of the Measures, when the new code has more and when it has less.
_WORDS = (("more failed operations", "fewer failed operations"),
          ("more connections", "fewer connections"),
          ("longer without traffic", "less time without traffic"),
          ("slower to notice", "quicker to notice"))
_WIRE = "another format on the wire"
# A random byte may have only two values, such as the number of digits in a port. With six more
# seeds, the chance that each side keeps its own value of such a byte is below one in 10,000.
_WIRE_SEEDS = 6
_WARNING = re.compile(r"^(\S+?):\d+(?::\d+)?: warning: (.+)", re.MULTILINE)


@dataclass(frozen=True)
class Shift:
    """`case` is on the new code. A compiler's warning has none."""

    signature: str
    old: float | str
    new: float | str
    case: Candidate | None = None


def _is_above(value: float | None, other: float | None) -> bool:
    """Where there was none of a thing that is counted, one is enough."""
    if value is None or other is None:
        return False
    return value > FACTOR * other + SLACK or isinstance(other, int) and value > other == 0


def _signature(measure: int, side: int, case: Candidate) -> str:
    words = _WORDS[measure][side == OLD]
    return f"{words} after {case.kind}" if case.faults else f"{words} without a fault"


def _are_comparable(twins: Twins) -> bool:
    """
    A stall holds a task at a line, which need not be the same moment on both sides. To refuse more
    of a bad peer's messages is no worse.
    """
    old, new = twins
    return (all(one.measures and one.is_tested and not one.error for one in twins)
            and len(old.candidate.faults) == len(new.candidate.faults)
            and not any(fault.is_stall or fault.is_from_peer for fault in new.candidate.faults)
            and {one.name.stable for one in new.failures if one.blame != "baseline"}
            == {one.name.stable for one in old.failures if one.blame != "baseline"})


def _figures(outcomes: Iterable[Outcome], measure: int) -> list[float | None]:
    return [one.measures[measure] if one.measures else None for one in outcomes if one.is_tested]


class Behaviour:
    """It looks for the measures that are plainly higher on `side`."""

    def __init__(self, pair: Pair, side: int) -> None:
        self._pair, self._side = pair, side
        self._tried: set[tuple[str, str]] = set()
        self._found: dict[str, Shift] = {}

    def _is_confirmed(self, twins: Twins, measure: int) -> bool:
        """
        Every run on `side` has to be above every run on the other. A change of timing moves a fault
        to another request, so the other side is also tried with the events before and after.
        """
        side, case = self._side, twins[self._side].candidate
        other, twin = self._pair.sides[1 - side], twins[1 - side].candidate
        high, low = _figures([twins[side]], measure), _figures([twins[1 - side]], measure)

        def holds() -> bool:
            return bool(high and low) and all(_is_above(one, two) for one in high for two in low)

        for near in twin.neighbours():
            if holds():
                low += _figures(other.start([near])(), measure)
        for again in case.reseeded(OTHER_SEEDS):
            if holds():
                both, = self._pair.run(side, [again])
                high += _figures([both[side]], measure)
                low += _figures([both[1 - side]], measure)
        return holds()

    def _seems_higher(self, twins: Twins, measure: int) -> bool:
        here, there = twins[self._side].measures, twins[1 - self._side].measures
        return bool(here and there and _is_above(here[measure], there[measure])
                    and _are_comparable(twins))

    def shifts(self, looks_further: bool = True) -> list[Shift]:
        """One for each signature. Runs what it takes to tell."""
        for twins in self._pair.twins if looks_further else ():
            for measure in range(len(Measures._fields)):
                name = _signature(measure, self._side, case := twins[NEW].candidate)
                if (not self._seems_higher(twins, measure) or name in self._found
                        or (name, case.id) in self._tried
                        or sum(name == other for other, _ in self._tried) >= _CASES):
                    continue
                # A round of a batch is only a hint, since it may lack the recovery.
                twins, = self._pair.run(self._side, [twins[self._side].candidate])
                if not self._seems_higher(twins, measure):
                    continue
                self._tried.add((name, case.id))
                with progress.rerun(f'trying "{name}" with other seeds and timing'):
                    is_confirmed = self._is_confirmed(twins, measure)
                if is_confirmed:
                    old, new = (figure or 0 for figure in _figures(twins, measure))
                    self._found[name] = Shift(name, old, new, twins[NEW].candidate)
        return list(self._found.values())


def of_wire(pair: Pair) -> list[Shift]:
    """
    A byte that changes with the seed is no part of the format. Nor is one that differs in a build
    of the old code without the checker, which has other addresses and other timing.
    """
    case = plan.long_idle(pair.old.base())._replace(pcap=True)
    runs = pair.run(OLD, [case])

    def differences(more_old: Sequence[Outcome] = ()) -> list[wire.Difference]:
        return list(wire.differences([one.wire for one in (*(old for old, _ in runs), *more_old)],
                                     [new.wire for _, new in runs]))

    if not _are_comparable(runs[0]) or not differences():
        return []
    short = case._replace(idle=0)
    for again in short.reseeded(_WIRE_SEEDS):
        runs += pair.run(OLD, [again])
        if not differences():
            return []
    found: dict[str, Shift] = {}
    for message, old, new in differences([pair.old.without_checker(short)]):
        name = f"{_WIRE} for the {message.sender}'s {message.what}"
        found.setdefault(name, Shift(name, old, new, runs[0][NEW].candidate))
    return list(found.values())


def of_compiler(pair: Pair) -> Iterator[Shift]:
    """The warnings that the new code has more often than the old. Their lines may have moved."""
    def warnings(side: int) -> dict[str, tuple[str, str]]:
        return {found[0]: (found[1].rpartition("/")[2], found[2])
                for found in _WARNING.finditer(pair.sides[side].rig.compiler_output)}

    def key(warning: tuple[str, str]) -> str:
        return re.sub(r"\d+", "", pair.change.with_old_names(warning[1]))

    old, new = (Counter(map(key, warnings(side).values())) for side in (OLD, NEW))
    for file, text in dict.fromkeys(warnings(NEW).values()):
        if new[name := key((file, text))] > old[name]:
            yield Shift(f"compiler warning in {file}: {text}", old[name], new[name])


def has_shift(pair: Pair, side: int, signature: str, case: Candidate | None) -> bool:
    """For one that another pair has shown, with the same code on `side`, whose `case` it is."""
    if case and not signature.startswith(_WIRE):
        pair.run(side, [case])
        shifts = Behaviour(pair, side).shifts()
    else:
        shifts = of_wire(pair) if case else list(of_compiler(pair))
    return any(shift.signature == signature for shift in shifts)
