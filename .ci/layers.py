# SPDX-License-Identifier: GPL-2.0
"""The runner's folders, each of which imports only from those after it."""

import ast
from collections.abc import Iterator
from pathlib import Path

# The modules at the top of the package come last.
LAYERS = ("cli", "html", "objectives", "change", "search", "results", "coverage", "output", "run",
          "verdict", "vm", "build", "spec", "protocol")
# Judging a case needs neither a guest nor a build.
APART = {"verdict": ("vm", "build")}


def _imports(package: Path, path: Path) -> Iterator[tuple[int, str]]:
    """Each import from within the package: its line, and the first name below the package."""
    here = path.relative_to(package.parent).parts
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = [*here[:-node.level], *filter(None, [node.module])]
            names = [".".join([*base, alias.name]) for alias in node.names]
        for name in names:
            if name.startswith(f"{package.name}."):
                yield node.lineno, name.split(".")[1]


def violations(package: Path) -> Iterator[str]:
    for path in sorted(package.rglob("*.py")):
        folder = path.relative_to(package).parts[0] if path.parent != package else ""
        if folder == "tests":
            continue
        if folder and folder not in LAYERS:
            yield f"{path}: {folder}/ is not one of the layers"
            continue
        above = LAYERS[:LAYERS.index(folder)] if folder else LAYERS
        for line, name in _imports(package, path):
            if name in (*above, *APART.get(folder, ()), "tests"):
                yield f"{path}:{line}: {folder or 'the top'} must not import from {name}/"
