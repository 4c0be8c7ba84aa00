# SPDX-License-Identifier: GPL-2.0
"""The shipped scenarios hold, and owe that to their rules."""

import re
from pathlib import Path

import pytest

from runner import paths
from runner.spec import scenario

NAMES = scenario.names()
RULES = [(each.name, rule.name) for each in scenario.shipped() for rule in each.rules(False)]
ONLY_FOR_6_1 = "drop.acks"
RDS_UNLOAD_FIX = paths.ROOT / "qemu/patches/fixes/rds-flush-paths-at-unload.patch"
DIAGNOSTICS = pytest.mark.parametrize("flags", [[], ["--diagnostics"]], ids=["stock", "patched"])


def assert_holds(result):
    assert (result["verdict"], result["status"]) == ("pass", 0), result["failures"]
    assert result["faults"] and all(fault["injected"] for fault in result["faults"])


def without(name, unwanted, folder):
    """A copy that never mentions the rules, so that only the ULP's behaviour can fail it."""
    original = scenario.find(name)
    gone = [rule for rule in original.rules(False) if rule.name in unwanted]
    kept = [f"workload {original.workload.name}"]
    for line in original.lines:
        words = [word for word in line.words if not word.endswith("-diagnostics")]
        about = words[1] if words[0] in ("arm", "disarm", "fire") else \
            words[2] if words[:2] == ["expect", "injected"] else ""
        if not any(about and rule.is_called(about.partition(":")[0]) for rule in gone):
            kept.append(line.text)
    (folder / "copy.scenario").write_text("\n".join(kept))
    return folder / "copy.scenario"


def assert_unmet(result):
    assert (result["verdict"], result["status"]) == ("fail", 1)
    assert [failure["check"] for failure in result["failures"]] == ["expectation"]


@DIAGNOSTICS
@pytest.mark.parametrize("name", NAMES)
def test_holds(run_json, name, flags):
    assert_holds(run_json(name, *flags))


@pytest.mark.parametrize("name", NAMES)
def test_holds_on_the_older_kernel(run_json, name):
    assert_holds(run_json(name, "--kernel", "debian-6.1"))


@pytest.mark.parametrize("flags", [[], pytest.param(["--diagnostics"], marks=pytest.mark.soak)],
                         ids=["stock", "patched"])
@pytest.mark.parametrize("name", NAMES)
def test_holds_on_the_newer_kernel(run_json, name, flags):
    """Its RDS crashes at every unload, which test_known_bugs.py shows."""
    fix = ["--patch", RDS_UNLOAD_FIX] if scenario.find(name).workload.name == "rds" else []
    assert_holds(run_json(name, "--kernel", "debian-7.3", *flags, *fix))


def test_a_nak_counts_before_the_disconnect_that_follows_it(run_json):
    """If it were left to rxe's work items, the DREQ would win with one seed in six."""
    for seed in range(1, 21):
        assert_holds(run_json("rds-remote-access", "--kernel", "debian-7.3", "--seed", str(seed),
                              "--patch", RDS_UNLOAD_FIX))


@pytest.mark.soak
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("flags", [["--kernel", "debian-6.1", "--diagnostics"], ["--cpus", "2"],
                                   ["--kernel", "debug", "--diagnostics"]], ids=" ".join)
def test_holds_on_other_targets(run_json, name, flags):
    assert_holds(run_json(name, *flags))


@pytest.mark.parametrize("name", ["cq-overrun-rtrs", "cq-overrun-rds"])
def test_each_overrun_fails_the_qp_and_is_followed_by_a_reconnect(run_json, name):
    """RDS logs none of this, so its scenario cannot expect it."""
    trace = Path(run_json(name)["log"]).with_name("trace").read_text()
    overruns = trace.split("kind=cq_overflow")[1:]
    assert len(overruns) == 2
    for sequel in overruns:
        before, connected, _ = sequel.partition("message=rtu")
        assert connected and "rxe_fi_qp_error:" in before
        assert re.findall(r"event=(\w+)", before)[:2] == ["cq_err", "qp_fatal"]


@pytest.mark.parametrize("name", NAMES)
def test_fails_without_its_rules(run_json, tmp_path, name):
    result = run_json(without(name, [rule for owner, rule in RULES if owner == name], tmp_path))
    assert_unmet(result)
    assert result["faults"] == []


@pytest.mark.soak
@pytest.mark.parametrize("name, rule", [pair for pair in RULES if pair[1] != ONLY_FOR_6_1])
def test_fails_without_any_one_rule(run_json, tmp_path, name, rule):
    assert_unmet(run_json(without(name, [rule], tmp_path)))


@pytest.mark.alone
def test_two_guests_report_nothing_without_a_fault(run_json):
    result = run_json("rnbd", "--guests", "2")
    assert (result["verdict"], result["failures"]) == ("pass", [])


@pytest.mark.soak
@pytest.mark.alone
@pytest.mark.parametrize("name", ["rtrs-port-disabled", "rds-remote-access"])
def test_holds_across_two_guests(run_json, name):
    assert_holds(run_json(name, "--guests", "2"))


@pytest.fixture
def run_lines(run_json, tmp_path):
    def run(*lines):
        (tmp_path / "mine.scenario").write_text("\n".join(["workload rnbd-multipath", *lines]))
        return run_json("mine.scenario")
    return run


def test_a_fault_can_be_fired_into_running_io(run_lines):
    assert_holds(run_lines("start action paced-io 1", "wait 0.5", "fire flush:device=client0",
                           "join", 'expect log "path 0: disconnected"',
                           'expect no-log "path 1: disconnected"'))


@pytest.mark.parametrize("line, why", [
    ("expect no-log setup:", "it was logged"), ("expect injected drop 1", "injected is 0"),
])
def test_an_unmet_expectation_is_named(run_lines, line, why):
    result = run_lines("arm drop:nth=1000000", line)
    assert_unmet(result)
    assert result["failures"][0]["detail"] == f"line 3: {line}: {why}"
