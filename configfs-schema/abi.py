#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Writes Documentation/ABI/testing/configfs-rxe_fi from rxe_fi.yaml."""

import argparse
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
DOCUMENT = HERE.parent / "Documentation/ABI/testing/configfs-rxe_fi"
ROOT = "/sys/kernel/config/rxe_fi"
ACCESS = {"rw": "Read-write", "ro": "Read-only", "wo": "Write-only"}
TYPES = {
    "bool": "0 or 1",
    "int": "an integer",
    "percent": "0 to 100, with up to four decimals",
    "errno": "an errno, by name or number",
    "name": "letters, digits and _ . -",
    "address": "an IPv4 or IPv6 address",
    "mask": "VALUE or VALUE/MASK, of 32 bits each",
    "hex": "pairs of hexadecimal digits",
    "text": "printable ASCII",
}

Spec = Mapping[str, Any]


def entry(path: str, *paragraphs: str) -> str:
    body = "\n\n".join(textwrap.fill(text, 64, break_on_hyphens=False)
                       for text in paragraphs if text)
    return f"What:\t\t{ROOT}{path}\nDescription:\n" + textwrap.indent(body, "\t\t") + "\n"


def summary(spec: Spec) -> str:
    takes = "one of " + ", ".join(spec["values"]) if "values" in spec else TYPES[spec["type"]]
    if "min" in spec:
        takes += f" from {spec['min']} to {spec['max']}"
    if "max_length" in spec:
        takes += f", at most {spec['max_length']} characters"
    text = f"{ACCESS[spec.get('access', 'rw')]}; {takes}."
    if "prefixes" in spec:
        text += f" May start with {' or '.join(f'``{word}``' for word in spec['prefixes'])}."
    if "printed" in spec:
        text += " Also takes the number or the words with which logs print a value."
    if spec.get("default") == "":
        text += " Empty by default."
    elif "default" in spec:
        text += f" The default is {spec['default']}."
    return text


def attributes(folder: str, specs: Mapping[str, Spec]) -> Iterator[str]:
    for name, spec in specs.items():
        yield entry(f"{folder}/{name}", spec["doc"], summary(spec))


def choices(value: object) -> str:
    if isinstance(value, dict):
        return f"at most {value['max']}"
    return " or ".join(map(str, value)) if isinstance(value, list) else str(value)


def condition(when: Spec) -> str:
    return " and ".join(f"{key} is {choices(value)}" for key, value in when.items())


def grades(items: Sequence[Spec]) -> Iterator[str]:
    for number, item in enumerate(items):
        case = f"if {condition(item['when'])}" if "when" in item else "otherwise" * bool(number)
        source = f" ({item['driver']}, {item['function']}())" if "driver" in item else ""
        yield f"{item['grade']}{source} {case}".rstrip()


def kind(name: str, spec: Spec) -> Iterator[str]:
    folder = f"/<port>/{name}[.<name>]"
    yield entry(
        folder, spec["doc"],
        f"Unit of the counters: {spec['unit']}. Filters: {', '.join(spec['filters']) or 'none'}.",
        *(f"The default of {key} is {value}." for key, value in spec.get("defaults", {}).items()),
        *(f"{key} must be set before the rule starts." for key in spec.get("requires", ())),
        *(f"If {condition(item['when'])}, these must keep their defaults: "
          f"{', '.join(item['forbids'])}. {item['doc']}" for item in spec.get("conflicts", ())),
        *(f"If {condition(when)}, the fault breaks a promise of the verbs." if when else
          "The fault breaks a promise of the verbs." for when in spec.get("breaks_promises", ())),
        f"Grade: {'; '.join(grades(spec['grades']))}.")
    yield from attributes(folder, spec["attributes"])


def entries(tree: Spec) -> Iterator[str]:
    yield entry("", "Fault injection into Soft-RoCE devices. This file is generated from "
                "configfs-schema/rxe_fi.yaml by configfs-schema/abi.py.",
                *(f"Limit of {limit['value']}: {limit['doc']}"
                  for limit in tree["limits"].values()))
    yield from attributes("", tree["root"])
    yield entry("/<port>", "A group of rules for one device, or for all. Made by mkdir.")
    yield from attributes("/<port>", tree["port"])
    yield entry("/<port>/<rule>", "A rule, made by mkdir and named KIND or KIND.NAME. It has the "
                "triggers and counters below, the filters of its kind, and the kind's own "
                "attributes.")
    for group in ("trigger", "filter", "proof"):
        yield from attributes("/<port>/<rule>", tree[group])
    for name, spec in tree["kinds"].items():
        yield from kind(name, spec)


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true",
                        help="write nothing, and fail if the document is out of date")
    args = parser.parse_args(argv)
    text = "\n".join(entries(yaml.safe_load((HERE / "rxe_fi.yaml").read_text())))
    if not args.check:
        DOCUMENT.parent.mkdir(parents=True, exist_ok=True)
        DOCUMENT.write_text(text)
    elif not DOCUMENT.exists() or DOCUMENT.read_text() != text:
        print(f"{DOCUMENT} is out of date; run configfs-schema/abi.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
