# SPDX-License-Identifier: GPL-2.0
"""The sections, symbols and relocations of an ELF file."""

import functools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from .. import x86
from . import memo

OBJECT, FUNCTION, FILE = 1, 2, 4

# pyelftools would take seconds to decode these two tables one entry at a time.
_ELF64_SYM = struct.Struct("<IBBHQQ")
_ELF64_RELA = struct.Struct("<QIIq")


class Symbol(NamedTuple):
    name: str       # that of a section's own symbol is the section's
    section: str    # empty if the file does not define the symbol in one
    value: int
    size: int
    type: int


class Relocation(NamedTuple):
    offset: int
    symbol: str
    addend: int


class Elf:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self.sections: list[str] = [one.name for one in ELFFile(file).iter_sections()]

    def data(self, section: str) -> bytes:
        if section not in self.sections:
            return b""
        with self._path.open("rb") as file:
            return bytes(ELFFile(file).get_section(self.sections.index(section)).data())

    @functools.cached_property
    def symbols(self) -> list[Symbol]:
        names, found = self.data(".strtab"), []
        for at, info, _, index, value, size in _ELF64_SYM.iter_unpack(self.data(".symtab")):
            section = self.sections[index] if index < len(self.sections) else ""
            name = names[at:names.index(0, at)].decode()
            found.append(Symbol(name or section, section, value, size, info & 0xf))
        return found

    def relocations(self, section: str) -> Iterator[Relocation]:
        for offset, _, index, addend in _ELF64_RELA.iter_unpack(self.data(f".rela{section}")):
            yield Relocation(offset, self.symbols[index].name, addend)

    def addresses(self, section: str, symbol: str) -> Iterator[int]:
        """The offsets from a symbol of which a section holds the absolute address."""
        for _, kind, index, addend in _ELF64_RELA.iter_unpack(self.data(f".rela{section}")):
            if kind in x86.ABSOLUTE_RELOCATIONS and self.symbols[index].name == symbol:
                yield addend


read = memo.while_used(Elf)
