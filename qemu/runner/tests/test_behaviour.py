# SPDX-License-Identifier: GPL-2.0
"""A case's measures, and when the gate takes a difference in them, or on the wire, for real."""

import dataclasses
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from test_gate_compare import DOUBT, DROP, FLUSH, UNRUN, never, pair_of, run

from runner.change.edits import NEW, OLD
from runner.errors import UserError
from runner.objectives.gate import accepted, behaviour
from runner.objectives.gate.answer import Answer, Contrast, Extent
from runner.objectives.gate.behaviour import Behaviour
from runner.objectives.gate.summary import Summary
from runner.protocol.transcript import End, Transcript, record
from runner.search.outcome import Outcome
from runner.spec import rules
from runner.spec.case import Case
from runner.verdict import measures, wire
from runner.verdict.console import Line
from runner.verdict.judge import judge
from runner.verdict.measures import Measures
from runner.verdict.trace import Event

CALM = Measures(0, 0, 0.1, None)


def judged(rule, errors, ulp="rtrs"):
    """The fault comes at 2 s, the ULP connects again at 9 s, and the idle step takes 12 s."""
    status = int(bool(errors))
    said = [(0, "begin setup"), (1, "end setup 0"), (1, "begin run"), (2, None),
            (5, f"| run: 48 writes, {errors} errors"), (5, f"end run {status}"),
            (5, "begin idle"), (17, "end idle 0"), (17, "begin probe"), (17, f"end probe {status}"),
            (20, "recovered"), (21, "begin teardown"), (22, "end teardown 0"), (30, "done")]
    case = Case(rules.parse_all([rule]))
    hit = f"rxe_fi: {case.rules[0].directory}: injecting on server0"
    log = "".join(f"[{time:12.6f}] {f'rxe-fi: {text}' if text else hit}\n" for time, text in said)
    trace = f" 2.0: rxe_fi_inject: rule={case.rules[0].directory} ulp={ulp} match=1\n" + "".join(
        f" {time}: rxe_fi_cm: dev=server0 message={message}\n"
        for time, message in [(0.5, "rtu"), (4.5, "dreq"), (9.0, "rtu"), (21.5, "dreq")])
    return judge(Transcript(End.PAUSED, log.encode(), record("trace", trace.encode())), case)


def test_the_measures_leave_out_the_setup_the_idle_time_and_the_probes():
    assert judged("flush", 92).measures == Measures(92, 1, 6.0, 2.5)


def test_a_round_whose_setup_fails_counts_up_to_that():
    lines = [Line(1, "rxe-fi: begin setup"), Line(2, "rxe_fi: port1/flush: injecting on client0"),
             Line(62, "rxe-fi: end setup 1"), Line(63, "rxe-fi: round")]
    assert measures.of(lines, []) is None
    assert measures.of(lines, [], is_round=True) == Measures(1, 0, 60, 60)


@pytest.mark.parametrize("rule, errors, ulp, fails", [
    ("drop", 1, "rtrs", True), ("duplicate", 1, "rtrs", True), ("corrupt", 1, "rtrs", True),
    ("delay:delay_us=20000", 1, "rtrs", True), ("drop", 0, "rtrs", False),
    ("drop:times=-1", 1, "rtrs", False), ("drop:duration_ms=9000", 1, "rtrs", False),
    ("delay:delay_us=9000000", 1, "rtrs", False), ("corrupt:silent=1", 1, "rtrs", False),
    ("flush", 1, "rtrs", False), ("drop", 1, "user", False)])
def test_an_error_fails_a_case_whose_fault_has_to_be_hidden(rule, errors, ulp, fails):
    sorts = [failure.name.sort for failure in judged(rule, errors, ulp).failures]
    assert sorts == ["the application sees an error"] * fails


def shifts(old, new, *cases, side=NEW):
    pair = pair_of(never, never)
    for one, measure in zip(pair.sides, (old, new)):
        one.executor.run_alone = lambda case, measure=measure: Outcome(case, measures=measure(case))
    pair.run(OLD, [run(), *cases])
    return {one.signature: (one.old, one.new) for one in Behaviour(pair, side).shifts()}


def calm(case):
    return CALM


def when(test, **figures):
    return lambda case: CALM._replace(**figures) if test(case) else CALM


def is_flush(case):
    return case.kind == "flush"


def test_what_is_plainly_higher_is_worse_and_the_reverse_is_better():
    slow = when(is_flush, failed_operations=92, seconds_without_traffic=33.0)
    cases = run(DROP), run(FLUSH)
    assert shifts(calm, slow, *cases) == {"more failed operations after flush": (0, 92),
                                          "longer without traffic after flush": (0.1, 33.0)}
    assert shifts(slow, calm, *cases) == {}
    assert shifts(slow, calm, *cases, side=OLD) == {
        "fewer failed operations after flush": (92, 0),
        "less time without traffic after flush": (33.0, 0.1)}
    assert shifts(calm, when(lambda case: not case.faults, connections=1)) == {
        "more connections without a fault": (0, 1)}


@pytest.mark.parametrize("old, new", [
    (calm, when(is_flush, seconds_without_traffic=5.0)),
    (when(is_flush, failed_operations=60), when(is_flush, failed_operations=92)),
    (calm, when(lambda case: is_flush(case) and case.seed != 2, failed_operations=92)),
    (when(lambda case: case.seed == 1, connections=4), when(is_flush, connections=4)),
    (when(lambda case: "nth=2" in "".join(case.rules), connections=4),
     when(is_flush, connections=4)),
    (calm, when(is_flush, seconds_to_notice=60.0))])
