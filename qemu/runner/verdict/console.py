# SPDX-License-Identifier: GPL-2.0
"""A guest's console, as lines. The agent's reports are among the kernel's."""

import re
from dataclasses import dataclass, field

from .. import terminal

_STAMPED = re.compile(r"\[ *(\d+\.\d+)\](?:\[ *[TC]\d+\])? ?(.*)")
_AGENT = "rxe-fi: "


@dataclass(frozen=True)
class Line:
    time: float
    text: str
    # What the agent reports and the rest of the line; "|" for a step's output.
    fact: tuple[str, str] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        word, _, rest = self.text[len(_AGENT):].partition(" ")
        object.__setattr__(self, "fact", (word, rest) if self.text.startswith(_AGENT) else ("", ""))

    def __str__(self) -> str:
        return f"[{self.time:12.6f}] {self.text}"


def parse(log: bytes) -> list[Line]:
    lines: list[Line] = []
    for text in terminal.plain(log.decode(errors="replace").replace("\r", "")).split("\n"):
        if stamped := _STAMPED.fullmatch(text):
            lines.append(Line(float(stamped[1]), stamped[2]))
        elif text:
            lines.append(Line(lines[-1].time if lines else 0, text))
    return lines


def facts(lines: list[Line], *words: str) -> list[tuple[Line, str, str]]:
    return [(line, *line.fact) for line in lines if line.fact[0] in words]
