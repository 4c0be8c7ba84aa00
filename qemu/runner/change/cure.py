# SPDX-License-Identifier: GPL-2.0
"""Whether a patch cures one finding."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..output.finding import Finding, SavedFailure
from ..run.rig import Rig
from ..spec import rules
from ..spec.case import Case
from ..verdict.failure import Failure
from ..verdict.result import Result
from . import edits
from .pair import place_across


def case_with(fixes: Sequence[Path], saved: Finding, rig: Rig) -> Case:
    """A rule that names a line follows it to where the patches have put it."""
    made = edits.of_patches(rig.kernel, saved.target.patches, fixes, rig.workload.kbuilds)

    def moved(rule: rules.Rule) -> rules.Rule:
        at = rule.settings.get("at", "")
        if not at.rpartition(":")[2].isdigit():
            return rule
        if not (there := place_across(made, edits.OLD, rig.places, at, bool(rule.stall_ms))):
            raise UserError(f'rule "{rule}" can no longer fire: the patch takes {at} away')
        return dataclasses.replace(rule, settings={**rule.settings, "at": there})

    return dataclasses.replace(saved.case,
                               rules=rules.parse_all(str(moved(rule)) for rule in saved.case.rules))


def _is_same(saved: SavedFailure, failure: Failure) -> bool:
    """A saved signature may lack the fault that today's is named after."""
    return f"{failure.signature} after ".startswith(f"{saved.signature} after ")


def judge(saved: Finding, result: Result) -> tuple[str, str]:
    """A verdict, and why. What else failed before is not the patch's concern."""
    own, *others = saved.failures
    if any(_is_same(own, failure) for failure in (*result.failures, *result.known)):
        return "fail", f"not cured: {own.signature}"
    if new := [failure for failure in result.failures
               if not any(_is_same(other, failure) for other in others)]:
        return "fail", f"not cured: it now fails in another way: {new[0].signature}"
    if result.error:
        return "error", f"not shown to be cured: {result.error}"
    if idle := [fault.rule for fault, was in zip(result.faults, saved.result.get("faults", []))
                if not fault.injected and was.get("injected")]:
        return "not-injected", f"not shown to be cured: {idle[0]} no longer fires"
    return "pass", f"cured: {own.signature}"
