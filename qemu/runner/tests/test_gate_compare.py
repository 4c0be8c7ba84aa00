# SPDX-License-Identifier: GPL-2.0
"""Which cases on the other side a failure is held against."""

import pytest

from runner.gate.compare import may_share
from runner.sweep.job import Fault, Job
from runner.verdict.failure import Failure

CRASH = Failure("kernel", "BUG in open_it")
LEAK = Failure("leaks", "PD leaked from open_it")
UNLOAD = Failure("teardown", "unload fails after a fault", is_placed=False)
STUCK = Failure("recovery", "no recovery: probe keeps failing, open_it waits")


def job(kinds):
    return Job("lab", tuple(Fault(kind, ()) for kind in kinds.split()), 0, 1)


@pytest.mark.parametrize("failure, here, there, is_shared", [
    (CRASH, "fail_verb", "flush", True),
    (LEAK, "flush", "drop", True),
    (LEAK, "fail_verb", "fail_verb", False),
    (STUCK, "fail_verb", "fail_verb", False),
    (STUCK, "flush", "device_dead", False),
    (UNLOAD, "refuse_connect", "device_dead", False),
    (UNLOAD, "refuse_connect", "refuse_connect", True),
    (UNLOAD, "flush", "flush stall", True),
    (UNLOAD, "", "flush", True)])
def test_a_vague_signature_counts_only_after_a_like_fault(failure, here, there, is_shared):
    assert may_share(failure, job(here), job(there)) == is_shared
