# SPDX-License-Identifier: GPL-2.0
"""What blkio accepts in a file in which a write has stopped within a sector."""

import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from runner import paths

SECTOR, TEAR, BAD_DATA = 512, 488, 65


@pytest.fixture(scope="module")
def folder():
    """On a tmpfs, where blkio needs no direct I/O."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        subprocess.run(["gcc", "-o", f"{name}/blkio", "blkio.c", "ioqueue.c", "ledger.c", "stamp.c",
                        "step.c"], cwd=paths.ROOT / "qemu/workloads/lib", check=True)
        yield Path(name)


def blkio(folder, command):
    return subprocess.run(["./blkio", "-f", command, "file", "ledger"], cwd=folder,
                          env={"SEED": "1"}, capture_output=True).returncode


@pytest.mark.parametrize("has_failed, flip, status", [
    (True, 0, 0), (False, 0, BAD_DATA), (True, 1, BAD_DATA)])
def test_only_a_write_that_failed_may_tear_a_sector(folder, has_failed, flip, status):
    file, ledger = folder / "file", folder / "ledger"
    file.write_bytes(bytes(768 * SECTOR))
    ledger.write_bytes(b"")
    assert blkio(folder, "run") == 0
    old = file.read_bytes()
    assert blkio(folder, "run") == 0
    data, entries = bytearray(file.read_bytes()), bytearray(ledger.read_bytes())
    at = next(at for at in range(0, len(old), SECTOR)
              if any(old[at:at + 8]) and old[at:at + 8] != data[at:at + 8])
    data[at + TEAR:at + SECTOR] = old[at + TEAR:at + SECTOR]
    data[at + 100] ^= flip
    if has_failed:
        sector, write = struct.unpack_from("II", old, at)
        struct.pack_into("I", entries, 12 + 8 * sector, write)
    file.write_bytes(data)
    ledger.write_bytes(entries)
    assert blkio(folder, "verify") == status
