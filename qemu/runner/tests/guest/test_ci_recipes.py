# SPDX-License-Identifier: GPL-2.0
"""The manual's CI job and bisect script, run as they stand."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from runner import paths
from runner.build import kernel

pytestmark = pytest.mark.soak

EXAMPLES = paths.ROOT / "Documentation/examples"
SOURCE = "drivers/infiniband/ulp/rtrs/rtrs-clt.c"


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "project").mkdir()
    path = f"{paths.ROOT / 'qemu'}:{EXAMPLES}:{os.environ['PATH']}"

    def run(script, **variables):
        return subprocess.run(["sh", "-ec", script], cwd=tmp_path / "project", text=True,
                              capture_output=True, env={**os.environ, "PATH": path, **variables})
    return run


def test_the_pipeline_merges_its_shards(shell, tmp_path):
    jobs = yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())
    (tmp_path / "project/known.txt").touch()
    for index in "12":
        done = shell("\n".join(jobs["sweep"]["script"]), CI_NODE_INDEX=index, CI_NODE_TOTAL="2",
                     SWEEP="rnbd-multipath --only remote_access --depth 1 --cases 2 -j1")
        assert done.returncode == 0, done.stdout + done.stderr
    project = tmp_path / "project"
    assert len(list(project.glob(jobs["sweep"]["artifacts"]["reports"]["junit"]))) == 2
    for work in project.glob(".shards/*/work"):
        shutil.rmtree(work)
    done = shell("\n".join(jobs["report"]["script"]))
    assert (done.returncode, done.stderr) == (0, "")
    # Both shards have the two runs without a fault.
    assert "<b>6</b> passed" in (project / jobs["report"]["artifacts"]["paths"][0]).read_text()


def merge_request(shell, tmp_path, script, **variables):
    copy = tmp_path / "project" / SOURCE
    copy.parent.mkdir(parents=True)
    shutil.copyfile(kernel.get(kernel.DEFAULT).source() / SOURCE, copy)
    done = shell(f"""
        commit() {{ git add .; git -c user.name=test -c user.email=test@localhost commit -m "$1"; }}
        git init; commit stock; sed -i '/^err_free_con:/{{n;s/kfree.*/;/}}' {SOURCE}; commit leak
        {script}""", KERNEL=kernel.DEFAULT, **variables)
    assert done.returncode == 1 and "memory leaked from alloc_path" in done.stdout, done.stderr


def test_the_merge_check_fails_a_leak(shell, tmp_path):
    job = yaml.safe_load((EXAMPLES / "gitlab-gate.yml").read_text())["gate"]
    merge_request(shell, tmp_path, job["script"][0], CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD^")
    for name in job["artifacts"]["reports"]["junit"], *job["artifacts"]["paths"]:
        assert (tmp_path / "project" / name).exists()


def test_the_pull_requests_summary_has_the_diff_with_its_margin(shell, tmp_path):
    steps = yaml.safe_load((EXAMPLES / "github-gate.yml").read_text())["jobs"]["gate"]["steps"]
    merge_request(shell, tmp_path, next(one["run"] for one in steps if one.get("name") == "Gate"),
                  BASE="HEAD^", GITHUB_STEP_SUMMARY=str(tmp_path / "summary"))
    assert re.search(r"^      case 1 +\d+ [-+] ", (tmp_path / "summary").read_text(), re.MULTILINE)


def test_bisect_finds_the_commit_past_one_that_does_not_build(shell, tmp_path):
    copy = tmp_path / "project" / SOURCE
    copy.parent.mkdir(parents=True)
    shutil.copyfile(kernel.get(kernel.DEFAULT).source() / SOURCE, copy)
    done = shell(f"""
        commit() {{ git add .; git -c user.name=test -c user.email=test@localhost commit -m "$1"; }}
        git init; commit stock; git tag stock
        patch -p1 <"$FIX"; commit mended; git tag good
        echo '/* one */' >>{SOURCE}; commit harmless
        echo 'not C' >>{SOURCE}; commit broken
        sed -i '$d' {SOURCE}; commit repaired
        patch -R -p1 <"$FIX"; commit guilty
        echo '/* two */' >>{SOURCE}; commit later
        git bisect start HEAD good
        git bisect run sh -c 'git diff stock >../step.patch && bisect.sh rtrs_clt_write_req rnbd \
            --patch ../step.patch -f fail_verb:verb=post_send,caller=rtrs_clt_write_req,phase=run'
        git bisect log
        """, FIX=str(paths.ROOT / "qemu/patches/fixes/rtrs-clt-write-refcount.patch"))
    log = [line for line in done.stdout.splitlines() if line.startswith("# ")]
    assert log and log[-1].startswith("# first bad commit"), done.stdout + done.stderr
    assert log[-1].endswith(" guilty")
    assert any(line.startswith("# skip") and line.endswith(" broken") for line in log)
