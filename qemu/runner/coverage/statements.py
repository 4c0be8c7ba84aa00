# SPDX-License-Identifier: GPL-2.0
"""A build's statements, and the arcs of its compiled code that tell whether each has run."""

import functools
import re
from collections.abc import Container, Mapping

from ..build import memo
from ..build.flow import Line
from ..build.places import Places
from . import code as codes
from .code import Block, Code, members, union
from .parser import FUNCTION, HEAD, LABEL, Source, Statement

_parse = memo.while_used(Source)


def _is_plain_or(head: Statement) -> bool:
    """Only one arc leads past `if (a || b)`. A call within the condition might add others."""
    return head.tokens[0] == "if" and "|" in head.tokens and not re.search(
        r"&&|\?|\(", "".join(head.tokens[2:]))


class Statements:
    def __init__(self, code: Code, inlined: Mapping[str, set[str]]) -> None:
        """`inlined` has the symbols that hold each function's code, as far as they are known."""
        self.code, self._inlined = code, inlined
        self._branches: dict[Line, list[int]] = {}
        for block, bits in code.forks.items():
            self._branches.setdefault(self.end_of(block), []).extend(bits)
        self.sources = {file: _parse(file, text) for file, text in code.texts.items()}
        self.functions = {function.function: function for source in self.sources.values()
                          for function in source.functions}
        self.mentions: dict[str, list[Statement]] = {}
        for function_ in self.functions.values():
            for statement in list(function_.walk())[1:]:
                for word in dict.fromkeys(statement.words):
                    self.mentions.setdefault(word, []).append(statement)
        self.normal = 0     # the arcs of the run without faults
        self._known: dict[Statement, int] = {}
        # A function that a macro makes has no text of its own.
        for function in code.functions:
            if (name := function.name.partition(".")[0]) not in self.functions:
                file, number = function.first
                self.functions[name] = Statement(file, number, number, FUNCTION, (name,),
                                                 function=name)
                self._known[self.functions[name]] = 1 << code.first[function]
        self.hosts = functools.cache(self._hosts)
        self.neighbours = functools.cache(self._neighbours)

    def end_of(self, block: Block) -> Line:
        """Its last line or, for code from the kernel's headers, that of the block before."""
        function, number = block
        if lines := function.lines.get(number):
            return lines[-1]
        earlier = min((self.code.arcs[bit][1].source for bit in members(self.code.into[block])),
                      default=number)
        return self.end_of((function, earlier)) if earlier < number else ("", 0)

    def at(self, line: Line) -> Statement | None:
        return self.sources[line[0]].at(line[1]) if line[0] in self.sources else None

    def _hosts(self, function: str) -> set[str]:
        """The function, and those that the compiler has put its code into."""
        lines = (line for statement in self.functions[function].walk() for line in statement.lines)
        return {function, *self._inlined.get(function, ()),
                *(host.name.partition(".")[0] for line in lines
                  for host, _ in self.code.blocks.get(line, ()))}

    def _neighbours(self, function: str) -> set[str]:
        """The functions that name it, and those that it names."""
        named = {word for statement in self.functions[function].walk() for word in statement.words}
        return {one.function for one in self.mentions.get(function, ())} | (
            named & self.functions.keys())

    @functools.cached_property
    def _assigned(self) -> dict[str, set[str]]:
        """For each member of a struct, the functions that are stored in it."""
        found: dict[str, set[str]] = {}
        for text in self.code.texts.values():
            for member, name in re.findall(r"(?:\.|->)(\w+)\s*=\s*&?(\w+)\s*[,;}]", text):
                if name in self.functions:
                    found.setdefault(member, set()).add(name)
        return found

    def callees(self, statement: Statement) -> set[str]:
        """The functions of the build that it calls, also through a member such as `ops->init`."""
        return {name for call in statement.calls
                for name in ({call} & self.functions.keys() or self._assigned.get(call, set()))}

    def arcs_within(self, function: str) -> int:
        return union(map(self._own, self.functions[function].walk()))

    def arcs_of(self, statement: Statement) -> int:
        """The statement has run if any of these was taken. There is none if it has no code."""
        if statement not in self._known:
            self._known[statement] = 0      # gotos and recursion may lead back here
            self._known[statement] = self._own(statement) or self._inferred(statement)
        return self._known[statement]

    def _own(self, statement: Statement) -> int:
        if statement.kind == LABEL:
            return 0
        # What shares its line with a condition would seem to run whenever that does.
        if statement.parent and statement.parent.last == statement.first:
            return 0
        ways = (self.code.into[block] for line in statement.lines
                for block in self.code.blocks.get(line, ()))
        # Where several jumps meet, the block has the line of any one of them.
        is_bare = statement.jumps and not statement.calls
        return union(arcs for arcs in ways if not is_bare or arcs.bit_count() == 1)

    def _ahead(self, statement: Statement | None) -> int:
        """The first code from here on that is sure to run."""
        while statement and not self._own(statement):
            statement = statement.after if statement.runs_on or statement.kind == LABEL else None
        return self._own(statement) if statement else 0

    def _inferred(self, statement: Statement) -> int:
        """For one that leaves no code, such as a goto or `err = -ENOMEM`."""
        before = statement.before
        if self._is_left_out(statement):
            return 0
        if statement.kind == FUNCTION:
            return self.arcs_within(statement.function) or self.arcs_of_callers(statement.function)
        if statement.kind == LABEL:
            gotos = [other for other in self.mentions.get(statement.tokens[0], ())
                     if (other.tokens[0], other.function) == ("goto", statement.function)]
            jumps = union(map(self.arcs_of, gotos))
            if statement.tokens[0] in ("case", "default") and statement.parent:
                jumps = self._to_empty_case(statement.parent)
            return self._ahead(statement) or jumps | self._falling(before) or (
                self._ways(statement.parent)[0] if statement.parent else 0)
        if statement.tokens[0] == "else" and before:
            return self._ahead(next(iter(statement.body), None)) or self._ways(before)[1]
        onward = statement.after
        while statement.runs_on and onward and onward.kind != LABEL:
            if self._own(onward):
                return self._own(onward)
            onward = onward.after if onward.runs_on else None
        if before or not statement.parent:
            return self._falling(before)
        return (self._ways(statement.parent)[0] if statement.parent.tokens[0] == "if"
                else self.arcs_of(statement.parent))

    def _to_empty_case(self, switch: Statement) -> int:
        """Its ways that lead to no case's code. The compiler makes all such cases one."""
        into, past = self._ways(switch)
        return (into | past) & ~union(self._ahead(label) for label in switch.body
                                      if label.kind == LABEL)

    def _is_left_out(self, statement: Statement) -> bool:
        return bool(statement.arm) and not self.has_code(statement.file, statement.arm)

    def has_code(self, file: str, numbers: range) -> bool:
        return any((file, number) in self.code.blocks for number in numbers)

    def arcs_of_callers(self, function: str) -> int:
        return union(map(self.arcs_of, self.mentions.get(function, ())))

    def _falling(self, statement: Statement | None) -> int:
        """The arcs on which the statement goes on to the next."""
        while statement and self._is_left_out(statement):
            statement = statement.before
        if not statement or statement.jumps:
            return 0
        if statement.tokens[0] not in ("if", "else") or not statement.body:
            return self.arcs_of(statement)
        through = self._falling(statement.body[-1])
        if statement.before and statement.tokens[0] == "else":
            return through | self._falling(next(reversed(statement.before.body), None))
        return through | self._ways(statement)[1]

    def _threaded(self, head: Statement) -> int:
        """A test of an inlined function's result may be gone: its failures go straight on."""
        lead = [head, *filter(None, [head.before])]
        callees = [self.functions[name] for item in lead for name in item.calls
                   if name in self.functions]
        hosts = {host for item in self.functions[head.function].walk() for line in item.lines
                 for host, _ in self.code.blocks.get(line, ())}
        failing = union(self.arcs_of(item) for callee in callees for item in callee.walk()
                        if item.tokens[0] == "return") & ~self.normal
        return sum(1 << bit for bit in members(failing) if self.code.arcs[bit][0] in hosts)

    def _tests_on(self, head: Statement, bit: int, tests: Container[Block]) -> bool:
        """Whether an arc leads to a further part of the condition, maybe through a call in it."""
        function, arc = self.code.arcs[bit]
        waiting, seen = [arc.target], {arc.target}
        while waiting:
            block = waiting.pop()
            if all(other in (None, head) or other and other.function != head.function
                   for other in map(self.at, function.lines.get(block, ()))):
                if (function, block) in tests:
                    return True
                onward = {one.target for one in function.arcs if one.source == block} - seen
                seen |= onward
                waiting += onward
        return False

    def _ways(self, head: Statement) -> tuple[int, int]:
        """The arcs from a condition into its body, and those past that."""
        bits = [bit for line in head.lines for bit in self._branches.get(line, ())]
        tests = {(self.code.arcs[bit][0], self.code.arcs[bit][1].source) for bit in bits}
        exits = sum(1 << bit for bit in bits if not self._tests_on(head, bit, tests))
        if not exits:
            return self._threaded(head), self.arcs_of(head)
        outer = head
        while not outer.after and outer.parent and outer.parent.kind == HEAD:
            outer = outer.parent
            outer = outer.after if outer.after and outer.after.tokens[0] == "else" else outer
        after = outer.after
        past = exits & self._ahead(
            after.body[0] if after and after.tokens[0] == "else" and after.body else after)
        into = exits & self._ahead(next(iter(head.body), None)) if head.tokens[0] == "if" else 0
        if not into and past and _is_plain_or(head):
            into = exits & ~past
        # If several arcs lead to no code, the one into the body is that which the run without
        # faults does not take, or else the first.
        if not into and (into := exits & ~past & ~self.normal or exits & ~past) == exits:
            into &= -into
        return into, exits & ~into or exits


@memo.while_used
def of(modules: codes.Modules, checked: codes.Modules) -> Statements:
    """Only the `checked` modules have places."""
    return Statements(codes.of(modules), Places(dict(checked)).hosts)
