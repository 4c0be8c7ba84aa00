# SPDX-License-Identifier: GPL-2.0
"""The installed command, built from a copy of the tree that is gone by the time it runs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from test_gate import RTRS
from test_patch_reach import edit

from runner import __version__, paths

DEMO = ("run", "rnbd-multipath", "-f", "remote_access:device=server0,phase=run,nth=5", "--json")
OFFLINE = ("--no-index", "--no-build-isolation", "--no-cache-dir")
NOBODY = 65534


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tracked(*patterns):
    names = call("git", "ls-files", "-z", *patterns, cwd=paths.ROOT).split("\0")
    return [name for name in names if (paths.ROOT / name).is_file()]


@pytest.fixture(scope="module")
def place():
    """Unlike pytest's folders, this one is open to other users."""
    with tempfile.TemporaryDirectory(prefix="rxe-fi-install-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


def install(place, how):
    checkout, venv = place / "checkout", place / how
    for name in tracked():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(paths.ROOT / name, checkout / name)
    call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    pip = (venv / "bin/python", "-m", "pip")
    if how == "wheel":
        (checkout / "qemu/guest/left-by-make.o").touch()
        call(venv / "bin/python", "-c",
             "from setuptools import build_meta; build_meta.build_sdist('dist')", cwd=checkout)
        call(*pip, "wheel", *OFFLINE, "--no-deps", "-w", checkout / "dist",
             *checkout.glob("dist/*.tar.gz"))
        source = next(checkout.glob("dist/*.whl"))
    else:
        for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
            call("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *words,
                 cwd=checkout)
        source = f"git+{checkout.as_uri()}"
    call(*pip, "install", *OFFLINE, source)
    shutil.rmtree(checkout)
    return venv / "bin/rxe-fi"


@pytest.fixture(scope="module")
def from_wheel(place):
    return install(place, "wheel")


@pytest.fixture(scope="module")
def from_git(place):
    return install(place, "git")


def check_demo(output):
    result = json.loads(output)
    assert (result["verdict"], result["faults"][0]["injected"]) == ("pass", 1)
    return result["digest"]


def test_the_wheel_has_the_sources_and_no_build_products(from_wheel):
    package = next(from_wheel.parents[1].glob("lib/*/site-packages/rxe_fi"))
    packed = {str(path.relative_to(package)) for path in package.rglob("*")
              if path.is_file() and path.suffix != ".pyc"}
    data = tracked("Kbuild", "rxe_fi", "include", "configfs-schema", "selftests", "qemu",
                   ":!qemu/runner", ":!qemu/bench", ":!qemu/rxe-fi", ":!*/.*")
    runner = tracked("qemu/runner", ":!qemu/runner/tests")
    assert packed == {*(f"data/{name}" for name in data),
                      *(name.removeprefix("qemu/runner/") for name in runner)}
    for name in data:
        assert os.access(package / "data" / name, os.X_OK) == os.access(paths.ROOT / name, os.X_OK)


def test_the_wheel_runs_the_demo_as_the_checkout_does(from_wheel, rxe_fi, tmp_path):
    assert call(from_wheel, "--version", cwd=tmp_path) == f"rxe-fi {__version__}\n"
    assert check_demo(call(from_wheel, *DEMO, cwd=tmp_path)) == check_demo(rxe_fi(*DEMO).stdout)


def check_gate(command, folder):
    (folder / "leak.patch").write_text(edit(RTRS, r"\t+kfree\(iu->buf\);\n(\t+goto err;)", r"\1"))
    done = subprocess.run([command, "gate", "-j1", "--patch", "leak.patch"], cwd=folder, text=True,
                          capture_output=True)
    assert done.returncode == 1 and "memory leaked from rtrs_iu_alloc" in done.stdout, done.stderr


def test_the_wheel_runs_a_gate(from_wheel, tmp_path):
    check_gate(from_wheel, tmp_path)


@pytest.mark.soak
def test_an_install_from_git_runs_the_demo_and_a_gate(from_git, tmp_path):
    check_demo(call(from_git, *DEMO, cwd=tmp_path))
    check_gate(from_git, tmp_path)


@pytest.mark.soak
@pytest.mark.alone
def test_an_ordinary_user_starts_both_installs_at_once_with_no_cache(place, from_wheel, from_git):
    commands = (from_wheel, from_git)
    home = place / "home"
    home.mkdir()
    user = {}
    if os.geteuid() == 0:
        os.chown(home, NOBODY, NOBODY)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    env = {name: value for name, value in os.environ.items()
           if name not in ("RXE_FI_CACHE", "XDG_CACHE_HOME", "PYTHONPATH")} | {"HOME": str(home)}
    started = [subprocess.Popen([command, *DEMO], cwd=home, env=env, text=True,
                                stdout=subprocess.PIPE, **user) for command in commands]
    first, second = [process.communicate()[0] for process in started]
    assert check_demo(first) == check_demo(second)
    assert len(list(home.glob(".cache/rxe-fi/driver-*"))) == 1
