# SPDX-License-Identifier: GPL-2.0
"""Fills the pages' templates. Every value is escaped there, as much of it comes from a guest."""

import dataclasses
import math
from pathlib import Path
from typing import Sequence

import jinja2

from ..coverage import summary as coverage
from ..objectives.gate.summary import Summary
from ..results import folder as results
from . import evidence
from .tally import Tally

# The ends of the logarithmic axis of recovery times, as powers of ten of a second.
AXIS = (-3, 3)
STATES = {
    "ulp": "a bug in the ULP",
    "device": "a bug in rxe or rxe_fi",
    "fault": "the fault breaks a promise of the verbs",
    "baseline": "fails without a fault too",
    "error": "no verdict",
    "not-injected": "never fired",
    "pass": "passed",
}


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "< 1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"


def axis_percent(seconds: float) -> float:
    low, high = AXIS
    power = min(math.log10(max(seconds, 10.0 ** low)), high)
    return round(100 * (power - low) / (high - low), 1)


def _sweeps(folders: Sequence[Path]) -> list[results.Settings]:
    """The settings of each sweep, once however many shards it has."""
    merged = (dataclasses.replace(results.read_settings(folder), shard=1) for folder in folders)
    return list({repr(settings): settings for settings in merged}.values())


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True,
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(duration=duration, axis_percent=axis_percent)
    return environment.get_template(name, globals={"states": STATES})


def render_gate(summary: Summary) -> str:
    findings = [*summary.answer.new, *summary.answer.fixed]
    return _template("gate.html").render(
        summary=summary, answer=summary.answer,
        findings=[(finding, evidence.read(finding.path)) for finding in findings],
        numbers={finding.cause: number for number, finding in enumerate(findings, 1)})


def render(folders: Sequence[Path]) -> str:
    results.check_one_build(folders)
    findings = results.findings(folders)
    return _template("page.html").render(
        sweeps=_sweeps(folders),
        missing_shards=results.missing_shards(folders),
        left_out=results.left_out(folders),
        coverage=coverage.merged(folders),
        tally=Tally(results.records(folders)),
        findings=[(finding, evidence.read(finding.path)) for finding in findings],
        numbers={finding.cause: number for number, finding in enumerate(findings, 1)},
        ulp_findings=sum(finding.blame == "ulp" for finding in findings),
        ticks=[10.0 ** power for power in range(AXIS[0], AXIS[1] + 1)])
