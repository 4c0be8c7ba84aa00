# SPDX-License-Identifier: GPL-2.0
"""Each bug in the manual's list shows with its command, and is gone with its patch."""

import re
import shlex
from dataclasses import dataclass

import pytest

from runner import paths
from runner.build import kernel as kernels, patches

FIXES = paths.ROOT / "qemu/patches/fixes"
# Every patch costs a build, so the others are left to "make soak".
IN_CHECK = {"rtrs-clt-write-refcount.patch", "rtrs-clt-unposted-invalidate.patch",
            "rds-shutdown-mr-in-use.patch", "rds-remove-one-waits.patch",
            "rds-flush-paths-at-unload.patch",
            "KASAN slab-use-after-free in rtrs_srv_info_req_done"}


@dataclass
class Bug:
    title: str
    arguments: list
    signature: str
    grade: str
    fixes: list


def read_bugs():
    text = (paths.ROOT / "Documentation/known-bugs.rst").read_text()
    text = text.replace(" qemu/", f" {shlex.quote(str(paths.ROOT))}/qemu/")
    _, *parts = re.split(r"^(.+)\n-{4,}\n", text, flags=re.MULTILINE)
    return [Bug(title, shlex.split(re.search(r"^  rxe-fi run (.+)", body, re.MULTILINE)[1]),
                *(re.search(rf":{field}: ``(.+)``", body)[1] for field in ("Signature", "Grade")),
                re.findall(r"``(\S+\.patch)``", body))
            for title, body in zip(parts[::2], parts[1::2])]


BUGS = read_bugs()


def cases(bugs):
    return [pytest.param(bug, id=re.sub(r"\W+", "-", bug.title),
                         marks=() if {*bug.fixes, bug.signature} & IN_CHECK else pytest.mark.soak)
            for bug in bugs]


def grades(result):
    return {failure["signature"]: failure["grade"]
            for failure in result["failures"] + result["known"]}


def test_every_patch_is_listed():
    assert {fix for bug in BUGS for fix in bug.fixes} == {path.name for path in FIXES.iterdir()}


@pytest.mark.parametrize("kernel", ["debian-6.12", "debian-7.3"])
def test_every_patch_applies(kernel):
    for path in FIXES.iterdir():
        assert patches.applied(kernels.get(kernel), [patches.read(path)])


@pytest.mark.parametrize("bug", cases(BUGS))
def test_the_command_shows_the_bug(run_json, bug):
    assert (bug.signature, bug.grade) in grades(run_json(*bug.arguments)).items()


@pytest.mark.parametrize("bug", cases(bug for bug in BUGS if bug.fixes))
def test_the_patch_cures_it(run_json, bug):
    result = run_json(*bug.arguments, *(f"--patch={FIXES / fix}" for fix in bug.fixes))
    assert result["verdict"] == "pass" and bug.signature not in grades(result)
