# SPDX-License-Identifier: GPL-2.0
"""Each kind of fault fires under RTRS and RDS, and the ULP reacts to it, or need not."""

import re

import pytest

from runner import paths
from runner.errors import UserError
from runner.spec import rules, schema

RUN = "phase=run,nth=10"
ANY = "packet=any,direction=any"
RDS_IS_BACK = r"(?s)injecting on.*RDS/IB: \w+ conn connected"
RDS_RETRIES = r"RDS/IB: send completion .*\(transport retry counter exceeded\)"

# Faults that the ULP has to deal with: settings, then what RTRS says and what RDS says.
NOTICED = {
    "cq_overflow": (f"{RUN},role=client", "QP event QP fatal error", RDS_IS_BACK),
    "drop": (f"{RUN},duration_ms=20000", "RDMA failed: transport retry counter", RDS_RETRIES),
    "remote_access": ("phase=run", "RDMA failed: remote access error",
                      "notification for an RDMA .*: RDS_RDMA_REMOTE_ERROR"),
    "refuse_connect": ("times=2,errno=EHOSTDOWN",
                       r"rejected: status 28 .* rtrs errno -(112|EHOSTDOWN)",
                       "rejected, dropping connection"),
    "fail_verb": ("phase=setup,verb=create_qp", "Creating QP failed, err: -(12|ENOMEM)",
                  r"rds_ib_setup_qp failed \(-12\)"),
    "flush": (f"{RUN},role=client", "QP event QP fatal error", RDS_IS_BACK),
    "wc_error": (f"{RUN},role=client,status=loc_prot_err", "rtrs_client.*local protection error",
                 r"had status 4 \(local protection error\)"),
    "async_event": (f"{RUN},role=client,event=qp_req_err", "QP event QP request error",
                    RDS_IS_BACK),
    "port_down": (f"{RUN},device=client0,duration_ms=20000",
                  "RDMA failed: transport retry counter", RDS_RETRIES),
    "device_reset": (f"{RUN},device=client0", "(?s)injecting on.*Device disconnected",
                     "(?s)injecting on.*RDS/IB: client0: added"),
    "device_dead": (f"{RUN},device=client0,duration_ms=5000,times=1",
                    "(?s)device fatal error.*device removal", "(?s)injecting on.*client0: added"),
    "fail_dma": (RUN, "request failed, .*map failed|Read request failed, dma map failed",
                 "rds_ib_map_frmr failed"),
    "addr_change": (f"{RUN},device=client0", "CM event: address change", RDS_IS_BACK),
    "invalid_request": (f"{RUN},device=server0", "RDMA failed: remote invalid request error",
                        r"had status 9 \(remote invalid request error\)"),
    "fail_resolve": ("event=route_error", "CM error .*route error|Failed to resolve.*|route error",
                     r"(?s)injecting on.*RDS/IB: \w+ conn connected"),
    "malform": ("message=req,offset=3", "Invalid RTRS magic|Invalid RTRS version",
                r"(?s)injecting on.*RDS/IB: \w+ conn connected"),
    "limit": ("phase=load,attribute=max_fast_reg_page_list_len,value=64", "max_segments: 64,",
              "rds_ib_alloc_frmr failed to allocate MR"),
}

# RDS repeats a message whose mapping failed without a word, but logs a registration's. Nor does
# it log an error completion that the refusing side's DREQ has overtaken, as the server's may.
SETTINGS = {("fail_dma", "rds"): "phase=run,caller=rds_ib_reg_frmr",
            ("invalid_request", "rds"): f"{RUN},device=client0"}

# Only the RTRS of 6.12 logs these CM events, and that of 6.1 no event of a device. On the debug
# kernel a DREQ overtakes RDS's completion in either direction.
ON_OTHER_KERNELS = {
    ("device_dead", "rnbd", "debian-6.1"): "(?s)WR flushed.*Device disconnected",
    ("device_dead", "rnbd", "debian-7.3"): "(?s)device fatal error.*Device disconnected",
    ("addr_change", "rnbd", "debian-7.3"): "(?s)CM addr change.*Device disconnected",
    ("invalid_request", "rds", "debug"): "(?s)error status = 9.*Active conn connected"}

