# SPDX-License-Identifier: GPL-2.0
"""The scenario language, from a file's lines to the agent's operations."""

import random
import shutil

import pytest

from runner import paths
from runner.errors import UserError
from runner.spec import scenario

OPENING = [("step", "0", "auto", "load"), ("step", "0", "auto", "setup")]
CLOSING = [("disarm",), *(("step", "0", "auto", s) for s in ("recover", "verify", "teardown"))]


@pytest.fixture
def parse(tmp_path):
    """The given lines are numbered from 1; the workload's line comes last."""
    def parse(*lines, workload="rnbd-multipath"):
        path = tmp_path / "mine.scenario"
        path.write_text("\n".join([*lines, f"workload {workload}"]))
        return scenario.find(str(path))
    return parse


@pytest.mark.parametrize("lines, ops", [
    (["step run"], [("step", "1", "ok", "run")]),
    (["STEP Run May-Fail"], [("step", "1", "may-fail", "run")]),
    (["action Add-Path 1 fails"], [("step", "1", "fails", "add-path", "action_add_path", "1")]),
    (["start step run", "join"], [("start", "run", "step_run"), ("join", "2", "ok")]),
    (["start action paced-io 3", "wait .5", "join fails"],
     [("start", "paced-io", "action_paced_io", "3"), ("wait", "500"), ("join", "3", "fails")]),
    (["mark", r'expect log "a \(b\)" within 2', "expect no-log c for 1.5", "expect log d"],
     [("mark",), ("expect-log", "2", "present", r"a \(b\)", "2000"),
      ("expect-log", "3", "absent", "c", "1500"), ("expect-log", "4", "present", "d", "0")]),
    (["arm drop.a:nth=2", "expect injected a 1 3", "disarm DROP", "arm a"],
     [("arm", "port1/drop.a"), ("expect-injected", "2", "port1/drop.a", "1", "3"),
      ("disarm", "port1/drop.a"), ("arm", "port1/drop.a")]),
    (["fire flush:role=client", "fire flush"],
     [("arm", "port1/flush"), ("fire", "port1/flush"), ("fire", "port1/flush")]),
    (["arm flush:fire=1"], [("arm", "port1/flush"), ("fire", "port1/flush")]),
])
def test_lines_become_operations(parse, lines, ops):
    assert parse(*lines).ops(False) == OPENING + ops + CLOSING


def test_leading_steps_are_those_of_the_snapshot(parse):
    assert parse("step load", "step setup").ops(False) == OPENING + CLOSING


def test_a_step_under_a_rule_is_an_expectation(parse):
    ops = parse("step load", "arm refuse_connect", "step setup fails").ops(False)
    assert ops[:3] == [OPENING[0], ("arm", "port1/refuse_connect"), ("step", "3", "fails", "setup")]


def test_no_packet_sets_off_a_fired_rule(parse):
    rule, = parse("fire flush").rules(False)
    assert ("packet", "none") in rule.writes()


def test_a_repeated_rule_is_one_rule(parse):
    assert len(parse("arm drop:nth=2", "disarm drop", "arm DROP:nth=0x2").rules(False)) == 1


def test_diagnostics_choose_lines_and_rules(parse):
    both = parse("with-diagnostics arm drop", "without-diagnostics arm rnr")
    assert [rule.kind for rule in both.rules(True)] == ["drop"]
    assert [rule.kind for rule in both.rules(False)] == ["rnr"]
    assert both.ops(False) == OPENING + [("arm", "port1/rnr")] + CLOSING


def test_an_id_leads_back_to_its_line(parse):
    mine = parse("# a comment", "", "expect log gone")
    assert mine.line(mine.ops(False)[2][1]).text == "expect log gone"


