# SPDX-License-Identifier: GPL-2.0
"""The gate on a series of commits, and on a ULP that has a repository of its own."""

import email
import json
import shutil
import subprocess

import pytest
from test_gate import RTRS
from test_own_workload import FILES

from runner import paths
from runner.build import kernel as kernels

COMMIT = """commit() {
    git add . && git -c user.name=Test -c user.email=test@localhost commit -qm "$1"
}
"""


def shell(folder, script):
    subprocess.run(["sh", "-ec", COMMIT + script], cwd=folder, check=True)


@pytest.fixture
def series(tmp_path):
    """The second of three commits leaks a buffer, and the others change a comment."""
    (tmp_path / RTRS).parent.mkdir(parents=True)
    shutil.copyfile(kernels.get(kernels.DEFAULT).source() / RTRS, tmp_path / RTRS)
    shell(tmp_path, f"""
        git init -q; commit stock
        sed -i 's/RDMA Transport Layer/& one/' {RTRS}; commit first
        sed -i '0,/kfree(iu->buf);/{{/kfree(iu->buf);/d}}' {RTRS}; commit second
        sed -i 's/Layer one/Layer two/' {RTRS}; commit third
        git -c user.name=Test -c user.email=test@localhost format-patch -q --cover-letter \\
            --thread --to=list@localhost -3 -o .series""")


def gate(rxe_fi, *words):
    done = rxe_fi("gate", "-j1", "--json", "--out", ".out", *words)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("words", [["--patch", ".series"], ["HEAD~3..HEAD"]], ids=["mails", "git"])
def test_a_finding_has_its_commit_and_makes_a_reply(rxe_fi, series, tmp_path, words):
    status, result = gate(rxe_fi, *words)
    assert (status, [(one["commit"]["number"], one["commit"]["subject"])
                     for one in result["new"]]) == (1, [(2, "second")])
    reply = email.message_from_string(rxe_fi("report", "--mail", ".out").stdout)
    assert reply["To"] == "Test <test@localhost>" and reply["Subject"].endswith("] second")
    assert "> -\t\t\tkfree(iu->buf);" in reply.get_payload()
    assert "memory leaked from rtrs_iu_alloc" in " ".join(reply.get_payload().split())
    if "--patch" in words:
        patch = email.message_from_string((tmp_path / ".series/0002-second.patch").read_text())
        assert (reply["In-Reply-To"], reply["Cc"]) == (patch["Message-ID"], "list@localhost")


def test_each_commit_has_a_verdict_of_its_own(rxe_fi, series, tmp_path):
    shell(tmp_path, "cat .series/* >.mbox")
    status, result = gate(rxe_fi, "--each", "--workload", "rnbd-multipath", "--patch", ".mbox")
    assert (status, [one["verdict"] for one in result["each"]]) == (1, ["pass", "fail", "pass"])
    assert "commit2.rnbd-multipath" in (tmp_path / ".out/junit.xml").read_text()
    assert rxe_fi("report", "--mail", ".out").stdout.count("Subject: ") == 1


def test_a_gate_of_the_release_makes_a_reply(rxe_fi):
    done = rxe_fi("report", "--mail", paths.ROOT / "qemu/runner/tests/release-0.1.0/gate")
    assert done.stdout.startswith("Subject: Re: the patch") and "rtrs_iu_alloc" in done.stdout


@pytest.mark.parametrize("kbuild, words", [
    ("../src", ["HEAD^..HEAD"]), ("../src", ["--patch", ".patches"]),
    ('.. "./configure && make -C $KDIR M=$PWD/src modules"', ["HEAD^..HEAD"]),
    pytest.param('.. "./configure && make -C $KDIR M=$PWD/src modules"',
                 ["--kernel=debian-7.3", "HEAD^..HEAD"], marks=pytest.mark.soak)],
    ids=["commits", "patch", "command", "command on 7.3"])
def test_a_ulp_in_its_own_repository(rxe_fi, tmp_path, kbuild, words):
    """It is the manual's example. Only its build command can make the Kbuild."""
    for name, text in FILES.items():
        folder = tmp_path / ("src" if name in ("hello.c", "Kbuild") else "test")
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(text.replace("kbuild .", f"kbuild {kbuild}"))
    if "configure" in kbuild:
        shell(tmp_path, """mv src/Kbuild src/Kbuild.in
            printf '#!/bin/sh\\ncp src/Kbuild.in src/Kbuild\\n' >configure; chmod +x configure""")
    shell(tmp_path, """
        git init -q; commit stock
        sed -i 's/ib_dealloc_pd(pd);/pr_info("kept");/' src/hello.c; echo Words >README; commit leak
        git format-patch -q -1 -o .patches""")
    if "--patch" in words:
        shell(tmp_path, "git checkout -q HEAD^")
    status, result = gate(rxe_fi, "--workload", "./test", *words)
    assert status == 1 and "PD leaked from" in result["new"][0]["signature"], result
    assert result["new"][0]["commit"]["subject"] == "leak"
    assert [line["ran"] for line in result["lines"]] == [True]
    assert "the digest is the same" in rxe_fi("replay", result["new"][0]["path"]).stdout
