# SPDX-License-Identifier: GPL-2.0
"""Which functions a change alters, judged by the machine code of the two builds."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import x86
from ..build.machine_code import Binary
from .edits import NEW, OLD

# Whether two numbers in a function are one line's, before and after the change.
IsSameLine = Callable[[str, int, int], bool]

_COUNTER = re.compile(r"__gcov0\.(\w+)")


@dataclass
class Effect:
    """A renamed function has its old name here."""

    # Each function whose code differs, or that only the new build has, with those inlined in it.
    altered: dict[str, set[str]] = field(default_factory=dict)
    # Those functions, and the ones that only the old build has.
    touched: set[str] = field(default_factory=set)


def _is_same(name: str, old: Sequence[str], new: Sequence[str], is_same_line: IsSameLine) -> bool:
    """Code that passes __LINE__ on is the same when its line has only moved."""
    def differs_by_line(before: str, after: str) -> bool:
        was, now = (re.fullmatch(x86.LOADS_NUMBER, text) for text in (before, after))
        return bool(was and now and was[2] == now[2]
                    and is_same_line(name, int(was[1], 16), int(now[1], 16)))

    return len(old) == len(new) and all(
        before == after or differs_by_line(before, after) for before, after in zip(old, new))


def _within(name: str, *versions: Sequence[str]) -> set[str]:
    """Inlined code still counts in its own function's counters."""
    return {name, *(inlined for code in versions for inlined in _COUNTER.findall("\n".join(code)))}


def of(modules: Iterable[Sequence[Path]], old_name: Callable[[str], str], is_same_line: IsSameLine
       ) -> Effect:
    """`modules` has each module's file on both sides."""
    effect = Effect()
    for paths in modules:
        if paths[OLD].read_bytes() == paths[NEW].read_bytes():
            continue
        binaries = [Binary(path) for path in paths]
        # A variable that has another name is still known by its contents.
        renamed = binaries[OLD].variables ^ binaries[NEW].variables

        def spell(text: str) -> str:
            return "*" if text in renamed and text.isidentifier() else old_name(text)

        old, new = (_by_old_name(binary.functions(spell), old_name) for binary in binaries)
        for name in old.keys() | new.keys():
            before, after = old.get(name, ()), new.get(name, ())
            if not _is_same(name, before, after, is_same_line):
                effect.touched |= _within(name, before, after)
                if after:
                    effect.altered.setdefault(name, set()).update(_within(name, before, after))
    return effect


def _by_old_name(functions: Mapping[str, list[str]], old_name: Callable[[str], str]
                 ) -> dict[str, list[str]]:
    return {old_name(name): code for name, code in functions.items()}
