# SPDX-License-Identifier: GPL-2.0
"""Short sweeps of real ULPs."""

import dataclasses
import json
import re
import shlex
import subprocess
import time
from pathlib import Path

import lab_bugs
import pytest

from runner import paths
from runner.cli import main
from runner.coverage import lcov
from runner.results import folder as results
from runner.search.candidate import Fault
from runner.search.guests import GuestExecutor

OLD = lab_bugs.HERE / "format1"
FEW = ["rnbd", "-j1", "--depth", "1", "--only", "remote_access,run"]


def sweep(rxe_fi, *args):
    done = rxe_fi("sweep", *args, "--json")
    assert done.stdout, done.stderr
    return dict(json.loads(done.stdout), status=done.returncode)


def test_a_sweep_finds_a_bug_of_the_stock_rtrs_client_that_replays(rxe_fi, tmp_path):
    def is_wanted(found):
        return "rtrs_clt_write_req" in found["signature"]

    args = ["rnbd", "-j1", "--only", "fail_verb,run", "--depth=1", "--out", tmp_path / "out"]
    result = sweep(rxe_fi, *args, "--cases", "4")
    while result["left_out"] and not any(map(is_wanted, result["findings"])):
        result = sweep(rxe_fi, *args, "--cases", "4")
    assert (result["status"], result["cases"] % 4, result["errors"]) == (1, 0, 0)
    found, = filter(is_wanted, result["findings"])
    assert (found["blame"], len(found["rules"]), found["confirmed"]) == ("ulp", 1, True)
    assert not found["timing"]
    # No adapter fails one post, but a dead one fails them all.
    assert found["grade"] == "hardware" and found["rules"][0].startswith("device_dead:")
    assert "--no-strict" not in found["command"]
    replay = rxe_fi("replay", found["path"], "--json")
    assert json.loads(replay.stdout)["failures"][0]["signature"] == found["signature"]

    known = tmp_path / "known"
    known.write_text("".join(found["signature"] + "\n" for found in result["findings"]))
    again = sweep(rxe_fi, *args, "--cases", "1", "--known", known)
    assert again["cases"] == result["cases"] + 1
    assert again["status"] == (len(again["findings"]) > len(result["findings"]))


def test_a_sweep_that_has_no_case_does_not_pass(rxe_fi):
    result = sweep(rxe_fi, "rnbd-multipath", "-j1", "--only", "limit,idle")
    assert (result["status"], result["cases"], result["untested"]) == (3, 0, ["rnbd-multipath"])


def test_a_failure_that_only_the_kept_qemu_shows_is_reported(monkeypatch, capsys, tmp_path):
    """Such a failure cannot be had at will, so the kept QEMU gets another case, with a bug."""
    real = GuestExecutor._run_case

    def run_case(executor, case, in_new_qemu):
        if in_new_qemu or not case.faults:
            return real(executor, case, in_new_qemu)
        fault = Fault("fail_verb", tuple(lab_bugs.case("warns").rules[0].settings.items()), "run")
        return dataclasses.replace(real(executor, case._replace(faults=(fault,)), False),
                                   candidate=case)

    monkeypatch.setattr(GuestExecutor, "_run_case", run_case)
    monkeypatch.setattr("runner.search.store.Store.put", lambda *_: None)
    monkeypatch.setattr("sys.argv", ["rxe-fi", "sweep", str(lab_bugs.HERE / "lab"), "-j1", "--only",
                                     "fail_verb,run", "--cases=1", f"--out={tmp_path / 'out'}"])
    assert main.main() == 1
    assert re.search(r"WARNING in warns .*\[did not repeat\]", capsys.readouterr().out)


@pytest.mark.parametrize("folder", sorted(OLD.glob("findings/*")), ids=lambda path: path.name[:12])
def test_a_finding_of_the_first_release_replays_and_a_broad_signature_excuses_nothing(
        rxe_fi, run_json, tmp_path, folder):
    old = json.loads((folder / results.GROUP).read_text())
    assert rxe_fi("replay", folder, "--out", "again").returncode == 1
    (tmp_path / "known").write_text(old["signature"])
    result = run_json(*shlex.split(old["command"])[2:], "--no-strict", "--known", "known")
    assert (result["verdict"], len(result["known"])) == (
        ("fail", 0) if old["signature"] == "run never ends" else ("pass", 1))


