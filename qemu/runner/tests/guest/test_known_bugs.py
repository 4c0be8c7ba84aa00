# SPDX-License-Identifier: GPL-2.0
"""Each bug in the manual's list shows with its command, and is gone with its patch."""

import re

import pytest

from runner import paths
from runner.build import kernel as kernels, patches
from runner.spec import known_bugs
from runner.spec.known_bugs import FIXES

BUGS = known_bugs.load()
# Every patch costs a build, so the others are left to "make soak".
IN_CHECK = {"rtrs-clt-write-refcount.patch", "rtrs-clt-unposted-invalidate.patch",
            "rds-shutdown-mr-in-use.patch", "rds-remove-one-waits.patch",
            "rds-flush-paths-at-unload.patch", "rnbd-clt-flush-confirmations.patch",
            "KASAN slab-use-after-free in rtrs_srv_info_req_done"}


def cases(bugs):
    return [pytest.param(bug, id=re.sub(r"\W+", "-", bug.title), marks=() if IN_CHECK & {
        *bug.fixes[:1], bug.signatures[0]} else pytest.mark.soak) for bug in bugs]


def arguments(bug):
    return [str(paths.ROOT / word) if word.startswith("qemu/") else word for word in bug.arguments]


def grades(result):
    return {failure["signature"]: failure["grade"]
            for failure in result["failures"] + result["known"]}


def test_every_patch_is_listed():
    assert {fix for bug in BUGS for fix in bug.fixes} == {
        str(path.relative_to(FIXES)) for path in FIXES.rglob("*.patch")}


def test_the_table_agrees_with_the_pages():
    table = (paths.ROOT / "Documentation/known-bugs.rst").read_text()
    assert re.findall(r'^   :doc:`known-bugs/(\w+)`, "(.+)", (\w+), (.+), (.+)', table, re.M) == [
        (bug.page.stem, bug.title, bug.grade, " ".join(bug.kernels),
         bug.fixes[0].removesuffix(".patch") if bug.fixes else "none") for bug in BUGS]


def test_an_entry_explains_no_failure_of_another_ulp():
    hang = ["run never ends after flush on client"]
    assert [len(known_bugs.explaining(hang, name)) for name in ("rnbd+admin", "mine", "nvme")] == [
        1, 1, 0]


@pytest.mark.parametrize("kernel", ["debian-6.12", "debian-7.3"])
def test_every_patch_applies(kernel):
    for path in [*FIXES.glob("*.patch"), *FIXES.glob(f"{kernel.partition('-')[2]}/*.patch")]:
        assert patches.applied(kernels.get(kernel), [patches.read(path)])


@pytest.mark.parametrize("bug", cases(BUGS))
def test_the_command_shows_the_bug(run_json, bug):
    assert (bug.signatures[0], bug.grade) in grades(run_json(*arguments(bug))).items()


@pytest.mark.soak
@pytest.mark.parametrize("bug", cases(bug for bug in BUGS if bug.kernels == ["6.12", "7.3"]))
def test_it_shows_it_on_7_3_too(run_json, bug):
    words = {"smc": ["--kernel=debug-7.3"],
             "rds": [f"--patch={FIXES}/rds-flush-paths-at-unload.patch"]}.get(bug.page.stem, [])
    result = run_json(*arguments(bug), "--kernel=debian-7.3", *words)
    assert not grades(result).keys().isdisjoint(bug.signatures)


@pytest.mark.parametrize("bug", cases(bug for bug in BUGS if bug.fixes))
def test_the_patch_cures_it(rxe_fi, run_json, bug):
    if re.search(r"at=\S+\.c:\d", " ".join(bug.arguments)):
        done = rxe_fi("replay", run_json(*arguments(bug))["path"], "--patch", FIXES / bug.fixes[0])
        assert done.returncode == 0, done.stdout
        return
    result = run_json(*arguments(bug), *(f"--patch={FIXES / fix}" for fix in bug.fixes),
                      *["--kernel=debian-7.3"] * bug.fixes[0].startswith("7.3/"))
    assert grades(result).keys().isdisjoint(bug.signatures)
    assert all(fault["injected"] for fault in result["faults"])
    assert result["verdict"] == "pass"
