# SPDX-License-Identifier: GPL-2.0
"""The workloads other than RNBD and RDS, with and without faults."""

import re

import pytest
from test_patch_reach import edit

from runner.build import module_build
from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import known_bugs, workload as workloads

WORKLOADS = ["nvme", "nvme-srq", "nfs", "srp", "iser", "verbs"]
LOST_CONNECTION = "remote_access:nth=3,phase=run"


def fixes(*names):
    return [f"--patch={known_bugs.FIXES / name}.patch" for name in names]


def assert_passes(result):
    assert (result["verdict"], result["status"]) == ("pass", 0), result["failures"]
    assert all(fault["injected"] for fault in result["faults"])
    places = re.findall(r"verify: [1-9]\d* acknowledged sectors are whole on the (.*)",
                        result["text"])
    assert len(set(places)) == 2 and "backing store" in places


def assert_clean(result):
    assert_passes(result)
    assert re.search(r"run: \d+ writes, \d+ reads, (\d+ messages, )?0 errors", result["text"])


@pytest.mark.quick
@pytest.mark.parametrize("workload", WORKLOADS)
def test_passes_and_outlives_a_lost_connection(run_json, workload):
    assert_clean(run_json(workload))
    assert_passes(run_json(workload, "-f", LOST_CONNECTION))


def test_a_fault_that_is_fired_at_a_client_without_qps_is_not_injected(run_json):
    result = run_json("verbs", "-f", "flush:device=client0,fire=1,phase=idle")
    assert (result["verdict"], result["status"]) == ("not-injected", 3)


def test_the_verbs_server_is_started_again_after_its_device_has_failed(run_json):
    result = run_json("verbs", "-f",
                      "async_event:device=server0,phase=run,direction=rx,event=device_fatal,nth=91")
    assert result["verdict"] == "pass" and "the device has failed" in result["text"]


@pytest.mark.soak
@pytest.mark.parametrize("name", ["nvme", "nfs", "srp"])
def test_its_source_builds_for_patches_and_line_numbers(name):
    rig = Rig(Target(), workloads.find(name))
    assert {ulp.name for ulp in rig.workload.ulps} <= set(module_build.modules_in(rig.ulp_build))


def test_srp_is_set_up_after_its_target_lost_the_device_half_way(run_json):
    assert_passes(run_json("srp", "-f", "device_reset:device=server0,phase=setup,direction=rx"))


def test_srp_is_set_up_after_its_target_lost_the_device_while_the_disk_was_scanned(run_json):
    result = run_json("srp", "-f", "device_reset:device=server0,phase=setup,direction=rx,nth=40")
    assert "no disk has appeared" in result["text"]
    assert_passes(result)


def test_srp_is_set_up_after_its_target_had_no_memory_for_a_portal_group(run_json):
    assert_passes(run_json("srp", "-f", "fail_alloc:phase=setup,at=srpt_make_tpg"))


def test_only_nvme_srq_has_a_shared_receive_queue(run_json):
    rule = "fail_verb:verb=create_srq"
    assert run_json("nvme", "-f", rule)["verdict"] == "not-injected"
    assert_passes(run_json("nvme-srq", "-f", rule))


def test_the_nfs_client_is_on_its_own_device(run_json):
    assert_passes(run_json("nfs", "-f", "drop:device=client0,role=client,phase=run"))


def test_a_fault_in_teardown_has_the_controller_deleted_before_it_reconnects(run_json):
    result = run_json("nvme", "-f", "wc_error:role=client,queue=send,phase=teardown")
    assert_passes(result)
    assert re.search(r"Reconnecting in (?s:.*)Removing ctrl", result["text"])
    assert "Successfully reconnected" not in result["text"]


@pytest.mark.soak
@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_changed_bit_is_a_data_failure(run_json, workload):
    result = run_json(workload, "-f", "corrupt:silent=1,opcode=rdma_write,min_len=512,phase=run")
    assert [failure["check"] for failure in result["failures"]] == ["data"]


@pytest.mark.soak
@pytest.mark.parametrize("rule", [
    "drop:phase=run,nth=20,duration_ms=20000",
    "refuse_connect:times=1",
    "device_reset:device=client0,phase=run,nth=30",
    "device_reset:device=server0,phase=run,nth=30",
])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_recovers(run_json, workload, rule):
    is_removed = workload == "iser" and "device=client0" in rule
    assert_passes(run_json(workload, "-f", rule, *fixes("iser-fail-tasks-at-removal") * is_removed))


