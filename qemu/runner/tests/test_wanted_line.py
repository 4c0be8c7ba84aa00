# SPDX-License-Identifier: GPL-2.0
"""A line of another machine's log is known in ours, and no other line passes for it."""

import pytest

from runner.coverage.parser import Source
from runner.errors import UserError
from runner.objectives.wanted_line import WantedLine
from runner.search.candidate import Fault
from runner.verdict.console import Line

NVME = ("nvme nvme0: RECV for CQE 0xffff888008a6c050 failed with status transport retry counter "
        "exceeded (12)")
THEIRS = NVME.replace("nvme0", "nvme17").replace("0xffff888008a6c050", "0x00000000c0ffee00")
RDS = "RDS/IB: send completion on <::ffff:10.0.0.1,::ffff:10.0.0.2,0> had status 13 (RNR)"
RTRS = "rtrs_client L354: <session0>: Failed IB_WR_LOCAL_INV: WR flushed"


def finds(text, *said):
    return WantedLine(text).among(Line(0, one) for one in said)


@pytest.mark.parametrize("before", [
    "", "  ", "[ 8123.456789] ", "<3>[ 8123.456789][  T311] ", "[Tue Dec  1 10:00:00 2026] ",
    "Dec  1 10:00:00 store-7 kernel: ", "Dec 01 10:00:00 store kernel: [   12.500000] ",
    "2026-12-01T10:00:00,123456+01:00 ", "kern  :err   : [ 12.5] ", "3,881,5140900,-;"])
def test_whatever_comes_before_the_message_is_passed_over(before):
    assert finds(before + THEIRS, RDS, NVME) == NVME


@pytest.mark.parametrize("text, ours", [
    ("had status 13", RDS), ("Failed IB_WR_LOCAL_INV", RTRS),
    ("RDS/IB: send completion on <fe80::9,fe80::a,4> had status 13 (RNR)", RDS),
    ("rtrs_client L453: <backup>: Failed IB_WR_LOCAL_INV: WR flushed", RTRS),
    ("CQE 0x(____ptrval____) failed", NVME),
    ("infiniband mlx5_0: set active", "infiniband client0: set active"),
    ("sd 2:0:0:1: [sdq] Attached", "sd 0:0:0:0: [sda] Attached"),
    ("cq completion failed", "rxe-fi: | cq completion failed")])
def test_names_and_addresses_may_differ(text, ours):
    assert finds(text, ours)


@pytest.mark.parametrize("text, ours", [
    ("had status 1", RDS), ("had status 12", RDS), (THEIRS.replace("(12)", "(13)"), NVME),
    (THEIRS.replace("RECV", "SEND"), NVME), ("connect failed: -110", "connect failed: -104"),
    ("injecting on client0", "rxe_fi: port1/drop: injecting on client0"),
    ("begin run", "rxe-fi: begin run")])
def test_words_and_codes_may_not(text, ours):
    assert not finds(text, ours)


RECEIVE = Fault("wc_error", (("queue", "recv"), ("opcode", "recv")))
REGISTER = Fault("wc_error", (("queue", "send"), ("opcode", "reg_mr")))
REFUSE = Fault("refuse_connect", (("message", "req"),))
CREATE = Fault("fail_verb", (("verb", "create_qp"),))


@pytest.mark.parametrize("text, fault, setting", [
    (THEIRS, RECEIVE, ("status", "retry_exc_err")),
    ("MEMREG failed with status memory bind operation error (6)", REGISTER,
     ("status", "mw_bind_err")),
    ("Connect rejected: status 8 (invalid service ID).", REFUSE, ("reason", "8")),
    ("rejected, reason 29", REFUSE, ("reason", "29")),
    ("create_qp failed (-22)", CREATE, ("errno", "EINVAL")),
    ("create_qp failed, err: 110", CREATE, ("errno", "ETIMEDOUT")),
    ("ibv_create_qp: No such device", CREATE, ("errno", "ENODEV"))])
def test_a_fault_gets_the_value_that_the_line_gives(text, fault, setting):
    assert [spelled for spelled, _ in WantedLine(text).spellings(fault)] == [
        fault.with_setting(*setting)]


def test_a_fault_comes_the_sooner_the_more_of_it_the_line_spells_out():
    def best(text, *faults):
        return max(faults, key=lambda fault: next(WantedLine(text).spellings(fault))[1])

    assert best(THEIRS, REGISTER, RECEIVE) == RECEIVE
    assert best("Connect rejected: status 8 (invalid service ID).", RECEIVE, REFUSE) == REFUSE


def test_a_line_leads_to_the_statement_that_prints_it():
    source = Source("a.c", """void f(void) {
        pr_err("queue %d failed\\n", n);
        pr_err("queue %d failed with status %s " "(%pe)\\n", n, text, error);
        pr_err("connect failed with status %d\\n", n);
    }""")
    for text in "ulp: queue 3 failed with status stale (-12)", "queue 3 failed with":
        assert [one.first for one in WantedLine(text).printers(source.functions[0].walk())] == [3]


@pytest.mark.parametrize("text", ["", "[ 1.5] 0x10 10.0.0.1", "one\ntwo", "word " * 300])
def test_a_text_that_is_no_line_is_refused(text):
    with pytest.raises(UserError, match="--find"):
        WantedLine(text)
