# SPDX-License-Identifier: GPL-2.0
"""The sweep, --find and the gate, against an executor without guests."""

import dataclasses
import functools
import itertools
from types import SimpleNamespace

import fake
import pytest
from fake import FILE, ULP, FakeExecutor

from runner.change import spots
from runner.change.edits import NEW, OLD, Change
from runner.change.pair import Pair
from runner.change.side import Side
from runner.objectives.find import Find
from runner.objectives.gate.search import Gate, Settings
from runner.objectives.gate.summary import Summary
from runner.objectives.sweep import Sweep
from runner.objectives.wanted_line import WantedLine
from runner.results import folder as results
from runner.search.candidate import Candidate, Fault
from runner.search.census import Census
from runner.search.executor import Rounds
from runner.search.investigate import Investigation
from runner.search.loop import Limits, Workers
from runner.search.outcome import Outcome
from runner.search.plan import Scope
from runner.search.store import Store
from runner.spec.known import Known
from runner.verdict.failure import SPINS, Failure, Signature

LEAK = "memory leaked from make_queue"
LEAKY = ULP.replace('    put("make_queue"); /* undo */\n', "")
TWO_LEAKS = LEAKY.replace("int other3(void)\n{\n", 'int other3(void)\n{\n    get("other3");\n')
HARMLESS = ULP.replace("cannot make the queue", "no queue")
UNRUN = ULP.replace("this never happens", "nor this")


@pytest.fixture(scope="module")
def build(tmp_path_factory, own_cache):
    return functools.cache(lambda text: fake.Build(tmp_path_factory.mktemp("build"), text))


@pytest.fixture
def executor(build, tmp_path):
    """Those of one build share a store, as they do in the cache."""
    def make(text, **more):
        return FakeExecutor(build(text), tmp_path / build(text).folder.name, **more)
    return make


@pytest.fixture
def workers():
    with Workers(1) as one:
        yield one


@pytest.fixture
def sweep(tmp_path, workers):
    def run(executor, name="out", cases=None, shard=(1, 1), depth=1):
        settings = results.Settings(["fake"], "none", [], False, 1, 0, depth, False, ["fail_verb"],
                                    *shard)
        Sweep(tmp_path / name, settings, {"fake": executor}, lambda *_: None, print).run(
            workers, Limits(cases=cases))
        return {record.id: record for record in results.records([tmp_path / name]) if record.rules}
    return run


def test_a_sweep_counts_each_fault_of_a_batch_and_its_finding_is_one_case(executor, sweep,
                                                                          tmp_path):
    leaky = executor(LEAKY)
    records = sweep(leaky).values()
    assert len(leaky.guests) < len(records) / 2 and len(records) > 2 * fake.OTHERS
    assert {record.depth for record in records} == {1}
    failed = [record for record in records if record.verdict == "fail"]
    assert failed and all("verb=create_qp" in one.rules[0] and not one.batched for one in failed)
    found, = results.findings([tmp_path / "out"])
    assert (found.signature, len(found.rules), found.confirmed) == (LEAK, 1, True)


def test_a_sweep_in_several_sittings_or_shards_has_the_same_cases(executor, sweep):
    def verdicts(records):
        return {id: record.verdict for id, record in records.items()}

    whole = verdicts(sweep(executor(LEAKY), depth=2))
    assert [len(sweep(executor(LEAKY), "parts", 5, depth=2)) for _ in range(2)] == [5, 10]
    assert verdicts(sweep(executor(LEAKY), "parts", depth=2)) == whole
    shards = [verdicts(sweep(executor(LEAKY), f"shard{n}", shard=(n, 2), depth=2)) for n in (1, 2)]
    assert shards[0] | shards[1] == whole and sum(map(len, shards)) == len(whole)