# Unmodified RDS may outlive a device that is removed, and leaves a message mapped that a dead one
# refused. It also loses a registration to a reconnect. test_known_bugs.py shows all three.
FIXES = {(kind, "rds"): [f"--patch={paths.ROOT}/qemu/patches/fixes/rds-{name}.patch"
                         for name in names]
         for kind, names in [("device_reset", ["remove-one-waits"]),
                             ("addr_change", ["shutdown-mr-in-use", "register-only-when-up"]),
                             ("device_dead", ["remove-one-waits", "unmap-unsent-message"])]}

# Faults that the transport hides: settings, hits, and the seconds that they must cost.
HIDDEN = {
    "rnr": ("phase=run,nth=5,times=20", 20, 0),
    "delay": (f"{RUN},{ANY},times=20,interval=7,delay_us=5000", 20, 0),
    "duplicate": (f"{RUN},{ANY},times=50,interval=3", 50, 0),
    "corrupt": (f"{RUN},direction=any,times=5,interval=9", 5, 0),
    "drop_cm": ("message=rep", 1, 4),
    "capability": ("attribute=sg_gaps", 2, 0),
    "hold": (f"{RUN},queue=recv,delay_us=3000000", 1, 3),
}


TRY_RULES = """
import os
lines = open("rules").readlines()
os.chdir("/sys/kernel/config/rxe_fi")
os.mkdir("port")
for kind, *settings in map(str.split, lines):
    os.mkdir(f"port/{kind}")
    try:
        for setting in [*settings, "times=0", "enable=1"]:
            name, value = setting.split("=")
            with open(f"port/{kind}/{name}", "wb", buffering=0) as file:
                file.write(value.encode())
        print(1)
    except OSError:
        print(0)
    os.rmdir(f"port/{kind}")
"""


def cases(kinds):
    """CI has time for the default kernel; the others are for `make soak`."""
    return pytest.mark.parametrize("kind, ulp, target", [
        pytest.param(kind, ulp, target, marks=[] if target == "debian-6.12" else pytest.mark.soak)
        for target in ("debian-6.12", "debian-6.1", "debian-7.3", "debug")
        for ulp in ("rnbd", "rds") for kind in kinds])


def unload_fix(ulp, target):
    """The RDS of 7.3 crashes at every unload."""
    patch = paths.ROOT / "qemu/patches/fixes/rds-flush-paths-at-unload.patch"
    return ["--patch", patch] if (ulp, target) == ("rds", "debian-7.3") else []


def test_no_kind_is_left_out():
    """test_in_ulp.py has those that act on no device."""
    assert sorted([*NOTICED, *HIDDEN]) == sorted(
        name for name, kind in schema.load().kinds.items() if not kind.is_in_ulp)


@cases(NOTICED)
def test_the_ulp_reacts_and_recovers(run_json, kind, ulp, target):
    settings, rtrs, rds = NOTICED[kind]
    settings = SETTINGS.get((kind, ulp), settings)
    result = run_json(ulp, "--kernel", target, "-f", f"{kind}:{settings}",
                      *FIXES.get((kind, ulp), []), *unload_fix(ulp, target))
    assert (result["verdict"], result["failures"]) == ("pass", [])
    assert result["faults"][0]["injected"] > 0
    said = ON_OTHER_KERNELS.get((kind, ulp, target), rtrs if ulp == "rnbd" else rds)
    assert re.search(said, result["text"])


@cases(HIDDEN)
def test_the_ulp_sees_no_error(run_json, kind, ulp, target):
    settings, hits, seconds = HIDDEN[kind]
    result = run_json(ulp, "--kernel", target, "-f", f"{kind}:{settings}", *unload_fix(ulp, target))
    assert (result["verdict"], result["failures"]) == ("pass", [])
    assert result["faults"][0]["injected"] == hits
    assert "non-flush error" not in result["text"]
    hit, done = (float(re.search(rf"^\[ *([\d.]+)\].*{text}", result["text"], re.MULTILINE)[1])
                 for text in ("injecting on", "run: .* 0 errors"))
    assert done - hit >= seconds


@pytest.mark.parametrize("rule, reason", [
    ("drop:opcode=ack", "opcode=ack can never match"),
    ("fail_verb:verb=post_send,caller=rtrs_clt_wirte_req", "did you mean rtrs_clt_write_req?"),
    ("fail_verb:verb=post_send,caller=rtrs_inv_rkey",
     "has inlined rtrs_inv_rkey; name complete_rdma_req")])
