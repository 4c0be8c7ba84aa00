# SPDX-License-Identifier: GPL-2.0
"""The faults that act in a ULP's own code, and its coverage."""

import json
import re
import shutil
from pathlib import Path

import pytest

from runner import paths
from runner.coverage import summary as coverage
from runner.results import folder as results
from runner.spec import known_bugs

RACER = Path(__file__).parents[1] / "racer"
LINES = {found[1]: number
         for number, text in enumerate((RACER / "racer.c").read_text().split("\n"), 1)
         if (found := re.search(r"/\* at: (\w+) \*/", text))}
ALLOCATIONS = ("slab", "vmalloc", "page", "percpu", "kobject", "group", "workqueue")


def at(name):
    return f"at=racer.c:{LINES[name]}"


@pytest.fixture
def racer(tmp_path):
    def make(parameters):
        folder = shutil.copytree(RACER, tmp_path / "racer")
        with (folder / "manifest").open("a") as manifest:
            manifest.write(f"ulp racer {parameters}\n")
        return folder
    return make


@pytest.fixture
def sweep(rxe_fi, tmp_path):
    def run(load, only):
        done = rxe_fi("sweep", load, "-j1", "--only", only, "--json", "--out", "out")
        assert done.stdout, done.stderr
        result = json.loads(done.stdout)
        records = [record for record in results.records([tmp_path / "out"]) if record.rules]
        assert records and all(record.fired for record in records) and not result["errors"]
        return result["findings"], records
    return run


def test_stalls_find_nothing_in_a_correct_module(sweep):
    findings, records = sweep(RACER, "stall")
    assert findings == []
    assert any(at("use") in record.rules[0] for record in records)


def test_stalls_find_its_race_when_the_lock_is_out_and_that_replays(sweep, racer, rxe_fi):
    findings, _ = sweep(racer("locks=0"), "stall")
    assert [found["signature"] for found in findings] == ["KASAN slab-use-after-free in do_io"]
    assert findings[0]["confirmed"]
    assert rxe_fi("replay", findings[0]["path"], "--out", "again").returncode == 1


@pytest.mark.parametrize("seconds, verdict", [(60, "pass"), (1000, "fail")])
def test_a_teardown_may_be_refused_while_a_stall_lasts(run_json, racer, seconds, verdict):
    folder = racer("locks=1")
    with (folder / "steps.sh").open("a") as steps:
        steps.write("step_teardown() { read -r up _ </proc/uptime; "
                    f"[ ${{up%.*}} -gt {seconds} ] && tell close; }}\n"
                    "step_probe() { :; }\n")
    result = run_json(folder, "-f", "stall:at=replace,phase=idle,delay_us=70000000")
    assert result["faults"][0]["injected"] and result["verdict"] == verdict


def test_every_sort_of_allocation_fails_but_one_that_cannot(sweep, tmp_path):
    findings, records = sweep(RACER, "fail_alloc")
    assert findings == []
    assert {record.rules[0] for record in records} == {
        f"fail_alloc:{at(name)},phase=setup" for name in ALLOCATIONS}
    assert sum(record.batched for record in records) > len(records) / 2

    rows = json.loads((tmp_path / "out/coverage/racer/lines.json").read_text())["lines"]
    row = {name: next(row for row in rows if row["line"] == LINES[name])
           for name in ("use", "undo", "unused")}
    assert (row["use"]["ran"], row["use"]["rules"]) == (True, [])
    assert row["undo"]["rules"] == [f"fail_alloc:{at('page')},phase=setup"]
    assert (row["unused"]["ran"], row["unused"]["reason"]) == (False, coverage.UNUSED)
    taken = coverage.merged([tmp_path / "out"])["racer"].errors_taken()
    assert [line for (_, line), ran in taken.items() if not ran] == [LINES["closed"]]


def test_a_failed_allocation_shows_a_release_that_is_left_out(sweep, racer):
    findings, _ = sweep(racer("releases=0"), "fail_alloc")
    assert [found["signature"] for found in findings] == ["memory leaked from do_open"]


def test_a_workload_that_gives_up_at_a_failed_allocation_does_not_pass(run_json, racer):
    folder = racer("")
    with (folder / "steps.sh").open("a") as steps:
        steps.write("step_setup() { tell open || exit 70; }\n")
    result = run_json(folder, "-f", f"fail_alloc:{at('slab')}")
    assert (result["verdict"], result["status"]) == ("not-injected", 3)
    assert "step is broken" in result["notes"][0]
    assert "all that comes after setup" in " ".join(result["unchecked"])


@pytest.mark.parametrize("target", [
    "debian-6.12", pytest.param("debug", marks=pytest.mark.debug),
    *(pytest.param(name, marks=pytest.mark.soak) for name in ("debian-6.1", "debian-7.3"))])
def test_both_are_picked_by_caller_and_function(run_json, target):
    result = run_json(RACER, "--kernel", target, "-f", "fail_alloc:caller=do_open,nth=3",
                      "-f", "stall:at=do_close,phase=teardown,delay_us=200000000")
    assert [fault["injected"] for fault in result["faults"]] == [1, 1]
    # That is far longer than the recovery limit, and than a task may block.
    assert result["verdict"] == "pass" and result["guest_seconds"] > 200
    trace = Path(result["log"]).with_name("trace").read_text()
    assert re.search(r"kind=fail_alloc .* call=get_zeroed_page\w* stack=do_open@racer", trace)


