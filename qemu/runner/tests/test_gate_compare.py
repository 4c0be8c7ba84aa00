# SPDX-License-Identifier: GPL-2.0
"""The rules by which a failure is new, old or undecided. A function stands in for each side."""

import dataclasses
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner.gate import outcome
from runner.gate.change import NEW, OLD, Hunk
from runner.gate.compare import Comparison, key
from runner.gate.lines import Line
from runner.gate.outcome import Doubt, Outcome
from runner.gate.pair import Pair
from runner.gate.side import Seen
from runner.gate.spots import Spot
from runner.gate.summary import Summary
from runner.sweep.job import Fault, Job
from runner.verdict.failure import Failure

# The arcs of every case, and those of an error path in the function "edited".
NORMAL, CHANGED_PATH = 1, 2

CRASH = Failure("kernel", "BUG in other", crash=True, is_fatal=True, functions=("other",))
WARNING = Failure("kernel", "WARNING in other", crash=True, functions=("other",))
CORRUPTION = Failure("kernel", "KASAN slab-use-after-free in close_it", crash=True)
LEAK = Failure("leaks", "PD leaked from open_it")
HANG = Failure("recovery", "run hangs in waits", functions=("waits",))
RUN_FAILS = Failure("recovery", "run fails", "baseline", is_placed=False)


def vague(fault):
    return Failure("teardown", f"unload fails after {fault}", is_placed=False)


def call(caller, nth=1):
    return Fault("fail_verb", (("caller", caller), ("nth", str(nth))))


FLUSH, DROP = Fault("flush", ()), Fault("drop", ())


def job(*faults, **fields):
    return Job("lab", faults, **{"seed": 0, "cpus": 1, **fields})


def caller(case):
    return dict(case.faults[-1].settings).get("caller") if case.faults else None


class FakeSide:
    def __init__(self, fails):
        self.fails, self.seen = fails, {}
        self.probes = SimpleNamespace(normal=NORMAL, functions={}, of=lambda goal: CHANGED_PATH)

    def base(self, variant=""):
        return job(variant=variant)

    def plainness(self, seen):
        return seen.job.seed, len(seen.job.faults)

    def start(self, jobs):
        jobs = list(jobs)
        for one in jobs:
            arcs = NORMAL | (CHANGED_PATH if caller(one) == "edited" else 0)
            self.seen[one.id] = Seen(one, arcs, tuple(self.fails(one) or ()),
                                     SimpleNamespace(note="", fired=True))
        return lambda: [self.seen[one.id] for one in jobs]


class FakePair(Pair):
    spots = SimpleNamespace(changed=[Spot("a.c", Hunk(range(0), range(0)), (["goal"], ["goal"]))],
                            functions={"edited", "helper"})

    def slowed(self, case):
        return []


def pair_of(old, new, renames=None):
    renames = renames or {}
    change = SimpleNamespace(
        one_sided={"helper", *renames, *renames.values()}, name_across=lambda side, name: name,
        with_old_names=lambda text: " ".join(renames.get(word, word) for word in text.split(" ")))
    return FakePair(change, [FakeSide(old), FakeSide(new)])


def compare(old, new, *jobs, side=NEW, renames=None):
    """For each signature that differs, whether that is sure."""
    pair = pair_of(old, new, renames)
    pair.run(OLD, [job(), *jobs])
    return {found.failure.signature: not found.doubt
            for found in Comparison(pair, side).differences()}


def never(case):
    return []


def when(test, *failures):
    return lambda case: list(failures) if test(case) else []


def either(*sides):
    return lambda case: [failure for side in sides for failure in side(case)]


def under(fault, *failures):
    return when(lambda case: fault in case.faults, *failures)


def in_call(name, *failures):
    return when(lambda case: caller(case) == name, *failures)


def test_what_both_sides_do_is_not_new():
    assert compare(under(FLUSH, LEAK), under(FLUSH, LEAK), job(FLUSH)) == {}


def test_what_only_the_new_code_does_is_new_and_the_reverse_is_fixed():
    sides = never, under(FLUSH, LEAK)
    assert compare(*sides, job(FLUSH)) == {LEAK.signature: True}
    assert compare(*sides, job(FLUSH), side=OLD) == {}
    assert compare(*sides[::-1], job(FLUSH), side=OLD) == {LEAK.signature: True}


@pytest.mark.parametrize("old, is_new", [
    (when(lambda case: case.variant == "plain", RUN_FAILS), True),
    (under(FLUSH, dataclasses.replace(RUN_FAILS, signature="run fails after flush", blame="ulp")),
     True),
    (when(lambda case: case.seed == 2 and not case.variant, RUN_FAILS), False)])
