# SPDX-License-Identifier: GPL-2.0
"""From the events of a run to its sites: the places where a rule can strike, and how to aim."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..verdict.stack import CHECKER, RDMA_CORE
from .candidate import Pairs
from .visits import Visit

# Callers further out than this tell how the ULP was entered, not which error path it takes.
FRAMES = 4
# ULPs tend to handle their control messages apart from their data.
SMALL_MESSAGE = 256
# The events that have a stack.
CALLS = ("verb", "dma")
# A race that needs a later visit to a place than this is rare.
VISITS = 3


class Shape(NamedTuple):
    """An event without what differs from one occurrence to the next."""

    type: str
    device: str
    opcode: str
    size: str
    queue: str
    packet: str
    message: str
    event: str
    verb: str
    state: str
    wrs: tuple[str, ...]
    length: int     # of the chain; of a list to map, only whether it is 1 or more
    stack: tuple[str, ...]
    callers: tuple[str, ...]


class Site(NamedTuple):
    """Under `filters`, the site's occurrences are the matches with the numbers in `matches`."""

    device: str
    what: str
    filters: Pairs
    matches: Mapping[int, float]            # with their times
    functions: tuple[str, ...] = ()         # on its stack, the innermost first
    risk: int = 0                           # of a line to stall at, as in visits.py
    connected: tuple[int, ...] = ()         # those of its matches at which there is a QP

    @property
    def place(self) -> str:
        """Shared by the sites that run the same code: on any path of a side, in any phase."""
        return f"{self.device.rstrip('0123456789')} {self.what}".strip()


def _size(length: str) -> str:
    if not length:
        return ""
    return "empty" if length == "0" else "small" if int(length) < SMALL_MESSAGE else "large"


def _shape(event: Mapping[str, str]) -> Shape | None:
    def field(name: str) -> str:
        value = event.get(name, "-")
        return "" if value == "-" else value

    # A packet that one device sends is one that another receives.
    if field("direction") == "tx":
        return None
    frames = [frame.partition("@")[::2] for frame in field("stack").split(",")
              if frame and not frame.endswith(f"@{CHECKER}")]
    stack = tuple(name.partition(".")[0] for name, _ in frames)
    # What the core does on its own behalf, such as making QP 1, is no path of a ULP's.
    callers = tuple(name for name, (_, module) in zip(stack, frames)
                    if module and module not in RDMA_CORE)
    if field("type") in CALLS:
        owned = field("ulp") and field("ulp") not in RDMA_CORE
        # A drain begins with the move to the error state, and the verbs promise that it works.
        if field("state") == "err" or not (callers or owned):
            callers = ()
        elif not callers:
            # The CM calls on the ULP's behalf, and its outer functions say at which step.
            inside = [name for name, (_, module) in zip(stack, frames) if module]
            callers = tuple(reversed(inside or stack)) or ("",)
    wrs = tuple(wr for wr in field("wrs").split(",") if wr)
    return Shape(field("type"), field("dev"), field("opcode"), _size(field("len")), field("queue"),
                 field("packet"), field("message"), field("event"), field("verb"), field("state"),
                 wrs, len(wrs) or min(int(field("chain") or 0), 2), stack, callers[:FRAMES])


def _passes(shape: Shape, key: str, value: str) -> bool:
    if key == "caller":
        return value in shape.stack
    if key == "position":
        return shape.length >= int(value)
    if key == "opcode" and shape.wrs:
        return value in shape.wrs
    return bool(getattr(shape, key) == value)


def _numbered(visits: Iterable[Visit]) -> Iterator[tuple[int, Visit]]:
    """Each with the number that it has among the matches of a rule for its line."""
    counts: Counter[str] = Counter()
    for visit in visits:
        counts[visit.at] += 1
        yield counts[visit.at], visit


def _allocations(visits: Iterable[Visit]) -> list[Site]:
    matches: dict[tuple[str, tuple[str, ...]], dict[int, float]] = {}
    for number, visit in _numbered(visit for visit in visits if visit.allocates):
        matches.setdefault((visit.at, visit.functions), {})[number] = visit.time
    return [Site("", f"{at} {'<'.join(functions)}", (("at", at),), own, functions)
            for (at, functions), own in matches.items()]


def _stops(visits: Iterable[Visit], connected: float) -> list[Site]:
    """There is a QP from the time `connected` on."""
    first: dict[str, dict[int, Visit]] = {}
    for number, visit in _numbered(visit for visit in visits if not visit.allocates):
        if number <= VISITS:
            first.setdefault(visit.at, {})[number] = visit
    return [Site("", f"{at} {own[1].functions[0]}", (("at", at),),
                 {number: visit.time for number, visit in own.items()}, own[1].functions,
                 min(visit.risk for visit in own.values()),
                 tuple(number for number, visit in own.items() if visit.time >= connected))
            for at, own in first.items()]


