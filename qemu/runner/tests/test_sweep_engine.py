# SPDX-License-Identifier: GPL-2.0
"""Which of a case's two tries a sweep records."""

import dataclasses

import pytest

from bench.sweep_scale import PASSED, NoGuest
from runner.protocol.transcript import End, Transcript
from runner.spec import rules
from runner.spec.case import Case
from runner.sweep import store
from runner.sweep.engine import Limits, Sweep
from runner.sweep.trial import Trial
from runner.verdict.judge import judge


@pytest.mark.parametrize("second, recorded", [
    (PASSED, "pass"), (dataclasses.replace(PASSED, verdict="error"), "not-injected")])
def test_a_second_try_counts_only_if_it_ran(tmp_path, second, recorded):
    class FiresOnlyWithACensus(NoGuest):
        def run(self, job, folder, warm):
            case = Case(rules.parse_all(job.rules), census=job.census)
            missed = judge(Transcript(End.PAUSED, b"[    1.000000] rxe-fi: done\n"), case)
            return Trial(job, None, case, second if job.census else missed, 1)

    subject = FiresOnlyWithACensus(1)
    settings = store.Settings(["none"], "none", [], False, 1, 0, 1, True, [], 1, 1)
    Sweep(tmp_path, settings, {"none": subject}, subject).run(Limits(1))
    assert [record.verdict for record in store.records([tmp_path])] == ["pass", recorded]
