# SPDX-License-Identifier: GPL-2.0
"""Usage errors end the command before it builds or boots anything."""

import os
import re
import runpy

import pytest

from runner import paths
from runner.spec import stored


@pytest.fixture
def refused(rxe_fi, tmp_path):
    def run(*args):
        done = rxe_fi(*args, env=dict(os.environ, RXE_FI_CACHE=str(tmp_path / "cache")))
        assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
        assert not list(tmp_path.glob("cache/*-*"))
        return done.stderr
    return run


@pytest.mark.parametrize("args, message", [
    (["run", "rnbd", "-f", "remote_acess:nth=3"], '"remote_acess"; did you mean "remote_access"?'),
    (["run", "rnbd", "-f", "drop:device=server1"], '"server1"; did you mean "server0"?'),
    (["run", "rndb"], '"rndb"; did you mean "rnbd"?'),
    (["run", "rnbd", "--kernel", "debian-612"], 'did you mean "debian-6.12"?'),
    (["run", "rnbd", "--kernel", "."], "is not a kernel tree"),
    (["run", "rnbd", "--patch", "absent.patch"], "No such file"),
    (["run", "rnbd", "--cpus", "0"], "not a number from 1 to 8"),
    (["run", "rtrs-failover", "-f", "drop"], "is a scenario"),
    (["run", "rds", "--patch", paths.ROOT / "qemu/runner/tests/planted/panic.patch"],
     "but rds's sources are in net/rds"),
    (["run", "rnbd", "--out", paths.ROOT], "is in use for something else"),
    (["rnu"], 'did you mean "run"?'),
    (["list", "fault"], 'did you mean "faults"?'),
    (["replay", "."], "it has no case.json"),
    (["report", "--mail", "."], "it has no case.json"),
    (["run"], "give either a WORKLOAD, or both --server and --client"),
    (["sweep", "--client", "true"], "give either a WORKLOAD, or both"),
    (["run", "rnbd", "--server", "true", "--client", "true"], "give either a WORKLOAD, or both"),
    (["run", "--server", "echo 'a", "--client", "true"], "no closing quotation"),
    (["run", "--server", " ", "--client", "true"], "each need a command"),
    (["run", "--server", "true", "--client", "true", "--with", "absent"], "there is no absent"),
    (["sweep", "rnbd", "rds", "--find", "failed"], "--find takes one workload"),
    (["exec", "-f", "drop:phase=idle", "true"], "only the phases load and run"),
    (["exec", "-f", "drop", "--stock-rxe", "true"], "own rxe has no faults"),
])
def test_usage_error(refused, args, message):
    assert message in refused(*args)


@pytest.mark.parametrize("text, message", [
    ("{", "is damaged"), (f'{{"format": {stored.FORMAT + 1}}}', "from a newer rxe-fi")])
def test_an_unreadable_finding_is_refused(refused, tmp_path, text, message):
    (tmp_path / "case.json").write_text(text)
    assert message in refused("replay", ".")


def test_a_built_tree_gets_the_list_of_all_options_that_it_lacks(refused, tmp_path):
    for name in ("drivers/infiniband/sw/rxe/rxe.c", "arch/x86/boot/bzImage", "Module.symvers"):
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).touch()
    config = (paths.ROOT / "qemu/kernel/required.config").read_text().replace("y|m", "m")
    (tmp_path / "tree/.config").write_text(
        config.replace("CONFIG_VETH=m", "").replace("RDMA_RXE=m", "RDMA_RXE=y"))
    assert refused("run", "rnbd", "--kernel", "tree").splitlines()[1:] == [
        "  CONFIG_VETH=y or m", "  CONFIG_RDMA_RXE=m"]


@pytest.mark.parametrize("option, way", [
    ("CC_IS_CLANG", "without a .config"), ("TRIM_UNUSED_KSYMS", "without a .config"),
    ("PREEMPT_RT", "--no-checker"), ("KCSAN", "--no-checker"),
    ("DEBUG_INFO_SPLIT", "--no-checker")])
def test_a_tree_that_would_fail_in_the_compiler_is_refused_at_once(refused, tmp_path, option, way):
    (tmp_path / "tree/drivers/infiniband/sw/rxe").mkdir(parents=True)
    (tmp_path / "tree/drivers/infiniband/sw/rxe/rxe.c").touch()
    (tmp_path / "tree/.config").write_text(f"CONFIG_{option}=y\n")
    said = refused("run", "rnbd", "--kernel", "tree")
    assert f"has CONFIG_{option}, and" in said and way in said


def test_list(rxe_fi):
    everything = rxe_fi("list").stdout
    for word in ("cq_overflow", "rnbd-multipath", "rtrs-failover", "debian-6.1"):
        assert word in everything
    assert "recoverable, lossy, fatal" in " ".join(rxe_fi("list", "faults", "cq_overflow")
                                                   .stdout.split())


@pytest.mark.parametrize("words", [[], ["--workload", "rndb"], ["--kernel", "debain"], ["a..b"]])
def test_a_gate_that_ends_with_an_error_leaves_no_earlier_results(rxe_fi, tmp_path, words):
    (tmp_path / "out").mkdir()
    for name in "out/gate.json", "out/report.html", "out/results.ktap", "junit.xml":
        (tmp_path / name).write_text("pass")
    done = rxe_fi("gate", *words, "--out", "out", "--junit", "junit.xml", "--patch", "absent")
    assert done.returncode == 2
    assert not [path for path in tmp_path.rglob("*.*") if "pass" in path.read_text()]


def test_the_man_page_has_the_commands_with_their_options(rxe_fi):
    page = "\n".join(runpy.run_path(str(paths.ROOT / "Documentation/man_page.py"))["page"]())
    sections = re.split(r"^\.SS \\&rxe-fi (\w+)$", page.replace("\\-", "-"), flags=re.MULTILINE)
    sections = dict(zip(sections[1::2], sections[2::2]))
    assert {"gate", "run", "fixes"} <= sections.keys()
    for option in re.findall(r"^  (--[a-z-]+)", rxe_fi("gate", "--help").stdout, re.MULTILINE):
        assert f"\\fB\\&{option}" in sections["gate"]
