# SPDX-License-Identifier: GPL-2.0
"""A QEMU that has run other cases gives what a new one gives."""

import os
import signal
from pathlib import Path

import pytest

from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import rules, workload
from runner.spec.case import Case
from runner.vm.kept import rewind

PLANTED = Path(__file__).parents[1] / "planted"


@pytest.fixture(autouse=True)
def no_qemu_left():
    yield
    rewind.discard()
    assert not qemus()


def qemus():
    return [int(pid) for path in Path("/proc/self/task").glob("*/children")
            for pid in path.read_text().split()
            if Path(f"/proc/{pid}/comm").read_text().startswith("qemu")]


def case(*texts, **options):
    return Case(rules.parse_all(texts), **options)


def outcome(rig, one, folder, is_warm):
    result = rig.run(one, folder, is_warm)
    return result.verdict, result.digest


def in_one_qemu(rig, cases, folder):
    # The new QEMUs come first, since they also make the snapshots and the baselines.
    expected = [outcome(rig, one, folder, False) for one in cases]
    assert len(set(expected)) == len(cases)
    pids = set()
    for one, wanted in zip(cases, expected):
        assert outcome(rig, one, folder, True) == wanted
        pids.update(qemus())
    assert len(pids) == 1
    return [verdict for verdict, _ in expected]


def test_cases_from_different_snapshots_keep_their_digests(tmp_path):
    verdicts = in_one_qemu(Rig(Target(), workload.find("rnbd")), [
        case("wc_error:device=client0,nth=3"),
        case("fail_verb:device=client0,verb=create_qp,phase=setup"),
        case("fail_verb:device=client0,verb=post_send,caller=rtrs_clt_write_req,phase=run"),
        case("device_reset:device=server0,direction=rx,phase=teardown"),
        case("drop:device=client0,nth=4", seed=5, census=True),
        case("fail_verb:device=server0,verb=alloc_pd,phase=load"),
    ], tmp_path)
    assert {"pass", "fail"} <= set(verdicts)


def test_a_case_may_outlast_the_timers_of_qemus_block_layer(tmp_path):
    cases = [case(), case(idle=700)]
    assert in_one_qemu(Rig(Target(), workload.find("rnbd")), cases, tmp_path) == ["pass"] * 2


def test_a_qemu_goes_on_after_a_panic(tmp_path):
    rig = Rig(Target(patches=(PLANTED / "panic.patch",)), workload.find("rnbd"))
    cases = [case("drop:device=client0,nth=4", seed=seed) for seed in (1, 2)]
    assert in_one_qemu(rig, cases, tmp_path) == ["fail", "fail"]


def test_a_qemu_that_was_killed_between_cases_is_replaced(tmp_path):
    rig, one = Rig(Target(), workload.find("rnbd")), case("wc_error:device=client0,nth=3")
    first = outcome(rig, one, tmp_path, False)
    assert outcome(rig, one, tmp_path, True) == first
    pid, = qemus()
    os.kill(pid, signal.SIGKILL)
    assert outcome(rig, one, tmp_path, True) == first and first[0] == "pass"


def test_a_case_with_two_cpus_gets_a_new_qemu_and_leaves_the_kept_one(tmp_path):
    one = case("wc_error:device=client0,nth=3")
    single, double = (Rig(Target(cpus=cpus), workload.find("rnbd")) for cpus in (1, 2))
    expected = outcome(double, one, tmp_path, False)
    single.baseline(one)
    outcome(single, one, tmp_path, True)
    kept, = qemus()
    assert outcome(double, one, tmp_path, True) == expected and qemus() == [kept]
