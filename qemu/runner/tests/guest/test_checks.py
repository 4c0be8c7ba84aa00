# SPDX-License-Identifier: GPL-2.0
"""Each bug of the lab's ULP has one signature on every kernel, and its correct twin passes."""

import functools
import re

import lab_bugs
import pytest

from runner.spec import known, known_bugs
from runner.verdict.failure import independent
from runner.vm.kept import rewind

rig = functools.cache(lab_bugs.rig)


@pytest.fixture(autouse=True, scope="module")
def no_qemu_left():
    yield
    rewind.discard()


def bugs(kernel, names, *marks):
    return [pytest.param(kernel, name, marks=marks) for name in names]


def others(kernel, names, *marks):
    """What a kernel words itself differs most, so the rest is left to the soak."""
    worded = {*lab_bugs.logged(kernel), *lab_bugs.AS_WITH_DEBUGGING}
    return [*bugs(kernel, [name for name in names if name in worded], *marks),
            *bugs(kernel, [name for name in names if name not in worded], pytest.mark.soak)]


@pytest.mark.parametrize("kernel, name", [
    *bugs("debian-6.12", lab_bugs.seen_by("debian-6.12")),
    *others("debian-6.1", lab_bugs.seen_by("debian-6.1")),
    *others("debian-7.3", lab_bugs.seen_by("debian-7.3")),
    *others("debug", lab_bugs.seen_by("debug"), pytest.mark.debug)])
def test_the_bug_fails_and_its_twin_passes(tmp_path, kernel, name):
    bug, twin = (rig(kernel).run(lab_bugs.case(name, fixed), tmp_path, warm=True)
                 for fixed in (False, True))
    wanted = [(signature, "ulp") for signature in lab_bugs.SIGNATURES[name]]
    found = [(failure.signature, failure.blame) for failure in bug.failures]
    if kernel == "debug" and name in lab_bugs.REPORTED_AGAIN:
        del found[len(wanted):]
    assert found == wanted
    assert (bug.verdict, twin.verdict, twin.known) == ("fail", "pass", [])


@pytest.mark.parametrize("name", ["leak_holder", "leak_pd", "leak_module"])
def test_one_lost_object_is_one_bug(name):
    failures = rig("debian-6.12").run(lab_bugs.case(name), warm=True).failures
    assert len(failures) == 2 and independent(failures) == failures[:1]


def test_a_lasting_fault_ends_early_under_a_ulp_that_retries_with_pauses(run_json):
    result = run_json(lab_bugs.HERE / "lab", "-f", f"{lab_bugs.case('retries').rules[0]},times=-1")
    assert result["verdict"] == "pass" and "ended early" in result["notes"][0]
    assert result["faults"][0]["injected"] > 20 and result["guest_seconds"] < 20


@pytest.mark.soak
def test_retries_after_a_fault_are_a_storm_only_if_they_come_quickly():
    bug, twin = (rig("debian-6.12").run(lab_bugs.case("storms_with_pauses", fixed))
                 for fixed in (False, True))
    assert [failure.signature for failure in bug.failures] == lab_bugs.SIGNATURES["storms"]
    assert twin.verdict == "pass"


@pytest.mark.soak
def test_saving_a_long_trace_is_no_storm(run_json):
    result = run_json("rds", "--kernel=debian-7.3", "--census",
                      "--patch", known_bugs.FIXES / "rds-flush-paths-at-unload.patch",
                      "-f", "cq_overflow.a:device=server0,phase=run,queue=send",
                      "-f", "drop_cm:device=client0,phase=recover,message=rtu,times=-1,after=a")
    ended, began = (float(re.search(rf"([\d.]+)\] rxe-fi: {text}", result["text"])[1])
                    for text in ("end run", "begin idle"))
    assert began - ended > 2 and "rxe-fi: storm" not in result["text"]


def run(run_json, tmp_path, name, *options, accept=()):
    (tmp_path / "known").write_text("".join(f"{line}\n" for line in accept))
    return run_json(lab_bugs.HERE / "lab", "-f", lab_bugs.case(name).rules[0], "--known", "known",
                    *options)


def test_a_known_warning_does_not_hide_the_crash_after_it(run_json, tmp_path):
    warning, crash = lab_bugs.SIGNATURES["warns_and_crashes"]
    result = run(run_json, tmp_path, "warns_and_crashes", accept=[warning])
    assert (result["status"], [item["signature"] for item in result["failures"]]) == (1, [crash])
    result = run(run_json, tmp_path, "warns_and_crashes", accept=[warning, crash])
    assert result["status"] == 0 and "all that comes after run" in result["unchecked"][0]


def test_a_broad_line_of_an_old_list_excuses_nothing(run_json, tmp_path):
    result = run(run_json, tmp_path, "waits", accept=["run never ends"])
    assert (result["status"], result["known"]) == (1, [])
    stacks = result["failures"][0]["detail"]
    assert "waits+" in stacks and "worker_thread" not in stacks


def test_a_result_says_what_went_unchecked(run_json, tmp_path):
    checked = run(run_json, tmp_path, "leak_slab")
    plain = run(run_json, tmp_path, "leak_slab", "--no-checker")
    assert (checked["verdict"], plain["verdict"]) == ("fail", "pass")
    for words in "leaked memory", "lock order", "sleeping", "undefined behaviour":
        assert [words in " ".join(result["unchecked"]) for result in (checked, plain)] == [
            False, True]


def test_a_leaked_mapping_is_counted_without_the_checker_too(run_json, tmp_path):
    result = run(run_json, tmp_path, "leak_mapping", "--no-checker")
    assert [item["signature"] for item in result["failures"]] == [
        "DMA mapping leaked on client" + lab_bugs.AFTER]


@pytest.mark.debug
def test_lockdep_stays_on_in_rds(run_json):
    result = run_json("rds", "--kernel", "debug")
    assert result["verdict"] == "pass" and not result["notes"]
    assert not any("lockdep" in known.normal(item["signature"]) for item in result["known"])
    assert "the order of the lock rds_trans_sem" in result["unchecked"]