class Census:
    """The events of the stretch of a run for which one rule would be armed."""

    def __init__(self, events: Iterable[Mapping[str, str]],
                 times: Iterable[float] = itertools.repeat(0.0), visits: Sequence[Visit] = (),
                 connected: float = 0.0) -> None:
        """`times` are those of the events."""
        self._events: dict[tuple[str, str], list[tuple[Shape, float]]] = {}
        self._all = list(events)
        distinct = {id(event): event for event in self._all}
        shape_of = {key: _shape(event) for key, event in distinct.items()}
        for event, time in zip(self._all, times):
            if shape := shape_of[id(event)]:
                self._events.setdefault((shape.type, shape.device), []).append((shape, time))
        self._counts = {key: Counter(shape for shape, _ in found)
                        for key, found in self._events.items()}
        self._sites: dict[tuple[str, tuple[str, ...]], list[Site]] = {
            ("alloc", ()): _allocations(visits), ("place", ()): _stops(visits, connected)}

    def before(self, types: Sequence[str], filters: Pairs) -> "Census":
        """Up to the first event of these types that has the fields in `filters`."""
        return Census(itertools.takewhile(
            lambda event: event["type"] not in types
            or any(event.get(key, value) != value for key, value in filters), self._all))

    def sites(self, event: str, by: tuple[str, ...]) -> list[Site]:
        """The sites of an event type, told apart by device and by the fields in `by`.

        Calls are always told apart by their callers. With "position" in `by`, their sites are
        instead the later work requests of chains.
        """
        if (event, by) not in self._sites:
            self._sites[event, by] = list(self._find(event, by))
        return self._sites[event, by]

    def _find(self, event: str, by: Sequence[str]) -> Iterator[Site]:
        for key in sorted(key for key in self._events if key[0] == event):
            members: dict[tuple[str, Pairs], set[Shape]] = {}
            for shape in self._counts[key]:
                for aim in (self._aim_at_call(shape, "position" in by) if event in CALLS
                            else [self._aim_at_event(shape, by)]):
                    members.setdefault(aim, set()).add(shape)
            for (what, filters), shapes in members.items():
                passing = self._passing(key, filters)
                matches = [item for item in self._events[key] if item[0] in passing]
                own = {number: time for number, (shape, time) in enumerate(matches, 1)
                       if shape in shapes}
                first = min(shapes)
                depth = max((number for number, name in enumerate(first.stack, 1)
                             if name in first.callers), default=0)
                yield Site(key[1], what, filters, own, first.stack[:depth])

    def _passing(self, key: tuple[str, str], filters: Pairs) -> set[Shape]:
        # Without a state, a rule for modify_qp passes over the moves to the error state.
        return {shape for shape in self._counts[key] if shape.state != "err"
                and all(_passes(shape, *pair) for pair in filters)}

    @staticmethod
    def _aim_at_event(shape: Shape, by: Sequence[str]) -> tuple[str, Pairs]:
        pairs = [(name, getattr(shape, name)) for name in by if getattr(shape, name)]
        return (" ".join(dict.fromkeys(value for _, value in pairs)),
                tuple(pair for pair in pairs if pair[0] != "size"))

    def _aim_at_call(self, shape: Shape, in_chain: bool) -> list[tuple[str, Pairs]]:
        """A rule names one caller and one opcode: take those that the fewest other calls have."""
        if not shape.callers:
            return []
        key = (shape.type, shape.device)

        def calls(filters: Pairs) -> int:
            return sum(self._counts[key][other] for other in self._passing(key, filters))

        filters: Pairs = tuple((name, getattr(shape, name)) for name in ("verb", "state")
                               if getattr(shape, name))
        if shape.stack:
            filters = min((filters + (("caller", name),) for name in shape.callers), key=calls)
        filters = min([filters] + [filters + (("opcode", wr),) for wr in shape.wrs], key=calls)

        # Chains that differ only in how often a request repeats take the same path.
        wrs = list(dict.fromkeys(shape.wrs))
        what = " ".join(filter(None, [shape.verb, shape.state, "+".join(wrs),
                                      "<".join(shape.callers)]))
        if not in_chain:
            return [(what, filters)]
        positions = sorted({2, *(shape.wrs.index(wr) + 1 for wr in wrs[1:])})
        return [(f"{what} at {position}", filters + (("position", str(position)),))
                for position in positions if position <= shape.length]
