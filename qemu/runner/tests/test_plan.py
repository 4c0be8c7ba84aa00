# SPDX-License-Identifier: GPL-2.0
"""From events to sites, plans and their order, without a guest."""

import tracemalloc

from hypothesis import given, settings, strategies as st

from runner.search import deeper, plan
from runner.search.candidate import Candidate, Fault
from runner.search.census import Census
from runner.search.investigate import more_real
from runner.search.queue import Queue
from runner.search.visits import CONTESTED, PRIVATE, REDUNDANT, SHARED, Visit
from runner.spec import rules, schema
from runner.verdict import trace

BASE = Candidate("w", (), seed=0, cpus=1)
DEVICES = ["client0", "server0"]


def call(verb, stack, **fields):
    return {"type": "verb", "dev": "client0", "ulp": "u", "verb": verb, "stack": stack, **fields}


def event(type, **fields):
    return {"type": type, "dev": "server0", **fields}


WRITE = call("post_send", "post@u,write@u,submit_bio", wrs="reg_mr,rdma_write")
READ = call("post_send", "post@u,read.isra.0@u,submit_bio", wrs="send")
CONNECT = [call("create_qp", "create_qp@ib_core,rdma_create_qp@rdma_cm,connect@u"),
           call("modify_qp", "ib_modify_qp@ib_core,cma_ib_handler@rdma_cm", state="rtr"),
           event("cm", message="req"), event("cm", message="dreq"),
           event("resolve", event="addr_error")]
TRAFFIC = [WRITE, READ, event("packet", direction="rx", packet="request", opcode="send"),
           event("completion", queue="recv", opcode="recv", len="8"), event("receive"),
           event("work_request", queue="send", opcode="send", len="8"),
           event("rdma_request", opcode="rdma_write", len="4096"),
           event("request", opcode="send"), event("dma", ulp="u", stack="map@u,submit_bio")]
VISITS = [*(Visit(1, "u.c:1", ("get", caller), allocates=True) for caller in "abba"),
          *(Visit(time, f"u.c:{10 + risk}", (f"f{risk}",), risk=risk)
            for time in range(5) for risk in (REDUNDANT, PRIVATE, SHARED, CONTESTED))]
CENSUSES = {phase: Census([]) for phase in plan.PHASES} | {
    "load": Census([event("register")]), "setup": Census(CONNECT, visits=VISITS, connected=1),
    "run": Census(TRAFFIC * 9)}


def planned(**scope):
    return list(plan.first_faults(BASE, CENSUSES, DEVICES, plan.Scope(**scope)))


def in_order(cases):
    queue = Queue()
    queue.add(cases)
    return [case for case, in iter(queue.take, [])]


def test_calls_through_one_helper_are_told_apart_by_their_callers():
    sites = Census([WRITE, READ, READ, WRITE]).sites("verb", ())
    assert [(dict(site.filters)["caller"], tuple(site.matches)) for site in sites] == [
        ("write", (1, 2)), ("read", (1, 2))]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.lists(st.sampled_from("abcd"), min_size=1, max_size=4),
                          st.lists(st.sampled_from(["send", "reg_mr"]), min_size=1, max_size=3)),
                min_size=1, max_size=20))
def test_each_call_is_the_target_of_exactly_one_rule(calls):
    census = Census(call("post_send", ",".join(f"{name}@u" for name in stack), wrs=",".join(wrs))
                    for stack, wrs in calls)
    targets = []
    for site in census.sites("verb", ()):
        filters = dict(site.filters)
        matching = [index for index, (stack, wrs) in enumerate(calls)
                    if filters["caller"] in stack and filters.get("opcode", wrs[0]) in wrs]
        targets += [matching[nth - 1] for nth in site.matches]
    assert sorted(targets) == list(range(len(calls)))


def test_the_census_of_a_storm_takes_less_memory_than_its_trace():
    piped = "".join(
        f" task-1 [000] ..... {number / 1e6:.6f}: rxe_fi_event: type=verb dev=client0 "
        f"qpn={number // 1000} ulp=u role=client service=1 opcode=- len=- imm=- verb=post_recv "
        "state=- wrs=- chain=1 stack=refill@u,connected@u,cma_ib_handler@rdma_cm,"
        "cm_process_work@ib_cm,cm_work_handler@ib_cm,process_one_work,worker_thread,kthread\n"
        for number in range(20000)).encode()
    tracemalloc.start()
    try:
        events = trace.parse(piped, [])
        census = Census((one.fields for one in events), times=(one.time for one in events))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    site, = census.sites("verb", ())
    assert tuple(site.matches.values()) == tuple(number / 1e6 for number in range(20000))
    assert peak < len(piped)