@pytest.mark.parametrize("other", ["debian-7.3", *(
    pytest.param(name, marks=pytest.mark.soak) for name in ("debian-6.1", "debug", "debug-7.3"))])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_passes_on_the_other_kernels(run_json, workload, other):
    """On a slow kernel, iSER's initiator may disconnect before it has acknowledged the logout."""
    needed = fixes("isert-failed-logout-response", "iscsi-target-wait-for-sessions")
    assert_clean(run_json(workload, "--kernel", other,
                          *needed * (workload == "iser" and "debug" in other)))


@pytest.mark.soak
@pytest.mark.parametrize("workload, action", [
    ("nvme", "reset-controller"), ("nvme", "paced-io 1"), ("nfs", "paced-io 1"),
    ("srp", "paced-io 1"),
])
def test_actions(run_json, tmp_path, workload, action):
    said = "controller 2 for" if action == "reset-controller" else "pace: .* 0 errors"
    scenario = tmp_path / "action.scenario"
    scenario.write_text(f'workload {workload}\nstep setup\naction {action}\nexpect log "{said}"\n')
    assert_passes(run_json(scenario))


@pytest.mark.quick
def test_smc_uses_two_links_and_outlives_the_loss_of_one(run_json):
    assert "run: 24 messages arrived whole" in run_json("smc")["text"]
    result = run_json("smc", "-f", "device_reset:device=server1,phase=run,direction=rx,nth=9")
    assert result["verdict"] == "pass", result["failures"]
    assert re.search(r"SYMMETRIC(?s:.*)link removed: .* server1(?s:.*)verify: 8 m", result["text"])


def test_smc_says_what_a_kernel_lacks(rxe_fi):
    done = rxe_fi("run", "smc", "--kernel", "debian-7.3")
    assert done.returncode == 2 and "CONFIG_SMC=y or m" in done.stderr


@pytest.mark.soak
def test_smc_passes_on_a_7_3_that_has_it(run_json):
    assert run_json("smc", "--kernel", "debug-7.3")["verdict"] == "pass"


@pytest.mark.soak
@pytest.mark.parametrize("other", ["debian-6.12", "debian-7.3"])
def test_smbdirect_passes(run_json, other):
    assert_clean(run_json("smbdirect", "--kernel", other))


@pytest.mark.soak
def test_a_share_whose_login_has_failed_is_not_left_read_only(run_json):
    result = run_json("smbdirect", "--kernel=debian-7.3", "-f",
                      "fail_alloc:phase=setup,at=ksmbd_alloc_user")
    assert result["verdict"] == "pass" and "could only be mounted read-only" in result["text"]


@pytest.mark.soak
def test_smbdirect_outlives_a_lost_connection(run_json):
    """That of 6.12 hangs, as the known bugs say."""
    assert_passes(run_json("smbdirect", "--kernel", "debian-7.3", "-f", LOST_CONNECTION,
                           *fixes("7.3/cifs-unsent-request-mr")))


@pytest.mark.parametrize("workload, file, old, new", [
    ("iser", "drivers/infiniband/ulp/isert/ib_isert.c",
     r"sg_set_buf\(&isert_cmd->sg, isert_get_data\(rx_desc\)", r"\g<0> + 4"),
    ("smc", "net/smc/smc_tx.c", r"(\t+/\* offset within RMBE \*/\n\t+peer_rmbe_offset);",
     r"\1 + (peer_rmbe_offset > 9000);"),
    pytest.param("smbdirect", "fs/smb/server/transport_rdma.c",
                 r"\tret = msg->status;\n", r"\g<0>\t((u8 *)buf)[100] ^= is_read;\n",
                 marks=pytest.mark.soak)], ids=["iser", "smc", "smbdirect"])
def test_data_that_a_ulp_damages_is_a_failure(run_json, tmp_path, workload, file, old, new):
    (tmp_path / "patch").write_text(edit(file, old, new))
    assert "data" in [item["check"] for item in run_json(workload, "--patch=patch")["failures"]]


def test_a_device_that_comes_back_during_the_unload_has_no_leak(run_json):
    result = run_json("smc", "-f", "device_reset:device=client0,phase=teardown,direction=rx")
    assert result["verdict"] == "pass", result["failures"]
    assert re.search(r"begin unload(?s:.*)client0: added(?s:.*)end unload", result["text"])
