# SPDX-License-Identifier: GPL-2.0
"""Kernel options that are asked for: in a fragment, or in a workload's manifest."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import textfile

# An option may have any of the values between bars. A build takes the last that it can.
Options = Mapping[str, str]

_ENABLED = "y|m"
_SETTING = re.compile(r'(?:CONFIG_)?(\w+)(?:\s*=\s*("(?:[^"\\]|\\.)*"|[\w|-]+))?(?:\s+#.*)?',
                      re.ASCII | re.IGNORECASE)
_UNSET = re.compile(r"#\s*(CONFIG_\w+) is not set")


def setting(line: textfile.Line, text: str) -> tuple[str, str]:
    """From NAME=VALUE, or from NAME alone for one that is built in or a module."""
    if not (found := _SETTING.fullmatch(text)):
        raise line.error(f'"{text}" is not a kernel option; write CONFIG_NAME=VALUE')
    value = found[2] or _ENABLED
    return f"CONFIG_{found[1]}", value.lower() if value in ("Y", "M", "N") else value


def read(paths: Iterable[Path]) -> dict[str, str]:
    """Later fragments override earlier ones."""
    options: dict[str, str] = {}
    for path in paths:
        for line in textfile.read(path, comments=True):
            if unset := _UNSET.fullmatch(line.text):
                options[unset[1]] = "n"
            elif not line.text.startswith("#"):
                options.update([setting(line, line.text)])
    return options


def unmet(wanted: Options, config: Options) -> dict[str, str]:
    return {name: values for name, values in wanted.items()
            if config.get(name, "n") not in [values, *values.split("|")]}


def described(options: Options) -> list[str]:
    return [f"{name}={values.replace('|', ' or ')}" for name, values in options.items()]


def fragment(options: Options) -> str:
    """Kconfig keeps the last value that is valid for an option's type."""
    return "".join(f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
                   for name, values in options.items()
                   for value in ([values] if values.startswith('"') else values.split("|")))
