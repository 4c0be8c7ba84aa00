# SPDX-License-Identifier: GPL-2.0
"""Small changes to the ULPs for the benchmarks: mistakes, and ones that do no harm."""

import difflib
import functools
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runner import host, paths
from runner.build import kernel
from runner.coverage.parser import Source, Statement

# The RDMA code of each ULP. Their other files have a socket layer, TCP or a file system.
ULPS = {"RTRS": ("drivers/infiniband/ulp/rtrs/*.c",),
        "RDS": ("net/rds/ib*.c", "net/rds/rdma*.c"),
        "NVMe": ("drivers/nvme/*/rdma.c",),
        "NFS": ("net/sunrpc/xprtrdma/*.c",),
        "SRP": ("drivers/infiniband/ulp/srp*/*.c",),
        "iSER": ("drivers/infiniband/ulp/iser*/*.c",),
        "SMC-R": tuple(f"net/smc/smc_{name}.c" for name in ("core", "ib", "wr", "llc", "cdc")),
        "SMB Direct": ("fs/smb/client/smbdirect.c", "fs/smb/server/transport_rdma.c")}
_UNUSED = "static void __used warm_up(void)\n{\n}\n"


class Edit(NamedTuple):
    kind: str
    file: str
    line: int
    what: str
    text: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line} {self.what}"

    def write(self, path: Path) -> Path:
        before, after = (text.splitlines(True) for text in (
            _texts([self.file])[self.file], self.text))
        path.write_text("".join(difflib.unified_diff(before, after, f"a/{self.file}",
                                                     f"b/{self.file}")))
        return path


def _texts(patterns: Sequence[str]) -> dict[str, str]:
    source = kernel.get(kernel.DEFAULT).source()
    return {str(path.relative_to(source)): path.read_text()
            for pattern in patterns for path in sorted(source.glob(pattern))}


def _replaced(text: str, statement: Statement, new: str) -> str:
    """`new` is indented as the statement is, and has {} for the statement itself."""
    lines = text.splitlines(keepends=True)
    old = lines[statement.first - 1:statement.last]
    indent = old[0][:-len(old[0].lstrip())]
    middle = f"{indent}{new}\n".replace("{}", indent + "".join(old).strip()) if new else ""
    return "".join([*lines[:statement.first - 1], middle, *lines[statement.last:]])


def mistakes(patterns: Sequence[str]) -> Iterator[Edit]:
    """A jump goes to the label before its own, or to the one after."""
    texts, source = _texts(patterns), kernel.get(kernel.DEFAULT).source()
    listing = host.run("spatch", "--very-quiet", "--no-includes", "--sp-file",
                       Path(__file__).with_name("mutants.cocci"), *texts, cwd=source)
    places = sorted({(file, int(line), kind, function, word)
                     for kind, file, line, function, word in map(str.split, listing.splitlines())})
    sources = {file: Source(file, text) for file, text in texts.items()}
    for file, line, kind, function, word in places:
        if not (statement := sources[file].at(line)):
            continue
        options = {}
        if kind == "omit":
            is_alone = not (statement.before or statement.after)
            options[f"without {word}()"] = ";" if is_alone else ""
        elif kind == "success":
            options["returns 0"] = "return 0;"
        elif kind == "goto":
            labels = [place[4] for place in places if place[2:4] == ("label", function)
                      and place[0] == file and (place[1] > line or place[4] == word)]
            at = labels.index(word) if word in labels else len(labels) + 1
            options = {f"goes to {other}, not {word}": f"goto {other};"
                       for other in labels[max(0, at - 1):at + 2] if other != word}
        for what, new in options.items():
            yield Edit(kind, file, line, f"{function} {what}",
                       _replaced(texts[file], statement, new))


def of_script(script: Path) -> Edit:
    """What a script does to the one file of the kernel's source that it names."""
    (file, text), = _texts(re.findall(r"[ =](\w+/[\w/.-]+\.c)$", script.read_text(),
                                      re.MULTILINE)[:1]).items()
    with tempfile.TemporaryDirectory() as tree:
        copy = Path(tree, file)
        copy.parent.mkdir(parents=True)
        copy.write_text(text)
        host.run("sh", script.absolute(), cwd=Path(tree))
        return Edit("script", file, 0, script.stem, copy.read_text())


def harmless() -> Iterator[Edit]:
    for file, text in _texts([*ULPS["RTRS"], *ULPS["RDS"]]).items():
        for function in Source(file, text).functions:
            name = function.function
            if function.tokens[0] == "static":
                yield Edit("rename", file, function.first, f"{name} has another name",
                           re.sub(rf"\b{name}\b", f"{name}_new", text))
            for statement in function.walk():
                first, calls = statement.tokens[0], " ".join(statement.calls)
                for kind, fits, added in (
                        ("sleep", first == "mutex_lock" or "GFP_KERNEL" in statement.tokens,
                         "msleep(20);"),
                        ("delay", first.startswith("spin_lock") or "ib_post_" in calls,
                         "udelay(100);"),
                        ("log", first == "goto", 'pr_info("%s gives up\\n", __func__);')):
                    if fits and statement.before:
                        yield Edit(kind, file, statement.first, f"{name} has {added}",
                                   _replaced(text, statement, added + "\n{}"))
                if statement.tokens[:3] == ("if", "(", "!") and len(statement.tokens) == 5:
                    test = f"!{statement.tokens[3]}"
                    lines = text.splitlines(keepends=True)
                    lines[statement.first - 1] = lines[statement.first - 1].replace(
                        test, f"unlikely({test})")
                    yield Edit("hint", file, statement.first, f"{name} has unlikely({test})",
                               "".join(lines))


def cpu_seconds() -> float:
    """Of the processes that this one has waited for."""
    times = os.times()
    return times.children_user + times.children_system


def gate(out: Path, words: Sequence[str | Path]) -> tuple[dict[str, Any], float]:
    """Its result, with the verdict "error" and a `why` if it has none; and its CPU seconds."""
    before = cpu_seconds()
    done = subprocess.run([paths.ROOT / "qemu/rxe-fi", "gate", "--json", "-j1", "--out", out,
                           *words], capture_output=True, text=True)
    result = json.loads(done.stdout) if done.stdout else {"verdict": "error", "why": done.stderr}
    return result, cpu_seconds() - before


def said(result: dict[str, Any]) -> str:
    """A gate's first finding, or why it has none."""
    reasons = [*(one["signature"] for key in ("new", "worse", "undecided")
                 for one in result.get(key, ())),
               *(line["why"] for line in result.get("lines", ()) if not line["ran"])]
    return str(reasons[0] if reasons else result.get("why", ""))


def warm_up(out: Path, file: str) -> None:
    """Leaves the cache as after a gate of another change to the ULP that has this file."""
    files = next(files for patterns in ULPS.values() if file in (files := _texts(patterns)))
    _warm_up(out, max(files, key=lambda name: len(files[name])))


@functools.cache
def _warm_up(out: Path, file: str) -> None:
    """The function that is added never runs, so nothing is aimed at any line of the ULP."""
    edit = Edit("", file, 0, "", _texts([file])[file] + _UNUSED)
    gate(out / "warm", ["--patch", edit.write(out / "warm.patch")])
