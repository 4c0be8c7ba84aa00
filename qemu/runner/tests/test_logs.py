# SPDX-License-Identifier: GPL-2.0
"""The verdict on logs that our guests printed. lab_bugs.py writes them."""

import lab_bugs
import pytest

from runner.protocol.transcript import End, Transcript
from runner.verdict.judge import judge

LOGS = sorted((lab_bugs.HERE / "logs").glob("*/*.log"))


def test_every_kernel_has_its_logs():
    assert {(path.parent.name, path.stem) for path in LOGS} == {
        (kernel, name) for kernel in ("debian-6.1", "debian-6.12", "debian-7.3", "debug")
        for name in lab_bugs.logged(kernel)}


@pytest.mark.parametrize("path", LOGS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_bug_has_the_same_signatures_on_each_kernel(path):
    log = path.read_bytes()
    end = End.PAUSED if b"rxe-fi: done" in log else End.RESET
    result = judge(Transcript(end, log), lab_bugs.case(path.stem))
    assert [failure.signature for failure in result.failures] == lab_bugs.SIGNATURES[path.stem]
