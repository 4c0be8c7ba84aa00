# SPDX-License-Identifier: GPL-2.0
"""Loading a snapshot's CPU and devices into a QEMU that has run, keeping its translations."""

import os
import re
from pathlib import Path

from .. import qmp
from ..machine import name_of

_SECONDS = 120
_CLUSTER = 512 << 10
_MAGIC = b"QEVM"

# Up to QEMU 10.1, loading a CPU's "cpu_common" section discards all translated code. A reset can
# stand in for it if it says that the CPU is not halted and has no interrupt pending.
_PLAIN_CPU = re.compile(rb"\x04(....)\x0acpu_common\0{4}\0{3}\x01\0{8}"
                        rb"(?:\x05\x19cpu_common/crash_occurred\0{3}\x01.)?\x7e\1", re.DOTALL)
_PENDING = re.compile(rb"\x0acpu_common\0{4}\0{3}\x01(?!\0{8})")


def has_interrupt_pending(state: Path) -> bool:
    """Such a state has to be loaded whole, and every rewind to it would translate all code anew."""
    return bool(_PENDING.search(state.read_bytes()))


class Loader:
    """
    QEMU takes only one migration in its life, but "loadvm" any number of times. So it saves its
    state once in the empty file `image`, which no device uses, and we write ours over that.
    """

    def __init__(self, monitor: qmp.Monitor, image: int) -> None:
        self._monitor, self._image = monitor, image
        self._offset = 0

    def load(self, migration: Path) -> None:
        state = _PLAIN_CPU.sub(b"", migration.read_bytes())
        if len(state) > _CLUSTER:
            raise qmp.Gone(f"the state of the guest's devices is over {_CLUSTER >> 10} KiB")
        # Even a guest that has ended with a panic can go on after this.
        self._monitor.call("set-action", {"reboot": "reset"})
        self._monitor.call("system_reset")
        self._wait_for("RESET")
        self._monitor.call("set-action", {"reboot": "shutdown"})
        self._offset = self._offset or self._save()
        os.pwrite(self._image, state, self._offset)
        self._command("loadvm state")

    def _save(self) -> int:
        """Returns where in the image the state is."""
        self._monitor.call("blockdev-add", {"driver": "file", "node-name": "file",
                                            "filename": name_of(self._image)})
        self._monitor.call("blockdev-create", {"job-id": "format", "options": {
            "driver": "qcow2", "file": "file", "size": 0, "cluster-size": _CLUSTER}})
        self._wait_for("JOB_STATUS_CHANGE", status="concluded")
        # The cache's timer would expire after ten of the guest's minutes. Only the main loop can
        # run it, so the guest's clock would stop there while lockstep.so holds that.
        self._monitor.call("blockdev-add", {"driver": "qcow2", "node-name": "image",
                                            "file": "file", "cache-clean-interval": 0})
        self._command("savevm state")
        for offset in range(0, os.fstat(self._image).st_size, _CLUSTER):
            if os.pread(self._image, len(_MAGIC), offset) == _MAGIC:
                return offset
        raise qmp.Gone("QEMU saved no state")

    def _command(self, line: str) -> None:
        if said := self._monitor.call("human-monitor-command", {"command-line": line}):
            raise qmp.Refused(f"QEMU refused {line}: {said.strip()}")

    def _wait_for(self, name: str, **data: str) -> None:
        while event := self._monitor.event(_SECONDS):
            if event.get("event") == name and data.items() <= event["data"].items():
                return
        raise qmp.Gone(f"QEMU sent no {name}")
