# SPDX-License-Identifier: GPL-2.0
import os
import subprocess

import pytest

from runner import paths

PRESS_TAB = """
eval "$(rxe-fi completion bash)"
read -r _ function _ < <(complete -p rxe-fi | grep -o -- '-F .*')
COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=9
$function rxe-fi
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize("line, words", [
    ("rxe-fi swe", ["sweep"]),
    ("rxe-fi sweep rn", ["rnbd", "rnbd-multipath"]),
    ("rxe-fi run rtrs-failo", ["rtrs-failover"]),
    ("rxe-fi run rds --ker", ["--kernel"]),
    ("rxe-fi run rds --kernel debu", ["debug", "debug-7.3"]),
    ("rxe-fi run rds -f remote_a", ["remote_access:"]),
    # Bash begins a new word at a colon and at an equals sign.
    ("rxe-fi run rds -f fail_verb:nth=3,ver", ["3,verb="]),
    ("rxe-fi report res", ["results/"]),
])
def test_bash_completes(tmp_path, line, words):
    (tmp_path / "results").mkdir()
    path = f"{paths.ROOT / 'qemu'}:{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", PRESS_TAB, "bash", line], cwd=tmp_path, text=True,
                          capture_output=True, env={**os.environ, "PATH": path})
    assert sorted(done.stdout.split()) == words, done.stderr
