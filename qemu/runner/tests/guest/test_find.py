# SPDX-License-Identifier: GPL-2.0
"""From a line of a log to a rule."""

import json
import shlex


def test_a_pasted_line_gives_a_plain_rule_that_prints_it(rxe_fi, run_json):
    done = rxe_fi("sweep", "rds", "-j1", "--json", "--find",
                  "Dec  1 10:00:00 db7 kernel: [ 812.345678] RDS/IB: send completion on "
                  "<::ffff:192.0.2.1,::ffff:192.0.2.9,0> had status 13 (RNR retry counter "
                  "exceeded), vendor err 0x87, disconnecting and reconnecting")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["rules"]) == (0, ["wc_error:status=rnr_retry_exc_err"])
    assert answer["line"] in run_json(*shlex.split(answer["command"])[2:])["text"]


def test_a_line_that_no_case_prints_gives_status_3(rxe_fi):
    done = rxe_fi("sweep", "rds", "-j1", "--cases", "2", "--find", "the adapter is on fire")
    assert done.returncode == 3 and "none of 2 cases printed that" in done.stdout
