# SPDX-License-Identifier: GPL-2.0
"""The RNBD and RDS workloads under the core faults."""

import os
import re
import subprocess
import sys

import pytest

from runner import paths
from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import rules, workload
from runner.spec.case import Case

WORKLOADS = ["rnbd", "rnbd-multipath", "rds"]
NO_ERRORS = r"run: \d+ .*, 0 errors"
VERIFIED = r"verify: [1-9]\d* (.* are whole on the backing store|messages arrived whole)"
POSITIONS = 100
RDS_UNLOAD_FIX = paths.ROOT / "qemu/patches/fixes/rds-flush-paths-at-unload.patch"
# Without these, RDS hangs if a connection happens to drop while a message holds an MR.
RDS_RECONNECT_FIXES = [f"--patch={RDS_UNLOAD_FIX.parent}/rds-{name}.patch"
                       for name in ("shutdown-mr-in-use", "register-only-when-up")]

# A rule, and how the ULP itself reacts to it.
REACTIONS = [
    ("rnbd-multipath", "remote_access:device=server0,phase=run,nth=5",
     r"rtrs_client.*remote access error[\s\S]*" + NO_ERRORS),
    ("rnbd", "drop:phase=run,nth=20,duration_ms=20000",
     r"transport retry counter exceeded[\s\S]*device remapped successfully"),
    ("rnbd", "refuse_connect:times=2",
     r"Connect rejected: status 28 \(consumer defined\), rtrs errno -100"),
    ("rnbd", "cq_overflow:role=client,phase=run,nth=10",
     r"QP event QP fatal error[\s\S]*device remapped successfully"),
    ("rds", "remote_access", r"\(remote access error\).*disconnecting and reconnecting"),
    ("rds", "drop:probability=5,times=-1", r"\(transport retry counter exceeded\).*reconnecting"),
    ("rds", "refuse_connect:times=2", r"RDS/RDMA: conn .* rejected, dropping connection"),
    ("rds", "cq_overflow:nth=10",
     r"event CQ_ERR[\s\S]*setup: [\s\S]*RDS/IB: Active conn connected"),
]


def assert_passes(result):
    assert (result["verdict"], result["status"]) == ("pass", 0), result["failures"]
    assert re.search(VERIFIED, result["text"])


@pytest.mark.quick
@pytest.mark.parametrize("name", WORKLOADS)
def test_passes_without_a_fault(run_json, kernel, name):
    """The RDS of 7.3 crashes at every unload, which test_known_bugs.py shows."""
    fix = ["--patch", RDS_UNLOAD_FIX] if (name, kernel) == ("rds", "debian-7.3") else []
    result = run_json(name, "--kernel", kernel, *fix)
    assert_passes(result)
    assert re.search(NO_ERRORS, result["text"])


@pytest.mark.debug
@pytest.mark.parametrize("name", WORKLOADS)
def test_passes_on_the_debug_kernel(run_json, name):
    assert_passes(run_json(name, "--kernel", "debug"))


@pytest.mark.parametrize("name, rule, reaction", REACTIONS,
                         ids=[" ".join(r[:2]) for r in REACTIONS])
def test_the_ulp_reacts_and_recovers(rxe_fi, tmp_path, name, rule, reaction):
    fixes = RDS_RECONNECT_FIXES if "probability" in rule else []
    done = rxe_fi("run", name, "-f", rule, *fixes, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"fault: .* injected [1-9]", done.stdout)
    assert re.search(reaction, done.stdout)
    assert re.search(VERIFIED, (tmp_path / "out/log").read_text())


def lose_one_packet(tmp_path, name, packet, positions):
    """Each position is a fraction, from 0 for the run's first packet to 1 for its last."""
    rig = Rig(Target(), workload.find(name))

    def run(nth):
        result = rig.run(Case(rules.parse_all([f"drop:phase=run,packet={packet},nth={nth}"])),
                         tmp_path)
        requests = re.findall(r"rxe_fi_cm: .* message=req ", (tmp_path / "trace").read_text())
        return result, len(requests)

    clean, connects = run(10**6)
    packets = clean.faults[0].matched
    assert clean.verdict == "not-injected" and packets >= POSITIONS and connects
    for position in positions:
        nth = 1 + round(position * (packets - 1))
        result, requests = run(nth)
        assert (result.verdict, result.faults[0].injected) == ("pass", 1), (nth, result.failures)
        assert re.search(NO_ERRORS, result.log.read_text()), nth
        assert requests == connects, f"losing packet {nth} of {packets} cost a reconnect"


@pytest.mark.parametrize("packet", ["request", "response"])
@pytest.mark.parametrize("name", ["rnbd", "rds"])
def test_one_lost_packet_costs_nothing(tmp_path, name, packet):
    lose_one_packet(tmp_path, name, packet, [0.2, 0.7])


@pytest.mark.soak
@pytest.mark.parametrize("packet", ["request", "response"])
@pytest.mark.parametrize("name", ["rnbd", "rds"])
def test_one_lost_packet_costs_nothing_anywhere(tmp_path, name, packet):
    lose_one_packet(tmp_path, name, packet, [i / (POSITIONS - 1) for i in range(POSITIONS)])


@pytest.mark.soak
@pytest.mark.parametrize("name", WORKLOADS)
def test_passes_many_seeds_on_the_debug_kernel(tmp_path, name):
    rig = Rig(Target("debug"), workload.find(name))
    digests = set()
    for seed in range(1, 51):
        result = rig.run(Case(seed=seed), tmp_path)
        assert result.verdict == "pass", (seed, result.failures, result.error)
        digests.add(result.digest)
    assert len(digests) == 50


@pytest.fixture
def busy_host():
    loads = [subprocess.Popen([sys.executable, "-c", "while True: pass"])
             for _ in os.sched_getaffinity(0)]
    yield
    for load in loads:
        load.kill()
        load.wait()


@pytest.mark.soak
@pytest.mark.parametrize("cpus", [1, 2])
def test_a_faulty_case_repeats_exactly_on_a_busy_host(tmp_path, request, cpus):
    rig = Rig(Target(cpus=cpus), workload.find("rnbd"))
    case = Case(rules.parse_all(["drop:phase=run,nth=20,duration_ms=20000"]), seed=1)
    first = rig.run(case, tmp_path)
    assert first.verdict == "pass" and first.recovery_seconds > 20
    request.getfixturevalue("busy_host")
    assert [rig.run(case, tmp_path).digest for _ in range(20)] == [first.digest] * 20


@pytest.mark.parametrize("name, said", [
    ("rnbd+admin", r"path 1: connected, [1-9]"), ("rds+calls", "rds_ib_get_mr failed"),
    pytest.param("rnbd+plain", "nr_poll_queues: 1", marks=pytest.mark.soak),
    pytest.param("rds+small", NO_ERRORS, marks=pytest.mark.soak)])
def test_a_variant_passes_without_faults(run_json, name, said):
    queue_fix = RDS_UNLOAD_FIX.with_name("rtrs-srv-send-queue.patch")
    fixes = {"rnbd+admin": [], "rnbd+plain": [queue_fix]}
    result = run_json(name, *(f"--patch={fix}" for fix in fixes.get(name, [RDS_UNLOAD_FIX])))
    assert (result["verdict"], result["failures"]) == ("pass", [])
    assert re.search(said, result["text"]) and re.search(VERIFIED, result["text"])
