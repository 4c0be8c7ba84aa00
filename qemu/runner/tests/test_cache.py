# SPDX-License-Identifier: GPL-2.0
import multiprocessing
import os
import shutil
import signal
import threading
import time
import weakref
import zipfile

import pytest

from runner import host
from runner.build import cache, memo
from runner.errors import UserError

forks = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("RXE_FI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def fill(folder):
    (folder / "sub").mkdir(exist_ok=True)
    (folder / "sub/product").write_text("whole")


def entry(make=fill, name="thing", **options):
    return cache.entry(name, ["input"], "making it", make, **options)


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


def in_processes(count, function):
    processes = [forks.Process(target=function) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_commands_at_once_make_an_entry_once():
    makers, start = forks.Value("i", 0), forks.Barrier(4)

    def slow(folder):
        with makers.get_lock():
            makers.value += 1
        time.sleep(0.2)
        fill(folder)

    def command():
        start.wait()
        assert contents(entry(slow)) == {"product": "whole"}

    assert in_processes(4, command) == [0] * 4
    assert makers.value == 1


@pytest.mark.parametrize("resumes", (False, True))
def test_a_killed_build_is_not_taken_for_done(resumes):
    def killed(folder):
        (folder / "half").write_text("made")
        os.kill(os.getpid(), signal.SIGKILL)

    assert in_processes(1, lambda: entry(killed, resumes=resumes)) == [-signal.SIGKILL]
    kept = {"half": "made"} if resumes else {}
    assert contents(entry(resumes=resumes)) == {"product": "whole", **kept}


def overwrite(path):
    before = path.stat().st_mtime_ns
    path.write_text("wrong")
    os.utime(path, ns=(before, before + 1))


@pytest.mark.parametrize("resumes", (False, True))
@pytest.mark.parametrize("damage", [
    os.unlink, overwrite, lambda path: os.truncate(path, 2),
    lambda path: path.with_name("stray").write_text(""),
    lambda path: (path.parents[1] / ".seal").write_bytes(b"\xff")])
def test_a_damaged_entry_is_made_again(damage, resumes):
    damage(entry(resumes=resumes) / "sub/product")
    assert contents(entry(resumes=resumes)) == {"product": "whole"}


def large(number, name="thing"):
    return cache.entry(name, [number], "making it",
                       lambda folder: (folder / "data").write_bytes(b"x" * 2**20))


def test_the_entries_that_were_used_longest_ago_go_first(root, monkeypatch):
    monkeypatch.setenv("RXE_FI_CACHE_GIB", str(3.5 * 1.5 / 1024))
    for number in 0, 1, 2, 0, 3, 4, 5:
        assert in_processes(1, lambda: large(number)) == [0]
        time.sleep(0.01)
    assert [cache.has("thing", [number]) for number in range(6)] == [
        True, False, False, True, True, True]


def test_snapshots_push_out_only_snapshots(monkeypatch):
    monkeypatch.setenv("RXE_FI_CACHE_GIB", str(4.5 / 1024))
    assert in_processes(1, lambda: large(0)) == [0]
    for number in range(6):
        assert in_processes(1, lambda: large(number, "snapshot")) == [0]
        time.sleep(0.01)
    assert cache.has("thing", [0])
    assert [number for number in range(6) if cache.has("snapshot", [number])] == [4, 5]


def test_an_entry_that_a_running_command_has_used_stays(monkeypatch):
    monkeypatch.setenv("RXE_FI_CACHE_GIB", "0")
    ours = large(0)
    assert in_processes(1, lambda: large(1)) == in_processes(1, lambda: large(2)) == [0]
    assert cache.is_sealed(ours) and not cache.has("thing", [1])


def test_a_long_command_keeps_only_the_snapshots_that_it_has_used_last(monkeypatch):
    monkeypatch.setenv("RXE_FI_CACHE_GIB", "0")
    monkeypatch.setattr(cache, "_CLAIMED_SNAPSHOTS", 2)
    large(0)
    for number in 0, 1, 2, 0, 3, 0, 4:
        large(number, "snapshot")
    assert in_processes(1, cache.trim) == [0]
    assert cache.has("thing", [0])
    assert [number for number in range(5) if cache.has("snapshot", [number])] == [0, 4]


def test_an_entry_that_is_taken_up_while_the_cache_is_trimmed_stays(monkeypatch):
    assert in_processes(1, lambda: large(0)) == [0]
    monkeypatch.setenv("RXE_FI_CACHE_GIB", "0")
    remove = cache._remove_if_unused
    monkeypatch.setattr(cache, "_remove_if_unused", lambda name: large(0) and remove(name))
    cache.trim()
    assert cache.has("thing", [0])


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("RXE_FI_CACHE_GIB", "20G")
    with pytest.raises(UserError, match='RXE_FI_CACHE_GIB is "20G"'):
        entry()


def test_clean_removes_only_what_the_cache_made(root, rxe_fi):
    thing, other = entry(), entry(name="other")
    own = root / "thing-of-the-users"
    own.mkdir()
    assert "thing" in rxe_fi("cache", "list").stdout and thing.exists()
    assert rxe_fi("cache", "clean", "thing").returncode == 0
    assert (thing.exists(), other.exists()) == (False, True)
    assert rxe_fi("cache", "clean").returncode == 0
    assert (other.exists(), own.exists()) == (False, True)
    assert contents(entry()) == {"product": "whole"}


def test_clean_takes_a_cache_that_is_not_there(root, rxe_fi):
    assert rxe_fi("cache", "clean").returncode == 0 and not root.exists()


def test_a_compiler_that_outlives_its_command_keeps_the_folder_locked(root, tmp_path):
    (tmp_path / "Makefile").write_text(
        "all:\n\t(while [ ! -e go ]; do sleep 0.05; done; echo late >>said) & "
        "kill $(COMMAND); wait\n")

    def command():
        with cache.locked("work", "building"):
            host.make("-C", tmp_path, f"COMMAND={os.getpid()}")

    process = forks.Process(target=command)
    process.start()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    threading.Timer(0.3, (tmp_path / "go").touch).start()
    with cache.locked("work", "building"):
        assert (tmp_path / "said").read_text() == "late\n"
    process.join()
    assert process.exitcode == -signal.SIGTERM


def test_make_gets_none_of_the_callers_variables(tmp_path, monkeypatch):
    names = ["KBUILD_OUTPUT", "ARCH", "LLVM", "CROSS_COMPILE", "KCFLAGS", "CONFIG_RDS", "KDIR"]
    for name in names:
        monkeypatch.setenv(name, "foreign")
    (tmp_path / "Makefile").write_text(f"all:\n\t@echo ours {' '.join(f'$({n})' for n in names)}\n")
    assert host.make("-sC", tmp_path) == "ours\n"


def test_an_entry_survives_an_archive_that_keeps_times_in_two_seconds(root, tmp_path):
    folder = entry()
    shutil.make_archive(tmp_path / "all", "zip", root)
    shutil.rmtree(root)
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        for item in archive.infolist():
            os.utime(archive.extract(item, root), (time.mktime((*item.date_time, 0, 0, -1)),) * 2)
    assert entry(lambda _: pytest.fail("it was made again")) == folder


def test_what_was_read_from_a_build_stays_in_memory_only_while_it_is_used():
    read = memo.while_used(lambda _: set())
    used, unused = weakref.ref(read("used")), weakref.ref(read("unused"))
    for _ in range(2):
        memo.forget_unused()
        assert read("used") is used()
    assert unused() is None
