# SPDX-License-Identifier: GPL-2.0
"""format1/ is a sweep as the first release wrote it. It opens whole, and damage gets a message."""

import json
import random
import shutil
from pathlib import Path

import pytest

from runner.errors import UserError
from runner.html import page
from runner.output import finding
from runner.sweep import store
from runner.sweep.summary import Summary

OLD = Path(__file__).parent / "format1"
SIGNATURES = ["WARNING (refcount_t: decrement hit N) in rtrs_clt_write_req", "run never ends"]
WRONG = [None, True, -1, 1e308, 10**30, "", "\ud800", [], [[]], {}, {"a": None}]


def open_all(folder):
    summary = Summary(folder, frozenset())
    list(summary.table())
    page.render([folder])
    return summary, [finding.load(found.path) for found in summary.findings]


def test_it_opens_whole():
    summary, cases = open_all(OLD)
    assert [(found.signature, found.cases) for found in summary.findings] == [
        (signature, 1) for signature in SIGNATURES]
    assert (summary.verdicts, summary.status) == ({"pass": 6, "fail": 2}, 1)
    assert Summary(OLD, SIGNATURES).status == 0
    assert [(len(saved.case.rules), saved.target.checker) for saved in cases] == [(1, False)] * 2
    assert all(signature in page.render([OLD]) for signature in SIGNATURES)


def spoil(value, dice):
    """Puts something else in one place of a JSON value, at any depth."""
    if isinstance(value, (dict, list)) and value and dice.random() < 0.85:
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = spoil(value[key], dice)
        return value
    return dice.choice(WRONG)


def test_a_wrong_value_anywhere_gets_a_message_or_does_no_harm(tmp_path):
    dice, refused = random.Random(1), 0
    folder = shutil.copytree(OLD, tmp_path / "sweep")
    for path in dice.choices(sorted(folder.rglob("*.json*")), k=300):
        whole = path.read_text()
        first, *rest = whole.splitlines(True) if path.suffix == ".jsonl" else [whole]
        path.write_text("".join([json.dumps(spoil(json.loads(first), dice)), "\n", *rest]))
        try:
            open_all(folder)
        except UserError:
            refused += 1
        path.write_text(whole)
    assert refused > 100


@pytest.mark.parametrize("name, data", [
    ("sweep.json", b"[" * 100000), ("sweep.json", b"\xff"), ("cases.jsonl", b"\0" * 99 + b"\n"),
    ("coverage/rnbd/error-paths.json", b'{"format": 1, "lines": [1]}'),
    ("coverage/rnbd/sweep.info", b"DA:\xff")], ids=range(5))
def test_a_damaged_file_is_named(rxe_fi, tmp_path, name, data):
    folder = shutil.copytree(OLD, tmp_path / "sweep")
    store.replace_text(folder / "coverage/rnbd/sweep.info", "")
    (folder / name).write_bytes(data)
    done = rxe_fi("report", folder)
    assert done.returncode == 2 and name in done.stderr and "Traceback" not in done.stderr
