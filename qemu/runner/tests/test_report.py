# SPDX-License-Identifier: GPL-2.0
import re
from pathlib import Path

import pytest
from sweep_folders import MARKUP, full_of_markup, record, write

from runner.html import evidence, page
from runner.html.tally import Tally


def words(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html.partition("<body>")[2]).split())


def test_shards_give_the_page_of_one_sweep(tmp_path):
    baseline = record(depth=0, rules=[], kind="", phase="")
    first = [record(), record("fail"), record("not-injected", kind="rnr")]
    second = [record("fail"), record("fail", signature="hang", blame="fault", kind="corrupt")]
    whole = page.render([write(tmp_path / "whole", [baseline, *first, *second])])
    merged = page.render([write(tmp_path / "1", [baseline, *first], 1, 2),
                          write(tmp_path / "2", [baseline, *second], 2, 2)])
    assert merged.replace(", 2 shards", "") == whole
    assert "6 cases 2 passed 3 failed 1 never fired 1 ULP finding" in words(merged)
    assert "1 ulp hardware rnbd WARNING in f 2 2 fault hardware rnbd hang 1" in words(merged)


def test_a_missing_shard_is_named(tmp_path, rxe_fi):
    done = rxe_fi("report", write(tmp_path / "a", [record()], 2, 3))
    assert done.returncode == 0 and "1/3, 3/3" in done.stderr
    assert "no results from shard 1/3, 3/3" in Path(done.stdout.strip()).read_text()


def test_guest_text_is_escaped(tmp_path):
    html = page.render([full_of_markup(tmp_path)])
    assert "<script" not in html and "<img" not in html
    assert html.count("&lt;script&gt;") == 11
    assert MARKUP not in html


@pytest.mark.parametrize("records, state", [
    ([record("not-injected")], "not-injected"),
    ([record("not-injected"), record()], "pass"),
    ([record(), record("error")], "error"),
    ([record("error"), record("fail", blame="fault")], "fault"),
    ([record("fail", blame="fault"), record("fail", blame="fault"), record("fail")], "ulp"),
])
def test_a_cell_shows_its_worst_case(records, state):
    assert Tally(records).cells["rnbd", "run", "drop"].state == state


def test_recovery_times_count_only_cases_that_reconnected_and_passed(tmp_path):
    records = [record(recovery_seconds=seconds) for seconds in (None, 0, 0.02, 31.04, 62)]
    html = page.render([write(tmp_path, [*records, record("fail", recovery_seconds=500)])])
    assert "rnbd drop 3 31.0 s 62.0 s" in words(html)


def test_long_evidence_keeps_both_ends(tmp_path):
    timeline = [(n, "client", "error", f"event {n // 2}") for n in range(1000)]
    write(tmp_path, [record("fail")], text="first" + "." * 10**6 + "last", timeline=timeline)
    shown = evidence.read(tmp_path / "findings/0")
    assert re.search(r"first\.+\n\[\d+ bytes left out\]\n\.+last$", shown.log)
    assert len(shown.log) < 300_000
    assert [(row.text, row.count) for row in shown.rows[::60]] == [
        ("event 0", 2), ("760 events left out", 1), ("event 499", 2)]


@pytest.mark.parametrize("name, content, message", [
    ("sweep.json", None, "is not a sweep's folder"),
    ("sweep.json", '{"format": 99}', "has format 99"),
    ("cases.jsonl", "{\n", "cases.jsonl:1: the record is damaged"),
    ("findings/0/case.json", "{}", "findings/0/case.json is damaged"),
    ("findings/0/log", None, "findings/0 is damaged"),
])
def test_a_damaged_folder_is_an_error(tmp_path, rxe_fi, name, content, message):
    path = write(tmp_path, [record("fail")]) / name
    path.write_text(content) if content else path.unlink()
    done = rxe_fi("report", tmp_path)
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "report.html").exists()