@pytest.mark.parametrize("lines, message", [
    (["expct log x"], 'no command "expct"; did you mean "expect"?'),
    (["step rum"], 'did you mean "run"?'),
    (["step run fail"], 'did you mean "fails"?'),
    (["step verify fails"], "verify must succeed"),
    (["action add-pth 1"], 'did you mean "add-path"?'),
    (["action"], "action NAME ARGS"),
    (["arm dorp"], 'did you mean "drop"?'),
    (["arm drop nth=3"], '"arm RULE"'),
    (["arm drop:device=server7"], 'no device "server7"'),
    (["arm drop:phase=run"], 'has no "phase"'),
    (["arm drop", "arm drop"], "armed already"),
    (["arm drop:nth=1", "arm drop:nth=2"], 'another rule is called "drop"'),
    (["arm drop.first", "disarm frist"], 'did you mean "first"?'),
    (["arm drop.a", "arm drop.b", "disarm drop"], "could be drop.a or drop.b"),
    (["arm drop", "disarm drop", "disarm drop"], "is not armed"),
    (["with-diagnostics arm drop", "disarm drop"], 'no earlier rule "drop"'),
    (["with-diagnostics"], "goes before one of"),
    (["fire drop"], "drop cannot be fired"),
    (["wait soon"], "not a number of seconds"),
    (["wait -1"], "not a number of seconds"),
    (["wait 1000000"], "not a number of seconds"),
    (["expect lgo x"], 'did you mean "log"?'),
    (["expect log two words"], "expect log REGEX [within SECONDS]"),
    (["expect no-log x within 3"], "expect no-log REGEX [for SECONDS]"),
    (["expect log a(b"], "not an extended regular expression"),
    ([r"expect log \d+"], "use [0-9]"),
    (['expect log ""'], "matches every line"),
    (['expect log "open'], "not closed"),
    (["arm drop", "expect injected drop 3 2"], "no count is"),
    (["join"], 'has no "start"'),
    (["start step run"], 'has no "join"'),
    (["start step run", "start step run"], 'needs its "join" first'),
    (["start action paced-io 1 fails"], 'belongs on the "join" line'),
    (["step load", "step run"], 'needs a "step setup"'),
    (["step load", "step load"], "loaded already"),
    (["step teardown", "step teardown"], 'needs a "step load"'),
    (["description a", "description b"], "line 1 has given the description"),
])
def test_a_bad_line_is_named_with_its_cause(parse, lines, message):
    with pytest.raises(UserError) as error:
        parse(*lines)
    assert f"mine.scenario:{len(lines)}: " in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize("text, message", [
    ("", "needs a line"), ("worklaod rds", ':1: no command "worklaod"; did you mean "workload"'),
    ("workload rsd", ':1: no workload "rsd"'),
])
def test_the_workload_must_be_named(tmp_path, text, message):
    (tmp_path / "x.scenario").write_text(text)
    with pytest.raises(UserError, match=message):
        scenario.find(str(tmp_path / "x.scenario"))


def test_a_workload_is_found_beside_its_scenario(parse, tmp_path):
    shutil.copytree(paths.ROOT / "qemu/workloads/rds", tmp_path / "copy")
    assert parse(workload="./copy").workload.folder == tmp_path / "copy"


def test_finding_by_name(tmp_path):
    assert scenario.find("RTRS-Failover").workload.name == "rnbd-multipath"
    assert scenario.find("rnbd") is None
    assert scenario.find(str(tmp_path)) is None
    with pytest.raises(UserError, match="cannot read"):
        scenario.find("absent.scenario")


def test_shipped_scenarios_are_described_and_inject():
    shipped = scenario.shipped()
    assert len(shipped) >= 8
    for each in shipped:
        assert each.description and each.rules(False)
        assert each.ops(True)[:2] == OPENING


def test_damaged_scenarios_parse_or_get_a_user_error(parse):
    chance = random.Random(1)
    scripts = [[line.text.split() for line in each.lines] for each in scenario.shipped()]
    words = sorted({word for script in scripts for line in script for word in line}) + ['""']
    refused = 0
    for _ in range(300):
        script = [list(line) for line in chance.choice(scripts)]
        line = chance.choice(script)
        at = chance.randrange(len(line))
        line[at:at + chance.randrange(3)] = chance.sample(words, chance.randrange(2))
        try:
            parse(*map(" ".join, script))
        except UserError as error:
            assert "mine.scenario:" in str(error)
            refused += 1
    assert 0 < refused < 300
