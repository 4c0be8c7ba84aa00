# SPDX-License-Identifier: GPL-2.0
"""C source as statements. Macros are not expanded, so the lines are those that a patch shows."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(r"""
    (?P<comment> /\*.*?\*/ | //[^\n]* ) | (?P<directive> ^[ \t]*\#(?:[^\n]*\\\n)*[^\n]* )
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \w+ | \S
    """, re.VERBOSE | re.DOTALL | re.MULTILINE)
_HEADS = ("if", "for", "while", "switch")
_JUMPS = ("goto", "return", "break", "continue")

FUNCTION, HEAD, LABEL, PLAIN = "function", "head", "label", "plain"


@dataclass(eq=False)
class Statement:
    """A function or a head, such as `if (x)` or `else`, ends where its body begins."""

    file: str
    first: int
    last: int
    kind: str
    tokens: tuple[str, ...]
    arm: range = range(0)       # the lines of the innermost arm of an #if that it is in
    function: str = ""
    parent: "Statement | None" = field(default=None, repr=False)
    before: "Statement | None" = field(default=None, repr=False)
    after: "Statement | None" = field(default=None, repr=False)
    body: "list[Statement]" = field(default_factory=list, repr=False)

    @property
    def lines(self) -> list[tuple[str, int]]:
        return [(self.file, number) for number in range(self.first, self.last + 1)]

    @property
    def end(self) -> int:
        """The last line of all that it holds."""
        return self.body[-1].end if self.body else self.last

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def words(self) -> list[str]:
        return [token for token in self.tokens if token.isidentifier()]

    @property
    def calls(self) -> list[str]:
        return [word for word, following in zip(self.tokens, self.tokens[1:])
                if following == "(" and word.isidentifier() and word not in (*_HEADS, *_JUMPS)]

    @property
    def is_declaration(self) -> bool:
        """Whether it declares variables and gives none of them a value."""
        first, *rest = (token for token in self.tokens if token != "*")
        return self.kind == PLAIN and not self.jumps and first.isidentifier() and (
            "".join(rest[:1]).isidentifier() and not {"=", "("}.intersection(rest))

    @property
    def jumps(self) -> bool:
        return self.tokens[0] in _JUMPS

    @property
    def runs_on(self) -> bool:
        """Whether the next statement runs whenever this one does."""
        return self.kind == PLAIN and not self.jumps

    def walk(self) -> Iterator["Statement"]:
        yield self
        for inner in self.body:
            yield from inner.walk()


class Source:
    """One file. What does not parse, such as a brace in each arm of an #if, comes out odd."""

    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self._tokens: list[str] = []
        self._numbers: list[int] = []
        # Of each line that is neither blank nor a comment.
        self.words: dict[int, list[str]] = {}
        # The words of each macro's definition, and the macro that each line defines.
        self.macros: dict[str, set[str]] = {}
        self.macro_lines: dict[int, str] = {}
        self._arms: list[range] = []
        opened: list[int] = []
        number, position = 1, 0
        for found in _TOKEN.finditer(text):
            number += text.count("\n", position, found.start())
            position = found.start()
            if found["directive"]:
                words = re.findall(r"\w+", found[0]) or [""]
                if words[0].startswith(("el", "endif")) and opened:
                    self._arms.append(range(opened.pop(), number))
                if words[0].startswith(("if", "el")):
                    opened.append(number)
                for more in range(found[0].count("\n") + 1):
                    self.words[number + more] = words[1:2]
                if words[0] == "define" and words[1:]:
                    self.macro_lines.update(dict.fromkeys(range(number, number + more + 1),
                                                          words[1]))
                    self.macros.setdefault(words[1], set()).update(words[2:])
            elif not found["comment"]:
                self._tokens.append(found[0])
                self._numbers.append(number)
                on_line = self.words.setdefault(number, [])
                if found[0].isidentifier():
                    on_line.append(found[0])
        self._at = 0
        self.functions = list(self._functions())
        self._by_line = {number: statement for function in self.functions
                         for statement in function.walk()
                         for _, number in statement.lines if number in self.words}

    def at(self, number: int) -> Statement | None:
        """The last, if the line has several."""
        return self._by_line.get(number)

    def is_in_function(self, number: int) -> bool:
        return any(function.first <= number <= function.end + 1 for function in self.functions)

    @functools.cached_property
    def _open_before(self) -> list[int]:
        """How many parentheses are open before each token."""
        return list(itertools.accumulate(
            ((token == "(") - (token == ")") for token in self._tokens), initial=0))

    def defined(self, number: int) -> set[str]:
        """What a line outside any function gives a value or a type: a macro, member or constant."""
        if number in self.macro_lines:
            return {self.macro_lines[number]}
        start, end = (bisect.bisect_left(self._numbers, line) for line in (number, number + 1))
        declaration = " ".join(self._tokens[start:end]).partition("=")[0]
        if "(" in declaration or declaration.startswith("."):
            return set()
        # Within parentheses are a prototype's parameters, or the members of a struct_group().
        if self._open_before[start] and (")" in declaration or ";" not in declaration):
            return set()
        return set(re.findall(r"\b([A-Za-z_]\w*) +[,;:\[]", f"{declaration} ;"))

    def arm(self, number: int) -> range:
        """The lines of the innermost arm of an #if around a line, unless it is a header's guard."""
        arm = next((arm for arm in self._arms if number in arm), range(0))
        first = next((line for line in arm[1:] if line in self.words), 0)
        is_guard = self.macro_lines.get(first, "").rstrip("_").endswith("_H")
        return range(0) if is_guard else arm

    def _peek(self, ahead: int = 0) -> str:
        return "".join(self._tokens[self._at + ahead:self._at + ahead + 1])

    def _skip(self) -> None:
        """One token, or all up to the bracket that closes it."""
        depth = 0
        while token := self._peek():
            self._at += 1
            depth += (token in ("(", "{")) - (token in (")", "}"))
            if depth <= 0:
                return

    def _since(self, start: int, kind: str) -> Statement:
        end = min(self._at, len(self._tokens))
        return Statement(self._file, self._numbers[start], self._numbers[end - 1], kind,
                         tuple(self._tokens[start:end]),
                         next((arm for arm in self._arms if self._numbers[start] in arm), range(0)))

    def _functions(self) -> Iterator[Statement]:
        start = 0
        while token := self._peek():
            if token == "{" and self._at > start and self._tokens[self._at - 1] == ")":
                function = self._headed(self._since(start, FUNCTION))
                names = [name for name in function.calls if not name.startswith("__")
                         ] or function.calls or [""]
                for statement in function.walk():
                    statement.function = names[0]
                yield function
            else:
                self._skip()
            if token in ("{", ";"):
                start = self._at

    def _headed(self, head: Statement) -> Statement:
        head.body = self._statement()
        for statement in head.body:
            statement.parent = head
        for one, following in zip(head.body, head.body[1:]):
            one.after, following.before = following, one
        return head

    def _statement(self) -> list[Statement]:
        """A block gives all that it holds, and an `if` its `else` too."""
        start, token = self._at, self._peek()
        if token in ("", "}"):
            return []
        if token == "{":
            self._at += 1
            inside = []
            while self._peek() not in ("", "}"):
                inside += self._statement()
            self._at += 1
            return inside
        if token in ("else", "do"):
            self._at += 1
            return [self._headed(self._since(start, HEAD))]
        if token == "case" or token.isidentifier() and self._peek(1) == ":":
            return [self._up_to(":", start, LABEL)]
        if token.isidentifier() and token not in _JUMPS and self._peek(1) == "(":
            self._at += 1
            self._skip()
            # A macro such as list_for_each() is followed by its body.
            if token in _HEADS or self._peek() == "{" or self._peek().isidentifier():
                head = self._headed(self._since(start, HEAD))
                return [head, *(self._statement() if (token, self._peek()) == ("if", "else")
                                else ())]
        return [self._up_to(";", start, PLAIN)]

    def _up_to(self, end: str, start: int, kind: str) -> Statement:
        while self._peek() not in (end, "", "}"):
            self._skip()
        self._at += self._peek() == end
        return self._since(start, kind)
