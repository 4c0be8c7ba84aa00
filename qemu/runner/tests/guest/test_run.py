# SPDX-License-Identifier: GPL-2.0
"""What `run` and `replay` give the user."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from runner import paths
from runner.build import cache, kernel as kernels
from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import workload

DEMO = ("rnbd-multipath", "-f", "remote_access:device=server0,phase=run,nth=5")
# A real bug in RTRS, which ends in a WARNING.
FAILING = ("rnbd", "-f", "fail_verb:device=client0,phase=run,verb=post_send,"
                         "caller=rtrs_clt_write_req,errno=EIO")


def test_the_same_command_gives_the_same_digest_and_another_does_not(run_json):
    first, second, other = run_json(*DEMO), run_json(*DEMO), run_json(*DEMO[:2], DEMO[2] + "1")
    assert (first["verdict"], first["faults"][0]["injected"]) == ("pass", 1)
    assert first["digest"] == second["digest"] != other["digest"]


def test_a_rule_that_cannot_match_exits_3(run_json):
    result = run_json("rnbd", "-f", "drop:phase=run,nth=1000000")
    assert (result["status"], result["verdict"]) == (3, "not-injected")
    assert result["faults"][0]["matched"] > 0 == result["faults"][0]["injected"]


def test_the_timeline_tells_the_story_in_order(rxe_fi):
    shown = re.findall(r"^ +[\d.]+  (connected|fault|error|recovered|torn down) ",
                       rxe_fi("run", *DEMO).stdout, re.MULTILINE)
    story = [what for before, what in zip([""] + shown, shown) if what != before]
    assert story == ["connected", "fault", "error", "connected", "recovered", "torn down"]


def test_tshark_decodes_the_packets_and_finds_the_dropped_ones(run_json, tmp_path):
    result = run_json("rnbd", "-f", "drop:phase=run,nth=9,interval=50,times=3", "--pcap",
                      "--out", "a, 'b'")

    def count(condition):
        return len(subprocess.run(["tshark", "-r", tmp_path / "a, 'b'/packets.pcapng", "-Y",
                                   condition], capture_output=True, check=True).stdout.splitlines())

    assert count('infiniband.bth && frame.comment == "dropped"') == 3
    assert result["faults"][0]["injected"] == 3
    assert count("infiniband.cm.req") > 0 == count("!infiniband.bth")


def test_a_census_is_in_the_trace_and_in_the_command_that_repeats_the_run(run_json, tmp_path):
    result = run_json(*FAILING, "--census", "--out", "out")
    assert re.search(r"rxe_fi_event: .* stack=.*rtrs_clt_write_req",
                     (tmp_path / "out/trace").read_text())
    command = json.loads((tmp_path / "out/case.json").read_text())["command"]
    assert run_json(*shlex.split(command)[2:])["digest"] == result["digest"]


def test_a_failure_is_symbolised_and_replays_from_a_moved_folder(rxe_fi, run_json, tmp_path):
    result = run_json(*FAILING)
    assert result["status"] == 1 and result["path"].startswith(f"{tmp_path}/rxe-fi-results/")
    assert re.search(r"rtrs_clt_write_req\S+ \[rtrs_client\] \S+/rtrs-clt\.c:\d+",
                     result["failures"][0]["detail"])
    shutil.move(result["path"], tmp_path / "moved")
    record = json.loads((tmp_path / "moved/case.json").read_text())
    record["environment"]["QEMU"] = "an older one"
    (tmp_path / "moved/case.json").write_text(json.dumps(record))
    done = rxe_fi("replay", "moved", "--json")
    assert "QEMU differs: it was an older one" in done.stderr
    assert (done.returncode, json.loads(done.stdout)["digest"]) == (1, result["digest"])


def test_gdb_stops_at_the_injection_with_symbols(rxe_fi, run_json):
    done = rxe_fi("replay", run_json(*FAILING)["path"], "--stop-at", "fault",
                  "--gdb-command", "backtrace", "--gdb-command", "info symbol schedule",
                  "--gdb-command", "info line ib_drain_qp")
    assert "add symbol table" not in done.stdout
    assert re.search(r"#0 .*rxe_fi_inject .* at \S+\.c:\d+", done.stdout), done.stderr
    assert re.search(r"#\d+ .*rtrs_clt_write_req .* at \S+rtrs-clt\.c:\d+", done.stdout)
    assert "schedule in section .text" in done.stdout
    assert re.search(r'Line \d+ of "\S*infiniband/core/verbs.c"', done.stdout)


@pytest.mark.parametrize("words, frame", [
    (["srp+resets"], r"#0 .*srpt_cache_put .* at \S+ib_srpt\.c:\d+"),
    (["srp", "-f", "fail_dma:device=server0,phase=run,caller=srpt_alloc_rw_ctxs"],
     r"#[01] .*target_send_busy"),
    (["rnbd", "-f", "fail_alloc:at=rtrs_clt_create_path_files"], r"#\d .*free_path .* at "),
    (["rnbd", "-f", "fail_verb:phase=run,verb=post_send,caller=complete_rdma_req"], "vprintk")],
    ids=["no fault", "crash", "freed", "hang"])
def test_gdb_stops_at_the_failure(rxe_fi, run_json, words, frame):
    done = rxe_fi("replay", run_json(*words)["path"], "--gdb-command", "backtrace")
    assert "stopped at the failure" in done.stdout and re.search(frame, done.stdout), done.stderr


def test_a_replay_can_capture_the_packets(rxe_fi, run_json, tmp_path):
    done = rxe_fi("replay", run_json(*FAILING)["path"], "--pcap", "--out", "again")
    assert "came again" in done.stdout and (tmp_path / "again/packets.pcapng").stat().st_size > 4096


def test_a_removal_that_hangs_names_what_holds_it(run_json):
    failure = run_json("nfs", "-f", "device_dead:device=client0,phase=run")["failures"][0]
    assert re.search(r"client0 is held by 1 QP from rpcrdma_ep_create|"
                     r"client0 is held by 1 QP from .*xprtrdma/verbs\.c:\d+", failure["detail"])
    assert "server0 is held" not in failure["detail"]


def test_seeds_give_other_interleavings_that_each_replay(rxe_fi, run_json):
    results = [run_json(*FAILING, "--cpus", 2, "--seed", seed) for seed in (1, 2)]
    assert results[0]["digest"] != results[1]["digest"]
    for result in results:
        assert json.loads(rxe_fi("replay", result["path"], "--json").stdout)["same_digest"]


def test_no_file_of_a_guest_names_the_cache(kernel):
    """Its length would change the timing."""
    files = Rig(Target(kernel), workload.find("rnbd")).files
    assert [name for name, file in files.items() if isinstance(file, Path)
            and os.fsencode(cache.root()) in file.read_bytes()] == []


@pytest.mark.soak
def test_a_failure_replays_with_an_empty_cache(rxe_fi, run_json, tmp_path):
    done = rxe_fi("replay", run_json(*FAILING)["path"], "--json",
                  env=dict(os.environ, RXE_FI_CACHE=str(tmp_path / "cache")))
    shutil.rmtree(tmp_path / "cache")
    assert json.loads(done.stdout)["same_digest"]


@pytest.mark.soak
def test_the_module_builds_in_the_usual_way(kernel, tmp_path):
    target = kernels.get(kernel)
    for name in ("rxe_fi", "include", "configfs-schema"):
        shutil.copytree(paths.ROOT / name, tmp_path / name)
    for name in ("Makefile", "Kbuild"):
        shutil.copy(paths.ROOT / name, tmp_path)
    subprocess.run(["make", "-j2", f"KDIR={target.kdir()}", f"KSRC={target.source()}"],
                   cwd=tmp_path, check=True)
    assert (tmp_path / "rxe_fi.ko").exists()


def passes_and_leaves_alone(run_json, tree, *others):
    before = [cache.fingerprint(folder) for folder in (tree, *others)]
    result = run_json(*DEMO, "--kernel", tree)
    assert (result["verdict"], result["faults"][0]["injected"]) == ("pass", 1)
    assert [cache.fingerprint(folder) for folder in (tree, *others)] == before


@pytest.mark.debug
def test_a_built_tree_is_used_as_it_is(run_json):
    debug = kernels.get("debug")
    passes_and_leaves_alone(run_json, debug.kdir(), debug.source())


@pytest.mark.soak
def test_an_unbuilt_tree_is_built_outside_itself(run_json):
    passes_and_leaves_alone(run_json, kernels.get(kernels.DEFAULT).source())
