# SPDX-License-Identifier: GPL-2.0
"""A module's functions in a form that compares equal in two builds, wherever each has put them."""

import bisect
import functools
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .. import host, x86
from . import elf

# Gives a name, or a string with names in it, as it is to be compared.
Spelling = Callable[[str], str]

_DATA = re.compile(r"(\.init|\.ref)?\.(data|rodata|bss)\b")
# Padding before a function, and the constructors that the compiler's checks add.
_NO_CODE_OF_OURS = ("__pfx_", "_sub_I_", "_sub_D_")
# module_init() and module_exit() give a function one of these as its second name.
_ALIASES = ("init_module", "cleanup_module")
_STRINGS = re.compile(r"\.rodata.*\.str")
_SECTION = re.compile(r"^Disassembly of section (\S+):$", re.MULTILINE)
_LABEL = re.compile(r"^([0-9a-f]+) <(\S+)>:$", re.MULTILINE)
_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([^#\n]*).*((?:\n\t+[0-9a-f]+: R_.*)*)", re.MULTILINE)
_RELOCATION = re.compile(r"([0-9a-f]+): (R_\w+)\t(\S+?)([+-]0x[0-9a-f]+)?$", re.MULTILINE)
_JUMP = re.compile(r"([0-9a-f]+) <([^+>]+)(\+0x[0-9a-f]+)?>")
# The compiler and the kernel's macros number these through a whole file.
_SERIAL = re.compile(r"\.\d+\b|(?<=__UNIQUE_ID_)(\w*?)_?\d+\b")
# With checks of variables, a string is a constant of its own, with padding behind it.
_PADDED_STRING = re.compile(rb"[^\0]*(?=\0{32})")
# KASAN describes a stack frame by its variables' names and lines.
_STACK_FRAME = re.compile(r"\d+( \d+ \d+ \d+ \S+)+")


class _Symbol(NamedTuple):
    start: int
    size: int
    name: str


class _Instruction(NamedTuple):
    start: int
    end: int
    text: str
    relocations: str


def _instructions(body: str, end: int) -> Iterator[_Instruction]:
    """Without no-ops, since the padding before a loop depends on where its function lies."""
    rows = [row for row in _INSTRUCTION.findall(body) if int(row[0], 16) < end]
    following = [*(int(row[0], 16) for row in rows[1:]), end]
    return (_Instruction(int(start, 16), after, text, relocations)
            for (start, text, relocations), after in zip(rows, following)
            if not re.match(x86.NO_OPERATION, text))


def _has_other_name(symbol: elf.Symbol, symbols: Iterable[elf.Symbol]) -> bool:
    return any(other.name != symbol.name and other._replace(name=symbol.name) == symbol
               for other in symbols)


def _plain(name: str) -> str:
    return _SERIAL.sub(r"\1", name)


class Binary:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._in: dict[str, list[_Symbol]] = {}
        self._defined: dict[str, tuple[str, int]] = {}
        file = elf.read(path)
        for symbol in file.symbols:
            if symbol.section:
                self._defined[symbol.name] = symbol.section, symbol.value
            if symbol.section and symbol.type in (elf.FUNCTION, elf.OBJECT) and (
                    symbol.name not in _ALIASES or not _has_other_name(symbol, file.symbols)):
                self._in.setdefault(symbol.section, []).append(
                    _Symbol(symbol.value, symbol.size, symbol.name))
        for symbols in self._in.values():
            symbols.sort()
        self._bytes = {name: file.data(name) for name in file.sections if _DATA.match(name)}
        # For each section of data, where it holds an address.
        self._pointers = {name: sorted(file.relocations(name)) for name in self._bytes}
        # Where its constants start, as far as anything has the address of one.
        self._constants = sorted({
            address for section in file.sections for address in file.addresses(section, ".rodata")
            if self._bytes[".rodata"][address - 1:address] == b"\0"})
        self._code = list(self._listing())
        self._starts: dict[str, list[int]] = {}
        for section, _, code in self._code:
            self._starts.setdefault(section, []).extend(one.start for one in code)

    @property
    def variables(self) -> set[str]:
        return {_plain(symbol.name) for section in self._bytes
                for symbol in self._in.get(section, ())}

    def _holder(self, section: str, address: int) -> _Symbol | None:
        symbols = self._in.get(section, [])
        index = bisect.bisect_right(symbols, address, key=lambda symbol: symbol.start) - 1
        if index >= 0 and address < symbols[index].start + max(symbols[index].size, 1):
            return symbols[index]
        return None

    def _distance(self, section: str, start: int, address: int) -> int:
        """In instructions for code, and in bytes for data."""
        if starts := self._starts.get(section):
            return bisect.bisect_left(starts, address) - bisect.bisect_left(starts, start)
        return address - start

    def _unnamed(self, address: int) -> _Symbol:
        """Such a constant reaches at most to the next one. Zeros at its end may be padding."""
        data, pointers = self._bytes[".rodata"], self._pointers[".rodata"]
        later = bisect.bisect_right(self._constants, address)
        named = (one.start for one in self._in.get(".rodata", ()) if one.start > address)
        end = min([*self._constants[later:later + 1], next(named, len(data))])
        if bisect.bisect_left(pointers, (address,)) == bisect.bisect_left(pointers, (end,)):
            end = address + len(data[address:end].rstrip(b"\0"))
        return _Symbol(address, end - address, "")

    def _is_string(self, address: int) -> bool:
        pointers = self._pointers[".rodata"]
        return bool(_PADDED_STRING.match(self._bytes[".rodata"], address)) and not (
            self._holder(".rodata", address) or bisect.bisect_left(pointers, (address,))
            < bisect.bisect_left(pointers, (address + 32,)))

    def _contents(self, section: str, symbol: _Symbol, spell: Spelling) -> str:
        """A digest of a variable, and of all the variables that it points to."""
        parts, waiting, seen = [], [(section, symbol)], {(section, symbol)}
        while waiting:
            section, symbol = waiting.pop()
            data = self._bytes[section][symbol.start:symbol.start + symbol.size]
            parts.append(spell(data.decode("latin-1")))
            pointers = self._pointers.get(section, [])
            first, last = (bisect.bisect_left(pointers, (address,))
                           for address in (symbol.start, symbol.start + symbol.size))
            for address, name, offset in pointers[first:last]:
                text, variable = self._target(name, offset, spell)
                parts.append(f"{address - symbol.start} {text}")
                if variable and variable not in seen:
                    seen.add(variable)
                    waiting.append(variable)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def _target(self, name: str, offset: int, spell: Spelling
                ) -> tuple[str, tuple[str, _Symbol] | None]:
        """What an address stands for and, if that is a variable, where it is."""
        if name not in self._defined:
            return f"{spell(name)}+{offset}", None
        section, address = self._defined[name][0], self._defined[name][1] + offset
        if _STRINGS.match(section) or section == ".rodata" and self._is_string(address):
            data = self._bytes[section]
            text = data[address:data.find(b"\0", address)].decode("latin-1")
            return "" if _STACK_FRAME.fullmatch(text) else repr(spell(text)), None
        if symbol := self._holder(section, address):
            distance = self._distance(section, symbol.start, address)
            return (f"{spell(_plain(symbol.name))}+{distance}",
                    (section, symbol) if section in self._bytes else None)
        if section == ".rodata":
            return section, (section, self._unnamed(address))
        return section, None

    def _listing(self) -> Iterator[tuple[str, str, list[_Instruction]]]:
        """Each function's section, name and code."""
        _, *sections = _SECTION.split(host.run("objdump", "-dr", "--no-show-raw-insn", self._path))
        for section, text in zip(sections[::2], sections[1::2]):
            _, *parts = _LABEL.split(text)
            for start, name, body in zip(parts[::3], parts[1::3], parts[2::3]):
                symbol = self._holder(section, int(start, 16))
                if symbol and not name.startswith(_NO_CODE_OF_OURS):
                    yield (section, symbol.name if name in _ALIASES else name,
                           list(_instructions(body, symbol.start + symbol.size)))

    def functions(self, spell: Spelling) -> dict[str, list[str]]:
        """The instructions of each function, with those of its cold parts and its clones."""
        @functools.cache
        def operand(name: str, offset: int) -> str:
            text, variable = self._target(name, offset, spell)
            return f"{text}={self._contents(*variable, spell)}" if variable else text

        def worded(section: str, one: _Instruction) -> str:
            def jump(found: re.Match[str]) -> str:
                address = int(found[1], 16)
                distance = self._distance(section, address - int(found[3] or "0", 16), address)
                return f"{spell(_plain(found[2]))}+{distance}"

            words = [_JUMP.sub("" if one.relocations else jump, one.text).rstrip()]
            for place, kind, name, addend in _RELOCATION.findall(one.relocations):
                bias = one.end - int(place, 16) if kind in x86.RELATIVE_RELOCATIONS else 0
                words.append(operand(name, int(addend or "0", 16) + bias))
            return " ".join(words)

        parts: dict[str, list[tuple[str, list[str]]]] = {}
        for section, name, code in self._code:
            function, _, suffix = _plain(name).partition(".")
            parts.setdefault(function, []).append((suffix, [worded(section, one) for one in code]))
        return {function: [line for _, lines in sorted(found) for line in lines]
                for function, found in parts.items()}
