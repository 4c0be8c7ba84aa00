# SPDX-License-Identifier: GPL-2.0
"""The rules by which a failure is new, old or undecided. A function stands in for each side."""

import dataclasses
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner.change.edits import NEW, OLD, Hunk
from runner.change.lines import Line
from runner.change.pair import Pair
from runner.change.side import Side
from runner.change.spots import Spot
from runner.objectives.gate import answer
from runner.objectives.gate.answer import Answer, Doubt, Extent
from runner.objectives.gate.compare import Comparison
from runner.objectives.gate.summary import Summary
from runner.search.candidate import Candidate, Fault
from runner.search.outcome import Outcome
from runner.verdict.failure import FROM, SPINS, WAITS, Failure, Signature

# The arcs of every case, and those of an error path in the function "edited".
NORMAL, CHANGED_PATH = 1, 2


def leak(function, what="PD", **more):
    return Failure("leaks", Signature(f"{what} leaked", function, FROM, **more))


CRASH = Failure("kernel", Signature("BUG", "other"), crash=True, is_fatal=True,
                functions=("other",))
WARNING = Failure("kernel", Signature("WARNING", "other"), crash=True, functions=("other",))
CORRUPTION = Failure("kernel", Signature("KASAN slab-use-after-free", "close_it"), crash=True,
                     corrupts=True)
LEAK = leak("open_it")
HANG = Failure("recovery", Signature("run hangs", "waits"), functions=("waits",))
RUN_FAILS = Failure("recovery", Signature("run fails"), "baseline", is_placed=False)


def vague(fault):
    return Failure("teardown", Signature("unload fails", fault=fault), is_placed=False)


def call(caller, nth=1):
    return Fault("fail_verb", (("caller", caller), ("nth", str(nth))))


FLUSH, DROP = Fault("flush", ()), Fault("drop", ())


def run(*faults, **fields):
    return Candidate("lab", faults, **{"seed": 0, "cpus": 1, **fields})


def caller(case):
    return dict(case.faults[-1].settings).get("caller") if case.faults else None


def side_of(number, fails):
    def run_alone(case):
        arcs = NORMAL | (CHANGED_PATH if caller(case) == "edited" else 0)
        return Outcome(case, tuple(fails(case) or ()), arcs)

    def submit(function, case):
        return SimpleNamespace(result=lambda: function(case))

    statements = SimpleNamespace(normal=NORMAL, functions={}, arcs_of=lambda goal: CHANGED_PATH)
    executor = SimpleNamespace(statements=statements, baseline=run(), run_alone=run_alone,
                               recall=lambda case: None)
    return Side(number, None, executor, SimpleNamespace(submit=submit))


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
    return FakePair(change, [side_of(OLD, old), side_of(NEW, new)])


def compare(old, new, *jobs, side=NEW, renames=None):
    """For each signature that differs, whether that is sure."""
    pair = pair_of(old, new, renames)
    pair.run(OLD, [run(), *jobs])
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
    assert compare(under(FLUSH, LEAK), under(FLUSH, LEAK), run(FLUSH)) == {}


def test_what_only_the_new_code_does_is_new_and_the_reverse_is_fixed():
    sides = never, under(FLUSH, LEAK)
    assert compare(*sides, run(FLUSH)) == {LEAK.signature: True}
    assert compare(*sides, run(FLUSH), side=OLD) == {}
    assert compare(*sides[::-1], run(FLUSH), side=OLD) == {LEAK.signature: True}


@pytest.mark.parametrize("old, is_new", [
    (when(lambda case: case.variant == "plain", RUN_FAILS), True),
    (under(FLUSH, dataclasses.replace(RUN_FAILS, name=Signature("run fails", fault="flush"),
                                      blame="ulp")),
     True),
    (when(lambda case: case.seed == 2 and not case.variant, RUN_FAILS), False)])
def test_a_failure_with_no_fault_is_old_only_with_no_fault_in_the_same_variant(old, is_new):
    new = either(when(lambda case: not case.variant, RUN_FAILS),
                 when(lambda case: case.variant, *old(run(variant="plain"))))
    assert compare(old, new, run(variant="plain"), run(FLUSH)) == (
        {"run fails": True} if is_new else {})


def test_a_crash_that_took_a_fault_is_new_when_it_takes_none():
    plain = dataclasses.replace(CRASH, blame="baseline")
    assert compare(under(FLUSH, CRASH), lambda case: [plain], run(FLUSH)) == {CRASH.signature: True}


