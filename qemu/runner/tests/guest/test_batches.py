# SPDX-License-Identifier: GPL-2.0
"""Faults that share a guest strike as they would alone, and are checked as they would be."""

import itertools

import lab_bugs
import pytest

from runner.run.modules import Target
from runner.search.candidate import Fault
from runner.search.guests import GuestExecutor
from runner.spec import workload
from runner.vm.kept import rewind


@pytest.fixture(autouse=True, scope="module")
def no_qemu_left():
    yield
    rewind.discard()


def cases(executor, kind, phase, *settings):
    return [executor.baseline._replace(faults=(Fault(kind, tuple(one.items()), phase),))
            for one in settings]


@pytest.mark.parametrize("name, phase", [
    *itertools.product(["rnbd", "nvme", "nfs", "srp", "iser"], ["setup", "run"]),
    # These keep their connection through a teardown.
    ("rds", "run"), ("smc", "run")])
def test_each_workload_gets_through_a_batch(name, phase):
    executor = GuestExecutor(Target(), workload.find(name), 0)
    batch = cases(executor, "drop", phase, {"nth": "2"}, {"nth": "3"})
    assert [(one.verdict, one.is_batched) for one in executor.run(batch)] == [("pass", True)] * 2


def lab_case(executor, name, fixed):
    return cases(executor, "fail_verb", "run", lab_bugs.case(name, fixed).rules[0].settings)[0]


@pytest.mark.parametrize("name", ["leak_slab", "hits_bug", "warns", "waits", "timer_left"])
def test_the_one_fault_that_has_a_bug_fails_alone_and_the_others_pass(name):
    executor = GuestExecutor(Target(), workload.find(lab_bugs.HERE / "lab"), 0)
    batch = [lab_case(executor, other, fixed=True) for other in ("overrun", "leak_id", "traps")]
    outcomes = executor.run([*batch[:2], lab_case(executor, name, fixed=False), batch[2]])
    assert [[failure.signature for failure in one.failures] for one in outcomes] == [
        [], [], lab_bugs.SIGNATURES[name], []]
    assert outcomes[0].is_batched and not outcomes[2].is_batched


def test_each_round_has_the_coverage_that_its_case_has_alone():
    executor = GuestExecutor(Target(), workload.find(lab_bugs.HERE / "lab"), 0)
    batch = [lab_case(executor, name, fixed=True) for name in ("overrun", "leak_id", "leak_pd")]
    together = executor.run(batch)
    assert all(one.is_batched for one in together) and len({one.arcs for one in together}) == 3
    assert [one.arcs for one in together] == [executor.run_alone(case).arcs for case in batch]


@pytest.mark.debug
def test_a_batch_ends_with_one_scan_by_kmemleak():
    executor = GuestExecutor(Target("debug"), workload.find(lab_bugs.HERE / "lab"), 0)
    batch = [lab_case(executor, name, fixed=True)._replace(kmemleak=True)
             for name in ("overrun", "leak_id")]
    assert [(one.verdict, one.is_batched) for one in executor.run(batch)] == [("pass", True)] * 2
