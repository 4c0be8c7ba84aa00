# SPDX-License-Identifier: GPL-2.0
"""Each variant that shows a ULP as people deploy it passes, or fails on a listed bug."""

import re

import pytest

from runner.spec import known_bugs

FILES = "run: odd, large and cached I/O and metadata are whole"
# What each says that its workload does not.
SAID = {"nvme+queues": r"(?s)mapped 1/1/1 default/read/poll queues.*creating 3 I/O queues",
        "nvme+paths": "over two paths", "nvme+cpus": "creating 2 I/O queues",
        "srp+resets": "(?s)SRP reset_device called.*SRP reset_host called",
        "srp+channels": "(?s)run: 48 writes.*run: 48 writes", "iser+sessions": "sid: 2",
        "nfs+v3": FILES, "nfs+v42": FILES, "9p": "mounted on /run/9p.mount",
        "smc+admin": r"tables have [1-9]\d* entries, 0 errors",
        "smbdirect+files": FILES, "smbdirect+sealed": "mounted"}
# What it says instead where a listed bug stops it.
STOPPED = {("smbdirect+sealed", "debian-6.12"): "SMB response too long"}


@pytest.mark.parametrize("name, target", [
    pytest.param(name, target, marks=[pytest.mark.soak] if "7.3" in target or "smb" in name else [])
    for target in ("debian-6.12", "debian-7.3") for name in SAID
    if (name, target) != ("smc+admin", "debian-7.3")])
def test_it_passes_without_a_fault(run_json, name, target):
    result = run_json(name, "--kernel", target)
    assert re.search(STOPPED.get((name, target), SAID[name]), result["text"])
    assert not result["error"]
    assert all(known_bugs.explaining([one["signature"]], name) for one in result["failures"])
    assert result["verdict"] == "pass" or name.startswith("smbdirect")


def test_a_ulp_takes_the_gaps_that_a_device_offers(run_json):
    rules = ["-f", "capability:attribute=sg_gaps", "-f", "fail_verb:verb=alloc_mr,times=0"]
    for name in "nfs+v42", "srp":
        result = run_json(name, *rules)
        assert not result["failures"] and "run: 48 writes, 48 reads, 0 errors" in result["text"]
        assert result["faults"][0]["injected"] == 2 and result["faults"][1]["matched"]


def test_9p_is_mounted_again_after_an_error(run_json):
    result = run_json("9p", "-f", "fail_verb:ulp=9p,verb=post_recv,phase=run,nth=9")
    assert result["verdict"] == "pass" and result["text"].count("is mounted on") == 2