@pytest.mark.parametrize("old_case", [run(call("a")), run(FLUSH)], ids=["call", "device"])
@pytest.mark.parametrize("new_case", [run(call("b")), run(DROP)], ids=["call", "device"])
def test_a_leak_on_one_error_path_does_not_excuse_one_on_another(old_case, new_case):
    old = under(old_case.faults[0], LEAK)
    assert compare(old, either(old, under(new_case.faults[0], LEAK)), old_case, new_case) == {
        LEAK.signature: True}


def test_a_leak_that_has_moved_to_the_next_call_is_old():
    assert compare(under(call("a", 3), LEAK), under(call("a", 2), LEAK), run(call("a", 2))) == {}


def test_a_leak_after_a_qp_failed_is_not_the_leak_without():
    mapping = leak("map_it", "DMA mapping")
    after = leak("map_it", "DMA mapping", after_qp_error=True)
    assert compare(under(DROP, after), under(DROP, mapping), run(DROP)) == {mapping.signature: True}


@pytest.mark.parametrize("fault, is_new", [(DROP, True), (Fault("flush", (("nth", "9"),)), False)])
def test_a_signature_without_a_function_is_old_only_after_the_same_kind_of_fault(fault, is_new):
    old = under(fault, vague(fault.kind))
    assert compare(old, either(old, under(FLUSH, vague("flush"))), run(fault), run(FLUSH)) == (
        {"unload fails after flush": True} if is_new else {})


@pytest.mark.parametrize("name, is_new", [("edited", True), ("b", False)])
def test_an_old_crash_does_not_excuse_one_that_a_changed_error_path_leads_to(name, is_new):
    old = in_call("a", CRASH)
    assert compare(old, either(old, in_call(name, CRASH)), run(call("a")), run(call(name))) == (
        {CRASH.signature: True} if is_new else {})


def test_an_old_race_that_comes_once_on_a_changed_error_path_is_old():
    old = under(FLUSH, WARNING)
    new = either(old, when(lambda case: caller(case) == "edited" and not case.seed, WARNING))
    assert compare(old, new, run(FLUSH), run(call("edited"))) == {}


@pytest.mark.parametrize("seeds, is_sure", [({0}, False), ({0, 5}, False), ({0, 1, 2}, True),
                                            ({0, 3, 5, 9}, True)])
def test_a_failure_that_comes_seldom_is_undecided(seeds, is_sure):
    new = when(lambda case: case.faults and case.seed in seeds, WARNING)
    assert compare(never, new, run(FLUSH)) == {WARNING.signature: is_sure}


@pytest.mark.parametrize("old", [CRASH, HANG, CORRUPTION])
def test_a_failure_is_undecided_where_the_old_code_did_not_get_through(old):
    assert compare(under(FLUSH, old), under(FLUSH, LEAK), run(FLUSH)) == {LEAK.signature: False}


def test_what_follows_corruption_that_both_have_is_undecided():
    assert compare(under(FLUSH, CORRUPTION), under(FLUSH, CORRUPTION, LEAK), run(FLUSH)) == {
        LEAK.signature: False}


@pytest.mark.parametrize("failure", [CRASH, HANG])
@pytest.mark.parametrize("function, is_sure", [("edited", True), ("elsewhere", False)])
def test_a_crash_or_hang_in_changed_code_is_new_whatever_the_old_did(failure, function, is_sure):
    failure = dataclasses.replace(failure, functions=("f", function))
    assert compare(under(FLUSH, CORRUPTION), under(FLUSH, failure), run(FLUSH)) == {
        failure.signature: is_sure}


def test_a_cure_is_not_doubted_for_the_corruption_behind_it():
    assert compare(under(FLUSH, CRASH), under(FLUSH, CORRUPTION), run(FLUSH), side=OLD) == {
        CRASH.signature: True}
    assert compare(under(FLUSH, CRASH), under(FLUSH, vague("flush")), run(FLUSH), side=OLD) == {}


def test_a_renamed_function_keeps_its_bugs():
    renamed = leak("open_that")
    sides = under(call("a", 2), LEAK), under(call("a"), renamed)
    assert compare(*sides, run(call("a")), renames={"open_that": "open_it"}) == {}
    assert compare(*sides, run(call("a"))) == {renamed.signature: True}


