# SPDX-License-Identifier: GPL-2.0
"""What a workload's own programs do is neither excused nor taken for the kernel's failure."""

import pytest

CARELESS = """
#include <infiniband/verbs.h>
int main(int argc, char **argv)
{
    static char buffer[4096];
    struct ibv_pd *pd = ibv_alloc_pd(ibv_open_device(*ibv_get_device_list(NULL)));
    struct ibv_mr *mr = ibv_reg_mr(pd, buffer, sizeof(buffer), 0);

    return (argc > 1 && argv[1] && !mr) || !mr->lkey;
}
"""


@pytest.fixture
def workload(tmp_path):
    def write(manifest, run, probe=None):
        (tmp_path / "manifest").write_text(f"idle 1\n{manifest}\n")
        (tmp_path / "app.c").write_text(CARELESS)
        steps = dict.fromkeys(["setup", "verify", "teardown"], ":") | {"run": run,
                                                                       "probe": probe or run}
        (tmp_path / "steps.sh").write_text("".join(
            f"step_{name}() {{\n{text}\n}}\n" for name, text in steps.items()))
        return tmp_path
    return write


@pytest.mark.parametrize("command, found", [
    ("app || :", [("program", "app dies of SIGSEGV after fail_verb reg_user_mr on client")]),
    ("app careful", [])])
def test_a_program_that_dies_of_a_signal_fails(run_json, workload, command, found):
    result = run_json(workload("program app app.c -libverbs", command), "-f",
                      "fail_verb:verb=reg_user_mr,phase=run,device=client0")
    assert [(item["check"], item["signature"]) for item in result["failures"]] == found
    assert result["verdict"] == ("fail" if found else "pass")


def test_a_program_may_poll_through_a_fault(run_json, workload):
    pingpong = ("ibv_rc_pingpong -e -d server0 -g 1 -n 3 & sleep 1\n"
                "ibv_rc_pingpong -d client0 -g 1 -n 3 $SERVER0 && wait")
    result = run_json(workload("tool ibv_rc_pingpong\npackage ibverbs-utils", pingpong), "-f",
                      "rnr:device=server0,phase=run,duration_ms=20000")
    assert result["verdict"] == "pass" and result["guest_seconds"] > 20
    assert "kept a CPU busy" in result["notes"][0]


def test_a_program_may_print_too_much(run_json, workload):
    result = run_json(workload("", "yes $(seq 100) | head -n 40000", ":"))
    assert result["verdict"] == "pass" and "printed too much" in result["notes"][0]


def test_rping_learns_that_its_device_has_gone(run_json, workload):
    rping = ("timeout 100 rping -s -a $SERVER0 -C 50 & server=$!; sleep 1\n"
             "rping -c -I $CLIENT0 -a $SERVER0 -C 50; status=$?\n"
             "kill $server; wait; return $status")
    result = run_json(workload("module rdma_ucm\ntool rping\npackage rdmacm-utils", rping), "-f",
                      "device_reset:device=client0,phase=run,nth=20")
    assert result["verdict"] == "pass" and "cma detected device removal" in result["text"]