@pytest.mark.parametrize("folder", sorted(lab_bugs.HERE.glob("release-0.1.0/**/findings/*")),
                         ids=lambda path: path.name[:12])
def test_a_finding_of_0_1_0_replays(rxe_fi, folder):
    replayed = json.loads(rxe_fi("replay", folder, "--json", "--out", "again").stdout)
    assert replayed["failures"][0]["signature"] == json.loads(
        (folder / results.GROUP).read_text())["signature"]


@pytest.mark.soak
def test_a_sweep_sees_past_the_crash_that_ends_every_rds_case_on_7_3(rxe_fi):
    result = sweep(rxe_fi, "rds", "--kernel", "debian-7.3", "-j1", "--depth", "1", "--only",
                   "fail_verb,run", "--cases", "6")
    blames = {found["signature"]: found["blame"] for found in result["findings"]}
    assert blames["WARNING in rds_ib_recv_exit"] == "baseline" and "ulp" in blames.values()


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def test_a_killed_sweep_leaves_no_guest_and_goes_on_where_it_was(rxe_fi, tmp_path):
    cases = tmp_path / "out" / results.CASES
    with subprocess.Popen([paths.ROOT / "qemu/rxe-fi", "sweep", *FEW, "--out", cases.parent],
                          stdout=subprocess.DEVNULL) as process:
        try:
            guests = wait_for(lambda: process.poll() is not None or cases.exists()
                              and cases.read_text().count('"depth":1') >= 2
                              and children(process.pid), 900)
            assert process.poll() is None
        finally:
            process.kill()
    wait_for(lambda: not any(map(is_running, guests)), 5)
    before = cases.read_text()

    result = sweep(rxe_fi, *FEW, "--out", cases.parent, "--cases", "2")
    ids = [json.loads(line)["id"] for line in cases.read_text().splitlines()]
    assert cases.read_text().startswith(before) and len(set(ids)) == len(ids)
    assert result["cases"] == cases.read_text().count('"depth":1') == before.count('"depth":1') + 2


@pytest.mark.soak
@pytest.mark.alone
def test_shards_have_the_cases_and_findings_of_one_sweep(rxe_fi, tmp_path):
    def outcome(*folders):
        return ({record.id: record.verdict for record in results.records(folders)},
                {found.cause: found.cases for found in results.findings(folders)})

    args = ["sweep", "rds", "--only", "device_reset,run"]
    rxe_fi(*args, "--out", "whole")
    subprocess.run(["parallel", "--will-cite", paths.ROOT / "qemu/rxe-fi", *args, "-j1", "--shard",
                    "{}/3", "--out", "shard{}", ":::", "1", "2", "3"], cwd=tmp_path)
    shards = sorted(tmp_path.glob("shard?"))
    cases, findings = outcome(tmp_path / "whole")
    assert findings and (cases, findings) == outcome(*shards)
    assert {"recover", "run"} <= {record.phase for record in results.records(shards)}
    # Each shard needs the runs without a fault for its own plan.
    faulty = [record.id for shard in shards for record in results.records([shard]) if record.depth]
    assert len(faulty) == len(set(faulty)) > len(shards)


@pytest.mark.parametrize("target", ["debian-6.12", pytest.param("debug", marks=pytest.mark.debug)])
def test_coverage_shows_the_lines_that_only_a_fault_reaches(rxe_fi, tmp_path, target):
    result = sweep(rxe_fi, *FEW, "--kernel", target, "--coverage", "--cases", "1", "--out", "out")
    counts = result["coverage"]["rnbd"]
    assert 0 < counts["without_faults"] < counts["with_faults"] < counts["lines"]
    assert 0 < counts["error_lines_unreached"] < counts["error_lines"]
    _, ran = lcov.read(tmp_path / "out/coverage/rnbd/fault-only.info")
    assert "drivers/infiniband/ulp/rtrs/rtrs-clt.c" in {file for file, _ in ran.lines}
