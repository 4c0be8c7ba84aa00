# SPDX-License-Identifier: GPL-2.0
"""The module's kselftests, each in a guest of its own."""
import functools
import re

import pytest

from runner import kbuild, paths
from runner.selftests import Suite

PROGRAMS = sorted({path.stem for path in (paths.ROOT / "selftests").glob("*.c")} - {"cost"})
# Debian's kernels cannot fail allocations.
ON_DEBIAN = [name for name in PROGRAMS if name != "failslab"]

suite = functools.cache(Suite)


def told(outcome):
    return "\n".join([*outcome.said, *(item.detail for item in outcome.failures)])


def assert_all_passed(outcome, tolerated=()):
    reports = [item for item in outcome.failures
               if not any(text in item.detail for text in tolerated)]
    assert outcome.status == 0 and not reports, told(outcome)
    assert re.search(r"Totals: pass:[1-9]\d* fail:0 xfail:0 xpass:0 skip:0", told(outcome))


@pytest.mark.parametrize("name", ON_DEBIAN)
def test_on_debians_kernels(kernel, name):
    assert_all_passed(suite(kernel).run([name]))


@pytest.mark.debug
@pytest.mark.parametrize("name", [name for name in PROGRAMS if name not in ("stress", "failslab")])
def test_on_the_debug_kernel(name):
    assert_all_passed(suite("debug", 2).run([name]))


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
    assert "pass:0 fail:3" in said, said
    assert "send [wr_flush_err*3]" in said and "now_ms() - start" in said, said


def test_three_steps_without_the_runner():
    """The module is a bare file, and kselftest's own script runs what `make install` left."""
    ready = suite("debian-6.12")
    outcome = ready.run(
        ["sh", "-c", "ln -sf /proc/self/fd/1 /dev/stdout; "
         "RXE_FI_MODULE=/ci/rxe_fi.ko /selftests/run_kselftest.sh -t rxe_fi:mends | cat"],
        {"/ci/rxe_fi.ko": kbuild.modules_in(ready.driver)["rxe_fi"]})
    assert "ok 1 selftests: rxe_fi: mends" in outcome.said, told(outcome)
    assert_all_passed(outcome)
    assert ready.names() == PROGRAMS


def test_a_missing_module_is_a_skip():
    outcome = suite("debian-6.12").run(["env", "RXE_FI_MODULE=/missing.ko", "./mends"])
    assert outcome.status == 4 and "SKIP cannot load the driver" in told(outcome)