@pytest.mark.parametrize("error, recorded", [("", "pass"), ("no room", "not-injected")])
def test_a_second_try_with_a_census_counts_only_if_it_ran(executor, sweep, error, recorded):
    one = executor(ULP)
    real = one._run_case

    def run_case(case, in_new_qemu):
        if not case.faults:
            return real(case, in_new_qemu)
        return Outcome(case, fired=case.census, is_tested=case.census, error=error * case.census)

    one._run_case = run_case
    assert [record.verdict for record in sweep(one, cases=1).values()] == [recorded]


@pytest.mark.parametrize("check, gets_faults", [("recovery", False), ("leaks", True)])
def test_a_variant_that_does_not_get_through_gets_no_faults(executor, sweep, tmp_path, check,
                                                            gets_faults):
    one = executor(ULP)
    one.variants, real = ["odd"], one._run_case

    def run_case(case, in_new_qemu):
        outcome = real(case, in_new_qemu)
        if not case.variant or case.faults:
            return outcome
        failure = Failure(check, Signature("it fails"), "baseline")
        site = {"type": "verb", "dev": "client0", "ulp": "u", "verb": "alloc_pd", "stack": "odd@u"}
        return dataclasses.replace(outcome, failures=(failure,), censuses={
            **outcome.censuses, "setup": Census([site])}, evidence=SimpleNamespace(
                save=lambda folder: folder.mkdir(parents=True) or {"it fails": ""}))

    one._run_case = run_case
    assert any(record.variant for record in sweep(one).values()) == gets_faults
    assert [found.signature for found in results.findings([tmp_path / "out"])] == ["it fails"]


def failing(verb, caller):
    return Candidate("fake", (Fault("fail_verb", (("verb", verb), ("caller", caller)), "setup"),),
                     0, 1)


PASSING = [failing("alloc_mr", f"other{number}") for number in range(4, 8)]
LEAKING = failing("create_qp", "connect_it")


def test_a_rule_that_does_not_fire_in_a_batch_is_tried_alone(executor):
    one, idle = executor(ULP), failing("alloc_pd", "nowhere")
    assert [outcome.verdict for outcome in one.run([idle, *PASSING])] == [
        "not-injected", *["pass"] * 4]
    assert one.guests == [[idle, *PASSING], [idle]]


def test_the_round_in_which_a_batch_stopped_runs_alone_and_the_rest_again(executor):
    one = executor(LEAKY)
    real = one._run_rounds
    one._run_rounds = lambda batch: Rounds(real(batch).outcomes,
                                           batch.index(LEAKING) if LEAKING in batch else None)
    outcomes = one.run([*PASSING[:2], LEAKING, *PASSING[2:]])
    assert [outcome.verdict for outcome in outcomes] == ["pass", "pass", "fail", "pass", "pass"]
    assert one.guests[1:] == [[LEAKING], PASSING]


def test_batches_shrink_where_failures_are_common(executor):
    one = executor(LEAKY)
    before = one.batch_size(LEAKING)
    for _ in range(20):
        one.run([LEAKING])
    assert before > 4 and one.batch_size(LEAKING) == 1


def test_a_batch_with_an_excused_failure_passes_but_tells_a_gate_nothing(executor):
    assert {one.verdict for one in executor(LEAKY, excused=[LEAK]).run([LEAKING, *PASSING])} == {
        "pass"}
    assert executor(LEAKY).recall(PASSING[0]) is None
    assert executor(LEAKY, excused=[LEAK]).recall(PASSING[0]).verdict == "pass"


def test_a_damaged_store_is_started_anew(tmp_path):
    store, outcome = Store(tmp_path / "db"), Outcome(LEAKING, arcs=5)
    store.put("id", outcome)
    assert store.get("id") == outcome
    (tmp_path / "db").write_bytes(b"junk" * 1000)
    assert store.get("id") is None
    store.put("id", outcome)
    assert store.witnesses() == [outcome]