@pytest.mark.parametrize("function, is_new", [("helper", False), ("elsewhere", True)])
def test_code_that_moves_into_a_new_function_keeps_its_bugs(function, is_new):
    old, new = leak("edited"), leak(function)
    assert bool(compare(under(FLUSH, old), under(FLUSH, new), run(FLUSH))) == is_new


def test_a_failure_in_a_case_that_only_the_new_code_ran_counts():
    pair = pair_of(never, under(FLUSH, LEAK))
    pair.new.start([run(FLUSH)])()
    assert [found.failure for found in Comparison(pair, NEW).differences()] == [LEAK]


def test_a_failure_that_only_another_seed_shows_counts():
    new = either(under(FLUSH, LEAK), when(lambda case: case.seed == 1, WARNING))
    assert compare(never, new, run(FLUSH)) == {LEAK.signature: True, WARNING.signature: False}


def test_many_excused_cases_do_not_hide_one_that_is_not():
    cases = [run(call(name)) for name in "abcdef"]
    old = when(lambda case: case.seed and caller(case) in list("abcde"), LEAK)
    assert compare(old, when(caller, LEAK), *cases) == {LEAK.signature: True}


def test_a_spin_or_a_waiting_task_is_the_same_wherever_it_was_met():
    names = (Signature(SPINS, "store"), Signature(SPINS, "write", fault="flush on client"),
             Signature("no recovery", "connect", WAITS), Signature("BUG", "store"))
    assert [str(name.stable) for name in names] == [SPINS, SPINS, "no recovery", "BUG in store"]


def test_the_leaks_that_a_new_leak_holds_are_not_new_by_themselves():
    held = dataclasses.replace(leak("fill_it", "memory"), is_held=True)
    assert compare(never, under(FLUSH, held, LEAK), run(FLUSH)) == {LEAK.signature: True}
    assert compare(under(FLUSH, LEAK), under(FLUSH, held, LEAK), run(FLUSH)) == {
        held.signature: True}


@pytest.mark.parametrize("before, after, errors, undecided", [
    ({}, {"error": "broken"}, 1, 0), ({"error": "broken"}, {"error": "broken"}, 0, 0),
    ({"error": "QEMU ended"}, {"error": "QEMU ended", "is_lost": True}, 1, 0),
    ({}, {"is_whole": False}, 0, 1), ({"is_whole": False}, {"is_whole": False}, 0, 0)])
def test_a_case_that_the_new_code_did_not_get_through_whole_is_reported(
        monkeypatch, before, after, errors, undecided):
    monkeypatch.setattr(answer, "_doubt", lambda *words: words)
    side = SimpleNamespace(base=run, rig=SimpleNamespace(blind_spots=lambda kmemleak: []))
    pair = SimpleNamespace(twins=[(Outcome(run(), **before), Outcome(run(), **after))], new=side,
                           change=None)
    found = answer.of([pair], [], [], [], [], None)
    assert (len(found.errors), len(found.undecided)) == (errors, undecided)


DOUBT, UNRUN = Doubt("lab", "BUG in f", "why", "command"), Line("a.c", 1, False, why="why")


@pytest.mark.parametrize("fields, accepts_unrun, verdict, status", [
    ({}, False, "pass", 0), ({"lines": [UNRUN]}, False, "not-run", 3),
    ({"lines": [UNRUN]}, True, "pass", 0), ({"undecided": [DOUBT]}, False, "undecided", 3),
    ({"undecided": [DOUBT], "lines": [UNRUN]}, True, "undecided", 3),
    ({"errors": [DOUBT], "undecided": [DOUBT]}, True, "error", 2),
    ({"new": [LEAK], "errors": [DOUBT]}, True, "fail", 1)])
def test_only_a_change_with_nothing_in_doubt_passes(fields, accepts_unrun, verdict, status):
    found = dataclasses.replace(Answer(None, [], [], [], [], [], 0, {}, Extent(0, 0, 0, 0)),
                                **fields)
    summary = Summary(found, Path(), accepts_unrun)
    assert (summary.verdict, summary.status) == (verdict, status)


@pytest.mark.parametrize("variant, found", [("", {}), ("plain", {"WARNING in other": True})])
def test_a_race_without_a_fault_is_looked_for_with_other_seeds_in_its_variant(variant, found):
    race = dataclasses.replace(WARNING, blame="baseline")
    old = when(lambda case: not case.faults and (case.seed, case.variant) == (7, variant), race)
    assert compare(old, under(FLUSH, race), run(FLUSH)) == found
