# SPDX-License-Identifier: GPL-2.0
"""The host's packages are installed only when the user says so."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from runner import paths

# A host that lacks $ABSENT until apt-get, which logs its arguments, has installed something.
PROGRAMS = {
    "dpkg-query": 'grep -qs install "$LOG" && ABSENT=\n'
                  'for p; do case " $ABSENT " in *" $p "*) ;; *) echo "installed $p";; esac; done',
    "apt-get": 'case "$*" in *DPkg::Lock*) shift 3; echo "$*" >>"$LOG";; esac',
    "sudo": 'exec "$@"',
}
INSTALL = "install -y --no-install-recommends"
RXE_FI = (sys.executable, paths.ROOT / "qemu/rxe-fi")
# Without its site folder, Python has none of the runner's libraries.
BARE_RXE_FI = (sys.executable, "-S", paths.ROOT / "qemu/rxe-fi")
NEED_GDB = (sys.executable, "-c", "from runner import host; host.need('gdb')")


@pytest.fixture
def lacking(tmp_path):
    """Runs a command on that host, and returns its result with what apt-get was told as root."""
    for name, script in PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    for name in "env", "grep":
        (tmp_path / name).symlink_to(shutil.which(name))
    log = tmp_path / "log"
    log.touch()

    def run(absent, *command, **streams):
        env = {"PATH": str(tmp_path), "ABSENT": absent, "LOG": str(log),
               "RXE_FI_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(paths.ROOT / "qemu")}
        done = subprocess.run(command, env=env, cwd=tmp_path, text=True, timeout=60,
                              **streams or {"input": "yes\n", "capture_output": True})
        return done, log.read_text().splitlines()
    return run


@pytest.mark.parametrize("absent, command", [
    ("qemu-system-x86", (*RXE_FI, "run", "iser")), ("rsync", (*RXE_FI, "selftest")),
    ("python3-yaml", (*BARE_RXE_FI, "doctor"))])
def test_without_a_terminal_it_names_the_packages_and_installs_nothing(lacking, absent, command):
    done, as_root = lacking(absent, *command)
    assert (done.returncode, as_root) == (2, [])
    assert f'missing: {absent}; "rxe-fi doctor --install"' in done.stderr


@pytest.mark.parametrize("answer, agrees", [
    (b"y\n", True), (b"Yes\n", True), (b"n\n", False), (b"\n", False), (b"\x04", False)])
def test_on_a_terminal_only_a_yes_installs(lacking, answer, agrees):
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as terminal:
        terminal.write(answer)
        done, as_root = lacking("gdb", *NEED_GDB, stdin=theirs, stderr=theirs)
        os.close(theirs)
        assert b"missing: gdb" in terminal.read(4096)
    assert (done.returncode == 0) == agrees
    assert as_root == (["update", f"{INSTALL} gdb"] if agrees else [])


def test_doctor_installs_what_the_host_needs_and_not_what_guests_do(lacking):
    done, as_root = lacking("bison gcc busybox-static open-iscsi", *RXE_FI, "doctor", "--install")
    assert as_root == ["update", f"{INSTALL} bison gcc"]
    assert "ok       packages for running guests" in done.stdout


def test_doctor_installs_the_libraries_that_it_needs_itself(lacking):
    _, as_root = lacking("python3-yaml", *BARE_RXE_FI, "doctor", "--install")
    assert as_root == ["update", f"{INSTALL} python3-yaml"]


def test_make_installs_without_asking(lacking):
    _, as_root = lacking("python3-sphinx", shutil.which("make"), "-C", paths.ROOT, "--eval",
                         "only-need: ; $(call need,doc)", "only-need")
    assert as_root == ["update", f"{INSTALL} python3-sphinx"]
