# SPDX-License-Identifier: GPL-2.0
"""
What the releases wrote opens whole, and damage gets a message.

format1/ is from cff0c80. release-0.1.0/ is from 6e46f55, less the coverage, which quotes the
kernel's source, and the files that nothing reads. Its paths were made relative.
"""

import json
import random
import shutil
from pathlib import Path

import pytest

from runner.errors import UserError
from runner.html import page
from runner.output import finding
from runner.results.summary import Summary
from runner.spec import stored

OLD = Path(__file__).parent / "format1"
RELEASE = OLD.with_name("release-0.1.0")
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


def test_a_sweep_and_a_known_list_of_0_1_0_open_whole():
    summary, cases = open_all(RELEASE / "sweep")
    assert sorted((found.signature, found.grade) for found in summary.findings) == [
        (SIGNATURES[0], "hardware"),
        ("run never ends after fail_verb post_send in complete_rdma_req", "contract")]
    assert (summary.verdicts, summary.status) == ({"pass": 2, "fail": 2}, 1)
    assert all(saved.target.strict and saved.target.checker for saved in cases)
    assert Summary(RELEASE / "sweep", [found.signature for found in summary.findings]).status == 0
    assert Summary(RELEASE / "sweep", SIGNATURES).status == 1


def test_a_run_and_a_gates_finding_of_0_1_0_keep_their_settings():
    assert not finding.load(RELEASE / "plain").target.strict
    saved = finding.load(next(RELEASE.glob("gate/new/findings/*")))
    assert (saved.target.strict, len(saved.target.patches), len(saved.case.rules)) == (True, 1, 1)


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
    stored.replace_text(folder / "coverage/rnbd/sweep.info", "")
    (folder / name).write_bytes(data)
    done = rxe_fi("report", folder)
    assert done.returncode == 2 and name in done.stderr and "Traceback" not in done.stderr