def test_a_failure_with_no_fault_is_old_only_with_no_fault_in_the_same_variant(old, is_new):
    new = either(when(lambda case: not case.variant, RUN_FAILS),
                 when(lambda case: case.variant, *old(job(variant="plain"))))
    assert compare(old, new, job(variant="plain"), job(FLUSH)) == (
        {"run fails": True} if is_new else {})


def test_a_crash_that_took_a_fault_is_new_when_it_takes_none():
    plain = dataclasses.replace(CRASH, blame="baseline")
    assert compare(under(FLUSH, CRASH), lambda case: [plain], job(FLUSH)) == {CRASH.signature: True}


@pytest.mark.parametrize("old_case", [job(call("a")), job(FLUSH)], ids=["call", "device"])
@pytest.mark.parametrize("new_case", [job(call("b")), job(DROP)], ids=["call", "device"])
def test_a_leak_on_one_error_path_does_not_excuse_one_on_another(old_case, new_case):
    old = under(old_case.faults[0], LEAK)
    assert compare(old, either(old, under(new_case.faults[0], LEAK)), old_case, new_case) == {
        LEAK.signature: True}


def test_a_leak_that_has_moved_to_the_next_call_is_old():
    assert compare(under(call("a", 3), LEAK), under(call("a", 2), LEAK), job(call("a", 2))) == {}


def test_a_leak_after_a_qp_failed_is_not_the_leak_without():
    mapping = Failure("leaks", "DMA mapping leaked from map_it")
    after = dataclasses.replace(mapping, signature=f"{mapping.signature} after a QP failed")
    assert compare(under(DROP, after), under(DROP, mapping), job(DROP)) == {mapping.signature: True}


@pytest.mark.parametrize("fault, is_new", [(DROP, True), (Fault("flush", (("nth", "9"),)), False)])
def test_a_signature_without_a_function_is_old_only_after_the_same_kind_of_fault(fault, is_new):
    old = under(fault, vague(fault.kind))
    assert compare(old, either(old, under(FLUSH, vague("flush"))), job(fault), job(FLUSH)) == (
        {"unload fails after flush": True} if is_new else {})


@pytest.mark.parametrize("name, is_new", [("edited", True), ("b", False)])
def test_an_old_crash_does_not_excuse_one_that_a_changed_error_path_leads_to(name, is_new):
    old = in_call("a", CRASH)
    assert compare(old, either(old, in_call(name, CRASH)), job(call("a")), job(call(name))) == (
        {CRASH.signature: True} if is_new else {})


def test_an_old_race_that_comes_once_on_a_changed_error_path_is_old():
    old = under(FLUSH, WARNING)
    new = either(old, when(lambda case: caller(case) == "edited" and not case.seed, WARNING))
    assert compare(old, new, job(FLUSH), job(call("edited"))) == {}


@pytest.mark.parametrize("seeds, is_sure", [({0}, False), ({0, 5}, False), ({0, 1, 2}, True),
                                            ({0, 3, 5, 9}, True)])
def test_a_failure_that_comes_seldom_is_undecided(seeds, is_sure):
    new = when(lambda case: case.faults and case.seed in seeds, WARNING)
    assert compare(never, new, job(FLUSH)) == {WARNING.signature: is_sure}


@pytest.mark.parametrize("old", [CRASH, HANG, CORRUPTION])
def test_a_failure_is_undecided_where_the_old_code_did_not_get_through(old):
    assert compare(under(FLUSH, old), under(FLUSH, LEAK), job(FLUSH)) == {LEAK.signature: False}


def test_what_follows_corruption_that_both_have_is_undecided():
    assert compare(under(FLUSH, CORRUPTION), under(FLUSH, CORRUPTION, LEAK), job(FLUSH)) == {
        LEAK.signature: False}


@pytest.mark.parametrize("failure", [dataclasses.replace(CRASH, signature="NULL dereference in f"),
                                     HANG])
@pytest.mark.parametrize("function, is_sure", [("edited", True), ("elsewhere", False)])
def test_a_crash_or_hang_in_changed_code_is_new_whatever_the_old_did(failure, function, is_sure):
    failure = dataclasses.replace(failure, functions=("f", function))
    assert compare(under(FLUSH, CORRUPTION), under(FLUSH, failure), job(FLUSH)) == {
        failure.signature: is_sure}


def test_a_cure_is_not_doubted_for_the_corruption_behind_it():
    assert compare(under(FLUSH, CRASH), under(FLUSH, CORRUPTION), job(FLUSH), side=OLD) == {
        CRASH.signature: True}
    assert compare(under(FLUSH, CRASH), under(FLUSH, vague("flush")), job(FLUSH), side=OLD) == {}


