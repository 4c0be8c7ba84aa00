"""Other versions of QEMU and other distributions, and what is said when something degrades."""

import json
import os
import shutil

import other_qemu
import pytest

from runner import x86
from runner.build import kernel as kernels
from runner.vm import machine

DEMO = ("rnbd-multipath", "-f", "remote_access:device=server0,phase=run,nth=5")
SWEEP = ("sweep", "rnbd", "-j1", "--only", "fail_verb,run", "--depth", "1", "--json")
DEGRADED = ("no snapshot", "kept QEMU is not used", "no thread to hold")


def said(done):
    return [words for words in DEGRADED for _ in range(done.stderr.count(words))]


@pytest.mark.parametrize("major", [10, pytest.param(11, marks=pytest.mark.soak),
                                   pytest.param(7, marks=pytest.mark.soak)])
def test_the_demo_a_sweep_and_a_replay(rxe_fi, run_json, major):
    env = other_qemu.environment(major)
    assert run_json(*DEMO, "--out", "demo", env=env)["verdict"] == "pass"
    done = rxe_fi(*SWEEP, "--cases", 4, env=env)
    summary = json.loads(done.stdout)
    assert summary["cases"] == summary["passed"] + summary["failed"] == 4 and not said(done)
    for folder in ("demo", *(found["path"] for found in summary["findings"])):
        replayed = json.loads(rxe_fi("replay", folder, "--json", env=env).stdout)
        record = json.load(open(f"{replayed['path']}/case.json"))
        assert replayed["same_digest"] and f"version {major}." in record["environment"]["QEMU"]


def wrapped(tmp_path, name, script):
    """The host's QEMU under the name of another version, after `script` has had its say."""
    (tmp_path / x86.QEMU).write_text(
        f'#!/bin/bash\n[ "$1" != --version ] || exec echo "{machine.version()}, {name}"\n'
        f'{script}\nexec {shutil.which(x86.QEMU)} "$@"\n')
    (tmp_path / x86.QEMU).chmod(0o755)
    return dict(os.environ, PATH=f"{tmp_path}:{os.environ['PATH']}")


@pytest.fixture
def small(tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    (folder / "manifest").write_text("idle 0\n")
    (folder / "steps.sh").write_text("".join(
        f"step_{name}() {{ :; }}\n" for name in ("setup", "run", "probe", "verify", "teardown")))
    return folder


def test_it_says_once_that_the_shim_found_no_thread(rxe_fi, tmp_path, small):
    done = rxe_fi("run", small, env=wrapped(tmp_path, "static", "unset LD_PRELOAD"))
    assert done.returncode == 0 and said(done) == ["no thread to hold"]


def test_it_says_once_that_there_is_no_snapshot(rxe_fi, tmp_path, small):
    """QEMU cannot migrate a guest that has a folder as a disk to write to."""
    script = f'set -- "$@" -blockdev driver=vvfat,node-name=fat,rw=on,dir={small}'
    done = rxe_fi("run", small, env=wrapped(tmp_path, "fixed", script))
    assert done.returncode == 0 and said(done) == ["no snapshot"]


def test_a_kept_qemu_that_goes_another_way_is_tried_once_and_not_used(rxe_fi, tmp_path, small):
    env = wrapped(tmp_path, "wayward", f'case "$*" in *qtest*) echo >>{tmp_path}/kept; '
                                       'set -- "${@/shift=0/shift=1}"; esac')
    (tmp_path / "kept").touch()
    for out in "ab":
        done = rxe_fi("sweep", small, "-j1", "--only", "flush", "--cases", 2, "--out", out, env=env)
        assert said(done) == ["kept QEMU is not used"] and "0 errors" in done.stdout
    assert len((tmp_path / "kept").read_text()) <= 1


@pytest.mark.debug
def test_a_tree_needs_no_apt(rxe_fi, run_json, without_apt):
    tree, env = kernels.get("debug").kdir(), dict(os.environ, PATH=without_apt())
    assert rxe_fi("doctor", "--kernel", tree, env=env).returncode == 0
    assert run_json(*DEMO, "--kernel", tree, env=env)["verdict"] == "pass"
