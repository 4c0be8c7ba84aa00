# SPDX-License-Identifier: GPL-2.0
"""From events to sites, plans and their order, without a guest."""

import dataclasses
import tracemalloc

from hypothesis import given, settings, strategies as st

from runner.spec import rules, schema
from runner.sweep import deeper, plan
from runner.sweep.backlog import Backlog
from runner.sweep.census import Census
from runner.sweep.investigate import more_real
from runner.sweep.job import Fault, Job
from runner.sweep.visits import PLAIN, RESUMES, SHARES, SYNCHRONISES, Visit, Visits
from runner.verdict import trace

BASE = Job("w", (), seed=0, cpus=1)
DEVICES = ["client0", "server0"]


def call(verb, stack, **fields):
    return {"type": "verb", "dev": "client0", "ulp": "u", "verb": verb, "stack": stack, **fields}


def event(type, **fields):
    return {"type": type, "dev": "server0", **fields}


WRITE = call("post_send", "post@u,write@u,submit_bio", wrs="reg_mr,rdma_write")
READ = call("post_send", "post@u,read.isra.0@u,submit_bio", wrs="send")
CONNECT = [call("create_qp", "create_qp@ib_core,rdma_create_qp@rdma_cm,connect@u"),
           call("modify_qp", "ib_modify_qp@ib_core,cma_ib_handler@rdma_cm", state="rtr"),
           event("cm", message="req"), event("cm", message="dreq")]
TRAFFIC = [WRITE, READ, event("packet", direction="rx", packet="request", opcode="send"),
           event("completion", queue="recv", opcode="recv", len="8"), event("receive"),
           event("work_request", queue="send", opcode="send", len="8"),
           event("rdma_request", opcode="rdma_write", len="4096"),
           event("request", opcode="send"), event("dma", ulp="u", stack="map@u,submit_bio")]
VISITS = Visits()
VISITS.allocations = [Visit(1, "u.c:1", f"u.c:1 get<{caller}") for caller in "abba"]
VISITS.stops = [Visit(time, f"u.c:{10 + sort}", f"u.c:{10 + sort} f{sort}", sort)
                for time in range(5) for sort in (PLAIN, SHARES, SYNCHRONISES, RESUMES)]
CENSUSES = {phase: Census([]) for phase in plan.PHASES} | {
    "load": Census([event("register")]), "setup": Census(CONNECT, VISITS, connected=1),
    "run": Census(TRAFFIC * 9)}


def planned(**scope):
    return list(plan.first_faults(BASE, CENSUSES, DEVICES, plan.Scope(**scope)))


