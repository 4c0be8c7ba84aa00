# SPDX-License-Identifier: GPL-2.0
import os

import pytest

# Package databases that have everything but QEMU and gdb.
DPKG_QUERY = 'for p; do case $p in qemu*|gdb) ;; *) echo "installed $p";; esac; done'
RPM = 'for p; do case $p in qemu*|gdb) echo "package $p is not installed";; *) echo $p;; esac; done'


@pytest.fixture
def doctor(rxe_fi, tmp_path):
    def run(programs, cache=tmp_path / "cache"):
        for name, script in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return rxe_fi("doctor", env={"PATH": str(tmp_path), "RXE_FI_CACHE": str(cache)})
    return run


@pytest.mark.parametrize("programs, command", [
    ({"dpkg-query": DPKG_QUERY, "apt-get": ": >ran"},
     "apt-get install --no-install-recommends gdb qemu-system-x86"),
    ({"rpm": RPM, "dnf": ": >ran"}, "dnf install gdb qemu-system-x86-core"),
])
def test_it_gives_the_command_and_does_not_run_it(doctor, tmp_path, programs, command):
    done = doctor(programs)
    assert done.returncode == 2
    assert done.stdout.splitlines()[-1].strip() == "sudo " * bool(os.geteuid()) + command
    assert not (tmp_path / "ran").exists()


def test_an_optional_package_is_no_error(doctor):
    done = doctor({"dpkg-query": DPKG_QUERY.replace("qemu*|", ""), "apt-get": ""})
    assert done.returncode == 0 and "optional replay --gdb needs gdb" in done.stdout


def test_another_distribution_gets_the_list(doctor):
    assert "what Debian calls qemu-system-x86" in doctor({}).stdout


def test_a_cache_that_cannot_be_made(doctor, tmp_path):
    (tmp_path / "file").touch()
    done = doctor({}, cache=tmp_path / "file/cache")
    assert done.returncode == 2 and "cannot be written" in done.stdout