def test_drains_and_the_cores_own_calls_are_no_sites():
    census = Census([call("modify_qp", "drain@u", state="err"),
                     call("create_cq", "ib_mad_init_device@ib_core", ulp="ib_core")])
    assert census.sites("verb", ()) == []


def test_a_plan_has_every_kind_and_only_valid_rules():
    cases = planned()
    assert {rule.kind for case in cases for rule in rules.parse_all(case.rules)} == set(
        schema.load().kinds)


def test_a_plan_has_nothing_that_no_device_could_do():
    censuses = CENSUSES | {"setup": Census([event("cm", message=name) for name in ("req", "rtu")])}
    cases = list(plan.first_faults(BASE, censuses, DEVICES, plan.Scope(every=True)))
    assert {case.grade for case in cases} == {"hardware", "contract"}
    settings = [dict(case.faults[0].settings) for case in cases]
    assert {(rule["message"], rule["reason"]) for rule in settings if "reason" in rule} == {
        ("req", "8"), ("req", "10")}


def test_among_equals_hardware_comes_first():
    first_round = {}
    for case in in_order(planned()):
        if case.weight == 1 and not case.floor:
            first_round.setdefault(case.group, case.grade)
    grades = list(first_round.values())
    assert grades == sorted(grades, key=schema.GRADES.index) and len(set(grades)) == 2


def test_an_allocation_is_tried_for_each_of_its_callers():
    sites = CENSUSES["setup"].sites("alloc", ())
    assert [(site.filters, tuple(site.matches)) for site in sites] == [
        ((("at", "u.c:1"),), (1, 4)), ((("at", "u.c:1"),), (2, 3))]


def test_risky_windows_are_stalled_sooner_and_more_often_and_a_flush_only_with_a_qp():
    def stalls(kind, **scope):
        found = [dict(case.faults[0].settings) for case in in_order(planned(**scope))
                 if case.faults[0].is_stall and case.kind == kind]
        return [(int(rule["at"][4:]) - 10, int(rule.get("nth", 1))) for rule in found]

    assert stalls("stall") == [(CONTESTED, 1), (SHARED, 1), (PRIVATE, 1), (CONTESTED, 2),
                               (SHARED, 2), (CONTESTED, 3)]
    assert (REDUNDANT, 3) in stalls("stall", every=True)
    assert min(nth for _, nth in stalls("flush")) == 2 and stalls("flush", depth=1) == []


def test_a_variant_gets_what_is_new_in_it_and_each_disturbance_of_its_traffic():
    groups = {case.group for case in planned()}
    more = CENSUSES | {"idle": Census([call("query_qp", "look@u")])}
    own = plan.first_faults(BASE._replace(variant="v"), more, DEVICES, plan.Scope())
    cases = list(plan.of_variant(own, groups))
    assert {case.phase for case in cases} == {"run", "idle"}
    assert any("caller=look" in case.rules[0] for case in cases)
    assert {case.id for case in cases}.isdisjoint(case.id for case in planned())


def test_a_list_of_several_entries_gets_a_short_count():
    census = Census(call("map_mr_sg", "map@u", chain=str(entries)) for entries in (1, 9, 1, 3))
    site, = census.sites("verb", ("position",))
    assert (dict(site.filters)["position"], tuple(site.matches)) == ("2", (1, 2))


def test_a_failed_post_has_a_dead_device_at_the_same_call_to_stand_in():
    post = next(case for case in planned() if dict(case.faults[0].settings).get("position"))
    tried = list(more_real(post))
    assert {case.grade for case in tried} == {"hardware"} and post.grade == "contract"
    rule, = rules.parse_all(tried[0].rules)
    assert (rule.kind, rule.value("verb"), rule.value("caller"), rule.phase) == (
        "device_dead", "post_send", "write", "run")


def test_every_stand_in_is_a_valid_rule():
    for case in planned():
        if any(rule.is_in_ulp for rule in rules.parse_all(case.rules)):
            assert list(more_real(case)) == []
            continue
        assert case.grade == "hardware" or [rules.parse_all(one.rules) for one in more_real(case)]


def test_a_site_is_tried_first_second_middle_and_last_once_and_persistently():
    def attempts(**scope):
        found = [dict(case.faults[0].settings) for case in planned(**scope)
                 if case.kind == "remote_access"]
        return {(int(rule.get("nth", 1)), rule.get("times", "1")) for rule in found}

    assert attempts() == {(nth, times) for nth in (1, 2, 5, 9) for times in ("1", "-1")}
    assert attempts(every=True) == {(nth, times) for nth in range(1, 10) for times in ("1", "-1")}


def test_an_idle_device_without_packets_gets_faults_that_are_fired():
    assert ["flush:device=client0,fire=1,direction=rx,phase=idle"] in [
        case.rules for case in planned()]


