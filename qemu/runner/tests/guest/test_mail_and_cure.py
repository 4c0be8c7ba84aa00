# SPDX-License-Identifier: GPL-2.0
"""From a finding to a mail, and to the trial of a fix."""

import json
import re

import pytest
from test_patch_reach import edit

from runner import paths
from runner.build import kernel as kernels
from runner.spec.known_bugs import FIXES

CLIENT = "drivers/infiniband/ulp/rtrs/rtrs-clt.c"
RULE = "device_dead:device=client0,phase=run,verb=post_send,caller=rtrs_clt_write_req"
SIGNATURE = "WARNING (refcount_t: decrement hit N) in rtrs_clt_write_req"


@pytest.fixture
def bug(run_json):
    return run_json("rnbd", "-f", RULE)["path"]


def test_a_mail_has_the_kernel_the_adapter_the_splat_and_the_way_back(rxe_fi, bug):
    mail = rxe_fi("report", "--mail", bug).stdout
    assert mail.startswith(f"Subject: [BUG] rnbd: {SIGNATURE}\n\n")
    assert re.search(r"The kernel is 6\.12\.\d+.*Debian's configuration.*\(\) in mlx5\..*"
                     r"rtrs_clt_write_req \[rtrs_client\] \S+/rtrs-clt\.c:\d+.*"
                     rf"rtrs-clt-write-refcount\.patch.*rxe-fi run rnbd \\ -f {RULE}",
                     " ".join(mail.split()))
    assert "RAX" not in mail and " ? " not in mail
    assert all(len(line) <= 72 for line in mail.splitlines()[1:] if not line.startswith(" "))


def test_a_finding_of_the_first_release_makes_a_mail(rxe_fi):
    old, = (paths.ROOT / "qemu/runner/tests/format1/findings").glob("rnbd-warning-*")
    assert rxe_fi("report", "--mail", old).stdout.startswith(f"Subject: [BUG] rnbd: {SIGNATURE}")


def test_a_pass_makes_no_mail_and_needs_no_cure(rxe_fi, run_json):
    passed = run_json("verbs")["path"]
    for words in ["report", "--mail"], ["replay", "--patch", FIXES / "rds-unmapped-receive.patch"]:
        done = rxe_fi(*words, passed)
        assert done.returncode == 2 and "nothing failed" in done.stderr


@pytest.mark.parametrize("fix, status, said", [
    ("rtrs-clt-write-refcount", 0, "cured"), ("rtrs-clt-unposted-invalidate", 1, "not cured")])
def test_replay_says_whether_a_patch_cures(rxe_fi, bug, fix, status, said):
    done = rxe_fi("replay", bug, "--patch", FIXES / f"{fix}.patch")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, f"{said}: {SIGNATURE}")


def test_a_patch_that_hides_from_the_fault_cures_nothing(rxe_fi, tmp_path, bug):
    (tmp_path / "fix").write_text(edit(
        CLIENT, r"\nstatic int rtrs_clt_write_req\(", r"\n#define rtrs_clt_write_req other\g<0>"))
    done = rxe_fi("replay", bug, "--patch", "fix", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["cured"]) == (3, False) and "no longer fires" in result["cure"]


def test_a_rule_follows_its_line_through_the_patch(rxe_fi, run_json, tmp_path):
    source = (kernels.get(kernels.DEFAULT).source() / CLIENT).read_text()
    line = source[:source.index("clt_path->stats = kzalloc")].count("\n") + 1
    (tmp_path / "leak").write_text(
        edit(CLIENT, r"(->stats\)\n\t\tgoto) err_free_con;", r"\1 err_free_path;"))
    found = run_json("rnbd", "--patch=leak", "-f", f"fail_alloc:at=rtrs-clt.c:{line}")
    (tmp_path / "fix").write_text(edit(CLIENT, r"\n#include", r"\n\n\n#include"))
    result = json.loads(rxe_fi("replay", found["path"], "--patch", "fix", "--json").stdout)
    assert result["cure"] == "not cured: memory leaked from alloc_path"
    assert result["faults"][0]["rule"] == f"fail_alloc:at=rtrs-clt.c:{line + 2}"


def test_a_crash_that_a_peer_causes_goes_to_the_maintainers_and_to_no_list(rxe_fi, run_json,
                                                                           tmp_path):
    (tmp_path / "bug").write_text(edit(CLIENT, r'rtrs_err\(clt, "Invalid RTRS magic.*', "BUG();"))
    words = ["rnbd", "--patch", "bug", "-f", "malform:message=rep"]
    head = rxe_fi("report", "--mail", run_json(*words)["path"]).stdout.partition("\n\n")[0]
    assert re.match(r"To: .*@.*\nCc: security@kernel.org\nSubject: ", head) and "vger" not in head
