# SPDX-License-Identifier: GPL-2.0
"""The manual's own workload, taken from its text and run from outside the project."""

import re
import shlex
import textwrap
from pathlib import Path

import pytest

from runner.spec import workload

MANUAL = (Path(__file__).resolve().parents[4] / "Documentation/workloads.rst").read_text()
FILES = {name: textwrap.dedent(text) for name, text in
         re.findall(r"^   :caption: (\S+)\n\n((?:   .*\n)+)", MANUAL, re.MULTILINE)}
OPTIONS = [shlex.split(line) for line in re.findall(r"\$ rxe-fi run \./hello (.*)", MANUAL)]


def write(parent, old="", new=""):
    folder = parent / "it's \"my\" work, $(really); a=b" / "hello"
    folder.mkdir(parents=True)
    assert old in FILES["hello.c"]
    for name, text in FILES.items():
        (folder / name).write_text(text.replace(old, new) if name == "hello.c" else text)
    return str(folder)


def test_it_has_under_30_lines():
    assert sorted(FILES) == ["Kbuild", "hello.c", "manifest", "register.c", "steps.sh"]
    assert sum(text.count("\n") for text in FILES.values()) < 30


def test_a_host_without_rdma_core_gets_it_from_the_cache(tmp_path):
    assert workload.find(write(tmp_path)).packages == ["libibverbs-dev", "ibverbs-providers"]


def test_the_manuals_commands_pass(run_json, tmp_path):
    folder = write(tmp_path)
    under_program, under_module = (run_json(folder, *options) for options in OPTIONS)
    for result in under_program, under_module:
        assert (result["verdict"], result["status"]) == ("pass", 0), result["failures"]
        assert [fault["injected"] for fault in result["faults"]] == [1]
    assert "end run 1" in under_program["text"]
    assert sorted(path.name for path in Path(folder).iterdir()) == sorted(FILES)


@pytest.mark.soak
def test_an_ignored_error_is_found(run_json, tmp_path):
    result = run_json(write(tmp_path, "IS_ERR(pd)", "0"), *OPTIONS[1])
    assert result["verdict"] == "fail"
    assert (result["failures"][0]["check"], result["failures"][0]["blame"]) == ("kernel", "ulp")
    assert "ib_dealloc_pd" in result["text"]


@pytest.mark.soak
def test_a_leak_is_found(run_json, tmp_path):
    result = run_json(write(tmp_path, "ib_dealloc_pd(pd);", ""))
    assert result["verdict"] == "fail"
    assert "leaks" in [failure["check"] for failure in result["failures"]]
