# SPDX-License-Identifier: GPL-2.0
"""A workload's steps do the same in a resident shell as in a new shell each."""

import re

import pytest

FILES = r"""
step_run() {
    mkdir -p "/run/a b/c" /run/d && ln -s "/run/a b" /run/link && echo "1 $(ls /run/link)"
    mkdir /run/d 2>/dev/null >&2; echo "2 $?"
    ln -s /run/link /run/d && echo "3 $(ls /run/d)"
    rmdir /run/d 2>/dev/null >&2; echo "4 $?"
    rm -f /run/none && rm /run/link && rm -rf "/run/a b" /run/d && echo "5 $(ls -d /run/[adl]?)"
    read -r before _ </proc/uptime; sleep 7; read -r after _ </proc/uptime
    echo "6 $((${after%.*} - ${before%.*} >= 7))"
    on_server step seed "it's"
}
seed() { echo "7 $1 $SEED"; }
"""
COUNTER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "step.h"

static int run(int argc, char **argv)
{
    static int calls;

    printf("%d %s\n", ++calls, argv[1]);
    step_exit(atoi(argv[2]));
}

int main(int argc, char **argv) { return step_main(argc, argv, run); }
"""


@pytest.fixture
def workload(tmp_path):
    def make(manifest, steps):
        folder = tmp_path / "mine"
        folder.mkdir(exist_ok=True)
        (folder / "manifest").write_text(f"idle 0\n{manifest}\n")
        empty = (f"step_{name}() {{ :; }}\n" for name in ("setup", "probe", "verify", "teardown"))
        (folder / "steps.sh").write_text("".join(empty) + steps)
        return folder
    return make


def said(result):
    assert result["verdict"] == "pass", result
    return re.findall(r"\| (\d .*)", result["text"])


@pytest.mark.parametrize("line", ["", "resident"])
def test_the_commands_that_start_no_process_work_as_busyboxs(run_json, workload, line):
    lines = said(run_json(workload(line, FILES), "--seed", 5))
    assert [text.strip() for text in lines] == [
        "1 c", "2 1", "3 link", "4 1", "5", "6 1", "7 it's 5"]


def test_one_shell_runs_the_steps_until_one_of_them_exits(run_json, workload):
    steps = ('step_setup() { kept=setup; }\nstep_run() { echo "1 $kept"; exit 0; }\n'
             'step_verify() { echo "2 ${kept:-lost}"; }\n')
    assert said(run_json(workload("resident", steps))) == ["1 setup", "2 lost"]


def test_a_resident_program_is_started_once(run_json, workload):
    folder = workload("program counter counter.c ../lib/step.c\nresident counter",
                      'step_setup() { counter "a b" 0; }\n'
                      'step_run() { counter "" 3; counter "got $?" 0; command counter new 0; }\n')
    (folder / "counter.c").write_text(COUNTER)
    assert [text.strip() for text in said(run_json(folder))] == ["1 a b", "2", "3 got 3", "1 new"]


def test_only_a_program_of_the_workload_can_be_resident(rxe_fi, workload):
    done = rxe_fi("run", workload("resident rping", ""))
    assert done.returncode == 2 and 'names rping, which no "program" builds' in done.stderr