def test_calls_through_one_helper_are_told_apart_by_their_callers():
    sites = Census([WRITE, READ, READ, WRITE]).sites("verb", ())
    assert [(dict(site.filters)["caller"], site.matches) for site in sites] == [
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
    assert site.times == tuple(number / 1e6 for number in range(20000))
    assert peak < len(piped)


def test_drains_and_the_cores_own_calls_are_no_sites():
    census = Census([call("modify_qp", "drain@u", state="err"),
                     call("create_cq", "ib_mad_init_device@ib_core", ulp="ib_core")])
    assert census.sites("verb", ()) == []


def test_a_plan_has_every_kind_and_only_valid_rules():
    jobs = planned() + list(plan.leak_batches(BASE, CENSUSES, plan.Scope()))
    assert {rule.kind for job in jobs for rule in rules.parse_all(job.rules)} == set(
        schema.load().kinds)


def test_a_plan_has_nothing_that_no_device_could_do():
    censuses = CENSUSES | {"setup": Census([event("cm", message=name) for name in ("req", "rtu")])}
    jobs = list(plan.first_faults(BASE, censuses, DEVICES, plan.Scope(every=True)))
    assert {job.grade for job in jobs} == {"hardware", "contract"}
    settings = [dict(job.faults[0].settings) for job in jobs]
    assert {(rule["message"], rule["reason"]) for rule in settings if "reason" in rule} == {
        ("req", "8"), ("req", "10")}


def test_among_equals_hardware_comes_first(tmp_path):
    backlog = Backlog(tmp_path / "db", [])
    backlog.add(planned())
    first_round = {}
    for job in iter(backlog.take, None):
        if job.weight == 1 and not job.floor:
            first_round.setdefault(job.group, job.grade)
    grades = list(first_round.values())
    assert grades == sorted(grades, key=schema.GRADES.index) and len(set(grades)) == 2


def test_an_allocation_is_tried_for_each_of_its_callers():
    sites = CENSUSES["setup"].sites("alloc", ())
    assert [(site.filters, site.matches) for site in sites] == [
        ((("at", "u.c:1"),), (1, 4)), ((("at", "u.c:1"),), (2, 3))]


def test_likely_places_are_stalled_sooner_and_more_often_and_a_flush_only_with_a_qp(tmp_path):
    def stalls(kind, **scope):
        backlog = Backlog(tmp_path / f"{kind}{scope}", [])
        backlog.add(job for job in planned(**scope) if job.faults[0].kind == "stall")
        found = [dict(job.faults[0].settings) for job in iter(backlog.take, None)
                 if job.kind == kind]
        return [(int(rule["at"][4:]) - 10, int(rule.get("nth", 1))) for rule in found]

    assert stalls("stall") == [(RESUMES, 1), (SYNCHRONISES, 1), (SHARES, 1), (RESUMES, 2),
                               (SYNCHRONISES, 2), (RESUMES, 3)]
    assert (PLAIN, 3) in stalls("stall", every=True)
    assert min(nth for _, nth in stalls("flush")) == 2 and stalls("flush", depth=1) == []


def test_a_variant_gets_what_is_new_in_it_and_each_upset_of_its_traffic():
    groups = {job.group for job in planned()}
    more = CENSUSES | {"idle": Census([call("query_qp", "look@u")])}
    jobs = list(plan.of_variant(plan.first_faults(dataclasses.replace(BASE, variant="v"), more,
                                                  DEVICES, plan.Scope()), groups))
    assert {job.phase for job in jobs} == {"run", "idle"}
    assert any("caller=look" in job.rules[0] for job in jobs)
    assert {job.id for job in jobs}.isdisjoint(job.id for job in planned())


def test_a_list_of_several_entries_gets_a_short_count():
    census = Census(call("map_mr_sg", "map@u", chain=str(entries)) for entries in (1, 9, 1, 3))
    site, = census.sites("verb", ("position",))
    assert (dict(site.filters)["position"], site.matches) == ("2", (1, 2))


def test_a_failed_post_has_a_dead_device_at_the_same_call_to_stand_in():
    post = next(job for job in planned() if dict(job.faults[0].settings).get("position"))
    tried = list(more_real(post))
    assert {job.grade for job in tried} == {"hardware"} and post.grade == "contract"
    rule, = rules.parse_all(tried[0].rules)
    assert (rule.kind, rule.value("verb"), rule.value("caller"), rule.phase) == (
        "device_dead", "post_send", "write", "run")


def test_every_stand_in_is_a_valid_rule():
    for job in planned():
        if any(rule.is_in_ulp for rule in rules.parse_all(job.rules)):
            assert list(more_real(job)) == []
            continue
        assert job.grade == "hardware" or [rules.parse_all(other.rules) for other in more_real(job)]


def test_a_site_is_tried_first_second_middle_and_last_once_and_persistently():
    def attempts(**scope):
        found = [dict(job.faults[0].settings) for job in planned(**scope)
                 if job.kind == "remote_access"]
        return {(int(rule.get("nth", 1)), rule.get("times", "1")) for rule in found}

    assert attempts() == {(nth, times) for nth in (1, 2, 5, 9) for times in ("1", "-1")}
    assert attempts(every=True) == {(nth, times) for nth in range(1, 10) for times in ("1", "-1")}


def test_an_idle_device_without_packets_gets_faults_that_are_fired():
    assert ["flush:device=client0,fire=1,direction=rx,phase=idle"] in [
        job.rules for job in planned()]


def test_only_limits_kinds_and_phases():
    jobs = planned(only=frozenset({"fail_verb", "setup"}))
    assert {(job.kind, job.phase) for job in jobs} == {("fail_verb", "setup")}


def test_every_call_site_is_tried_before_any_is_tried_again(tmp_path):
    backlog = Backlog(tmp_path / "db", [])
    backlog.add(planned())
    order = [job.site for job in iter(backlog.take, None) if job.kind == "fail_verb"]
    assert len(set(order[:4])) == 4


def test_a_teardown_overtakes_a_fault_before_any_site_is_tried_again(tmp_path):
    backlog = Backlog(tmp_path / "db", [])
    backlog.add(plan.first_faults(BASE, CENSUSES | {"teardown": Census(TRAFFIC)}, DEVICES,
                                  plan.Scope(only=frozenset({"wc_error"}))))
    order = [(job.phase, job.abandon) for job in iter(backlog.take, None)]
    assert order[0] == ("run", False)
    assert set(order[1:3]) == {("teardown", False), ("run", True)}


def test_a_reopened_backlog_has_what_was_running_and_not_what_had_finished(tmp_path):
    jobs = planned(only=frozenset({"remote_access"}))
    backlog = Backlog(tmp_path / "db", [])
    backlog.add(jobs)
    finished, running = backlog.take(), backlog.take()
    backlog.close()

    backlog = Backlog(tmp_path / "db", [finished.id])
    backlog.add(jobs)
    assert backlog.left() == {"w": {"remote_access": len(jobs) - 1}}
    rest = list(iter(backlog.take, None))
    assert rest[0] == running
    assert sorted(job.id for job in rest + [finished]) == sorted(job.id for job in jobs)


def test_second_faults_go_first_to_code_that_only_recovery_runs(tmp_path):
    scope = plan.Scope()
    familiar = deeper.Familiar(deeper.places(CENSUSES.values(), scope),
                               deeper.places([CENSUSES["run"]], scope))
    after = Census(TRAFFIC + CONNECT + [call("alloc_mr", "reconnect@u")])
    scout = next(job for job in planned() if job.scout)
    plain, steered = (list(deeper.further_faults(scout, after, familiar, new_lines, scope))
                      for new_lines in (0, 200))
    assert len(steered) > len(plain) and steered[0].floor < plain[0].floor

    backlog = Backlog(tmp_path / "db", [])
    backlog.add(reversed(plain))
    first, second = rules.parse_all(backlog.take().rules)
    assert second.settings["caller"] == "reconnect"
    assert (second.phase, second.after) == ("recover", first)


def test_no_second_fault_stops_the_ulp_from_starting_on_a_new_device():
    scope, after = plan.Scope(), Census([call("alloc_pd", "add_one@u")])
    places, scout = deeper.places([after], scope), next(job for job in planned() if job.scout)
    assert [any(deeper.further_faults(scout, after, deeper.Familiar(places, frozenset(), starting),
                                      0, scope)) for starting in (frozenset(), places)] == [
        True, False]


def test_a_race_has_two_cpus_and_another_seed():
    job, = deeper.races(next(job for job in planned() if job.scout), plan.Scope())
    assert (job.cpus, len(rules.parse_all(job.rules))) == (2, 2)
    assert job.seed != BASE.seed


def test_a_following_fault_stands_alone_once_the_first_is_gone():
    job = dataclasses.replace(BASE, faults=(Fault("flush", (("nth", "2"),), "run"),
                                            Fault("rnr", (("nth", "3"),), "setup", "first")))
    assert job.rules == ["flush.f1:nth=2,phase=run", "rnr.f2:nth=3,phase=recover,after=f1"]
    assert [half.rules for half in plan.halves(job)] == [["flush:nth=2,phase=run"],
                                                         ["rnr:nth=3,phase=setup"]]
    assert Job.decode(job.encode()) == job