@pytest.mark.parametrize("cpus, delay, hits", [(1, 1000, 0), (2, 1000, 1), (2, 1000000, 0)])
def test_under_a_spinlock_a_stall_spins_if_there_is_another_cpu(run_json, cpus, delay, hits):
    result = run_json(RACER, "--cpus", cpus, "-f", f"stall:{at('atomic')},delay_us={delay}")
    assert (result["faults"][0]["injected"], result["failures"]) == (hits, [])


def test_a_stall_sets_a_fault_off_inside_it(run_json):
    result = run_json("rnbd", "-f", "stall:at=rtrs_clt_query,delay_us=5000000",
                      "-f", "flush:fire=1,after=stall,role=client")
    assert result["verdict"] == "pass" and all(fault["injected"] for fault in result["faults"])
    stall, flush = (float(re.search(rf"([\d.]+)\] .*/{name}: injecting", result["text"])[1])
                    for name in ("stall", "flush"))
    assert stall < flush < stall + 1


def test_a_scenario_can_use_both(run_json, racer, tmp_path):
    racer("locks=0")
    (tmp_path / "race.scenario").write_text(
        f"description A race\nworkload ./racer\nstep load\narm fail_alloc:{at('group')}\n"
        f"step setup fails\nstep setup\narm stall:{at('use')}\nstep run\n")
    result = run_json("race.scenario")
    assert [fault["injected"] for fault in result["faults"]] == [1, 1]
    assert result["failures"][0]["signature"] == "KASAN slab-use-after-free in do_io"


@pytest.mark.parametrize("words, message", [
    (["-f", "stall:at=do_ioo"], "did you mean do_io?"),
    (["-f", "stall:at=other.c:3"], "no code from a file other.c"),
    (["-f", "stall:at=racer.c:1"], "has no place at which to stop; line"),
    (["-f", "stall:at=do_io+0x1"], "no such place"),
    (["-f", "fail_alloc:at=do_io"], "allocates nothing itself"),
    (["-f", "stall"], "needs at="), (["-f", "fail_alloc:device=client0"], "takes no device"),
    (["-f", "fail_alloc", "--no-checker"], "does not go with --no-checker")])
def test_a_place_that_cannot_match_is_refused(rxe_fi, words, message):
    done = rxe_fi("run", RACER, *words)
    assert done.returncode == 2 and message in done.stderr


def test_a_sweep_takes_a_variant_in_and_its_finding_replays(sweep, racer, rxe_fi):
    folder = racer("releases=1\nvariant later ulp racer releases=0")
    with (folder / "steps.sh").open("a") as steps:
        steps.write('step_setup() { [ -z "$VARIANT" ] || tell open; }\n'
                    'io() { [ -z "$VARIANT" ] || tell io; }\n'
                    "step_run() { io; }\nstep_probe() { io; }\n")
    (found,), records = sweep(folder, "fail_alloc")
    assert {record.variant for record in records} == {"later"}
    assert found["workload"] == "racer" and "racer+later " in found["command"]
    shutil.rmtree(folder)
    assert rxe_fi("replay", found["path"], "--out", "again").returncode == 1


@pytest.mark.parametrize("line, name, message", [
    ("variant a kbuild .", "", "the same for all"), ("variant a idel 1", "", 'mean "idle"'),
    ("variant a idle x", "", "not a whole number"), ("variant other idle 1", "+othre", '"other"')])
def test_a_bad_variant_is_refused(rxe_fi, racer, line, name, message):
    folder = racer(f"locks=1\n{line}")
    done = rxe_fi("run", f"{folder}{name}")
    assert done.returncode == 2 and message in done.stderr


def test_checked_code_may_define_a_function_that_the_checker_hooks(run_json, tmp_path):
    """The SCSI target has target_alloc_sgl(), which stays an allocator for ib_srpt."""
    for name in "srp", "lib":
        shutil.copytree(paths.ROOT / "qemu/workloads" / name, tmp_path / name)
    with (tmp_path / "srp/manifest").open("a") as manifest:
        manifest.write("source drivers/target\n")
    result = run_json(tmp_path / "srp", "-f", "fail_alloc:phase=run,at=srpt_alloc_rw_ctxs,nth=2",
                      "-f", "stall:phase=setup,at=core_tpg_register,delay_us=1000",
                      "--patch", known_bugs.FIXES / "srpt-busy-before-init.patch")
    assert [fault["injected"] for fault in result["faults"]] == [1, 1]
    assert result["verdict"] == "pass", result["failures"]


@pytest.mark.soak
def test_a_device_that_was_never_added_has_no_leak(run_json):
    """The fixes have the RDMA core built against the checker. The third of four devices fails."""
    result = run_json("rnbd-multipath", "--kernel=debian-7.3",
                      "-f", "fail_alloc:phase=load,at=_ib_alloc_device,nth=3",
                      *(f"--patch={known_bugs.FIXES / fix}"
                        for fix in known_bugs.fixes_for("rnbd", "debian-7.3")))
    assert "cannot add client1" in result["text"]
    assert result["verdict"] == "pass", result["failures"]
