# SPDX-License-Identifier: GPL-2.0
"""The diagnostic patches: fit to be sent upstream, and right in what they say."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from runner import paths
from runner.build import kernel as kernels, patches

PATCHES = sorted((paths.ROOT / "qemu/patches").glob("*.patch"))
LOGGED = (r"remote access error on \S+ opcode (\w+), remote address (0x\w+), rkey (0x\w+), "
          r"length (\d+)")


@pytest.mark.parametrize("patch", PATCHES, ids=lambda patch: patch.stem)
def test_git_am_and_checkpatch_take_it(tmp_path, kernel, patch):
    source = kernels.get(kernel).source()
    files = list(patches.read(patch).files)
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, tmp_path / name)

    def run(*command, **options):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    git = ("git", "-c", "user.name=test", "-c", "user.email=test@localhost")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "-m", "base")
    run(*git, "am", "--whitespace=error", patch)
    assert run(*git, "diff", "--name-only", "HEAD^").split() == files
    # Whoever sends it upstream signs it off.
    run(source / "scripts/checkpatch.pl", "--strict", "--no-tree", "--no-signoff", "-",
        input=patch.read_text())


def trace_of(result):
    return Path(result["log"]).with_name("trace").read_text()


def operations(result):
    """The refused operations as RDS logged them, and as the injector traced them."""
    logged = [(opcode.lower(), int(address, 16), int(rkey, 16), int(length))
              for opcode, address, rkey, length in re.findall(LOGGED, result["text"])]
    hits = [dict(pair.split("=") for pair in line.split()) for line in re.findall(
        r"rxe_fi_inject: (.*)", trace_of(result))]
    return logged, [(hit["opcode"], int(hit["raddr"], 16), int(hit["rkey"], 16), int(hit["len"]))
                    for hit in hits]


@pytest.mark.parametrize("kernel", ["debian-6.12",
                                    pytest.param("debian-6.1", marks=pytest.mark.soak)])
def test_rds_logs_what_the_injector_refused(run_json, kernel):
    logged, traced = operations(run_json("rds-remote-access", "--diagnostics", "--kernel", kernel))
    assert [operation[0] for operation in traced] == ["rdma_read", "rdma_write"]
    assert logged == traced


@pytest.mark.parametrize("nth", [2, 11])
def test_rds_logs_the_right_one_of_several_in_flight(run_json, nth):
    result = run_json("rds", "--diagnostics", "-f", f"remote_access:nth={nth}")
    logged, traced = operations(result)
    assert len(traced) == 1 and logged[0] == traced[0]
    # The operations that were still queued go out after the reconnect, with keys that are stale.
    failed = re.findall(r"rxe_fi_wc_error: .* status=rem_access_err opcode=(\w+)", trace_of(result))
    assert [operation[0] for operation in logged] == failed


def test_unmodified_rds_logs_only_the_status(run_json):
    result = run_json("rds-remote-access")
    logged, traced = operations(result)
    assert "(remote access error)" in result["text"]
    assert traced and not logged
