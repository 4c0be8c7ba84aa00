# SPDX-License-Identifier: GPL-2.0
import pytest
from hypothesis import given, settings, strategies as st

from runner.errors import UserError
from runner.spec import rules, schema
from runner.spec.case import Case, step

KINDS = schema.load().kinds
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def parse(text):
    return rules.parse_all([text])[0]


def test_spellings_of_one_rule_are_equal():
    plain = parse("fail_verb:device=client0,verb=post_send,errno=EIO,opcode=rdma_write")
    assert parse(" FAIL_VERB: Device = CLIENT0, verb=ib_post_send,errno=-5,"
                 "opcode=IB_WR_RDMA_WRITE,") == plain
    assert plain.writes() == [("verb", "post_send"), ("errno", "EIO"), ("opcode", "rdma_write")]


@pytest.mark.parametrize("text, message", [
    ("remote_acess:nth=3", 'no fault "remote_acess"; did you mean "remote_access"?'),
    ("drop:ntj=3", '"ntj"; did you mean "nth"?'),
    ("drop:opcode=rdma_wirte", '"rdma_wirte"; did you mean "rdma_write"?'),
    ("drop:phase=rnu", '"rnu"; did you mean "run"?'),
    ("drop:nth=0", 'nth takes a whole number from 1 to 2147483647, not "0"'),
    ("drop:nth", "nth has no value"),
    ("drop:nth=1,nth=2", "nth is given twice"),
    ("drop:probability=100.5", "a percentage from 0 to 100"),
    ("drop:min_len=9,max_len=8", "min_len is above max_len"),
    ("drop:peer=10.0.0", "an IPv4 or IPv6 address"),
    ("drop:imm=1/2/3", "VALUE or VALUE/MASK"),
    ("drop:enable=1", 'no drop attribute "enable"'),
    ("drop.a/b", "a rule's name has letters"),
    ("drop:phase=recover", "needs an earlier rule"),
    ("drop:after=flush", 'no earlier rule "flush"'),
    ("fail_verb", "fail_verb needs verb="),
    ("fail_verb:verb=alloc_pd,role=client", "role cannot be used here"),
    ("fail_verb:verb=alloc_pd,errno=EOI", 'no errno "EOI"'),
])
def test_a_bad_rule_names_the_cause(text, message):
    with pytest.raises(UserError) as error:
        parse(text)
    assert message in str(error.value) and text in str(error.value)


@pytest.mark.parametrize("text", ["10", "0xa", "remote access error", "Remote_Access_Error",
                                  "IBV_WC_REM_ACCESS_ERR"])
def test_a_status_is_taken_as_logs_print_it(text):
    assert parse(f"wc_error:status={text}") == parse("wc_error:status=rem_access_err")


@pytest.mark.parametrize("text, grade", [
    ("fail_verb:verb=create_qp", "hardware"), ("fail_verb:verb=create_qp,errno=EPERM", "contract"),
    ("fail_verb:verb=post_send", "contract"), ("device_dead:verb=post_send", "hardware"),
    ("wc_error:status=5", "beyond"), ("wc_error:status=12", "hardware"),
    ("wc_error:status=12,queue=recv", "beyond"), ("wc_error:status=12,opcode=reg_mr", "beyond"),
    ("refuse_connect:reason=8", "hardware"), ("refuse_connect:reason=8,message=rep", "beyond"),
    ("hold:delay_us=4095", "hardware"), ("hold:delay_us=4096", "contract")])
def test_the_settings_decide_the_grade(text, grade):
    assert parse(text).grade.grade == grade


@st.composite
def texts(draw):
    kind = draw(st.sampled_from(list(KINDS.values())))
    keys = draw(st.lists(st.sampled_from(sorted(kind.attributes)), max_size=4))
    values = {key: draw(st.sampled_from([*kind.attributes[key].values, "1", "0x10"])
                        | st.text(max_size=6)) for key in [*kind.requires, *keys]}
    return kind.name + ":" + ",".join(f"{key}={value}" for key, value in values.items())


@seeded
@given(texts() | st.text())
def test_a_rule_is_refused_or_reads_back_from_its_own_text(text):
    try:
        rule = parse(text)
    except UserError:
        return
    assert parse(str(rule)) == rule


def test_duration_makes_times_unlimited_unless_it_is_given():
    assert [parse(text).value("times") for text in
            ("drop", "drop:duration_ms=5", "drop:duration_ms=5,times=2")] == ["1", "-1", "2"]


def test_only_the_marked_faults_break_promises():
    assert parse("cq_overflow:mode=lossy").breaks_promises
    assert parse("corrupt:silent=yes").breaks_promises
    assert not parse("cq_overflow").breaks_promises


def armed_during(case, rule):
    armed, steps = False, []
    for op in case.steps(False):
        if op in (("arm", rule.directory), ("disarm", rule.directory)):
            armed = op[0] == "arm"
        elif armed and op == step(op[-1]):
            steps.append(op[-1])
    return steps


@pytest.mark.parametrize("text, abandon, steps", [
    ("drop", False, ["setup", "run", "idle"]),
    ("drop:phase=run", False, ["run"]),
    ("drop:phase=teardown", False, ["teardown"]),
    ("limit:attribute=max_qp", False, ["load"]),
    ("drop:phase=run", True, ["run", "teardown"]),
])
def test_a_rule_is_armed_in_its_phases(text, abandon, steps):
    rule = parse(text)
    assert armed_during(Case((rule,), abandon=abandon), rule) == steps


def test_a_recover_rule_waits_for_the_one_before_it():
    first, second = both = rules.parse_all(["drop:phase=run", "refuse_connect:phase=recover"])
    assert ("after", first.directory) in second.writes()
    assert armed_during(Case(both), second) == ["run", "idle", "recover"]
