# SPDX-License-Identifier: GPL-2.0
"""Guests in real time."""

import contextlib
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

from runner import paths


def test_exec_sees_the_host_and_passes_on_input_output_and_status(rxe_fi, tmp_path):
    (tmp_path / "it's, here").write_text("from the host\n")
    script = ('cat "$0" -; rdma link; cat /sys/kernel/config/rxe_fi/abi_version; ls /sys/class/net;'
              'echo changed >"$0"; echo complaint >&2; exit 7')
    done = rxe_fi("exec", "--", "sh", "-c", script, "it's, here", input="from stdin\n")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (7, "complaint")
    lines = done.stdout.splitlines()
    assert lines[:2] == ["from the host", "from stdin"]
    assert [line.split()[1:4] for line in lines[2:4]] == [
        [f"{name}/1", "state", "ACTIVE"] for name in ("client0", "server0")]
    assert lines[4:] == ["1", "ethclient0", "ethserver0", "lo"]
    assert (tmp_path / "it's, here").read_text() == "from the host\n"


SUITE = """
modinfo -n dummy; modprobe dummy; modprobe --remove dummy; test ! -d /sys/module/dummy
modprobe rdma_rxe; ls -d /sys/module/r*xe*
ip link add own type dummy
rdma link add Own0 type rxe netdev own
ibv_devinfo -d Own0 -v | grep -w max_qp
"""


@pytest.mark.parametrize("words, status, driver, said", [
    (["-f", "limit:device=Own0,attribute=max_qp,value=77"], 0, "rxe_fi", "injected 1"),
    (["-f", "drop:device=absent0"], 3, "rxe_fi", "injected 0"),
    pytest.param(["--stock-rxe"], 0, "rdma_rxe", "", marks=pytest.mark.soak)])
def test_a_suite_finds_its_modules_and_meets_faults_on_its_own_devices(rxe_fi, words, status,
                                                                       driver, said):
    done = rxe_fi("exec", *words, "--", "sh", "-ec", SUITE, input="")
    assert done.returncode == status and said in done.stderr, done.stderr
    module, loaded, limit = done.stdout.splitlines()
    assert "/kernel/dummy.ko" in module and loaded == f"/sys/module/{driver}"
    assert limit.endswith("\t77") == ("value=77" in words[-1])


def test_under_a_rule_a_report_of_the_kernel_outranks_the_commands_status(rxe_fi):
    done = rxe_fi("exec", "-f", "drop", "--", "sh", "-c", "echo c >/proc/sysrq-trigger", input="")
    assert done.returncode == 1 and "kernel check: fail" in done.stderr, done.stderr


def test_shell_gives_a_terminal_and_its_exit_status(tmp_path):
    ours, theirs = pty.openpty()
    with subprocess.Popen([paths.ROOT / "qemu/rxe-fi", "shell"], stdin=theirs, stdout=theirs,
                          cwd=tmp_path, env=dict(os.environ, SHELL="/bin/sh")) as process:
        os.close(theirs)
        shown = b""
        while not shown.endswith(b"# "):
            shown += os.read(ours, 4096)
        os.write(ours, b"[ -t 0 ] && [ -d /sys/class/infiniband/client0 ] && exit 5; exit 6\n")
        assert process.wait(120) == 5


def test_a_workload_runs_live(run_json):
    result = run_json("verbs", "--live", "-f", "drop:phase=run,nth=3")
    assert (result["verdict"], result["faults"][0]["injected"]) == ("pass", 1)
    assert "snapshot" not in result["text"]


@pytest.mark.parametrize("rule, warns", [
    ("fail_verb:device=client0,phase=run,verb=post_send,caller=rtrs_clt_write_req", True),
    pytest.param("drop:device=client0,phase=run", False, marks=pytest.mark.soak)])
def test_the_script_of_a_run_repeats_it_without_the_runner(rxe_fi, run_json, rule, warns):
    script = run_json("rnbd", "-f", rule)["path"] + "/reproduce.sh"
    done = rxe_fi("exec", "--workload", "rnbd", "--", script, input="")
    assert f"{rule.partition(':')[0]}: injected 1" in done.stdout, done.stderr
    assert ("in rtrs_clt_write_req" in done.stderr) == warns
    assert done.returncode == warns


@pytest.mark.soak
def test_the_debug_kernel_boots_on_a_third_of_a_core():
    with subprocess.Popen([paths.ROOT / "qemu/rxe-fi", "exec", "--kernel", "debug", "true"],
                          stdin=subprocess.DEVNULL) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while process.poll() is None:
            for number, seconds in (signal.SIGSTOP, 0.1), (signal.SIGCONT, 0.05):
                with contextlib.suppress(OSError):
                    for child in children.read_text().split():
                        os.kill(int(child), number)
                time.sleep(seconds)
    assert process.returncode == 0