def test_what_a_seed_or_a_shift_in_timing_can_do_is_not_worse(old, new):
    assert shifts(old, new, run(FLUSH)) == {}


def packet(payload, opcode=0x04, headers=b"", device="client0"):
    padding = -len(payload) % 4
    data = (b"\x45" + bytes(27) + bytes([opcode, padding << 4]) + bytes(10) + headers + payload
            + bytes(padding + 4))
    return Event(0, "rxe_fi_packet", {"dev": device, "direction": "tx", "len": str(len(data)),
                                      "data": data[:512].hex()})


def read_at(address, rkey):
    names = struct.pack(">QI", address, rkey)
    return [packet(b"\1" + names), packet(b"", 0x0c, names + bytes(4), "server0")]


def request(private):
    return packet(bytes(16) + b"\0\x10" + bytes(146) + private.ljust(92, b"\0"), 0x64, bytes(8))


def differences(old, new):
    return [(one.message.what, one.old, one.new) for one in wire.differences(
        *([wire.of(events) for events in runs] for runs in (old, new)))]


@pytest.mark.parametrize("old, new, found", [
    (packet(b"\0\2x"), packet(b"\0\3x"), ("send", "byte 1 of 3 is 0x02", "it is 0x03")),
    (packet(b"abc"), packet(b"abcde"), ("send", "it has 3 bytes", "it has 5")),
    (packet(b"", 0x05, b"\x10\0\0\0"), packet(b"", 0x05, b"\x20\0\0\0"),
     ("immediate data", "byte 0 of 4 is 0x10", "it is 0x20")),
    (request(b"\1"), request(b"\2"), ("connect request", "byte 0 of 92 is 0x01", "it is 0x02"))])
def test_a_value_or_a_length_that_replaces_another_is_another_format(old, new, found):
    assert differences([[old]], [[new]]) == [found]


@pytest.mark.parametrize("old, new", [
    ([[packet(b"\1")], [packet(b"\2")]], [[packet(b"\3")]]),
    ([[packet(b"\1")]], [[packet(b"\1"), packet(b"\2"), packet(b"longer")]]),
    ([[packet(b"\1"), packet(b"\2"), packet(b"longer")]], [[packet(b"\1")]]),
    ([[packet(bytes([n])) for n in range(9)]], [[packet(bytes([n])) for n in range(1, 10)]]),
    ([read_at(0x12345000, 0x507)], [read_at(0x23456000, 0x6aa)])])
def test_chance_timing_counts_and_addresses_are_no_format(old, new):
    assert differences(old, new) == []


@pytest.mark.parametrize("new_bytes, count", [(b"\2" * 7, 1), (b"\2\2\2\2\1\2\2", 0)])
def test_a_random_byte_that_keeps_its_value_for_a_few_seeds_is_no_format(new_bytes, count):
    def outcome(case, payload=b"\1"):
        return Outcome(case, (), 0, measures=CALM, wire=wire.of([packet(payload)]))

    pair = SimpleNamespace(
        old=SimpleNamespace(base=run, without_checker=outcome),
        run=lambda side, cases: [(outcome(case), outcome(case, bytes([new_bytes[case.seed]])))
                                 for case in cases])
    assert len(behaviour.of_wire(pair)) == count


def test_only_a_warning_that_the_old_code_lacks_is_worse():
    moved, unused = "/w/a.c:{}:2: warning: no 'f'\n", "/w/a.c:9:6: warning: unused variable 'x'\n"
    pair = pair_of(never, never)
    for side, text in zip(pair.sides, (moved.format(3), moved.format(5) + unused)):
        side.rig = SimpleNamespace(compiler_output=text)
    assert [(one.signature, one.old, one.new) for one in behaviour.of_compiler(pair)] == [
        ("compiler warning in a.c: unused variable 'x'", 0, 1)]


WORSE = Contrast("lab", "more connections without a fault", 0, 9)
MESSAGE = """A subject

Its text says Rxe-fi-accept: nothing.

rxe-fi-accept: More connections
 without a fault  # it is a test of reconnects
Rxe-fi-accept: not run: a.c:1
"""


def summary(meant, **fields):
    return Summary(dataclasses.replace(Answer(None, [], [], [], [], [], 0, {}, Extent(0, 0, 0, 0)),
                                       **fields), Path(), False, meant)


def test_each_finding_is_accepted_by_itself(tmp_path):
    fields = {"worse": [WORSE], "lines": [UNRUN], "undecided": [DOUBT]}
    (tmp_path / "meant").write_text("# Old\r\nbug in f\r\nBUG in g\r\n", encoding="utf-8-sig")
    assert summary(accepted.load([], ""), **fields).verdict == "fail"
    assert summary(accepted.load([], MESSAGE), **fields).verdict == "undecided"
    whole = summary(accepted.load([tmp_path / "meant"], MESSAGE), **fields)
    assert (whole.status, len(whole.to_json()["accepted"]), whole.needless) == (0, 3, ["bug in g"])
    fields["lines"].append(dataclasses.replace(UNRUN, line=2))
    assert summary(accepted.load([tmp_path / "meant"], MESSAGE), **fields).verdict == "not-run"
    with pytest.raises(UserError, match="cannot read"):
        accepted.load([tmp_path / "none"], "")


def test_what_is_better_fails_nothing():
    assert summary(accepted.load([], ""), better=[WORSE]).status == 0
