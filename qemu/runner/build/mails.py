# SPDX-License-Identifier: GPL-2.0
"""The mails in a file, split and decoded by the programs that "git am" uses."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .. import host


class Mail(NamedTuple):
    """A plain diff is a mail that has no subject."""

    subject: str
    message: str
    diff: str
    text: str

    @property
    def is_cover_letter(self) -> bool:
        return bool(re.search(r"\[[^\]]*\b0+/\d+[^\]]*\]", self.subject))


def split(text: str, env: Mapping[str, str]) -> Iterator[Mail]:
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as name:
        folder = Path(name)
        count = int(host.run("git", "mailsplit", "-b", f"-o{folder}", env=env, stdin=text))
        for number in range(1, count + 1):
            whole = (folder / f"{number:04}").read_text()
            said = host.run("git", "mailinfo", "-k", "--quoted-cr=strip", "message", "diff",
                            cwd=folder, env=env, stdin=whole)
            message, diff = ((folder / part).read_text(errors="replace")
                             for part in ("message", "diff"))
            yield Mail(" ".join(re.findall(r"^Subject: (.*)", said, re.MULTILINE)), message, diff,
                       whole)
