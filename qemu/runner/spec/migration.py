# SPDX-License-Identifier: GPL-2.0
"""
The stored JSON of any release, in today's form. Nothing is rewritten on disk. A field of the wrong
type passes through, and is refused by whoever builds a record from it.
"""

import re
from pathlib import Path
from typing import Any

from . import rules, schema, stored

Fields = dict[str, Any]

# Commit cff0c80 had no checker, no strict queues and no variants.
_CASE_DEFAULTS: Fields = {"command": "", "configs": [], "variant": "", "checker": False,
                          "strict": False, "release": "", "debugging": [], "idle": 0}


def _command(command: object, is_strict: object) -> object:
    """Before 0.2.0 a command that did not ask for strict queues had none."""
    if is_strict or not isinstance(command, str) or " --no-strict" in command:
        return command
    return re.sub(r"(?= -f )|(?<=.)$", " --no-strict", command, count=1)


def case(fields: Fields) -> Fields:
    """case.json"""
    fields = {**_CASE_DEFAULTS, **fields}
    return {**fields, "command": _command(fields["command"], fields["strict"])}


def group(fields: Fields, folder: Path) -> Fields:
    """The group.json in a finding's folder."""
    if "grade" not in fields:
        texts = stored.build(list[str], fields.get("rules"), folder)
        needed = [] if fields.get("blame") == "baseline" else rules.parse_all(texts)
        fields["grade"] = schema.least_real(rule.grade.grade for rule in needed)
    if "command" in fields and (folder / "case.json").exists():
        fields["command"] = _command(fields["command"],
                                     stored.read(folder / "case.json").get("strict"))
    return fields


def settings(fields: Fields, path: Path) -> Fields:
    """sweep.json. Commit cff0c80 noted no digest for each workload, so its kernel stands in."""
    if "builds" not in fields:
        build = repr([fields.get(key) for key in ("kernel", "patches", "diagnostics", "build")])
        fields["builds"] = dict.fromkeys(stored.build(list[str], fields.get("workloads"), path),
                                         build)
    return fields
