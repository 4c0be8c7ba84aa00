# SPDX-License-Identifier: GPL-2.0
"""The gate's benchmarks exit with 1 when they miss a target."""

import dataclasses

import pytest

from bench import changes, fixes, harmless, mutants, regressions
from runner.spec import known_bugs


class Edit:
    kind, file = "sleep", "a.c"

    def write(self, path):
        return path


@pytest.fixture
def status(monkeypatch, tmp_path):
    def of(bench, words, verdicts, seconds=1, undecided=(), each=()):
        answers = iter(verdicts)
        monkeypatch.setattr(changes, "gate", lambda *_: (
            {"verdict": next(answers), "undecided": undecided, "each": each}, seconds))
        for source in "mistakes", "harmless":
            monkeypatch.setattr(changes, source, lambda *_: [Edit() for _ in range(5)])
        monkeypatch.setattr(changes, "of_script", lambda _: Edit())
        monkeypatch.setattr(changes, "warm_up", lambda *_: None)
        monkeypatch.setattr("runner.host.install", lambda *_: None)
        monkeypatch.setattr("sys.argv", ["bench", f"--out={tmp_path}", *words])
        return bench.main()
    return of


@pytest.mark.parametrize("caught, seconds, wanted", [(4, 1, 0), (3, 1, 1), (5, 21, 1)])
def test_mutants(status, caught, seconds, wanted):
    verdicts = ["fail"] * caught + ["not-run"] * (5 - caught)
    assert status(mutants, ["--ulps", "RDS", "--seed=1"], verdicts, seconds) == wanted


@pytest.mark.parametrize("last, undecided, wanted", [
    ("pass", [], 0), ("fail", [], 1), ("error", [], 1), ("undecided", [{"signature": "x"}], 1)])
def test_harmless(status, last, undecided, wanted):
    verdicts = ["pass"] * 3 + [last]
    assert status(harmless, ["--only", "sleep-"], verdicts, undecided=undecided) == wanted


OWN, OLD, UNKNOWN = ({"workload": "rds", "signature": text, "also": []} for text in (
    "WARNING in rds_ib_recv_exit", "BUG in rds_ib_xmit", "BUG in rds_sendmsg"))


@pytest.mark.parametrize("result, note, wanted", [
    ({"verdict": "pass"}, "", 0), ({"verdict": "pass", "fixed": []}, "", 1),
    ({"verdict": "not-run"}, "", 1), ({"verdict": "not-run"}, "why", 0),
    ({"verdict": "undecided", "undecided": [OLD]}, "why", 0),
    ({"verdict": "undecided", "undecided": [OWN]}, "why", 1),
    ({"verdict": "fail", "new": [UNKNOWN]}, "why", 1),
    ({"verdict": "fail", "worse": [OLD]}, "why", 1), ({"verdict": "error"}, "why", 1)])
def test_fixes(status, monkeypatch, tmp_path, result, note, wanted):
    bug, = known_bugs.explaining([OWN["signature"]], "rds")
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr(fixes.kernels, "top_of", str)
    monkeypatch.setattr(fixes.fix_series, "write", lambda *_: [
        (tmp_path / "rds", [dataclasses.replace(bug, gate_note=note)])])
    assert status(fixes, [], ["pass"], each=[{"fixed": [OWN], **result}]) == wanted


@pytest.mark.parametrize("last, seconds, wanted", [("fail", 1, 0), ("pass", 1, 1), ("fail", 31, 1)])
def test_regressions(status, last, seconds, wanted):
    assert status(regressions, ["a.sh", "b.sh"], ["fail", last], seconds) == wanted
