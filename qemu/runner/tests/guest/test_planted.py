# SPDX-License-Identifier: GPL-2.0
"""Every check catches its kind of bug, planted or real, and no dead guest passes."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from test_patch_reach import edit

from runner import paths
from runner.protocol.transcript import End
from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import workload
from runner.spec.case import Case

PLANTED = Path(__file__).parents[1] / "planted"
DEBUG = ["--kernel", "debug"]
# Its messages arrive, and it sends them again for want of an acknowledgement.
CLIENT_HEARS_NOTHING = "drop:device=client0,packet=any,phase=run,duration_ms=2000"
# These stall the end of a session, and RNBD may then be unloaded under it: a real bug of its own.
BESIDE = dict.fromkeys(["teardown-hang", "leaked-mr"],
                       [paths.ROOT / "qemu/patches/fixes/rnbd-clt-flush-confirmations.patch"])


def bug(patch, arguments, check, signature, blame="baseline"):
    """A bug that needs no fault to show is blamed on the baseline."""
    return pytest.param(patch, arguments, check, signature, blame, id=patch,
                        marks=[pytest.mark.debug] * ("debug" in arguments))


def assert_fails(result, check, signature, blame):
    assert (result["verdict"], result["status"]) == ("fail", 1)
    found = [(failure["check"], failure["blame"]) for failure in result["failures"]
             if re.fullmatch(signature, failure["signature"])]
    assert found == [(check, blame)], result["failures"]


@pytest.mark.parametrize("patch, arguments, check, signature, blame", [
    *(bug("use-after-free", ["rnbd", *kernel], "kernel", "KASAN slab-use-after-free in destroy_con")
      for kernel in ([], DEBUG)),
    bug("lock-inversion", ["rnbd", *DEBUG], "kernel", "lockdep: possible circular locking .*"),
    *(bug("leaked-memory", ["rnbd", *kernel], "leaks", "memory leaked from alloc_path_reqs")
      for kernel in ([], DEBUG)),
    bug("lost-write", ["rnbd"], "data", "acknowledged write .* is lost.*"),
    bug("duplicate-message", ["rds", "-f", CLIENT_HEARS_NOTHING], "data",
        "message .* was delivered twice after drop on client", "ulp"),
    bug("no-reconnect", ["rnbd", "-f", "flush:phase=run,nth=20"], "recovery",
        "no recovery: probe keeps failing after flush on (client|server)", "ulp"),
    bug("teardown-hang", ["rnbd"], "teardown", "teardown hangs in free_permits"),
    bug("leaked-mr", ["rnbd"], "leaks", "MR leaked from alloc_path_reqs"),
    bug("leaked-mapping", ["rnbd", "-f", "flush:phase=run,nth=20"], "leaks",
        "DMA mapping leaked from rtrs_clt_write_req"),
    bug("panic", ["rnbd"], "kernel", "panic: planted in RTRS.*"),
])
def test_a_planted_bug_fails_its_check(run_json, patch, arguments, check, signature, blame):
    assert run_json(*arguments)["verdict"] == "pass"
    planted = [f"--patch={path}" for path in (PLANTED / f"{patch}.patch", *BESIDE.get(patch, ()))]
    assert_fails(run_json(*arguments, *planted), check, signature, blame)


@pytest.mark.parametrize("rule, check, signature", [
    ("fail_verb:verb=post_send,role=client,phase=run,caller=rtrs_clt_write_req", "kernel",
     r"WARNING \(refcount_t.*\) in rtrs_clt_write_req"),
    ("fail_verb:verb=post_send,role=client,phase=run,opcode=local_inv", "recovery",
     "run never ends after fail_verb post_send in complete_rdma_req"),
], ids=["write", "local_inv"])
def test_a_real_bug_of_rtrs_fails_its_check(run_json, rule, check, signature):
    assert_fails(run_json("rnbd", "-f", rule), check, signature, "ulp")


# With a seed, `setup` and so the spin come after the last snapshot.
SPINNING = Case(seed=1)


def spinning_rig():
    return Rig(Target(patches=(PLANTED / "spin.patch",)), workload.find("rnbd"))


def test_a_guest_that_idles_in_silence_is_not_taken_for_one_that_spins(monkeypatch):
    """The limit on a guest's whole time is a multiple of that for silence, which is short here."""
    monkeypatch.setattr("runner.vm.watchdog._TOTAL_FACTOR", 300)
    guest = Rig(Target(), workload.find("rnbd")).guests()[2]
    output = guest.run([("wait", "1000000"), ("snapshot",)], silence=1)
    assert output.end is End.PAUSED


def test_a_guest_that_spins_with_interrupts_off_is_stopped(tmp_path):
    rig = spinning_rig()
    guest, ops = rig.script(SPINNING)
    result = rig.judge(SPINNING, guest.run(ops, silence=3), tmp_path)
    assert result.verdict == "fail"
    assert re.fullmatch(r"CPU spins in \w+", result.failures[0].signature)


@pytest.mark.soak
def test_a_guest_whose_agent_hangs_is_stopped_at_the_first_report(run_json, tmp_path):
    """The agent itself makes a rule's directory, and the planted code keeps its parent locked."""
    patch = tmp_path / "lock.patch"
    patch.write_text(edit("net/rds/af_rds.c", r"(?s)(static int __init rds_init.*?\n\n)", r"""
#include <linux/namei.h>
\1\tstruct path path;

\tif (!kern_path("/sys/kernel/config/rxe_fi", 0, &path))
\t\tinode_lock(d_inode(path.dentry));
"""))
    result = run_json("rds", "--patch", patch, "-f", "flush:phase=run")
    assert result["verdict"] == "fail"
    assert result["text"].count("task init:1 blocked") == 1
    assert result["failures"][-1]["signature"].startswith("hung task in ")


@pytest.mark.soak
def test_the_command_outlasts_a_spinning_guest(run_json):
    assert_fails(run_json("rnbd", "--patch", PLANTED / "spin.patch"), "kernel",
                 r"CPU spins in \w+", "baseline")


def qemu_of(runner):
    for listing in Path(f"/proc/{runner.pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            try:
                if Path(f"/proc/{child}/comm").read_text().startswith("qemu-system"):
                    return int(child)
            except OSError:
                continue
    return None


def test_a_killed_qemu_is_an_error(tmp_path):
    """The spinning guest cannot end before the signal comes."""
    spinning_rig().script(SPINNING)[0].run([])
    with subprocess.Popen([paths.ROOT / "qemu/rxe-fi", "run", "rnbd", "--seed", "1", "--json",
                           "--patch", PLANTED / "spin.patch"],
                          cwd=tmp_path, stdout=subprocess.PIPE) as runner:
        earlier = None
        while not (earlier and earlier == qemu_of(runner)):
            assert runner.poll() is None
            earlier = qemu_of(runner)
            time.sleep(1)
        os.kill(earlier, signal.SIGKILL)
        result = json.loads(runner.communicate(timeout=60)[0])
    assert (result["verdict"], runner.returncode) == ("error", 2)
    assert "QEMU" in result["error"] and not result["failures"]
