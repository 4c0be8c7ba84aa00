#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print the schema that is named on the command line as the tables of schema.h."""
import json
import sys
from typing import Any, Iterable

import yaml

Node = dict[str, Any]


def string(value: object) -> str:
    return "NULL" if value is None else json.dumps(str(value))


def array(element: str, items: Iterable[str]) -> str:
    end = "NULL" if "*" in element else "{}"
    return f"(const {element}[]){{ {', '.join([*items, end])} }}"


def words(values: Iterable[object]) -> str:
    return array("char * const", map(string, values))


def attribute(name: str, node: Node) -> str:
    access = node.get("access", "rw")
    fields = [string(name), "TYPE_" + node["type"].upper(), int("shared" in node),
              int(access != "wo"), int(access != "ro"), string(node.get("default")),
              node.get("min", 0), node.get("max", 0), node.get("max_length", 0),
              words(node.get("values", [])), words(node.get("prefixes", [])),
              words(word for value, forms in node.get("printed", {}).items() for form in forms
                    for word in (form, value))]
    return f"\n\t{{ {', '.join(map(str, fields))} }}"


def attributes(nodes: Node) -> str:
    return array("struct attribute", (attribute(*item) for item in nodes.items()))


def kind(schema: Node, name: str, node: Node) -> str:
    filters = {key: schema["filter"][key] for key in node["filters"]}
    shared = schema["trigger"] | filters | schema["proof"]
    nodes = {key: value | {"shared": True} for key, value in shared.items()} | node["attributes"]
    for key, default in node.get("defaults", {}).items():
        nodes[key] = nodes[key] | {"default": default}
    conflicts = (f"{{ {string(key)}, {words(values)}, {words(conflict['forbids'])} }}"
                 for conflict in node.get("conflicts", [])
                 for key, values in conflict["when"].items())
    return (f"{{ {string(name)}, {attributes(nodes)}, {words(node.get('requires', []))}, "
            f"{array('struct conflict', conflicts)}, {'at' in nodes:d} }},")


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        schema = yaml.safe_load(file)
    print('#include <stddef.h>\n#include "schema.h"')
    for group in "root", "port":
        print(f"const struct attribute * const {group}_attributes = {attributes(schema[group])};")
    print("const struct kind kinds[] = {")
    for name, node in schema["kinds"].items():
        print(kind(schema, name, node))
    print(f"{{}} }};\nconst int nr_kinds = {len(schema['kinds'])};")
    print("const struct limits limits = {")
    for name in "ports", "rules", "name_length", "held_packets", "held_completions":
        print(f"\t.{name} = {schema['limits'][name]['value']},")
    print("};")


if __name__ == "__main__":
    main()
