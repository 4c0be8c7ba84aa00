# SPDX-License-Identifier: GPL-2.0
"""The gate fails a mistake, names a fix, and passes neither the unrun nor the uncovered."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from test_patch_reach import edit

from runner import paths
from runner.build import kernel as kernels

RTRS = "drivers/infiniband/ulp/rtrs/rtrs.c"
CLIENT = "drivers/infiniband/ulp/rtrs/rtrs-clt.c"
FIXES = paths.ROOT / "qemu/patches/fixes"
MESSAGE = r"""Drop one reference less

  $ qemu/rxe-fi run rnbd-multipath --strict -f device_dead:device=client0,phase=run,\
verb=post_send,caller=rtrs_clt_write_req,duration_ms=4321,times=1
  rxe-fi run rnbd-multipath -f dorp
  rxe-fi run rds -f drop
"""


@pytest.fixture
def gate(rxe_fi, tmp_path):
    def run(*patches, words=()):
        names = [f"{number}.patch" for number in range(len(patches))]
        for name, text in zip(names, patches):
            (tmp_path / name).write_text(text)
        done = rxe_fi("gate", "-j1", "--out", "out", *words, *["--patch"] * bool(names), *names)
        result = json.loads((tmp_path / "out/gate.json").read_text())
        return dict(result, status=done.returncode, said=done.stdout + done.stderr)
    return run


def signatures(findings):
    return sorted(found["signature"] for found in findings)


def test_each_of_two_leaks_is_new_and_replays(gate, rxe_fi, tmp_path):
    result = gate(edit(RTRS, r"\t+kfree\(iu->buf\);\n(\t+goto err;)", r"\1"),
                  edit(CLIENT, r"(->stats\)\n\t\tgoto) err_free_con;", r"\1 err_free_path;"),
                  words=["--keep-going", "--cases=20"])
    assert (result["status"], result["fixed"]) == (1, []), result["said"]
    assert signatures(result["new"]) == ["memory leaked from alloc_path",
                                         "memory leaked from rtrs_iu_alloc"]
    assert [(line["file"], line["removed"], line["ran"], line["rules"][0].partition(":")[0])
            for line in result["lines"]] == [(CLIENT, False, True, "fail_alloc"),
                                             (RTRS, True, True, "fail_dma")]
    assert "digest is the same" in rxe_fi("replay", result["new"][0]["path"]).stdout
    assert len(ElementTree.parse(tmp_path / "out/junit.xml").findall(".//failure")) == 3
    assert (tmp_path / "out/results.ktap").read_text().count("\nnot ok") == 3
    assert ["'err_free_con' defined but not used" in one["signature"]
            for one in result["worse"]] == [True]
    assert "goto err_free_path;" in (tmp_path / "out/report.html").read_text()


def test_a_fix_in_a_commit_is_named(gate, tmp_path):
    (tmp_path / CLIENT).parent.mkdir(parents=True)
    shutil.copyfile(kernels.get(kernels.DEFAULT).source() / CLIENT, tmp_path / CLIENT)
    subprocess.run(["sh", "-ec", f"""
        commit() {{ git add .; git -c user.name=t -c user.email=t@localhost commit -qm "$1"; }}
        git init -q; commit stock; git apply {FIXES}/rtrs-clt-write-refcount.patch; commit "$0"
        """, MESSAGE], cwd=tmp_path, check=True)
    result = gate(words=["HEAD^..HEAD", "--workload", "rnbd-multipath"])
    assert (result["status"], result["new"]) == (0, []), result["said"]
    assert "WARNING (refcount_t: decrement hit N) in rtrs_clt_write_req" in signatures(
        result["fixed"])
    assert all("duration_ms=4321" in line["rules"][0] for line in result["lines"])
    assert 'leaving out the description\'s "rxe-fi run rnbd-multipath -f dorp"' in result["said"]


@pytest.mark.soak
def test_a_mistake_in_the_core_is_aimed_at(gate):
    patch = edit("drivers/infiniband/core/cq.c", r"goto out_free_wc;", "goto out_destroy_cq;")
    result = gate(patch, words=["--workload", "rnbd"])
    assert (result["status"], len(result["new"])) == (1, 1), result["said"]
    assert ["verb=create_cq" in line["rules"][0] for line in result["lines"]] == [True]


def test_a_line_that_never_ran_needs_to_be_accepted(gate):
    patch = edit(RTRS, r"(\tdst_ib->sib_sid_mask = cpu_to_be64\()0xf", r"\g<1>0x7")
    words = ["--workload", "rnbd-multipath", "--budget=5"]
    result = gate(patch, words=words)
    assert (result["status"], result["new"]) == (3, []), result["said"]
    assert [(line["ran"], line["rules"]) for line in result["lines"]] == [(False, [])]
    assert [line["takes"] for line in result["lines"]] == ["workload"]
    assert re.search(r'"if \(strncmp\(addr, "gid:".* at rtrs.c:\d+ never held', result["said"])
    assert "NOT RUN" in result["said"] and "cases in or below the changed" in result["said"]
    assert gate(patch, words=[*words, "--accept-unrun"])["status"] == 0


@pytest.mark.soak
def test_a_change_of_timing_is_not_new(gate):
    """It moves RNBD's race at unload, and the leak at a failover."""
    result = gate(edit(CLIENT, r"(void rtrs_clt_close\(.*\n{\n.*\n\n)", r"\1\tmsleep(50);\n"))
    assert (result["status"], result["new"]) == (0, []), result["said"]
    assert [line["ran"] for line in result["lines"]] == [True]


@pytest.mark.soak
def test_an_old_race_behind_a_stall_at_a_new_line_is_not_new(gate):
    """A reset while the unload is held there beats the server to its PD."""
    result = gate((FIXES / "rnbd-clt-flush-confirmations.patch").read_text())
    assert (result["status"], result["new"]) == (0, []), result["said"]


@pytest.mark.soak
def test_a_function_may_get_another_name(gate):
    result = gate(edit("drivers/infiniband/ulp/rtrs/rtrs-clt-sysfs.c",
                       r"(?s)rtrs_clt_path_release(.*?)rtrs_clt_path_release", r"other\1other"))
    assert (result["status"], result["new"]) == (0, []), result["said"]


@pytest.mark.parametrize("name", ["kernel/fork.c", "fs/xfs/xfs_log.c"])
def test_a_change_that_no_workload_covers_is_an_error(gate, name):
    result = gate(edit(name, r"\n#include", r"\n\n#include"))
    assert (result["status"], result["verdict"]) == (2, "error")
    assert f"no workload covers this change: none loads a module that is built from {name}" in (
        result["said"])


@pytest.mark.parametrize("words, said", [
    ([], "give the change either as"), (["a..b", "--patch", "x"], "give the change either as"),
    (["a..b"], "names no commits"), (["--patch", "none.patch"], "none.patch"),
    (["--patch", "x", "--out", ".."], "is not a gate's folder")])
def test_bad_arguments_are_named(rxe_fi, words, said):
    done = rxe_fi("gate", *words)
    assert done.returncode == 2 and said in done.stderr
