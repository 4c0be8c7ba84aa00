# SPDX-License-Identifier: GPL-2.0
"""What a workload's own programs do is neither excused nor taken for the kernel's failure."""

import json
import re
import subprocess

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


RPING = ["--server", "rping -s -C 5", "--client", "rping -c -a 10.0.0.2 -C 5 -V"]
WAITS = """
#include <stdio.h>
#include <unistd.h>
void __attribute__((noinline)) wait_for_peer(void) { for (;;) pause(); }
int main(int argc, char **argv)
{
    FILE *mark = fopen("/sys/kernel/config/rxe_fi/port1/device_reset/injected", "r");

    if (mark && fgetc(mark) != '0')
        wait_for_peer();
    return 0;
}
"""


def test_two_commands_are_a_workload_whose_client_may_fail_under_a_fault(rxe_fi, run_json):
    result = run_json(*RPING, "-f", "refuse_connect:device=server0,phase=run")
    assert result["verdict"] == "pass" and "RDMA_CM_EVENT_REJECTED" in result["text"]
    assert "digest is the same" in rxe_fi("replay", result["path"]).stdout
    swept = json.loads(rxe_fi("sweep", *RPING, "-j1", "--cases", "3", "--json").stdout)
    assert (swept["cases"], swept["errors"], swept["untested"]) == (3, 0, [])


def test_a_command_that_fails_without_a_fault_is_an_error(run_json):
    result = run_json("--server", "true", "--client", "no-such-program")
    assert result["status"] == 2 and "no-such-program" in result["error"]


@pytest.mark.parametrize("source, rule, signature", [
    (CARELESS, "fail_verb:verb=reg_user_mr,phase=run", "app dies of SIGSEGV in main"),
    (WAITS, "device_reset:device=client0,phase=run,fire=1", "run hangs in wait_for_peer")],
    ids=["crash", "hang"])
def test_a_command_that_crashes_or_hangs_shows_its_stack(run_json, tmp_path, source, rule,
                                                         signature):
    (tmp_path / "app.c").write_text(source)
    subprocess.run(["gcc", "-g", "-o", "app", "app.c", "-libverbs"], cwd=tmp_path, check=True)
    words = ["--server", "true", "--client", "./app"]
    assert run_json(*words)["verdict"] == "pass"
    failure, = run_json(*words, "-f", rule)["failures"]
    assert failure["signature"] == signature and re.search(r"main app\.c:\d+", failure["detail"])


@pytest.mark.parametrize("manifest, run, said", [
    ("", "nc -l -p 9 & sleep 1; echo | nc $SERVER0 9", "its run step used TCP, and no RDMA"),
    ("module rdma_ucm\ntool rping\npackage rdmacm-utils",
     "rping -s -C 1 & sleep 1; rping -c -I $SERVER0 -a $SERVER0 -C 1",
     "both its ends are on server0")], ids=["tcp", "one device"])
def test_a_workload_that_avoids_the_link_is_broken(run_json, workload, manifest, run, said):
    result = run_json(workload(manifest, run))
    assert result["status"] == 2 and said in result["error"]
