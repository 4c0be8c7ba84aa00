# SPDX-License-Identifier: GPL-2.0
"""Each bug in the manual's list shows with its command, and is gone with its patch."""

import os
import re
import shlex
import shutil
import subprocess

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


def runs(run_json, bug, *words):
    """A race may need another seed on another build."""
    yield run_json(*arguments(bug), *words)
    for seed in range(21 if bug.is_race else 0):
        yield run_json(*arguments(bug), *words, f"--seed={seed}")


def grades(result):
    return {failure["signature"]: failure["grade"]
            for failure in result["failures"] + result["known"]}


def test_every_patch_is_listed():
    assert {fix for bug in BUGS for fix in bug.fixes} == {
        str(path.relative_to(FIXES)) for path in FIXES.rglob("*.patch")}


def test_an_entry_is_whole_and_has_nothing_that_a_peer_can_cause():
    for bug in BUGS:
        assert bug.effect in known_bugs.EFFECTS and bug.trigger in known_bugs.TRIGGERS
        assert set(bug.excused) <= set(bug.signatures) and bool(bug.excused) == bool(bug.quotes)
        assert not any(rule.is_from_peer for rule in bug.rules)
        assert "malform" not in " ".join([*bug.signatures, bug.cause])


def test_each_series_of_fixes_applies_with_git_am(rxe_fi, tmp_path):
    (tmp_path / "config").write_text("[user]\nname = Test\nemail = test@localhost\n")
    env = {**os.environ, "GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    done = rxe_fi("fixes", "--out", "out", env=env)
    assert (done.returncode, "leaving out" in done.stderr) == (0, False), done.stderr
    mails = sorted(set(tmp_path.glob("out/*/*.patch")) - set(tmp_path.glob("out/*/0000-*")))
    assert len(mails) == len(list(FIXES.rglob("*.patch")))
    for mail in mails:
        assert "\nFrom: Test <" in mail.read_text() and "Signed-off-by" not in mail.read_text()
        for name in patches.read(mail).files:
            (tmp_path / "linux" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(kernels.top_of("debian-7.3") / name, tmp_path / "linux" / name)
    subprocess.run(["sh", "-ec", 'git init -q; git add .; git commit -qm base; git am -q "$@"', "-",
                    *mails], cwd=tmp_path / "linux", env=env, check=True)
    assert "***" not in (tmp_path / "out/rds/0000-cover-letter.patch").read_text()


def test_an_entry_explains_no_failure_of_another_ulp():
    hang = ["run never ends after flush on client"]
    assert [len(known_bugs.explaining(hang, name)) for name in ("rnbd+admin", "mine", "nvme")] == [
        1, 1, 0]


def test_a_bug_in_shared_code_is_explained_in_the_workloads_that_it_names():
    memory = ["out of memory after limit max_cqe on client"]
    assert [len(known_bugs.explaining(memory, name)) for name in ("rnbd", "iser", "9p")] == [
        1, 1, 0]


def test_a_step_that_merely_fails_is_explained_only_in_the_entrys_own_variant():
    assert any("run fails" in bug.signatures for bug in known_bugs.of("smbdirect"))
    assert known_bugs.explaining(["run fails"], "smbdirect") == []
    assert len(known_bugs.explaining(["run fails"], "smbdirect+sealed")) == 1


@pytest.mark.parametrize("kernel", ["debian-6.12", "debian-7.3"])
def test_every_patch_applies(kernel):
    for path in [*FIXES.glob("*.patch"), *FIXES.glob(f"{kernel.partition('-')[2]}/*.patch")]:
        assert patches.applied(kernels.get(kernel), [patches.read(path)])


@pytest.mark.parametrize("bug", cases(BUGS))
def test_the_command_shows_the_bug(run_json, bug):
    """What a race does to memory, and so which of its signatures comes, depends on the build."""
    wanted = {(text, bug.grade) for text in bug.signatures[:None if bug.is_race else 1]}
    assert any(wanted & grades(result).items() for result in runs(run_json, bug))


@pytest.mark.soak
@pytest.mark.parametrize("bug", cases(bug for bug in BUGS if bug.kernels == ["6.12", "7.3"]))
def test_it_shows_it_on_7_3_too(run_json, bug):
    words = {"smc": [f"--kernel={kernels.top_of('debian-7.3')}"],
             "rds": [f"--patch={FIXES}/rds-flush-paths-at-unload.patch"]}.get(bug.file.stem, [])
    assert any(not grades(result).keys().isdisjoint(bug.signatures)
               for result in runs(run_json, bug, "--kernel=debian-7.3", *words))


@pytest.mark.parametrize("bug", cases(bug for bug in BUGS if bug.fixes))
def test_the_patch_cures_it(rxe_fi, run_json, bug):
    fixes = [f"--patch={FIXES / fix}" for fix in bug.fixes]
    if bug.names_a_line:
        done = rxe_fi("replay", run_json(*arguments(bug))["path"], *fixes)
        assert done.returncode == 0, done.stdout
        return
    result = run_json(*arguments(bug), *fixes,
                      *["--kernel=debian-7.3"] * bug.fixes[0].startswith("7.3/"))
    assert grades(result).keys().isdisjoint(bug.signatures)
    assert all(fault["injected"] for fault in result["faults"])
    assert result["verdict"] == "pass"


@pytest.mark.soak
@pytest.mark.parametrize("bug", cases(bug for bug in BUGS if bug.fixes and not bug.names_a_line))
def test_the_fixes_of_a_ulp_do_no_harm_together(run_json, bug):
    """Debian's build of 7.3 lacks SMC."""
    kernel = "debian-6.12" if bug.file.stem == "smc" else "debian-7.3"
    name, *words = shlex.split(re.sub(r" --(patch|kernel) \S+", "", bug.command))
    result = run_json(name, *words, f"--kernel={kernel}",
                      *(f"--patch={FIXES / fix}" for fix in known_bugs.fixes_for(name, kernel)))
    unfixed = {text for other in known_bugs.of(name) if not other.fixes
               for text in other.signatures}
    assert {failure["signature"] for failure in result["failures"]} <= unfixed
    assert result["verdict"] in ("pass", "fail")


def test_the_readme_has_the_numbers():
    bugs = [bug for bug in BUGS if bug.effect != "none"]
    assert re.search(rf"\[{len(bugs)} bugs\].*\sfixes for {sum(bool(bug.fixes) for bug in bugs)}\.",
                     (paths.ROOT / "README.md").read_text())
