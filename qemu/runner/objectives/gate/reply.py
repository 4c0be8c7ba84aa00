# SPDX-License-Identifier: GPL-2.0
"""A gate's results as replies to the patches that have brought them. Nothing is sent."""

import email
import email.policy
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from typing import Any

from ...build import patches
from ...change.lines import Line
from ...change.series import Commit
from ...errors import UserError
from ...output import finding, mail
from ...output.mail import block, wrapped
from ...spec import stored
from .summary import COMMITS, RESULT

_MAX_QUOTED = 80
_NEXT_MAIL = "From rxe-fi Mon Sep 17 00:00:00 2001"
_VERDICTS = {"pass": "It found nothing new, and every changed line ran or was accepted.",
             "not-run": "It found nothing new, but some changed lines never ran.",
             "undecided": "It found failures that may be new, and may be old.",
             "error": "Some cases could not be run on the new code."}


@dataclass(frozen=True)
class _Found:
    """Of what is new or worse, as much as a reply needs."""

    workload: str
    signature: str
    command: str
    path: str
    old: Any = None
    new: Any = None
    detail: str = ""
    commit: Commit | None = None


@dataclass(frozen=True)
class _Result:
    """gate.json."""

    verdict: str
    out: str
    cases: int
    workloads: list[str]
    lines: list[Line]
    new: list[_Found]
    worse: list[_Found] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)


def _headers(patch: Message) -> Iterator[str]:
    def value(name: str) -> str:
        return " ".join(str(patch.get(name, "")).split())

    copies = ", ".join(filter(None, map(value, ("To", "Cc"))))
    earlier = " ".join(filter(None, map(value, ("References", "Message-ID"))))
    for name, text in (("To", value("From")), ("Cc", copies),
                       ("Subject", f"Re: {value('Subject') or 'the patch'}"),
                       ("In-Reply-To", value("Message-ID")), ("References", earlier)):
        if text:
            yield f"{name}: {text}"


def _quoted(text: str, found: list[_Found]) -> Iterator[str]:
    """The hunks in the functions that the findings name or, if there are none, all."""
    named = {word for one in found for word in re.findall(r"\w+", f"{one.signature} {one.detail}")}
    hunks, header = [], ""
    for part in re.split(r"^(?=diff --git |@@ |--- \S.*\n\+\+\+ |-- \n)", text, flags=re.M):
        if part.startswith("--- "):
            header = part
        elif part.startswith("@@ "):
            function = re.findall(r"(\w+)\(", part.partition("\n")[0])
            hunks.append((header, part, not named.isdisjoint(function)))
    lines: list[str] = []
    header = ""
    for its, part, _ in [hunk for hunk in hunks if hunk[2]] or hunks:
        lines += (part if its == header else its + part).splitlines()
        header = its
    yield from (f"> {line}".rstrip() for line in lines[:_MAX_QUOTED])
    if len(lines) > _MAX_QUOTED:
        yield "[...]"


def _about(found: _Found, result: _Result, folder: Path) -> Iterator[str]:
    if found in result.new:
        saved = finding.load(folder / Path(found.path).relative_to(result.out))
        yield wrapped(f'With this, {found.workload} has a failure that it lacks without: '
                      f'"{found.signature}".')
        yield from mail.what_happened(saved, saved.failures[0])
    else:
        yield wrapped(f'With this, {found.workload} is worse: "{found.signature}".',
                      f"The old code has {found.old}, and the new has {found.new}.")
    if found.command:
        # The patches are files of the sender's.
        command = re.sub(r" --patch (\S+|'[^']*')", "", found.command) + " --patch SERIES"
        yield "To reproduce it, the same way every time:"
        yield block(mail.command_lines(command))


def _reply(path: Path | None, found: list[_Found], result: _Result, folder: Path) -> Iterator[str]:
    text = path.read_text(errors="replace") if path else ""
    patch = email.message_from_string(text, policy=email.policy.default)
    yield "\n".join(_headers(patch))
    diff = "".join(one.diff for one in patches.mails_of(text)) if text.strip() else ""
    if found and (quoted := list(_quoted(diff, found))):
        author = [f"On {patch['Date']}, {patch['From']} wrote:"] if patch["Date"] else []
        yield "\n".join([*author, *quoted])
    for one in found:
        yield from _about(one, result, folder)
    yield wrapped("The gate of rxe_fi, which is Soft-RoCE with fault injection, ran",
                  f"{result.cases} cases of {', '.join(result.workloads)}",
                  "with and without the change.",
                  _VERDICTS.get(result.verdict, ""))
    if not found and (unrun := [line for line in result.lines if not line.ran]):
        yield "\n".join(wrapped(f"{line.file}:{line.line}: {line.why}", indent="  ")
                        for line in unrun[:_MAX_QUOTED])


def _replies(folder: Path) -> Iterator[str]:
    data = stored.read(path := folder / RESULT)
    if "each" in data:
        for part in sorted(folder.glob(f"each/*/{RESULT}"), key=lambda one: int(one.parent.name)):
            if data["verdict"] == "pass" or stored.read(part).get("verdict") != "pass":
                yield from _replies(part.parent)
        return
    if "cases" not in data:
        raise UserError(f"the gate in {folder} did not get to a verdict")
    result = stored.build(_Result, data, path)
    mails = {int(one.stem): one for one in folder.glob(f"{COMMITS}/*.patch")}
    by_commit: dict[int, list[_Found]] = {}
    for one in (*result.new, *result.worse):
        if one.signature not in result.accepted:
            by_commit.setdefault(one.commit.number if one.commit else 0, []).append(one)
    for number, found in sorted(by_commit.items()) or [(max(mails, default=0), [])]:
        yield "\n\n".join(_reply(mails.get(number), found, result, folder))


def render(folder: Path) -> str:
    """One mail, or an mbox of several."""
    if not (replies := list(_replies(folder))):
        raise UserError(f"no gate in {folder} has results to reply with")
    return replies[0] if len(replies) == 1 else "\n\n".join(
        f"{_NEXT_MAIL}\n{reply}" for reply in replies)
