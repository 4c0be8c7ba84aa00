# SPDX-License-Identifier: GPL-2.0
"""A finding as the plain text of a mail to the ULP's maintainers."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UserError
from ..protocol.transcript import FRAME
from ..spec import case as cases, known_bugs, schema
from ..spec.rules import Rule
from ..verdict import console, hits
from . import printer, security
from .finding import Finding, SavedFailure

WIDTH = 72
_MAX_SPLAT = 30
_GRADES = {
    "hardware": "This happens on real hardware: see {function}() in {driver}.",
    "contract": "The interface allows this, but no driver is known to do it.",
    "beyond": "No working device does this."}
_GRADES_IN_ULP = "Any kernel may do this."


def wrapped(*sentences: str, indent: str = "") -> str:
    return textwrap.fill(" ".join(filter(None, sentences)), WIDTH, initial_indent=indent,
                         subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def block(lines: Iterable[str]) -> str:
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _kernel(saved: Finding) -> str:
    target, load = saved.target, saved.workload
    base = ("Debian's configuration" if target.kernel.startswith("debian-") else
            "a small configuration of rxe_fi's" if target.kernel.startswith("debug") else
            "a configuration of my own")
    options = [*saved.debugging, *(f"{name}={value}" for name, value in load.enabled.items()),
               *(line for path in target.configs for line in path.read_text().splitlines()
                 if line.startswith("CONFIG_"))]
    changed = sorted({name for path in target.patches for name in
                      re.findall(r"^\+\+\+ (?:b/)?(\S+)", path.read_text(errors="replace"), re.M)})
    return wrapped(
        f"The kernel is {saved.release or target.kernel}, x86-64 with {target.cpus} "
        f"{'CPUs' if target.cpus > 1 else 'CPU'} under QEMU, in {base}"
        + (f" ({', '.join(options)})." if options else "."),
        f"It has patches of mine to {', '.join(changed)}." if changed else
        "It has rxe_fi's diagnostic patches." if target.diagnostics else
        "The ULP is as in my tree." if Path(target.kernel).is_absolute() or load.kbuilds else
        "The ULP is unmodified.",
        "It was built against ulp_check, which reports memory errors in the way of KASAN, and "
        "leaks." if target.checker and (load.sources or load.kbuilds) else "",
        "The device's queues were as strict as an adapter's." if target.strict else "")


def _fault(number: int, rule: Rule, injected: int) -> str:
    grade = rule.grade
    real = _GRADES_IN_ULP if rule.is_in_ulp else _GRADES[grade.grade].format(**vars(grade))
    doc = re.split(r"(?<=\.) ", schema.load().kinds[rule.kind].doc)[0]
    return f"  {number}. {rule}\n" + wrapped(doc, f"Hits: {injected}.", real, indent=" " * 5)


def _splat(failure: SavedFailure) -> Iterator[str]:
    """A frame that has its file and line needs no offset."""
    for line in printer.trimmed(failure.detail, _MAX_SPLAT):
        has_line = FRAME.search(line) and re.search(r"\.[chS]:\d+", line)
        yield re.sub(r"\+0x\w+/0x\w+", "", line) if has_line else line


def command_lines(command: str) -> Iterator[str]:
    *first, last = re.split(r" (?=-f |--patch |--server |--client )", command)
    for number, part in enumerate([*(f"{part} \\" for part in first), last]):
        yield f"    {part}" if number else part


def _faults(saved: Finding) -> Iterator[tuple[Rule, int]]:
    """The log has the hits of a scenario's rules too."""
    case, path = saved.case, saved.folder / "log"
    lines = console.parse(path.read_bytes()) if path.exists() else []
    rules = case.scenario.rules(saved.target.diagnostics) if case.scenario else case.rules
    return ((rule, hits.count(rule, lines, []).injected) for rule in rules)


def what_happened(saved: Finding, failure: SavedFailure) -> Iterator[str]:
    if failure.blame == "baseline" or not (faults := list(_faults(saved))):
        yield "It takes no fault."
    else:
        yield "What was injected:"
        yield from (_fault(number, *fault) for number, fault in enumerate(faults, 1))
        if saved.case.abandon:
            yield wrapped("The ULP was then torn down, without waiting for its recovery.")
    yield "What followed:"
    yield block(_splat(failure))


def _paragraphs(saved: Finding, failure: SavedFailure, others: list[SavedFailure]
                ) -> Iterator[str]:
    load = saved.workload
    subject = f"Subject: [BUG] {load.name}: {failure.signature}"
    if failure.blame != "baseline" and any(hit and rule.is_from_peer
                                           for rule, hit in _faults(saved)):
        yield "\n".join([*security.headers(saved, failure), subject])
        yield wrapped(security.INTRODUCTION)
    else:
        yield subject
    yield wrapped("This was found with rxe_fi, which is Soft-RoCE with fault injection.",
                  f"The workload is {load.description or load.name}.")
    yield _kernel(saved)
    yield from what_happened(saved, failure)
    if others:
        yield "The same run also shows:"
        yield block(other.signature for other in others)
    for bug in known_bugs.explaining([failure.signature], saved.workload.name):
        yield wrapped(f'The cause is described under "{bug.title}" in rxe_fi\'s',
                      f"qemu/known-bugs/{bug.file.name}.",
                      *(f"A fix is in its qemu/patches/fixes/{name}." for name in bug.fixes[:1]))
    yield "To reproduce it" + (":" if saved.live_guests else ", the same way every time:")
    yield block(command_lines(saved.command))
    if (saved.folder / "reproduce.sh").exists():
        yield wrapped("Without the runner, reproduce.sh does the same on any test machine that",
                      f"has the {cases.DRIVER} module. I can send it, and the whole log.")


def render(saved: Finding) -> str:
    if not (failures := saved.failures):
        raise UserError(f"nothing failed in {saved.folder}, so there is nothing to report")
    others = [other for other in failures[1:] if other.signature in (
        item["signature"] for item in saved.result["failures"])]
    return "\n\n".join(_paragraphs(saved, failures[0], others))
