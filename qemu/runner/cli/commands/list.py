# SPDX-License-Identifier: GPL-2.0
"""List the fault kinds, workloads, scenarios or kernels."""

import argparse
import textwrap
from collections.abc import Callable, Mapping

from ...build import kernel
from ...errors import UserError, unknown
from ...spec import rules, scenario, schema, workload

_TOPICS: Mapping[str, Callable[[], Mapping[str, str]]] = {
    "faults": lambda: {name: kind.doc for name, kind in schema.load().kinds.items()},
    "workloads": lambda: {item.name: item.description for item in workload.shipped()},
    "scenarios": lambda: {item.name: item.description for item in scenario.shipped()},
    "kernels": lambda: kernel.NAMED,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", nargs="?", metavar="|".join(_TOPICS), help="(default: all)")
    parser.add_argument("kind", nargs="?", metavar="KIND", help="a fault whose keys to show")


def _table(rows: Mapping[str, str], indent: str = "") -> None:
    width = max(map(len, rows)) + 2
    for name, text in rows.items():
        print(textwrap.fill(text, 100, initial_indent=f"{indent}{name:<{width}}",
                            subsequent_indent=indent + " " * width) or indent + name)


def _keys(name: str) -> None:
    kinds = schema.load().kinds
    if name not in kinds:
        raise UserError(unknown("fault", name, kinds))
    kind = kinds[name]
    print(f"{name}: {kind.doc} It counts each {kind.unit}.")
    rows = {}
    for key in dict.fromkeys([*kind.own, *kind.attributes]):
        item = kind.attributes[key]
        values = f" One of {', '.join(item.values)}." if item.values else ""
        rows[key] = item.doc + values + (f" Default: {item.default}." if item.default else "")
    del rows["enable"]
    rows["device"] = "The workload's device: client0, server0, client1, ... Default: all."
    rows["phase"] = f"When the rule is armed: {', '.join(rules.PHASES)}. Default: setup to idle."
    _table(rows, "  ")
    print(textwrap.fill("Its grade, as the settings decide: "
                        f"{'; '.join(dict.fromkeys(map(str, kind.grades)))}.", 100))


def main(args: argparse.Namespace) -> int:
    topic = args.topic and args.topic.lower()
    if topic and topic not in _TOPICS:
        raise UserError(unknown("list", topic, _TOPICS))
    if args.kind and topic != "faults":
        raise UserError('only "list faults" takes a name')
    if args.kind:
        _keys(args.kind.lower())
    elif topic:
        _table(_TOPICS[topic]())
    else:
        for name, rows in _TOPICS.items():
            print(f"{name}:")
            _table(rows(), "  ")
    return 0
