# SPDX-License-Identifier: GPL-2.0
"""Unpacking packages for a guest, from an archive that the test makes."""

import hashlib
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner import host, x86
from runner.build import debian, guest_packages, programs
from runner.errors import UserError
from runner.spec.workload import Program

LIB = f"lib/{x86.TRIPLET}"
# Each package's dependencies, and the script that makes its files. The host has "present".
PACKAGES = {
    "present": ("", "mkdir etc; touch etc/present"),
    "libanswer": ("", f"""mkdir -p {LIB}
        echo 'int answer(void) {{ return 42; }}' |
            gcc -xc - -shared -Wl,-soname,libanswer.so.1 -o {LIB}/libanswer.so.1"""),
    "libanswer-dev": ("libanswer", f"""mkdir -p usr/include usr/{LIB}
        echo 'int answer(void); static const char *header = __FILE__;' >usr/include/answer.h
        ln -s /{LIB}/libanswer.so.1 usr/{LIB}/libanswer.so
        ln -s libm.so.6 usr/{LIB}/libhosts.so"""),
    "asker": ("libanswer, present", f"""mkdir -p bin sbin etc/apt
        echo 'int answer(void); int main(void) {{ return answer(); }}' |
            gcc -xc - -o bin/asker -L../libanswer/{LIB} -l:libanswer.so.1
        ln -s /bin/asker sbin/ask
        touch etc/apt/asker.conf"""),
}


def control(name):
    return (f"Package: {name}\nDepends: {PACKAGES[name][0]}\nVersion: 1\nArchitecture: all\n"
            "Maintainer: test\nDescription: test\n")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    index = ""
    for name, (_, script) in PACKAGES.items():
        (folder / name / "DEBIAN").mkdir(parents=True)
        (folder / name / "DEBIAN/control").write_text(control(name))
        host.run("sh", "-ec", script, cwd=folder / name)
        host.run("dpkg-deb", "-Znone", "-b", name, cwd=folder)
        deb = (folder / f"{name}.deb").read_bytes()
        index += (f"{control(name)}Filename: ./{name}.deb\nSize: {len(deb)}\n"
                  f"SHA256: {hashlib.sha256(deb).hexdigest()}\n\n")
    (folder / "Packages").write_text(index)
    (folder / "sources.list").write_text(f"deb [trusted=yes] copy:{folder} ./\n")
    (folder / "status").write_text(control("present") + "Status: install ok installed\n")
    (folder / "apt.conf").write_text(
        f'Dir::Etc "{folder}"; Dir::State::Status "{folder}/status"; APT::Sandbox::User "root";\n')
    return folder


@pytest.fixture
def view(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("APT_CONFIG", str(archive / "apt.conf"))
    monkeypatch.setenv("DPKG_ADMINDIR", str(archive))
    monkeypatch.setenv("RXE_FI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(host, "groups", lambda: {"guest": []})
    monkeypatch.setattr(programs, "base", dict)
    return guest_packages.view.__wrapped__


def test_nothing_is_fetched_for_a_host_that_has_the_packages(view, tmp_path):
    assert view("present").folder is None and not (tmp_path / "cache").exists()


def test_a_tool_comes_with_the_libraries_that_the_host_lacks(view):
    unpacked = view("asker")
    files = programs.tool("ask", unpacked)
    assert files[f"{programs.BIN}/ask"].samefile(unpacked.folder / "usr/bin/asker")
    assert files[f"/{LIB}/libanswer.so.1"].is_relative_to(unpacked.folder)
    assert not files[f"/{LIB}/libc.so.6"].is_relative_to(unpacked.folder)
    assert not (unpacked.folder / "etc/present").exists()
    assert host.missing(["asker"]) == ["asker"]


def test_a_folder_has_the_files_of_both_the_host_and_the_packages(view):
    files = programs.in_place(Path("/etc/apt"), view("asker"))
    assert set(files) == {"/etc/apt/asker.conf",
                          *programs.in_place(Path("/etc/apt"), guest_packages.View())}


def test_a_program_links_against_both_and_does_not_name_the_cache(view, tmp_path):
    source = tmp_path / "main.c"
    source.write_text("#include <answer.h>\n#include <math.h>\n#include <stdio.h>\n"
                      'int main(void) { printf("%s %g", header, cbrt(answer() - 15)); }\n')
    program, unpacked = Program("main", (source,), ("-lanswer", "-lhosts")), view("libanswer-dev")
    built = programs.build(program, unpacked)
    assert host.run(built, env=unpacked.loader_variables) == "/usr/include/answer.h 3"
    assert os.fsencode(unpacked.folder) not in built.read_bytes()
    with pytest.raises(UserError, match="answer.h"):
        programs.build(program, view("asker"))


def test_a_package_that_no_source_has(view):
    with pytest.raises(UserError, match="apt cannot supply misspelt"):
        view("misspelt")


def test_a_candidate_or_a_backport_is_older_than_its_release():
    versions = ["1:6.1-1", "7.3.10-1", "7.3.2-1", "7.3.2-1~bpo13+1", "7.3-1", "7.3~rc7-1~exp1"]
    builds = [{"Version": version} for version in sorted(versions)]
    assert [build["Version"] for build in sorted(builds, key=debian._version)] == versions[::-1]


@pytest.mark.parametrize("order", [1, -1])
def test_a_metapackage_is_not_taken_for_the_kernel(order):
    real, meta = f"6.12.9+deb12-{x86.DEBIAN}", f"6.12-{x86.DEBIAN}"
    builds = [{"Package": name, "Version": "6.12.9-1", "Depends": needs} for name, needs in {
        "linux-source-6.12": "",
        f"linux-headers-{real}": f"linux-image-{real} (= 6.12.9-1)", f"linux-image-{real}": "kmod",
        f"linux-headers-{meta}": f"linux-headers-{real} (= 6.12.9-1)",
        f"linux-image-{meta}": f"linux-image-{real} (= 6.12.9-1)"}.items()]
    release = SimpleNamespace(builds=lambda prefix: builds[::order],
                              packages=lambda *names, **options: list(names))
    assert debian._find(release, "6.12", set())["image"] == [f"linux-image-{real}=6.12.9-1"]
