# SPDX-License-Identifier: GPL-2.0
"""Changes that break a ULP without a crash, and code below the ULP that a patch makes checked."""

import json
from pathlib import Path

import pytest
from test_gate import gate  # noqa: F401
from test_patch_reach import edit

from runner.run.modules import Target
from runner.search.guests import GuestExecutor
from runner.spec import workload

RTRS = "drivers/infiniband/ulp/rtrs"
RESET = "clt_path->s.hb_missed_cnt = 0;"


def run_with(run_json, tmp_path, patch, *words):
    (tmp_path / "a.patch").write_text(patch)
    result = run_json(*words, "--patch", "a.patch")
    return [failure["signature"] for failure in result["failures"]]


def test_a_path_that_drops_a_new_format_and_a_warning_are_worse(gate, rxe_fi):  # noqa: F811
    patches = [
        edit(f"{RTRS}/rtrs-clt.c", rf"(?s){RESET}(.*?){RESET}", r"int unused;\1"),
        edit(f"{RTRS}/rtrs-pri.h", r"(#define RTRS_PROTO_VER_MINOR) \d+", r"\1 7")]
    words = ["--workload=rnbd", "--cases=1"]
    result = gate(*patches, words=words)
    worse = {one["signature"]: one for one in result["worse"]}
    assert (result["status"], result["new"]) == (1, []), result["said"]
    assert {"more connections without a fault",
            "another format on the wire for the client's connect request",
            "compiler warning in rtrs-clt.c: unused variable 'unused' [-Wunused-variable]"
            } <= worse.keys()

    found = worse["more connections without a fault"]
    for side in "old", "new":
        again = json.loads(rxe_fi("replay", Path(found["path"], side), "--json").stdout)
        assert again["same_digest"] and again["measures"]["connections"] == found[side]
    assert found["old"] == 0 < found["new"]

    trailers = "".join(f"Rxe-fi-accept: {signature}\n" for signature in worse)
    result = gate(f"Subject: meant\n\n{trailers}---\n{patches[0]}", patches[1],
                  words=[*words, "--accept-unrun"])
    assert (result["status"], set(result["accepted"])) == (0, set(worse)), result["said"]


@pytest.mark.parametrize("name", ["rnbd", "nvme", "srp", "iser", "nfs", "smbdirect"])
def test_an_error_of_the_store_reaches_the_client(run_json, name):
    result = run_json(f"{name}+bad-store")
    assert result["verdict"] == "pass" and "the store's error reached" in result["text"]


def test_a_server_that_hides_it_fails(run_json, tmp_path):
    patch = edit("drivers/block/rnbd/rnbd-srv.c", r"blk_status_to_errno\(bio->bi_status\)",
                 "bio_op(bio) == REQ_OP_READ ? 0 : blk_status_to_errno(bio->bi_status)")
    assert run_with(run_json, tmp_path, patch, "rnbd+bad-store") == [
        "a read that the store failed has succeeded"]


def test_a_patched_rxe_is_checked_and_has_to_hide_a_lost_packet(run_json, tmp_path):
    patch = edit("drivers/infiniband/sw/rxe/rxe_comp.c",
                 r"(RXE_CNT_COMP_RETRY\);\n\s*qp->req.need_retry = )1", r"\g<1>0")
    assert run_with(run_json, tmp_path, patch, "rnbd") == []
    assert run_json("rnbd", "-f", "drop:phase=run")["verdict"] == "pass"
    assert run_with(run_json, tmp_path, patch, "rnbd", "-f", "drop:phase=run")[0] == (
        "the application sees an error after drop on server")
    for rule in "fail_alloc:at=rxe_queue_init", "stall:at=rxe_completer,delay_us=1000":
        assert run_json("rnbd", "--patch", "a.patch", "-f", rule)["faults"][0]["injected"] == 1


def test_a_patched_core_is_checked_for_leaks(run_json, tmp_path):
    """The allocation that the patch adds leaks only if a second one fails."""
    patch = edit("drivers/infiniband/core/cma.c", r"(\tkfree\(id_priv->id.route.path_rec\);\n)",
                 r"""\1{
void *first = kzalloc(8, GFP_KERNEL), *second = kzalloc(8, GFP_KERNEL);

barrier_data(first);
kfree(second ? first : NULL);
kfree(second);
}
""")
    assert run_with(run_json, tmp_path, patch, "rnbd") == []
    assert run_with(run_json, tmp_path, patch, "rnbd", "-f",
                    "fail_alloc:at=_destroy_id,nth=2,phase=teardown") == [
        "memory leaked from _destroy_id"]


def test_a_variant_whose_module_the_kernel_lacks_is_left_out_and_named(tmp_path):
    (tmp_path / "steps.sh").write_text("")
    (tmp_path / "manifest").write_text(
        "description Two variants\nvariant some module null_blk\nvariant none module no_such\n")
    executor = GuestExecutor(Target(), workload.find(tmp_path), 0)
    assert executor.variants == ["some"]
    assert "the variant none, since the kernel lacks no_such" in executor.rig.blind_spots(False)