def test_find_goes_straight_to_the_call_and_the_errno_of_a_line(executor, workers):
    search = Find(executor(ULP), Scope(), WantedLine("cannot make the queue: -110"))
    found = search.run(workers, Limits(cases=100))
    assert search.cases <= 2 and found.line == "cannot make the queue: -110"
    assert found.candidate.rules == ["fail_verb:verb=create_cq,errno=ETIMEDOUT"]


def test_find_gives_up_at_its_limit(executor, workers):
    search = Find(executor(ULP), Scope(), WantedLine("this never happens"))
    assert (search.run(workers, Limits(cases=5)), search.cases) == (None, 5) and search.left


@pytest.fixture
def gate(build, executor, workers, tmp_path, monkeypatch):
    numbers = itertools.count()

    def run(old, new, limits=Limits(), **settings):
        change = Change(SimpleNamespace(source=lambda: tmp_path), [FILE],
                        [{FILE: old}.get, {FILE: new}.get])
        monkeypatch.setattr(spots.Spots, "_modules", lambda _: [
            [build(text).folder / "ulp.o" for text in (old, new)]])
        executors = [executor(old), executor(new)]
        load = SimpleNamespace(name="fake", variant="")
        rig = SimpleNamespace(reads=lambda file: True, built=[], workload=load,
                              places=SimpleNamespace(find=lambda *_: int("none")),
                              blind_spots=lambda kmemleak: [], compiler_output="")
        choice = SimpleNamespace(
            families={"fake": [load]}, changed_options=[],
            pair=lambda *_: Pair(change, [Side(side, rig, executors[side], workers)
                                          for side in (OLD, NEW)]))
        out = tmp_path / f"gate{next(numbers)}"
        answer = Gate(choice, Settings(out, **settings), workers, limits, lambda *_: None).run()
        return SimpleNamespace(
            **vars(answer), executors=executors,
            verdict=Summary(answer, out, False, settings.get("accepted", Known())).verdict,
            signatures=sorted(found.signature for found in answer.new))
    return run


def test_the_gate_aims_at_the_change_and_ends_when_it_has_failed(gate):
    result = gate(ULP, LEAKY)
    assert (result.verdict, result.signatures) == ("fail", [LEAK])
    assert "verb=create_qp" in result.new[0].rules[0] and result.lines[0].ran
    assert "connect_it" in result.executors[OLD].cases[0].functions
    assert result.plan.done < fake.OTHERS < result.plan.all


def test_it_finds_every_failure_when_asked_to_keep_going(gate):
    assert len(gate(ULP, TWO_LEAKS).signatures) == 1
    assert gate(ULP, TWO_LEAKS, keeps_going=True).signatures == [LEAK, "memory leaked from other3"]


def test_it_goes_on_past_a_failure_that_is_accepted(gate):
    both = [LEAK, "memory leaked from other3"]
    for meant, other in both, both[::-1]:
        result = gate(ULP, TWO_LEAKS, accepted=Known([meant]))
        assert result.verdict == "fail" and other in result.signatures
    assert gate(ULP, TWO_LEAKS, accepted=Known(both)).verdict == "pass"


def test_it_aims_at_the_other_way_of_a_changed_condition(gate):
    old = ULP.replace("    return other0()", "    int err = other0()").replace(
        "int set_up(", 'int last(void)\n{\n    return call("alloc_pd", "last@u");\n}\nint set_up(')
    old = old.replace("connect_it();", """connect_it();
    if (err)
        return err;
    say("going on", 0);
    if (last())
        say("it failed", 0);
    return 0;""")
    new = old.replace("if (last())", 'if (last() && (get("set_up"), 1))')
    assert gate(old, new, Limits(cases=1)).signatures == ["memory leaked from set_up"]


def test_a_fix_is_named_and_passes(gate):
    result = gate(LEAKY, ULP)
    assert (result.verdict, [found.signature for found in result.fixed]) == ("pass", [LEAK])


