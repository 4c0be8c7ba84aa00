# SPDX-License-Identifier: GPL-2.0
"""What binaries tell of their functions, and adding file and line to the frames of a log."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from .. import host, x86
from ..errors import UserError
from ..protocol.transcript import FRAME
from . import cache, elf, memo
from .archive import Files

_PLACE = re.compile(r" \S+\.[chS]:\d+")
_PROGRAM_FRAME = re.compile(r"(rxe-fi: user \d+ (/.*)\+(0x\w+) )(.*)")
_TOPS = re.compile(r"/((?:arch|block|build/rxe|drivers|fs|include|kernel|lib|mm|net|rxe_fi)/.*)")


@memo.while_used
def functions(binary: Path) -> dict[str, list[tuple[str, int, int]]]:
    """Section, address and size by name. Static functions may share one."""
    found: dict[str, list[tuple[str, int, int]]] = {}
    for symbol in elf.read(binary).symbols:
        if symbol.type == elf.FUNCTION and symbol.section:
            found.setdefault(symbol.name, []).append((symbol.section, symbol.value, symbol.size))
    return found


def inlined_into(binary: Path, function: str) -> Iterator[str]:
    """The symbols that hold code of a function. Without debug data, that is only its own."""
    if binary.suffix != ".ko":
        return
    listing = host.run("objdump", "--disassemble", "--line-numbers", "--inlines", binary)
    name = re.escape(function)
    mention = re.compile(rf"(?mi)^(?:{name}\(\):|inlined by .* \({name}\))$")
    _, *parts = re.split(r"^[0-9a-f]+ <(\S+)>:$", listing, flags=re.MULTILINE)
    yield from (symbol for symbol, code in zip(parts[::2], parts[1::2]) if mention.search(code))


def _locate(binary: Path, frame: re.Match[str]) -> tuple[str, int] | None:
    """The kernel counts the padding after a function in its size."""
    size = int(frame[4], 16)
    fitting = [item for item in functions(binary).get(frame[2], ()) if 0 <= size - item[2] < 128]
    if not fitting:
        return None
    section, address, _ = max(fitting, key=lambda item: item[2])
    # All but the faulting instruction are return addresses, which follow their call.
    exact = frame.string[:frame.start()].rstrip().endswith((x86.INSTRUCTION, "at")) \
        or "WARNING:" in frame.string
    return section, address + max(0, int(frame[3], 16) - (not exact))


def _short(place: str) -> str:
    place = place.partition(" (")[0]
    tree, _, within = place.rpartition("/linux/") if "/source-" in place else ("", "", place)
    if tree and not tree.endswith("include"):
        return within
    if not place.startswith("/"):
        return place.removeprefix("./")
    found = _TOPS.search(place.removeprefix(str(cache.root())))
    return found[1] if found else place.rpartition("/")[2]


@functools.lru_cache(maxsize=256)
def _places(binary: Path, section: str, addresses: frozenset[int]) -> dict[int, str]:
    # vmlinux has absolute addresses, and a module has offsets in a section.
    within = ["-j", section] if binary.suffix == ".ko" else []
    text = host.run("addr2line", "-aif", "-e", binary, *within,
                    stdin="".join(f"{address:#x}\n" for address in addresses))
    places = {}
    for block in re.split(r"^(?=0x)", text, flags=re.MULTILINE)[1:]:
        address, *rest = block.splitlines()
        chain = [(name, _short(place)) for name, place in zip(rest[::2], rest[1::2])
                 if re.search(r":[1-9]", place)]
        if chain:
            inlined = "".join(f", inlined {name} {place}" for name, place in reversed(chain[:-1])
                              if not place.startswith(("include/", "arch/")))
            places[int(address, 16)] = chain[-1][1] + inlined
    return places


def annotate(text: str, vmlinux: Path | None,
             find_modules: Callable[[set[str]], Mapping[str, Path]]) -> str:
    """Frames of a binary that has no debug data stay as they are, as do those that have theirs."""
    lines = text.split("\n")
    frames = {index: frame for index, line in enumerate(lines)
              if (frame := FRAME.search(line)) and not frame[1]
              and not _PLACE.search(line, frame.end())}
    modules = find_modules({frame[5] for frame in frames.values() if frame[5]})
    wanted: dict[tuple[Path, str], dict[int, int]] = {}
    for index, frame in frames.items():
        binary = modules.get(frame[5]) if frame[5] else vmlinux
        if binary and binary.suffix in (".ko", "") and binary.exists():
            if spot := _locate(binary, frame):
                wanted.setdefault((binary, spot[0]), {})[index] = spot[1]
    for (binary, section), addresses in wanted.items():
        try:
            places = _places(binary, section, frozenset(addresses.values()))
        except UserError:
            continue
        for index, address in addresses.items():
            if address in places:
                lines[index] += f" {places[address]}"
    return "\n".join(lines)


def annotate_programs(text: str, files: Files) -> str:
    """Adds function, file and line to the frames that guest/preload/backtrace.c has logged."""
    def annotated(frame: re.Match[str]) -> str:
        if not isinstance(binary := files.get(frame[2]), Path):
            return frame[0]
        return frame[1] + (_program_place(binary, frame[3]) or frame[4])

    return _PROGRAM_FRAME.sub(annotated, text)


@functools.cache
def _program_place(binary: Path, address: str) -> str:
    """In a stripped file, addr2line would name the nearest function that is exported."""
    if not elf.read(binary).symbols:
        return ""
    function, place = host.run("addr2line", "-fC", "-e", binary, address).splitlines()[:2]
    line = re.search(r"[^/]+:[1-9]\d*", place)
    return "" if function == "??" else f"{function} {line[0] if line else ''}".rstrip()