def test_a_rule_that_can_never_match_is_refused_with_the_reason(rxe_fi, rule, reason):
    done = rxe_fi("run", "rnbd", "-f", rule)
    assert done.returncode == 2 and reason in done.stdout + done.stderr


def test_the_runner_refuses_just_the_filters_that_the_module_does(rxe_fi, tmp_path):
    def is_taken(text):
        try:
            return bool(rules.parse_all([text]))
        except UserError:
            return False

    kinds = schema.load().kinds
    ways = {"drop": "packet", "hold": "queue", "wc_error": "queue", "fail_verb": "verb",
            "drop_cm": "message", "remote_access": "", "rnr": "", "invalid_request": ""}
    filters = [*(f"opcode={name}{imm}" for name in kinds["drop"].attributes["opcode"].values
                 for imm in ("", ",imm=1")),
               "imm=1", "min_len=4097", "ulp=user", "ulp=rds", "role=client", "role=server"]
    texts = [f"{kind}:{f'{key}={value},' if key else ''}{more}" for kind, key in ways.items()
             for value in (kinds[kind].attributes[key].values if key else [""]) for more in filters
             if more.partition("=")[0] in kinds[kind].attributes]
    (tmp_path / "rules").write_text("".join(f"{re.sub('[:,]', ' ', text)}\n" for text in texts))
    (tmp_path / "try.py").write_text(TRY_RULES)
    done = rxe_fi("exec", "--", "/usr/bin/python3", "try.py")
    answers = dict(zip(texts, map(int, re.findall(r"^[01]", done.stdout, re.M)), strict=True))
    assert [text for text in texts if is_taken(text) != answers[text]] == []


def test_a_caller_that_only_the_checkers_build_inlines_needs_no_checker(run_json, rxe_fi):
    words = ["rnbd-multipath", "-f", "flush:device=client0,phase=run,nth=10",
             "-f", "fail_verb:verb=post_send,caller=fail_all_outstanding_reqs"]
    assert "has inlined fail_all_outstanding_reqs" in rxe_fi("run", *words).stderr
    assert [fault["injected"] for fault in run_json(*words, "--no-checker")["faults"]] == [1, 1]


def test_a_caller_may_be_the_kernels_own(run_json):
    result = run_json("rnbd", "-f", "fail_verb:verb=alloc_mr,caller=vfs_write")
    assert (result["verdict"], result["faults"][0]["injected"]) == ("pass", 1)


def test_a_target_registers_memory_for_its_reads(run_json):
    registration = "wc_error:device=server0,opcode=reg_mr"
    assert run_json("nvme", "-f", registration)["faults"][0]["matched"] == 0
    result = run_json("nvme", "-f", "limit:attribute=max_sgl_rd,value=1", "-f", registration)
    assert (result["verdict"], result["faults"][1]["injected"]) == ("pass", 1)


def test_strict_queues_are_a_switch_and_part_of_a_finding(run_json, rxe_fi):
    rule = "wc_error:device=server0,phase=run,queue=recv"
    plain, strict = (run_json("rnbd", "-f", rule, *switch) for switch in (["--no-strict"], []))
    assert [f"len: {0x5a5a5a5a}" in result["text"] for result in (plain, strict)] == [False, True]
    for result in plain, strict:
        assert "the digest is the same" in rxe_fi("replay", result["path"]).stdout


def test_a_cq_that_joins_the_pool_during_the_unload_is_no_leak(run_json):
    """The unload waits for the server's first connection, which then takes a pooled CQ."""
    result = run_json("rnbd", "-f", "limit.a:phase=load,attribute=max_sgl_rd,value=1",
                      "-f", "stall:phase=recover,at=__find_path,delay_us=70000000,after=a")
    assert result["text"].index("begin unload") < result["text"].index("CM event: rejected")
    assert result["verdict"] == "pass", result["failures"]


def test_a_device_that_comes_back_during_the_unload_is_counted(run_json):
    """It has another index by then."""
    fix = paths.ROOT / "qemu/patches/fixes/rds-remove-one-waits.patch"
    result = run_json("rds", "--patch", fix,
                      "-f", "stall.a:phase=teardown,at=rds_ib_recv_free_caches,delay_us=8000000",
                      "-f", "device_reset:phase=recover,fire=1,after=a")
    assert result["error"] is None and all(fault["injected"] for fault in result["faults"])
