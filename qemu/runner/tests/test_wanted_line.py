# SPDX-License-Identifier: GPL-2.0
"""A line of another machine's log is known in ours, and no other line passes for it."""

import pytest

from runner.errors import UserError
from runner.sweep.wanted_line import WantedLine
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


def test_the_fault_that_a_line_spells_out_comes_first():
    first = WantedLine(THEIRS).faults()[0]
    assert first.kind == "wc_error"
    assert {("queue", "recv"), ("status", "retry_exc_err")} <= {*first.settings}


@pytest.mark.parametrize("text", ["", "[ 1.5] 0x10 10.0.0.1", "one\ntwo", "word " * 300])
def test_a_text_that_is_no_line_is_refused(text):
    with pytest.raises(UserError, match="--find"):
        WantedLine(text)
