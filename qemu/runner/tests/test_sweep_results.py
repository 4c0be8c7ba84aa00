# SPDX-License-Identifier: GPL-2.0
"""A sweep's folder, its summaries, shrinking and the command's refusals, without a guest."""

import dataclasses
import io
from xml.etree import ElementTree

import pytest

from runner.coverage import summary as coverage
from runner.coverage.lines import Reached
from runner.errors import UserError
from runner.results import folder as results
from runner.results.journal import Journal
from runner.results.summary import Summary
from runner.search.candidate import Candidate, Fault
from runner.search.investigate import folder_name, shrink, simpler
from runner.search.outcome import Outcome
from runner.spec import stored

SETTINGS = results.Settings(["w"], "debug", [], False, 1, 0, 2, False, [], 1, 1)
HOSTILE = "oops <in> & \x1b[2J\nok 9"


def record(number, verdict="pass", **fields):
    return results.Record(f"id{number}", "w", 1, [f"drop:nth={number}"], 0, "drop", "run",
                          "client0", verdict, **fields)


def fill(folder, records, settings=SETTINGS):
    journal = Journal(folder, settings)
    for item in records:
        journal.append(item)
        for cause in item.causes:
            stored.write(folder / results.FINDINGS / folder_name(cause) / results.GROUP, dict(
                workload="w", blame=cause[1], signature=cause[2], check="kernel", detail="",
                also=[], rules=item.rules, seed=0, command="rxe-fi run w", confirmed=True,
                timing=False, found_after_cases=1, found_after_seconds=1))
    journal.close()
    return folder


def test_a_journal_cut_at_any_byte_keeps_its_whole_records_and_takes_more(tmp_path):
    records = [record(1), record(2, "not-injected")]
    cases = fill(tmp_path, records) / results.CASES
    whole = cases.read_bytes()
    for size in range(0, len(whole), 7):
        cases.write_bytes(whole[:size])
        kept = records[:whole[:size].count(b"\n")]
        assert list(results.records([tmp_path])) == kept
        assert list(results.records([fill(tmp_path, [record(3)])])) == kept + [record(3)]


def test_a_folder_is_refused_to_another_sweep(tmp_path):
    journal = Journal(tmp_path / "a", SETTINGS)
    with pytest.raises(UserError, match="another sweep is running"):
        Journal(tmp_path / "a", SETTINGS)
    journal.close()
    with pytest.raises(UserError, match="depth was 2 and is 1"):
        Journal(tmp_path / "a", dataclasses.replace(SETTINGS, depth=1))
    with pytest.raises(UserError, match="workload have changed"):
        Journal(tmp_path / "a", dataclasses.replace(SETTINGS, build="other"))
    with pytest.raises(UserError, match="is not a sweep's folder"):
        Journal(tmp_path, SETTINGS)


def test_another_format_is_refused(tmp_path):
    path = fill(tmp_path, []) / results.SETTINGS
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(UserError, match="has format 2"):
        list(results.records([tmp_path]))


def test_shards_merge_to_one_finding_for_each_cause(tmp_path):
    def shard(number, records):
        return fill(tmp_path / str(number), [record(0), *records],
                    dataclasses.replace(SETTINGS, shard=number, shards=3))

    folders = [shard(1, [record(1, "fail", signature="b", blame="fault"),
                         record(2, "fail", signature="z", blame="ulp")]),
               shard(3, [record(3, "fail", signature="z", blame="ulp")])]
    assert [(f.signature, f.cases) for f in results.findings(folders)] == [("z", 2), ("b", 1)]
    assert len(list(results.records(folders))) == 4
    assert results.missing_shards(folders) == ["2/3"]


@pytest.mark.parametrize("verdicts, known, status", [
    (["pass", "not-injected"], [], 0), (["pass", "fail"], [], 1), (["pass", "fail"], ["s"], 0),
    (["pass", "error"], [], 2), (["not-injected"], [], 3), ([], [], 3)])
def test_exit_status(tmp_path, verdicts, known, status):
    fill(tmp_path, [record(number, verdict, signature="s", blame="ulp")
                    for number, verdict in enumerate(verdicts)])
    assert Summary(tmp_path, known).status == status


def test_a_cases_known_failure_hides_none_of_its_others(tmp_path):
    fill(tmp_path, [record(1, "fail", signature="warning", blame="ulp", others=[["ulp", "oops"]])])
    summary, ktap = Summary(tmp_path, ["warning"]), io.StringIO()
    summary.write_ktap(ktap)
    assert summary.status == 1 and "not ok 1" in ktap.getvalue()
    assert Summary(tmp_path, ["warning", "oops"]).status == 0


def test_sweeps_of_different_builds_are_not_merged(rxe_fi, tmp_path):
    for name, build in ("a", "one"), ("b", "one"), ("c", "other"):
        fill(tmp_path / name, [record(1)], dataclasses.replace(SETTINGS, builds={"w": build}))
    assert rxe_fi("report", "a", "b").returncode == 0
    done = rxe_fi("report", "a", "c")
    assert done.returncode == 2 and "different builds of w" in done.stderr


