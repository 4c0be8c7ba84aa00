# SPDX-License-Identifier: GPL-2.0
import os

import pytest

# Package databases that have everything but QEMU and gdb.
DPKG_QUERY = 'for p; do case $p in qemu*|gdb) ;; *) echo "installed $p";; esac; done'
RPM = 'for p; do case $p in qemu*|gdb) echo "package $p is not installed";; *) echo $p;; esac; done'


@pytest.fixture
def doctor(rxe_fi, tmp_path):
    def run(programs, *args, cache=tmp_path / "cache", path="", **variables):
        for name, script in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return rxe_fi("doctor", *args, env={**os.environ, "PATH": f"{tmp_path}:{path}",
                                            "RXE_FI_CACHE": str(cache), **variables})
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
    done = doctor({"dpkg-query": DPKG_QUERY.replace("qemu*|", "")}, path=os.environ["PATH"])
    assert done.returncode == 0 and "optional replay --gdb needs gdb" in done.stdout


def test_what_only_guests_need_has_to_be_installed_only_without_apt(doctor):
    done = doctor({"rpm": RPM.replace("qemu*|gdb", "busybox"), "dnf": ""})
    assert done.returncode == 2 and "MISSING  every guest needs busybox" in done.stdout
    done = doctor({"dpkg-query": DPKG_QUERY.replace("qemu*|gdb", "busybox*")},
                  path=os.environ["PATH"])
    assert done.returncode == 0 and "gets busybox-static from the cache" in done.stdout


def test_another_distribution_gets_the_list(doctor):
    assert "what Debian calls qemu-system-x86" in doctor({}).stdout


def test_a_cache_that_cannot_be_made(doctor, tmp_path):
    (tmp_path / "file").touch()
    done = doctor({}, cache=tmp_path / "file/cache")
    assert done.returncode == 2 and "cannot be written" in done.stdout


def test_a_cache_that_make_cannot_use(doctor, tmp_path):
    done = doctor({}, cache=tmp_path / "a b", path=os.environ["PATH"])
    assert done.returncode == 2 and "make cannot take" in done.stdout


def test_a_mirror_without_the_kernel_is_not_ok(doctor, tmp_path):
    empty = f"file:{tmp_path}"
    done = doctor({}, path=os.environ["PATH"], RXE_FI_MIRROR=empty, RXE_FI_SECURITY_MIRROR=empty)
    assert done.returncode == 2 and f"MISSING  no suite at {empty} has" in done.stdout
    assert not (tmp_path / "cache").exists()


def test_an_old_qemu_is_not_ok(doctor):
    done = doctor({"qemu-system-x86_64": "echo QEMU emulator version 6.2.0"},
                  path=os.environ["PATH"])
    assert done.returncode == 2 and "QEMU 7.2 or later" in done.stdout


def test_without_apt_it_names_the_missing_program_and_wants_a_tree(doctor, tmp_path, without_apt):
    path = without_apt("bison")
    assert "MISSING  Debian's kernels need apt" in doctor({}, path=path).stdout
    rxe = tmp_path / "tree/drivers/infiniband/sw/rxe"
    rxe.mkdir(parents=True)
    (rxe / "rxe.c").touch()
    done = doctor({}, "--kernel", "tree", path=path)
    assert done.returncode == 2 and "MISSING  the program bison" in done.stdout
    assert "ok       the kernel tree" in done.stdout
