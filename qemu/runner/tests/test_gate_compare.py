# SPDX-License-Identifier: GPL-2.0
"""Which cases on the other side a case is held against."""

from types import SimpleNamespace

import pytest

from runner.build.places import Frame
from runner.gate.change import NEW, OLD
from runner.gate.compare import doubt, key, may_share
from runner.gate.survey import stops_by_line
from runner.sweep.census import Census
from runner.sweep.job import Fault, Job
from runner.sweep.visits import Visit, Visits
from runner.verdict.failure import Failure

CRASH = Failure("kernel", "BUG in open_it", is_fatal=True)
CORRUPTION = Failure("kernel", "KASAN slab-use-after-free in close_it")
LEAK = Failure("leaks", "PD leaked from open_it")
UNLOAD = Failure("teardown", "unload fails after a fault", is_placed=False)
STUCK = Failure("recovery", "no recovery: probe keeps failing, open_it waits")


def job(kinds):
    return Job("lab", tuple(Fault(kind, ()) for kind in kinds.split()), 0, 1)


@pytest.mark.parametrize("failure, here, there, is_shared", [
    (CRASH, "fail_verb", "flush", True),
    (LEAK, "flush", "drop", True),
    (LEAK, "fail_verb", "fail_verb", False),
    (STUCK, "fail_verb", "fail_verb", False),
    (STUCK, "flush", "device_dead", False),
    (UNLOAD, "refuse_connect", "device_dead", False),
    (UNLOAD, "refuse_connect", "refuse_connect", True),
    (UNLOAD, "flush", "flush stall", True),
    (UNLOAD, "", "flush", True)])
def test_a_vague_signature_counts_only_after_a_like_fault(failure, here, there, is_shared):
    assert may_share(failure, job(here), job(there)) == is_shared


@pytest.mark.parametrize("side, other, is_doubted", [
    (OLD, CORRUPTION, False), (OLD, UNLOAD, True), (NEW, CORRUPTION, True), (NEW, LEAK, False)])
def test_a_crash_is_one_sides_only_if_the_other_got_through(side, other, is_doubted):
    twins = {number: SimpleNamespace(failures=(failure,), record=SimpleNamespace(note=""))
             for number, failure in [(side, CRASH), (1 - side, other)]}
    assert bool(doubt(twins, side, CRASH)) == is_doubted


def test_a_spin_is_the_same_wherever_it_was_interrupted():
    signatures = "CPU spins in store", "CPU spins in write after flush on client", "BUG in store"
    assert [key(Failure("kernel", text)) for text in signatures] == [
        "CPU spins", "CPU spins", "BUG in store"]


def test_a_stall_at_a_call_does_not_count_the_inline_functions_other_callers():
    visits = Visits()
    visits.stops = [Visit(time, "u.h:5", "", frames=(Frame("g", "u.h", 5), Frame("f", "u.c", line)))
                    for time, line in enumerate([10, 10, 10, 20])]
    places = SimpleNamespace(aim=lambda frame, allocations: f"{frame.file}:{frame.line}")
    stops = stops_by_line({"run": Census([], visits)}, places)
    assert stops["u.c", 20] == [(3, "u.c:20", "run", 1)]
    assert stops["u.h", 5] == [(0, "u.h:5", "run", 1), (1, "u.h:5", "run", 2)]
