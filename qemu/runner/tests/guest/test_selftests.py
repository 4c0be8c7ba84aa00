# SPDX-License-Identifier: GPL-2.0
"""The module's kselftests, each in a guest of its own."""
import functools
import re

import pytest

from runner import paths
from runner.build import module_build
from runner.run.selftests import Suite

PROGRAMS = sorted({path.stem for path in (paths.ROOT / "selftests").glob("*.c")} - {"cost"})
# Debian's kernels cannot fail allocations.
ON_DEBIAN = [name for name in PROGRAMS if name != "failslab"]

suite = functools.cache(Suite)


def told(outcome):
    return "\n".join([*outcome.said, *(item.detail for item in outcome.failures)])


def assert_all_passed(outcome, tolerated=(), skipped=0):
    reports = [item for item in outcome.failures
               if not any(text in item.detail for text in tolerated)]
    assert outcome.status == 0 and not reports, told(outcome)
    assert re.search(rf"Totals: pass:[1-9]\d* fail:0 xfail:0 xpass:0 skip:{skipped} ",
                     told(outcome))


def assert_program_passes(ready, name):
    outcome = ready.run([name])
    lacking = name == "namespaces" and not has_namespaces(ready.kernel)
    assert_all_passed(outcome, skipped=3 * lacking)
    assert ("rxe has no network namespaces" in told(outcome)) == lacking


def has_namespaces(kernel):
    return (kernel.source() / "drivers/infiniband/sw/rxe/rxe_ns.c").exists()


@pytest.mark.quick
@pytest.mark.parametrize("name", ON_DEBIAN)
def test_on_debians_kernels(kernel, name):
    assert_program_passes(suite(kernel), name)


@pytest.mark.debug
@pytest.mark.parametrize("name", [name for name in PROGRAMS if name not in ("stress", "failslab")])
def test_on_the_debug_kernel(name):
    assert_program_passes(suite("debug", 2), name)


@pytest.mark.debug
def test_failing_allocations():
    """The kernel's allocation profiler warns when the allocation that fails is its own."""
    assert_all_passed(suite("debug", 2).run(["failslab"]),
                      ["Failed to create slab extension vector"])


def stress(seed):
    outcome = suite("debug", 2).run(
        ["env", "RXE_FI_OPERATIONS=10000", f"RXE_FI_SEED={seed}", "./stress"])
    assert_all_passed(outcome)
    assert "10000 operations" in told(outcome)


@pytest.mark.debug
def test_ten_thousand_operations():
    stress(1)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(2, 6))
def test_ten_thousand_operations_with_other_seeds(seed):
    stress(seed)


def test_the_tests_of_the_mends_fail_on_stock_rxe():
    said = told(suite("debian-6.12").run(["mends", "--stock"]))
    assert "pass:0 fail:4" in said, said
    assert "send [wr_flush_err*3]" in said and "now_ms() - start" in said, said
    assert "after.sq_psn - before.sq_psn" in said, said


def test_three_steps_without_the_runner():
    """The module is a bare file, and kselftest's own script runs what `make install` left."""
    ready = suite("debian-6.12")
    outcome = ready.run(
        ["sh", "-c", "ln -sf /proc/self/fd/1 /dev/stdout; "
         "RXE_FI_MODULE=/ci/rxe_fi.ko /selftests/run_kselftest.sh -t rxe_fi:mends | cat"],
        {"/ci/rxe_fi.ko": module_build.modules_in(ready.driver)["rxe_fi"]})
    assert "ok 1 selftests: rxe_fi: mends" in outcome.said, told(outcome)
    assert_all_passed(outcome)
    assert ready.names() == PROGRAMS


def test_under_the_stock_name_it_is_still_the_only_rxe(monkeypatch):
    """On this kernel the UDP port does not keep two drivers apart."""
    ready = suite("debian-7.3")
    monkeypatch.setattr(module_build, "driver_variables", lambda: {"MODNAME": "rdma_rxe"})
    renamed = module_build.modules_in(module_build.driver(ready.kernel))["rdma_rxe"]
    outcome = ready.run(["sh", "-ec", """
        for first in rdma_rxe rxe_fi; do
            modprobe $first
            insmod /renamed.ko || echo "refused after $first"
            rmmod $first
        done
        insmod /renamed.ko
        modprobe rxe_fi || echo "refused before rxe_fi"
        cat /sys/kernel/config/rxe_fi/abi_version
        rmmod rdma_rxe
        """], {"/renamed.ko": renamed})
    assert (outcome.status, outcome.failures) == (0, []), told(outcome)
    assert [line for line in outcome.said if line.startswith("refused")] == [
        "refused after rdma_rxe", "refused after rxe_fi", "refused before rxe_fi"]


def test_exec_reaches_a_device_in_a_namespace(rxe_fi):
    done = rxe_fi("exec", "--kernel", "debian-7.3", "--", "sh", "-ec", """
        ip netns add inner
        ip -n inner link add near type veth peer name far
        ip netns exec inner rdma link add inner0 type rxe netdev near
        ip netns exec inner sh -ec '
            cd /sys/kernel
            mount -t configfs none config
            mkdir -p config/rxe_fi/port/device_reset
            cd config/rxe_fi/port
            echo inner0 > device
            old=$(rdma dev show inner0)
            echo 1 > device_reset/fire
            until new=$(rdma dev show inner0) && [ "${new%%:*}" != "${old%%:*}" ]; do sleep 1; done
            rdma link show inner0/1'
        """, input="", timeout=600)
    assert done.returncode == 0 and "netdev near" in done.stdout, done.stderr


def test_a_missing_module_is_a_skip():
    outcome = suite("debian-6.12").run(["env", "RXE_FI_MODULE=/missing.ko", "./mends"])
    assert outcome.status == 4 and "SKIP cannot load the driver" in told(outcome)