def test_a_renamed_function_keeps_its_bugs():
    renamed = dataclasses.replace(LEAK, signature="PD leaked from open_that")
    sides = under(call("a", 2), LEAK), under(call("a"), renamed)
    assert compare(*sides, job(call("a")), renames={"open_that": "open_it"}) == {}
    assert compare(*sides, job(call("a"))) == {renamed.signature: True}


@pytest.mark.parametrize("function, is_new", [("helper", False), ("elsewhere", True)])
def test_code_that_moves_into_a_new_function_keeps_its_bugs(function, is_new):
    old, new = (Failure("leaks", f"PD leaked from {name}") for name in ("edited", function))
    assert bool(compare(under(FLUSH, old), under(FLUSH, new), job(FLUSH))) == is_new


def test_a_failure_in_a_case_that_only_the_new_code_ran_counts():
    pair = pair_of(never, under(FLUSH, LEAK))
    pair.new.start([job(FLUSH)])
    assert [found.failure for found in Comparison(pair, NEW).differences()] == [LEAK]


def test_a_failure_that_only_another_seed_shows_counts():
    new = either(under(FLUSH, LEAK), when(lambda case: case.seed == 1, WARNING))
    assert compare(never, new, job(FLUSH)) == {LEAK.signature: True, WARNING.signature: False}


def test_many_excused_cases_do_not_hide_one_that_is_not():
    cases = [job(call(name)) for name in "abcdef"]
    old = when(lambda case: case.seed and caller(case) in list("abcde"), LEAK)
    assert compare(old, when(caller, LEAK), *cases) == {LEAK.signature: True}


def test_a_spin_is_the_same_wherever_it_was_interrupted():
    signatures = "CPU spins in store", "CPU spins in write after flush on client", "BUG in store"
    assert [key(Failure("kernel", text)) for text in signatures] == [
        "CPU spins", "CPU spins", "BUG in store"]


@pytest.mark.parametrize("before, after, errors, undecided", [
    ({}, {"note": "broken"}, 1, 0), ({"note": "broken"}, {"note": "broken"}, 0, 0),
    ({"note": "QEMU ended"}, {"note": "QEMU ended", "is_lost": True}, 1, 0),
    ({}, {"is_whole": False}, 0, 1), ({"is_whole": False}, {"is_whole": False}, 0, 0)])
def test_a_case_that_the_new_code_did_not_get_through_whole_is_reported(
        monkeypatch, before, after, errors, undecided):
    def seen(note="", **fields):
        return Seen(job(), 0, (), SimpleNamespace(note=note), **fields)

    monkeypatch.setattr(outcome, "_doubt", lambda *words: words)
    side = SimpleNamespace(load=SimpleNamespace(name="lab"),
                           rig=SimpleNamespace(blind_spots=lambda kmemleak: []))
    found = outcome.of(None, [SimpleNamespace(twins=[(seen(**before), seen(**after))], new=side)],
                       [], [], [], [])
    assert (len(found.errors), len(found.undecided)) == (errors, undecided)


DOUBT, UNRUN = Doubt("lab", "BUG in f", "why", "command"), Line("a.c", 1, False, why="why")


@pytest.mark.parametrize("fields, accepts_unrun, verdict, status", [
    ({}, False, "pass", 0), ({"lines": [UNRUN]}, False, "not-run", 3),
    ({"lines": [UNRUN]}, True, "pass", 0), ({"undecided": [DOUBT]}, False, "undecided", 3),
    ({"undecided": [DOUBT], "lines": [UNRUN]}, True, "undecided", 3),
    ({"errors": [DOUBT], "undecided": [DOUBT]}, True, "error", 2),
    ({"new": ["a finding"], "errors": [DOUBT]}, True, "fail", 1)])
def test_only_a_change_with_nothing_in_doubt_passes(fields, accepts_unrun, verdict, status):
    found = dataclasses.replace(Outcome(None, [], [], [], [], [], [], {}), **fields)
    summary = Summary(found, Path(), accepts_unrun)
    assert (summary.verdict, summary.status) == (verdict, status)


@pytest.mark.parametrize("variant, found", [("", {}), ("plain", {"WARNING in other": True})])
def test_a_race_without_a_fault_is_looked_for_with_other_seeds_in_its_variant(variant, found):
    race = dataclasses.replace(WARNING, blame="baseline")
    old = when(lambda case: not case.faults and (case.seed, case.variant) == (7, variant), race)
    assert compare(old, under(FLUSH, race), job(FLUSH)) == found