def test_ktap_and_junit_count_each_verdict_apart_and_survive_a_guests_text(tmp_path):
    fill(tmp_path, [record(1), record(2, "not-injected"), record(3, "error", note=HOSTILE),
                    record(4, "fail", signature=HOSTILE, blame="ulp"),
                    record(5, "fail", signature="old", blame="ulp")])
    summary, ktap, junit = Summary(tmp_path, {"old"}), io.StringIO(), io.StringIO()
    summary.write_ktap(ktap)
    summary.write_junit(junit)

    lines = [line for line in ktap.getvalue().splitlines() if not line.startswith("#")]
    assert [(line.partition(" w ")[0], "# SKIP" in line) for line in lines] == [
        ("KTAP version 1", False), ("1..5", False), ("ok 1", False), ("ok 2", True),
        ("not ok 3", False), ("not ok 4", False), ("ok 5", True)]
    suite, = ElementTree.fromstring(junit.getvalue())
    assert [[child.tag for child in case] for case in suite] == [
        [], ["skipped"], ["error"], ["failure"], ["skipped"]]
    assert (summary.to_json()["passed"], summary.to_json()["not_injected"]) == (1, 1)


def test_shrinking_keeps_only_what_the_failure_needs():
    faults = tuple(Fault("drop", (("nth", str(n)), ("times", "-1")), "run", "first")
                   for n in range(1, 10))

    def attempt(case):
        has_both = {"3", "8"} <= {dict(fault.settings)["nth"] for fault in case.faults}
        return Outcome(case) if has_both else None

    first = Outcome(Candidate("w", faults, 0, 2, kmemleak=True, abandon=True, census=True))
    case = shrink(first, attempt, lambda case: simpler(case, cpus=1)).candidate
    assert case.rules == ["drop.f1:nth=3,times=1,phase=run",
                          "drop.f2:nth=8,times=1,phase=recover,after=f1"]
    assert case.cpus == 1 and not (case.kmemleak or case.abandon or case.census)


def test_reports_of_one_memory_error_are_one_finding_whichever_comes_first(tmp_path):
    fill(tmp_path, [record(number, "fail", signature=text, blame="ulp")
                    for number, text in enumerate(["in f", "in g", "in h"], 1)])
    first = next(found for found in results.saved_findings(tmp_path) if found.signature == "in f")
    results.write_finding(dataclasses.replace(first, aliases=["in g"]))
    assert [(found.signature, found.cases) for found in results.findings([tmp_path])] == [
        ("in f", 2), ("in h", 1)]
    assert [Summary(tmp_path, known).status for known in (["in f"], ["in f", "in h"])] == [1, 0]


def test_coverage_of_shards_names_fault_only_lines_and_unreached_error_paths(tmp_path):
    every = Reached({("u.c", number) for number in range(1, 8)}, {("u.c", 1, 0), ("u.c", 1, 1)})
    for shard, number in ("a", 2), ("b", 4):
        summary = coverage.Summary(
            every, Reached({("u.c", 1)}), Reached({("u.c", 1)}),
            {("u.c", 2): "goto err_free;", ("u.c", 3): "return -ENOMEM;"},
            {("u.c", 2): ("f", [("u.c", 1, 0)]), ("u.c", 3): ("f", [("u.c", 1, 1)])},
            {line: "f" if line[1] < 6 else "g" for line in every.lines}, {("u.c", 3), ("u.c", 7)})
        summary.add(Reached({("u.c", number)}, {("u.c", 1, 0)}), coverage.Witness([shard]))
        summary.save(tmp_path / shard / coverage.FOLDER / "w")

    merged = coverage.merged([tmp_path / "a", tmp_path / "b"])["w"]
    assert merged.by_file() == [("u.c", 7, 1, 3)]
    assert merged.fault_only.lines == {("u.c", 2), ("u.c", 4)}
    assert merged.unreached == [(("u.c", 3), "return -ENOMEM;")]
    assert [merged.witnesses["u.c", number].rules for number in (2, 4)] == [["a"], ["b"]]
    assert merged.errors_taken() == {("u.c", 2): True, ("u.c", 3): False}
    assert merged.reasons() == {("u.c", 3): coverage.NO_FAULT, ("u.c", 5): coverage.UNKNOWN,
                                ("u.c", 6): coverage.UNUSED, ("u.c", 7): coverage.UNUSED}


@pytest.mark.parametrize("words, message", [
    (["rnbd", "--shard", "3/2"], "is not I/N"), (["rnbd", "--budget", "0"], "is not a number"),
    (["rnbd", "--only", "dorp"], 'did you mean "drop"'), (["rnbd", "rnbd"], "the same name"),
    (["rnbd", "--junit", "no/such.xml"], "there is no folder no"), (["rnbdd"], 'mean "rnbd"')])
def test_bad_options_are_refused_before_anything_is_built(rxe_fi, words, message):
    done = rxe_fi("sweep", *words)
    assert done.returncode == 2 and message in done.stderr
