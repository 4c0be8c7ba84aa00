# SPDX-License-Identifier: GPL-2.0
"""Trouble with the cache ends in an error or a rebuild, and never in a wrong verdict."""

import json
import os
import signal
import subprocess
import time

import pytest

from runner import paths
from runner.build import cache

pytestmark = pytest.mark.soak

RXE_FI = paths.ROOT / "qemu/rxe-fi"
CASE = ("run", "rnbd", "-f", "remote_access:phase=run,nth=3", "--json")
ALWAYS_BORROWED = ("apt", "source", "image", "headers", "packages", "checker", "index", "ulp",
                   "module")
# Mounts $1 bytes at $2, in a namespace that ends with the command. $3 is copied into it.
ON_SMALL_DISK = """
mount -t tmpfs -o "size=$1" small "$2"
cp -a "$3"/. "$2"
shift 3
exec "$@"
"""


def outcome(done):
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout)
    return result["verdict"], result["digest"]


@pytest.fixture
def borrow(rxe_fi, tmp_path, monkeypatch):
    """A cache of the test's own, with links to the usual one's entries of some kinds."""
    outcome(rxe_fi(*CASE))
    usual, own = cache.root(), tmp_path / "cache"

    def make(*kinds):
        own.mkdir()
        for path in usual.iterdir():
            if path.name.partition("-")[0] in (*ALWAYS_BORROWED, *kinds):
                (own / path.name).symlink_to(path)
        monkeypatch.setenv("RXE_FI_CACHE", str(own))
        return own
    return make


def on_small_disk(size, folder, links, *args):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small disk needs a user namespace")
    return subprocess.run(["unshare", "-rm", "sh", "-ec", ON_SMALL_DISK, "sh", size, folder, links,
                           RXE_FI, *args], cwd=folder.parent, capture_output=True, text=True)


def check_full(done):
    assert done.returncode == 2 and not done.stdout, done.stdout + done.stderr
    assert "No space left" in done.stderr or "is there room" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("size", ("256k", "30m", "200m"))
def test_a_cache_that_fills_up(borrow, tmp_path, monkeypatch, size):
    small = tmp_path / "small"
    small.mkdir()
    links = borrow("driver")
    monkeypatch.setenv("RXE_FI_CACHE", str(small))
    check_full(on_small_disk(size, small, links, *CASE))


def test_an_output_folder_that_fills_up(tmp_path):
    small, empty = tmp_path / "small", tmp_path / "empty"
    small.mkdir()
    empty.mkdir()
    check_full(on_small_disk("8k", small, empty, *CASE, "--out", small / "out"))


def test_a_build_that_is_killed(borrow, rxe_fi, tmp_path):
    own = borrow("program")
    with subprocess.Popen([RXE_FI, *CASE], cwd=tmp_path, start_new_session=True) as process:
        while len(list(own.glob("work-*/**/*.o"))) < 3:
            assert process.poll() is None
            time.sleep(0.2)
        os.killpg(process.pid, signal.SIGKILL)
    assert not list(own.glob("driver-*/.seal"))
    resumed = outcome(rxe_fi(*CASE))
    assert rxe_fi("cache", "clean", "driver", "work").returncode == 0
    assert not list(own.glob("driver-*"))
    assert resumed == outcome(rxe_fi(*CASE))


def test_damaged_snapshots_and_programs(borrow, rxe_fi):
    own = borrow("driver")
    expected = outcome(rxe_fi(*CASE))
    for path in own.glob("snapshot-*/ram"):
        with path.open("r+b") as ram:
            ram.seek(16 << 20)
            ram.write(bytes(16 << 20))
    for path in own.glob("program-*/program"):
        os.truncate(path, 1000)
    done = rxe_fi(*CASE)
    assert outcome(done) == expected and "is damaged" in done.stderr