def test_the_new_code_runs_only_the_cases_that_pass_through_the_change(gate):
    result = gate(ULP, HARMLESS)
    assert result.verdict == "pass" and 0 < result.plan.near_done <= result.plan.near
    assert {dict(case.faults[0].settings)["verb"] for case in result.executors[NEW].cases
            if case.group != "unnoticed"} == {"create_cq"}


def test_a_line_that_no_case_reaches_does_not_pass(gate):
    assert gate(ULP, UNRUN).verdict == "not-run"


def test_with_no_limit_it_runs_every_case_of_a_sweep(gate, executor, sweep):
    result = gate(ULP, HARMLESS, runs_all=True)
    assert result.plan.done == result.plan.all
    assert set(sweep(executor(ULP), depth=2)) <= {case.id for case in result.executors[OLD].cases}


def test_a_limit_takes_the_place_of_its_own_effort(gate):
    changed = ULP.replace("int set_up(void)\n{\n", 'int set_up(void)\n{\n    say("hello", 0);\n')
    assert gate(ULP, changed, Limits(cases=3)).cases < 12 < gate(ULP, changed).cases


def test_a_gate_that_is_started_again_runs_no_finished_case(gate):
    first, second = (gate(ULP, HARMLESS, runs_all=True) for _ in range(2))
    assert second.plan == first.plan and second.verdict == "pass"
    assert [one.guests for one in second.executors] == [[], []]


def test_it_takes_the_case_for_a_line_from_an_earlier_sweep(gate, executor, sweep):
    sweep(executor(ULP))
    result = gate(ULP, LEAKY)
    assert result.verdict == "fail" and "verb=create_qp" in result.executors[NEW].cases[0].rules[0]
    assert not any(case.census for guest in result.executors[OLD].guests for case in guest)


def test_each_shard_runs_every_line_and_its_share_of_the_rest(gate):
    shards = [gate(ULP, HARMLESS, runs_all=True, shard=(number, 2)) for number in (1, 2)]
    assert [one.verdict for one in shards] == ["pass", "pass"]
    assert all(len(one.executors[OLD].cases) < 0.7 * one.plan.all for one in shards)


def test_a_case_that_failed_alone_is_compared_with_one_that_ran_alone(gate, monkeypatch):
    """The old code has the leak too, but a batch's timing hides it there."""
    real = FakeExecutor._run_rounds

    def run_rounds(self, batch):
        outcomes = real(self, batch).outcomes
        if self._build.text == LEAKY:
            outcomes = [dataclasses.replace(one, failures=()) for one in outcomes]
        return Rounds(outcomes, None)

    monkeypatch.setattr(FakeExecutor, "_run_rounds", run_rounds)
    assert gate(LEAKY, LEAKY.replace("undo:\n    return -1", "undo:\n    return -2")).new == []


@pytest.mark.parametrize("sort, seeds, schedules, timing", [
    ("run never ends", {0, 1, 2}, {(0, 1), (1, 1), (2, 2)}, False),
    ("run never ends", {0, 1}, {(0, 1), (1, 1), (2, 2)}, True), (SPINS, {0}, {(0, 1)}, False)])
def test_a_finding_is_tried_with_other_schedules_unless_it_is_a_storm(tmp_path, sort, seeds,
                                                                      schedules, timing):
    failure, tried = Failure("kernel", Signature(sort), is_placed=False), set()
    evidence = SimpleNamespace(save=lambda path: path.mkdir(parents=True) or {sort: ""})

    def run_alone(case, _):
        tried.add((case.seed, case.cpus))
        return Outcome(case, (failure,) * (case.seed in seeds), evidence=evidence)

    case = Candidate("fake", (Fault("flush", (), "run"),), 0, 1)
    executor = SimpleNamespace(run_alone=run_alone, baseline=case, command=lambda _: "")
    first = run_alone(case, False)
    found = Investigation(executor, tmp_path, (1, 0)).of(first, first.cause(failure))
    assert (tried, found.confirmed, found.timing) == (schedules, True, timing)