def test_only_limits_kinds_and_phases():
    cases = planned(only=frozenset({"fail_verb", "setup"}))
    assert {(case.kind, case.phase) for case in cases} == {("fail_verb", "setup")}


def test_every_call_site_is_tried_before_any_is_tried_again():
    order = [case.site for case in in_order(planned()) if case.kind == "fail_verb"]
    assert len(set(order[:4])) == 4


def test_a_teardown_overtakes_a_fault_before_any_site_is_tried_again():
    cases = in_order(plan.first_faults(BASE, CENSUSES | {"teardown": Census(TRAFFIC)}, DEVICES,
                                       plan.Scope(only=frozenset({"wc_error"}))))
    order = [(case.phase, case.abandon) for case in cases]
    assert order[0] == ("run", False)
    assert set(order[1:3]) == {("teardown", False), ("run", True)}


def test_a_reopened_queue_has_what_was_running_and_not_what_had_finished(tmp_path):
    cases = planned(only=frozenset({"remote_access"}))
    queue = Queue(tmp_path / "db")
    queue.add(cases)
    (finished,), (running,) = queue.take(), queue.take()
    queue.close()

    queue = Queue(tmp_path / "db", [finished.id])
    queue.add(cases)
    assert queue.left() == {"w": {"remote_access": len(cases) - 1}}
    rest = [case for case, in iter(queue.take, [])]
    assert rest[0] == running
    assert sorted(case.id for case in rest + [finished]) == sorted(case.id for case in cases)


def test_a_batch_has_single_faults_of_one_phase_and_no_stall_or_removal():
    queue = Queue()
    queue.add(planned())
    batches = list(iter(lambda: queue.take(lambda first: 8), []))
    assert max(map(len, batches)) == 8
    assert len({case.id for batch in batches for case in batch}) == sum(map(len, batches))
    for batch in (batch for batch in batches if len(batch) > 1):
        assert {(len(case.faults), case.abandon) for case in batch} == {(1, False)}
        assert {case.phase for case in batch} in ({"setup"}, {"run"})
        assert {case.kind for case in batch}.isdisjoint({"stall", "device_reset", "device_dead"})


def test_a_change_of_distance_reorders_the_queue():
    near = {"write"}
    queue = Queue(distance=lambda aim: 0 if near.intersection(aim.functions) else 9)
    queue.add(planned(only=frozenset({"fail_verb"})))
    assert "write" in queue.take()[0].functions
    near = {"connect"}
    queue.rerank()
    assert "connect" in queue.take()[0].functions


def test_second_faults_go_first_to_code_that_only_recovery_runs():
    scope = plan.Scope()
    familiar = deeper.Familiar.of(CENSUSES, scope)
    after = Census(TRAFFIC + CONNECT + [call("alloc_mr", "reconnect@u")])
    scout = next(case for case in planned() if case.scout)
    plain, steered = (list(deeper.further_faults(scout, after, familiar, new_arcs, scope))
                      for new_arcs in (0, 200))
    assert len(steered) > len(plain) and steered[0].floor < plain[0].floor

    first, second = rules.parse_all(in_order(reversed(plain))[0].rules)
    assert second.settings["caller"] == "reconnect"
    assert (second.phase, second.after) == ("recover", first)


def test_no_second_fault_stops_the_ulp_from_starting_on_a_new_device():
    scope, after = plan.Scope(), Census([call("alloc_pd", "add_one@u")])
    scout = next(case for case in planned() if case.scout)
    assert [any(deeper.further_faults(
        scout, after, deeper.Familiar.of(CENSUSES | {phase: after}, scope), 0, scope))
        for phase in ("setup", "load")] == [True, False]


def test_a_race_has_two_cpus_and_another_seed():
    case, = deeper.on_two_cpus(next(case for case in planned() if case.scout), plan.Scope())
    assert (case.cpus, len(rules.parse_all(case.rules))) == (2, 2)
    assert case.seed != BASE.seed


def test_a_following_fault_stands_alone_once_the_first_is_gone():
    faults = Fault("flush", (("nth", "2"),), "run"), Fault("rnr", (("nth", "3"),), "setup", "first")
    assert BASE._replace(faults=faults).rules == ["flush.f1:nth=2,phase=run",
                                                  "rnr.f2:nth=3,phase=recover,after=f1"]
    assert BASE._replace(faults=faults[1:]).rules == ["rnr:nth=3,phase=setup"]


def test_kmemleak_scans_after_the_first_failure_of_each_site_in_batches():
    cases = list(plan.with_kmemleak(planned()))
    assert len({case.group for case in cases}) == len(cases) > 4
    assert all(case.kmemleak and case.batch and len(case.faults) == 1 for case in cases)
